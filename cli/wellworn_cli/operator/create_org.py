import click

from wellworn_app.accounts import orgs
from wellworn_app.context import Runtime
from wellworn_cli.startup import operate


@click.command("create-org")
@click.argument("org")
@click.option("--owner", required=True, metavar="EMAIL", help="The org's first owner.")
def command(org: str, owner: str) -> None:
    """Create an org with one team, `general`, and print its owner's sign-in link.

    \b
    wellworn operator create-org acme --owner kim@example.com
    """

    async def create(runtime: Runtime) -> None:
        await orgs.create_org(runtime, org, owner)

    operate(create)
