from datetime import UTC, datetime, timedelta

import click

from wellworn.errors import WellwornError
from wellworn.sdk.routes import segment
from wellworn.terminal import connect, json_option, show
from wellworn.text_tables import table


@click.group("key")
def command() -> None:
    """API keys: your own, and those of services."""


@command.command("list")
@json_option
def list_keys(as_json: bool) -> None:
    """Show your keys, and the service keys that you govern."""
    found = connect().request("GET", "/v1/keys")
    rows = [key | {"reaches": key["team"] or key["scope"] or "all that you do"} for key in found["items"]]
    show(found, as_json, table(rows, "id", "name", "reaches", "abilities", "made_by", "expires_at", "last_used_at"))


@command.command()
@click.argument("name")
@click.option(
    "--can",
    "abilities",
    multiple=True,
    type=click.Choice(["read", "write", "record", "manage"], case_sensitive=False),
    help="May be repeated.  [default: read, write and record]",
)
@click.option("--days", type=click.IntRange(1, 36_500), help="Expire after this many days.")
@click.option("--team", help="Make it a service's key, which reaches this team's memory alone.")
@click.option("--org-wide", is_flag=True, help="Make it a service's key, which reaches the scope `org` alone.")
@click.option("--agent", help="The agent that a service's key speaks for in the AMP cell protocol.")
@json_option
def create(
    name: str,
    abilities: tuple[str, ...],
    days: int | None,
    team: str | None,
    org_wide: bool,
    agent: str | None,
    as_json: bool,
) -> None:
    """Print a new key. It is shown once.

    Example: wellworn key create ci --team payments --can read --can record --days 90
    """
    expires_at = (datetime.now(UTC) + timedelta(days)).isoformat() if days else None
    path, draft = "/v1/keys", {"name": name, "abilities": abilities or None, "expires_at": expires_at}
    if team or org_wide:
        path, draft = "/v1/keys/service", draft | {"scope": "org" if org_wide else "team", "team": team, "agent": agent}
    elif agent:
        raise WellwornError("Only a service's key names an agent. Add --team or --org-wide.")
    issued = connect().request("POST", path, json=draft)
    show(issued, as_json, issued["key"])


@command.command()
@click.argument("key_id")
def revoke(key_id: str) -> None:
    """End a key, from its next request on."""
    connect().request("DELETE", f"/v1/keys/{segment(key_id)}")
    click.echo("Revoked.")


@command.command()
@click.argument("key_id")
def keep(key_id: str) -> None:
    """Take over a service key, so that it does not end when the member who made it leaves."""
    connect().request("POST", f"/v1/keys/{segment(key_id)}/keep")
    click.echo("It counts as yours now. Whoever made it may still have a copy.")
