from uuid import UUID

import click

from wellworn.terminal import connect, json_option, show
from wellworn.text_tables import table


@click.group("app")
def command() -> None:
    """The apps and devices that you have connected through OAuth."""


@command.command("list")
@json_option
def list_apps(as_json: bool) -> None:
    """Show what can act as you, and when it last did."""
    found = connect().request("GET", "/v1/apps")
    show(found, as_json, table(found["items"], "id", "name", "abilities", "created_at", "last_used_at"))


@command.command()
@click.argument("app_id", type=click.UUID)
def disconnect(app_id: UUID) -> None:
    """End an app's access, from its next request on."""
    connect().request("DELETE", f"/v1/apps/{app_id}")
    click.echo("Disconnected.")
