"""What all commands share: a client, their common options, and printing.

A command fails by raising a `WellwornError`, which the `wellworn` command prints as one sentence.
"""

import json
import os
import re
from collections.abc import Callable

import click

from wellworn.errors import WellwornError
from wellworn.projects import project_of
from wellworn.sdk.client import Client
from wellworn.sdk.types import Result

json_option = click.option("--json", "as_json", is_flag=True, help="Print the answer as JSON.")
team_option = click.option("--team", help="Which of your teams the scope `team` means.")


def _project(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    try:
        return project_of(os.getcwd()) if value is None else value or None
    except FileNotFoundError:
        raise WellwornError("This folder no longer exists: change to another, or pass --project.") from None


project_option = click.option(
    "--project", callback=_project, help="A git remote or a name; '' for none.  [default: this folder's repository]"
)
scope_option = click.option(
    "--scope", type=click.Choice(["mine", "team", "org"], case_sensitive=False), help="Whose memory."
)


def connect(url: str | None = None, *, team: str | None = None, timeout: float = 30) -> Client:
    """Open a client for the server in the settings. It is closed when the command ends."""
    return click.get_current_context().with_resource(Client(url, team=team, timeout=timeout))


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def show(answer: object, as_json: bool, text: str | Callable[[], str]) -> None:
    """Print the answer as JSON, or `text` for a person."""
    if as_json:
        click.echo(json.dumps(answer, indent=2))
    else:
        click.echo(printable(text if isinstance(text, str) else text()))


def format_results(results: list[Result]) -> str:
    """Search results, numbered, each above its date, scope, project and id."""

    def entry(number: int, result: Result) -> str:
        about = (result["occurred_at"][:10], result["scope"], result["project"], result["episode_id"])
        lines = result["text"].strip().splitlines()
        if result["outdated"]:
            lines.append(f"Out of date: {result['outdated']}")
        return f"{number}. " + "\n   ".join([*lines, "  ".join(filter(None, about))])

    return "\n\n".join(entry(number, result) for number, result in enumerate(results, 1))


def printable(text: str) -> str:
    """Make text safe for a terminal. Memory is untrusted, and a terminal obeys control characters."""
    plain = click.unstyle(text).replace("\r\n", "\n")
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", "\ufffd", plain)
