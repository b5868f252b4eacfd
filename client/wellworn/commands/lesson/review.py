"""The inbox, one lesson at a time."""

import sys

import click

from wellworn.commands.lesson.changes import export_offer, require_person
from wellworn.commands.lesson.lookup import all_lessons, format_lesson
from wellworn.errors import NotFound, Refused
from wellworn.hooks.refresh import refresh_copies
from wellworn.sdk.client import Client
from wellworn.sdk.types import Lesson
from wellworn.terminal import connect, json_option, printable, show, team_option

_CHOICES = {"k": "keep", "e": "edit", "s": "share", "d": "discard", "l": "later", "q": "quit"}
_BY_ID = "Keep, edit, share or discard one with `wellworn lesson confirm|edit|share|forget ID`."
_AS_SUGGESTED = "Take up a suggestion with `wellworn lesson edit ID --as-suggested`."


@click.command()
@click.option("--project", help="Only this project's.  [default: every project's]")
@team_option
@json_option
def review(project: str | None, team: str | None, as_json: bool) -> None:
    """Go through the lessons that wait for you, and keep, edit, share or discard each.

    Without a terminal it only lists them.

    Example: wellworn lesson review
    """
    client = connect(team=team)
    waiting = list(all_lessons(client, inbox=True, project=project))
    waiting.sort(key=lambda lesson: -lesson["evidence"]["sessions"])
    if as_json or not waiting or not sys.stdin.isatty():
        listed = (
            "\n\n".join([*map(format_lesson, waiting), _BY_ID, *_hint(waiting)])
            if waiting
            else "Nothing waits for you."
        )
        return show({"items": waiting}, as_json, listed)
    require_person()
    for number, lesson in enumerate(waiting, 1):
        click.echo(f"\n{number} of {len(waiting)}")
        if not _decide(client, lesson):
            break
    return None


def _decide(client: Client, lesson: Lesson) -> bool:
    """Ask until the lesson is settled or put off. False ends the review."""
    while True:
        click.echo(printable("\n".join([format_lesson(lesson), *_hint([lesson])])))
        choice = click.prompt("[k]eep, [e]dit, [s]hare, [d]iscard, [l]ater or [q]uit", "later", value_proc=_choice)
        if choice in ("later", "quit"):
            return bool(choice == "later")
        try:
            try:
                click.echo(_apply(client, lesson, choice))
                refresh_copies(client.settings, forgotten=[lesson["id"]] if choice == "discard" else [])
                if choice != "edit":
                    return True
            except Refused as error:
                click.echo(printable(str(error)))
            lesson = client.lesson(lesson["id"])
        except NotFound:
            return True


def _hint(lessons: list[Lesson]) -> list[str]:
    return [_AS_SUGGESTED] * any(each["suggestion"] and each["suggestion"]["on"] for each in lessons)


def _choice(typed: str) -> str:
    word = _CHOICES.get(typed.strip().lower(), typed.strip().lower())
    if word not in _CHOICES.values():
        raise click.UsageError(f"Type one of {', '.join(_CHOICES)}.")
    return word


def _apply(client: Client, lesson: Lesson, choice: str) -> str:
    id, revision = lesson["id"], lesson["revision"]
    if choice == "keep":
        return "Kept." + export_offer(lesson, client.approve_lesson(id, revision=revision))
    if choice == "share":
        return "Shared with your team." + export_offer(lesson, client.share_lesson(id, revision=revision))
    if choice == "discard":
        client.forget_lesson(id)
        return "Discarded. It will not be learned again."
    if not (text := click.prompt("New words (Enter keeps these)", "", show_default=False).strip()):
        return "Not changed."
    client.change_lesson(id, text=text, revision=revision)
    return "Changed. `wellworn lesson edit` can change its trigger and check too."
