from uuid import UUID

import click

from wellworn.terminal import connect, json_option, show
from wellworn.text_tables import table


@click.command()
@click.argument("email", required=False)
@click.option("--role", type=click.Choice(["member", "admin", "owner"], case_sensitive=False), default="member")
@click.option("--team", help="The team that they join.  [default: general]")
@click.option("--list", "listing", is_flag=True, help="Show the invitations that are open.")
@click.option("--revoke", metavar="ID", type=click.UUID, help="Withdraw an invitation.")
@json_option
def command(email: str | None, role: str, team: str | None, listing: bool, revoke: UUID | None, as_json: bool) -> None:
    """Print a link with which someone joins your org. Wellworn sends no mail: pass it on yourself.

    Example: wellworn invite sam@example.com --team payments
    """
    if [bool(email), listing, bool(revoke)].count(True) != 1:
        raise click.UsageError("Give an email address, --list or --revoke ID.")
    if listing:
        found = connect().request("GET", "/v1/invitations")
        show(found, as_json, table(found["items"], "id", "email", "role", "team", "expires_at"))
    elif revoke:
        connect().request("DELETE", f"/v1/invitations/{revoke}")
        show({"id": str(revoke)}, as_json, "Withdrawn.")
    else:
        issued = connect().request("POST", "/v1/invitations", json={"email": email, "role": role, "team": team})
        click.echo("This link works once, for seven days:", err=True)
        show(issued, as_json, issued["link"])
