"""Finding lessons, and showing them to a person."""

from collections.abc import Iterable, Iterator
from itertools import islice
from operator import itemgetter
from typing import Literal, Unpack

import click

from wellworn.advice.wording import what_is_checked, what_is_suggested, when_due
from wellworn.errors import WellwornError
from wellworn.sdk.client import Client
from wellworn.sdk.types import Lesson, LessonListing, Scope
from wellworn.terminal import connect, json_option, project_option, scope_option, show, team_option

_WHOLE_ID, _SHORT_ID, _LEAST_ID = 36, 8, 4


@click.command("list")
@click.argument("words", nargs=-1)
@click.option("--kind", metavar="KIND", help="Only one kind: rule, finding, fix, command or written.")
@click.option("--state", type=click.Choice(["active", "review", "paused"], case_sensitive=False))
@click.option("--inbox", is_flag=True, help="Only those that wait for you.")
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True)
@scope_option
@team_option
@project_option
@json_option
def list_lessons(
    words: tuple[str, ...],
    kind: str | None,
    state: Literal["active", "review", "paused"] | None,
    inbox: bool,
    limit: int,
    scope: Scope | None,
    team: str | None,
    project: str | None,
    as_json: bool,
) -> None:
    """Show this project's lessons, newest first, or those that hold WORDS. With --project '' it shows every project's.

    Example: wellworn lesson list --kind rule commit
    """
    client, containing = connect(team=team), " ".join(words) or None
    every = all_lessons(
        client, kind=kind, state=state, inbox=inbox, scope=scope, project=project, containing=containing
    )
    found = list(islice(every, limit)) or named_by(client, containing or "")
    more = ["There are more: raise --limit."] if next(every, None) else []
    is_filtered = words or kind or state or inbox or scope
    nothing = "No lesson matches." if is_filtered else "No lessons here yet. `wellworn lesson add` writes one."
    show({"items": found}, as_json, "\n\n".join([*map(format_lesson, found), *more]) or nothing)


def all_lessons(client: Client, **filters: Unpack[LessonListing]) -> Iterator[Lesson]:
    filters["limit"] = 500
    while True:
        page = client.lessons(**filters)
        yield from page["items"]
        if not page["next"]:
            return
        filters["cursor"] = page["next"]


def find(client: Client, typed: str) -> Lesson:
    """The one lesson whose id is `typed`, or begins or ends with it."""
    return client.lesson(whole_id(typed, (each["id"] for each in all_lessons(client))))


def whole_id(typed: str, ids: Iterable[str]) -> str:
    """Complete a typed id to the one of `ids` that begins or ends with it.

    An id that is typed whole is not looked up.
    """
    typed = typed.strip().lower()
    if len(typed) < _LEAST_ID or typed.strip("0123456789abcdef-"):
        raise WellwornError(
            f"Give {_LEAST_ID} or more characters of a lesson's id, as `wellworn lesson list` shows it."
        )
    if len(typed) == _WHOLE_ID:
        return typed
    found = [id for id in ids if id.startswith(typed) or id.endswith(typed)]
    if not found:
        raise WellwornError(f"You have no lesson {typed}. `wellworn lesson list` shows their ids.")
    if len(found) > 1:
        some = ", ".join(map(short_id, found[:5]))
        raise WellwornError(f"{len(found)} lessons match {typed}, such as {some}. Give one of these.")
    return found[0]


def named_by(client: Client, words: str) -> list[Lesson]:
    """The lessons that `words` name, if they are an id as lists show it, or a whole one."""
    typed = words.strip().lower()
    if len(typed) not in (_SHORT_ID, _WHOLE_ID) or typed.strip("0123456789abcdef-"):
        return []
    return [each for each in all_lessons(client) if each["id"].endswith(typed)]


def copies(client: Client, lesson: Lesson) -> list[Lesson]:
    """The other lessons with the same words. Sharing a learned lesson leaves a copy with its person."""
    alike = all_lessons(client, kind=lesson["kind"], project=lesson["project"])
    words = itemgetter("project", "when", "text")
    return [each for each in alike if words(each) == words(lesson) and each["id"] != lesson["id"]]


def short_id(id: str) -> str:
    """The end of an id, for display. Ids begin with their time, so the end tells them apart."""
    return id[-_SHORT_ID:]


def format_lesson(lesson: Lesson) -> str:
    """Format a lesson in full: everything that a person accepts by confirming it."""
    whose = {"mine": "yours", "team": f"team {lesson['team']}", "org": "whole org"}[lesson["scope"]]
    standing = "confirmed" if lesson["confirmed"] else ""
    about = [lesson["kind"], whose, lesson["project"], standing, "pinned" * lesson["pinned"]]
    replaced_by, sessions = lesson["replaced_by"], lesson["evidence"]["sessions"]
    details = {
        "Due": when_due(lesson),
        "Check": what_is_checked(lesson),
        "Files": ", ".join(lesson["paths"]),
        "Quote": lesson["quote"] and f"“{lesson['quote']}”",
        "Said" if lesson["kind"] == "rule" else "Seen": sessions and f"in {sessions} session{'s' * (sessions > 1)}",
        "From": lesson["origin"] or (lesson["scope"] != "mine" and lesson["author"]),
        "Paused" if lesson["state"] == "paused" else "Waits": lesson["reason"],
        "Breached": what_is_suggested(lesson),
        "Replaced by": replaced_by and short_id(replaced_by),
    }
    lines = [lesson["text"], *(f"{name}: {value}" for name, value in details.items() if value)]
    heading = f"{short_id(lesson['id'])}  {', '.join(filter(None, about))}"
    return "\n  ".join([heading, *(" ".join(line.split()) for line in lines)])
