import click

from wellworn_app.accounts import orgs
from wellworn_app.accounts.signin import invitations
from wellworn_app.context import Runtime
from wellworn_cli.links import base_url
from wellworn_cli.startup import operate


@click.command("sign-in-link")
@click.argument("org")
@click.argument("email")
def command(org: str, email: str) -> None:
    """Print a link with which a member sets or resets their password.

    Whoever opens it gets the membership and its private memory, so send it to the member yourself, not through an
    admin. Using it ends their earlier password, sign-ins, connected apps and personal keys in that org.

    \b
    wellworn operator sign-in-link acme kim@example.com
    """

    async def issue(runtime: Runtime) -> str:
        return await invitations.sign_in_link(await orgs.as_operator(runtime, org), email, base_url(runtime.config))

    click.echo(operate(issue))
