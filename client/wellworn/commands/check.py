import os
import re
from collections import Counter

import click

from wellworn.errors import WellwornError
from wellworn.projects import root_of
from wellworn.repository.check import Change, Verdict, verdicts
from wellworn.settings import Settings
from wellworn.terminal import connect, json_option, project_option, show, team_option

_MOST_REASONS = 5


@click.command()
@click.option("--base", metavar="REF", help="What the change is to be merged into.  [default: the default branch]")
@project_option
@team_option
@json_option
def command(base: str | None, project: str | None, team: str | None, as_json: bool) -> None:
    """Show the rules and findings that bear on the current change, and exit 1 if a check fails.

    The change is all that differs from the merge base, committed or not. Checks that need a session, such as whether
    a command ran, are named and skipped.

    Example: wellworn check --base origin/main
    """
    if not (root := root_of(os.getcwd())):
        raise WellwornError("This folder is in no git repository, so there is no change to check.")
    change = Change(root, base)
    cards = connect(team=team).request("GET", "/v1/advice/lessons", params={"project": project} if project else {})
    found = verdicts(cards["lessons"], change, Settings().checks_rule)
    lessons = [
        {name: each.card.get(name) for name in ("id", "kind", "scope", "text", "line", "on", "check")}
        | {"status": each.status, "reasons": each.reasons}
        for each in found
    ]
    show({"base": change.fork, "paths": change.paths, "lessons": lessons}, as_json, lambda: _report(found, change))
    if any(each.status == "failed" for each in found):
        raise SystemExit(1)


def _report(found: list[Verdict], change: Change) -> str:
    base, lines = re.sub("^refs/(?:heads|remotes)/", "", change.base), []
    for each in found:
        lines.append(
            f"{each.status.upper() if each.status == 'failed' else each.status:8}{each.card['line'].removeprefix('- ')}"
        )
        more = len(each.reasons) - _MOST_REASONS
        lines += [f"{'':10}{reason}" for reason in [*each.reasons[:_MOST_REASONS], *[f"and {more} more"] * (more > 0)]]
    files = f"{len(change.paths):,} file{'s' * (len(change.paths) != 1)} changed since {base}."
    if not found:
        return f"{files} No lesson bears on that." if change.paths else f"Nothing has changed since {base}."
    counts = Counter(each.status for each in found)
    return "\n".join(
        [
            *lines,
            "",
            f"{files} Checks: {counts['failed']} failed, {counts['passed']} passed, {counts['skipped']} skipped.",
        ]
    )
