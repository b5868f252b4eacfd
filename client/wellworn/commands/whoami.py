from typing import Any

import click

from wellworn import settings
from wellworn.terminal import connect, json_option, show
from wellworn.text_tables import table


@click.command()
@click.option("--all", "everywhere", is_flag=True, help="List the saved servers, without asking them.")
@json_option
def command(everywhere: bool, as_json: bool) -> None:
    """Show who you are on the server in use, your teams, and the projects that they share."""
    if everywhere:
        current = settings.Settings()
        rows = [
            {"server": url, "org": saved.get("org"), "signed_in": "token" in saved, "in_use": url == current.url}
            for url, saved in current.saved.get("servers", {}).items()
        ]
        show({"items": rows}, as_json, table(rows, "server", "org", "signed_in", "in_use"))
        return
    client = connect()
    me = client.request("GET", "/v1/me") | {"server": client.url}
    show(me, as_json, describe(me))


def describe(me: dict[str, Any]) -> str:
    if me["local"]:
        return f"You are using the local server at {me['server']}, which has no sign-in."
    lines = [f"You are {me['name']} ({'service' if me['service'] else me['role']}) in {me['org']} at {me['server']}."]
    for team in me["teams"]:
        shared = ", ".join(team["projects"]) or "no project"
        waiting = f"gets none of your work until you run `wellworn team accept {team['name']}`"
        state = f"shares {shared}" if team["accepted"] else waiting
        lines.append(f"Team {team['name']}{' (admin)' if team['admin'] else ''} {state}.")
    return "\n".join(lines)
