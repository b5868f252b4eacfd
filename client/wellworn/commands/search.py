from datetime import datetime, time

import click

from wellworn.errors import WellwornError
from wellworn.sdk.types import Scope
from wellworn.terminal import connect, format_results, json_option, project_option, scope_option, show, team_option


@click.command()
@click.argument("words", nargs=-1, required=True)
@click.option("-k", "--limit", type=int, default=5, show_default=True, help="How many results.")
@scope_option
@team_option
@project_option
@click.option(
    "--as-of", metavar="TIME", help="Search what was known at this date or time (2026-04-01, 2026-04-01T09:30Z)."
)
@json_option
def command(
    words: tuple[str, ...],
    limit: int,
    scope: Scope | None,
    team: str | None,
    project: str | None,
    as_of: str | None,
    as_json: bool,
) -> None:
    """Search the memory by keyword and meaning.

    In a repository it searches that project and what names no project; --project '' searches them all.
    Put -- before words that begin with a dash.

    Example: wellworn search how do we deploy to staging
    """
    when = _moment(as_of) if as_of else None
    found = connect(team=team).search(" ".join(words), k=limit, scope=scope, project=project, as_of=when)
    elsewhere = " in this project; add --project '' to search them all" if project else ""
    show(found, as_json, format_results(found["results"]) or f"Nothing found{elsewhere}.")


def _moment(typed: str) -> datetime:
    """Parse `--as-of`. A date means the end of that day, and a time with no zone is local."""
    try:
        moment = datetime.fromisoformat(typed)
        return (datetime.combine(moment, time.max) if len(typed) <= len("2026-04-01") else moment).astimezone()
    except (ValueError, OverflowError, OSError):
        raise WellwornError(f"Write --as-of like 2026-04-01 or 2026-04-01T09:30Z; it is {typed!r}.") from None
