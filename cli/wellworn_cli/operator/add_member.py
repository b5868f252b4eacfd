import click

from wellworn_app.accounts import members, orgs
from wellworn_app.accounts.signin import invitations
from wellworn_app.context import Runtime
from wellworn_cli.links import base_url
from wellworn_cli.startup import operate


@click.command("add-member")
@click.argument("org")
@click.argument("email")
@click.option("--team", default=orgs.FIRST_TEAM, show_default=True, help="The one team to join; created if need be.")
def command(org: str, email: str, team: str) -> None:
    """Add a person to an org and one of its teams, and print their sign-in link if they need one.

    \b
    wellworn operator add-member acme sam@example.com --team payments
    """

    async def add(runtime: Runtime) -> str | None:
        operator = await orgs.as_operator(runtime, org)
        await members.enrol(operator, email, team)
        return await invitations.first_link(operator, email, base_url(runtime.config))

    link = operate(add)
    click.echo(f"{email} is in {org}, team {team}.")
    if link:
        click.echo(f"Give them this sign-in link, which works once, for seven days:\n{link}")
    else:
        click.echo("This membership has a sign-in already. If it is not theirs, use `wellworn operator sign-in-link`.")
