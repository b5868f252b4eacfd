import click

from wellworn_app.accounts import orgs
from wellworn_app.context import Runtime
from wellworn_app.flows import erase
from wellworn_cli.startup import operate


@click.command("delete-org")
@click.argument("org")
@click.confirmation_option(prompt="Delete the org, its members and all of their memory, for good?")
def command(org: str) -> None:
    """Delete an org and everything in it.

    \b
    wellworn operator delete-org acme
    """

    async def delete(runtime: Runtime) -> int:
        return (await erase.delete_org(await orgs.as_operator(runtime, org))).removed.get("episodes", 0)

    click.echo(f"Deleted {org}, with {operate(delete):,} episodes.")
