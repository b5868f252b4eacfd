import click

from wellworn_app.accounts import orgs
from wellworn_app.accounts.signin import invitations
from wellworn_app.context import Runtime
from wellworn_cli.links import base_url
from wellworn_cli.startup import operate


@click.command("create-org")
@click.argument("org")
@click.option("--owner", required=True, metavar="EMAIL", help="The org's first owner.")
def command(org: str, owner: str) -> None:
    """Create an org with one team, `general`, and print its owner's sign-in link.

    \b
    wellworn operator create-org acme --owner kim@example.com
    """

    async def add(runtime: Runtime) -> str:
        operator = await orgs.create_org(runtime, org, owner)
        return await invitations.sign_in_link(operator, owner, base_url(runtime.config))

    link = operate(add, create=True)
    click.echo(f"Created {org}. Give {owner} this sign-in link, which works once, for seven days:", err=True)
    click.echo(link)
