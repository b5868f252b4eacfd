import re
import sys
from contextlib import suppress

import click

from wellworn.commands.lesson.lookup import named_by, short_id
from wellworn.errors import NotFound, WellwornError
from wellworn.hooks.refresh import refresh_copies
from wellworn.sdk.client import Client
from wellworn.sdk.types import Json, Scope
from wellworn.terminal import (
    connect,
    format_results,
    json_option,
    printable,
    project_option,
    scope_option,
    show,
    team_option,
)

_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


@click.command()
@click.argument("words", nargs=-1, required=True)
@scope_option
@team_option
@project_option
@json_option
def command(words: tuple[str, ...], scope: Scope | None, team: str | None, project: str | None, as_json: bool) -> None:
    """Forget episodes or sessions, and all that was derived from them.

    WORDS are ids, or words to search for. Matches are shown first, and only those that you then pick are forgotten.
    An episode's copies go with it.

    Example: wellworn forget old staging address
    """
    client = connect(team=team)
    ids = " ".join(words).split()
    if not ids:
        raise WellwornError("Say what to forget: an id, or words to search for.")
    if not all(map(_ID.fullmatch, ids)):
        _refuse_lesson(client, ids[0])
        found = client.search(" ".join(words), k=5, scope=scope, project=project)
        matches = found["results"]
        if not matches:
            return show(found, as_json, "Nothing matches, so nothing was forgotten.")
        if as_json or not (sys.stdin.isatty() and sys.stdout.isatty()):
            return show(
                found, as_json, f"{format_results(matches)}\n\nNothing was forgotten yet: run `wellworn forget ID`."
            )
        click.echo(printable(format_results(matches)))
        ids = [matches[number - 1]["episode_id"] for number in _picked(len(matches))]
        if not ids:
            return click.echo("Nothing was forgotten.")
    gone: set[str] = set()
    for id in (each for each in dict.fromkeys(ids) if each.lower() not in gone):
        removed = _forget(client, id)
        gone.update(removed.get("copies", ()))
        lines = [f"Forgot {id}{_counts(removed)}."]
        lines += [f"Forgot its copy {each}." for each in removed.get("copies", ())]
        lines += [f"{each} says it too, and stays." for each in removed.get("repeated_by", ()) if each not in ids]
        show(removed, as_json, "\n".join(lines))
    refresh_copies(client.settings, forgotten=[*ids, *gone])
    return None


def _picked(count: int) -> list[int]:
    def numbers(typed: str) -> list[int]:
        return [click.IntRange(1, count)(word) for word in typed.replace(",", " ").split()]

    picked: list[int] = click.prompt(
        "\nForget which? (numbers, or Enter for none)", default="", show_default=False, value_proc=numbers
    )
    return picked


def _forget(client: Client, id: str) -> Json:
    with suppress(NotFound):
        return {"id": id, **client.forget_many([id], copies=True)}
    for forget in (client.forget, client.forget_session):
        with suppress(NotFound):
            return forget(id)
    _refuse_lesson(client, id)
    raise WellwornError(f"You have no episode or session {id}: find its id with `wellworn search`.")


def _refuse_lesson(client: Client, typed: str) -> None:
    if found := named_by(client, typed):
        raise WellwornError(f"{typed} is a lesson. Forget it with `wellworn lesson forget {short_id(found[0]['id'])}`.")


def _counts(answer: Json) -> str:
    counts = [
        f"{kind.replace('_', ' ')}: {n}"
        for kind, n in answer.get("removed", answer).items()
        if isinstance(n, int) and n
    ]
    return f" ({', '.join(counts)})" if counts else ""
