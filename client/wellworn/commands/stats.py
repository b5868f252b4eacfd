from collections.abc import Iterator
from typing import Any

import click

from wellworn.terminal import connect, counted, json_option, project_option, scope_option, show, team_option
from wellworn.text_tables import table


@click.command()
@click.option("--days", type=click.IntRange(1, 366), default=30, show_default=True, help="How far back to count.")
@scope_option
@team_option
@project_option
@json_option
def command(days: int, scope: str | None, team: str | None, project: str | None, as_json: bool) -> None:
    """Show whether it is helping: what is repeated, what checks stop and what it costs. It needs no ratings.

    Example: wellworn stats --days 90
    """
    params = {"days": days, "scope": scope or ("team" if team else None), "project": project}
    report = connect(team=team).request("GET", "/v1/advice/report", params=params)
    where = f"in the last {counted(days, 'day')}" + (f", in {project}" if project else "")
    show(report, as_json, lambda: "\n".join(_lines(report, where)))


def _lines(report: dict[str, Any], where: str) -> Iterator[str]:
    total = report["total"]
    if not total["sessions"]:
        yield f"No sessions {where}. Try more --days, or bring earlier sessions in with `wellworn import --history`."
        return
    yield f"{counted(total['sessions'], 'session')} {where}.\n"
    for kind in ("corrections", "errors"):
        name = f"{kind.title()} repeated"
        yield f"{name:22}{total[f'repeated_{kind}']:,} ({_rate(total, kind)} for each 100 sessions)"
    yield f"Breaches stopped      {total['stopped']:,}, and {total['reminded']:,} only reminded of"
    reporting = total["context_sessions"]
    spent = reporting and f"{total['context_bytes'] / reporting / 1000:.1f} KB a session"
    yield f"Context spent         {spent or 'not reported yet'}"
    yield f"Outcomes              {total['good']:,} good and {total['bad']:,} bad, {total['judged']:,} of them inferred"
    if len(periods := [each for each in report["periods"] if each["sessions"]]) > 1:
        rows = [
            {"from": each["first_day"], "sessions": each["sessions"]}
            | {kind: _rate(each, kind) for kind in ("corrections", "errors")}
            for each in periods
        ]
        yield f"\nRepeats for each 100 sessions:\n{table(rows, 'from', 'sessions', 'corrections', 'errors')}"
    for has_lesson, heading in ((False, "with no lesson yet"), (True, "that have a lesson")):
        repeats = [each for each in report["repeats"] if bool(each["lesson_id"]) == has_lesson]
        rows = [each | {"calls": each["calls"] or None, "what": each["text"]} for each in repeats]
        columns = ["kind", "sessions", "calls", *["project"] * (len(report["projects"]) > 1), "what"]
        if rows:
            yield f"\nYour costliest repeats {heading}:\n{table(rows, *columns)}"
    yield f"\nThese are counts, and show no cause. {_holdout(report['lift'])}"


def _holdout(lift: dict[str, Any]) -> str:
    if lift["estimate"] is None:
        return "To measure one, rate sessions and set a holdout."
    estimate, low, high = (f"{100 * lift[name]:+.0f}" for name in ("estimate", "low", "high"))
    return (
        f"The holdout can: advice changes the share of sessions that go well by {estimate} points "
        f"(95% interval: {low} to {high}; {lift['verdict']})."
    )


def _rate(counts: dict[str, int], kind: str) -> str:
    return f"{100 * counts[f'repeated_{kind}'] / counts['sessions']:.0f}"
