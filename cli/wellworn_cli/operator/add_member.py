import click

from wellworn_app.accounts import members, orgs
from wellworn_app.context import Runtime
from wellworn_cli.startup import operate


@click.command("add-member")
@click.argument("org")
@click.argument("email")
@click.option("--team", default=orgs.FIRST_TEAM, show_default=True, help="The one team to join; created if need be.")
def command(org: str, email: str, team: str) -> None:
    """Add a person to an org and one of its teams.

    \b
    wellworn operator add-member acme sam@example.com --team payments
    """

    async def add(runtime: Runtime) -> None:
        await members.enrol(await orgs.as_operator(runtime, org), email, team)

    operate(add)
    click.echo(f"{email} is in {org}, team {team}.")
