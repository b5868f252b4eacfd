import json

import click

from wellworn.errors import WellwornError
from wellworn.terminal import connect, json_option, show
from wellworn.text_tables import table

_WORDS = {"on": True, "off": False, "inherit": None}


@click.command("settings")
@click.argument("changes", nargs=-1, metavar="[NAME=VALUE]...")
@click.option("--team", help="A team's settings instead of the org's.")
@json_option
def command(changes: tuple[str, ...], team: str | None, as_json: bool) -> None:
    """Show the org's or a team's settings, or change them. A VALUE is on, off, inherit or a number.

    Example: wellworn settings transcripts=on --team payments
    """
    client = connect(team=team)
    if changes:
        settings = client.request("PATCH", "/v1/settings", json=dict(map(_parsed, changes)))
    else:
        settings = client.request("GET", "/v1/settings")
    rows = [
        {"name": name, "value": _said(settings[name]), "from": source} for name, source in settings["sources"].items()
    ]
    show(settings, as_json, table(rows, "name", "value", "from"))


def _said(value: object) -> object:
    return ("on" if value else "off") if isinstance(value, bool) else value


def _parsed(change: str) -> tuple[str, object]:
    name, _, value = change.lower().partition("=")
    try:
        return name.replace("-", "_"), _WORDS[value] if value in _WORDS else json.loads(value)
    except ValueError:
        raise WellwornError(f"Write {change!r} as NAME=VALUE, where VALUE is on, off, inherit or a number.") from None
