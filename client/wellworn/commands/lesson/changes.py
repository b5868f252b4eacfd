"""The commands that write or change one lesson."""

import os
import sys
from collections.abc import Callable, Mapping
from typing import Any

import click

from wellworn.commands.lesson.lookup import all_lessons, copies, find, format_lesson, short_id
from wellworn.errors import WellwornError
from wellworn.hooks.refresh import refresh_copies
from wellworn.sdk.client import Client
from wellworn.sdk.types import Lesson, LessonChange, LessonRef, Scope
from wellworn.terminal import connect, json_option, project_option, scope_option, show, team_option

# What coding agents set for the commands that they run.
AGENT_VARIABLES = ("CLAUDECODE", "CODEX_THREAD_ID", "COPILOT_CLI", "CURSOR_AGENT", "GEMINI_CLI", "OPENCODE")

_ON = {
    "command": "Due before a command with these leading words, such as 'git commit'.",
    "path": "Due when a file that matches this glob is read or edited.",
    "error": "Due when a failed step's output holds this text.",
    "prompt": "Due at a prompt on this topic.",
}
_CHECK = {
    "has": "Check that the command, or the text that the edit adds, contains this.",
    "lacks": "Check that it does not contain this.",
    "ran": "Check that this command has passed since the last edit.",
    "changed": "Check that some changed file matches this glob.",
}
_SAID_OFTEN = 3
_WHO_GETS = {"mine": "Only your agents are told it.", "team": "Your team has it.", "org": "Your whole org has it."}
_WHOSE = {"mine": "Your own", "team": "The team's", "org": "The org's"}

id_argument = click.argument("typed_id", metavar="ID")


def _trigger_options(function: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option("--when", help="The situation in your own words, such as 'changing the schema'."),
        *(click.option(f"--on-{name}", name, metavar="TEXT", help=help) for name, help in _ON.items()),
        click.option("--on-finish/--not-on-finish", "finish", default=None, help="Due before a turn that edited ends."),
        *(click.option(f"--{name}", metavar="TEXT", help=help) for name, help in _CHECK.items()),
    ]
    for option in reversed(options):
        function = option(function)
    return function


@click.command()
@click.argument("words", nargs=-1, required=True)
@click.option("--kind", type=click.Choice(["rule", "finding", "written"], case_sensitive=False), default="rule")
@_trigger_options
@click.option("--file", "paths", multiple=True, help="A file that a finding rests on; may be repeated.")
@scope_option
@team_option
@project_option
@json_option
def add(words: tuple[str, ...], scope: Scope | None, team: str | None, as_json: bool, **given: Any) -> None:
    """Write a lesson, by default a rule. A rule with no trigger is told at the start of every session.

    Example: wellworn lesson add "Open pull requests as drafts." --on-command "gh pr create" --has=--draft
    """
    require_person()
    client = connect(team=team)
    details = {name: given[name] for name in ("kind", "project", "paths")} | _trigger_and_check(given, {})
    known = {each["id"] for each in all_lessons(client, kind=given["kind"], project=given["project"])}
    saved = client.add_lesson(given["when"], " ".join(words), scope=scope, **details)
    done = "It was there already." if saved["id"] in known else f"Added. {_WHO_GETS[saved['scope']]}"
    if not given["project"]:
        done += " It is for every project. For only one, add it in that repository, or pass --project."
    _report(client, saved, as_json, done)


@click.command()
@id_argument
@click.argument("words", nargs=-1)
@_trigger_options
@click.option("--pin/--unpin", "pinned", default=None, help="A pinned lesson is told at every start.")
@click.option(
    "--as-suggested", is_flag=True, default=None, help="Take the trigger and check offered to a breached rule."
)
@json_option
def edit(typed_id: str, words: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Give a lesson new WORDS, or change its trigger or check. An empty value, such as --has '', removes that part.

    Example: wellworn lesson edit 5c1e9a07 --on-command "git push" --ran "make lint"
    """
    require_person()
    if not words and all(value is None for value in given.values()):
        raise WellwornError("Give the new words or an option. `wellworn lesson edit --help` lists them.")
    client = connect()
    lesson = find(client, typed_id)
    changes: LessonChange = {"text": " ".join(words) or None, "when": given["when"], "pinned": given["pinned"]}
    if given["as_suggested"]:
        if not (offer := lesson["suggestion"]) or not offer["on"]:
            raise WellwornError(
                "No trigger or check is suggested for this lesson. Give your own with the other options."
            )
        lesson["on"], lesson["check"] = changes["on"], changes["check"] = offer["on"], offer["check"]
    changes.update(_trigger_and_check(given, lesson) | {"revision": lesson["revision"]})
    _report(client, client.change_lesson(lesson["id"], **changes), as_json, "Changed.")


@click.command()
@id_argument
@json_option
def confirm(typed_id: str, as_json: bool) -> None:
    """Keep a lesson as it is. It leaves your inbox, and its check may now stop a call.

    Example: wellworn lesson confirm 5c1e9a07
    """
    require_person()
    client = connect()
    lesson = find(client, typed_id)
    confirmed = client.approve_lesson(lesson["id"], revision=lesson["revision"])
    _report(client, confirmed, as_json, "Confirmed." + export_offer(lesson, confirmed))


@click.command()
@id_argument
@click.option(
    "--scope",
    type=click.Choice(["team", "org", "mine"], case_sensitive=False),
    default="team",
    show_default=True,
    help="With `mine`, take back a lesson that went out under your name.",
)
@team_option
@json_option
def share(typed_id: str, scope: Scope, team: str | None, as_json: bool) -> None:
    """Give a lesson, with its check, to your team. Its quote stays yours.

    Example: wellworn lesson share 5c1e9a07
    """
    require_person()
    client = connect(team=team)
    lesson = find(client, typed_id)
    if scope == lesson["scope"] == "mine":
        if len(given := [each for each in copies(client, lesson) if each["scope"] != "mine"]) != 1:
            raise WellwornError("This copy is only yours. Name the shared one: `wellworn lesson list --scope team`.")
        [lesson] = given
    shared = client.share_lesson(lesson["id"], scope, revision=lesson["revision"])
    done = "Taken back." if scope == "mine" else "Shared."
    _report(client, shared, as_json, f"{done} {_WHO_GETS[shared['scope']]}{export_offer(lesson, shared)}")


@click.command()
@id_argument
@json_option
def pause(typed_id: str, as_json: bool) -> None:
    """Stop telling agents a lesson, and keep it. To turn off only its check, see `wellworn hooks checks`.

    Example: wellworn lesson pause 5c1e9a07
    """
    client = connect()
    lesson = find(client, typed_id)
    paused = client.change_lesson(lesson["id"], paused=True)
    _report(client, paused, as_json, "Paused." + _copies_left(client, lesson, "active", "pause"))


@click.command()
@id_argument
@json_option
def resume(typed_id: str, as_json: bool) -> None:
    """Tell agents a paused lesson again.

    Example: wellworn lesson resume 5c1e9a07
    """
    client = connect()
    lesson = find(client, typed_id)
    resumed = client.change_lesson(lesson["id"], paused=False)
    _report(client, resumed, as_json, "Resumed." + _copies_left(client, lesson, "paused", "resume"))


@click.command()
@id_argument
@json_option
def forget(typed_id: str, as_json: bool) -> None:
    """Delete a lesson. It will not be learned again, and a lesson that it replaced comes back.

    Example: wellworn lesson forget 5c1e9a07
    """
    client = connect()
    lesson = find(client, typed_id)
    forgotten = client.forget_lesson(lesson["id"])
    refresh_copies(client.settings, forgotten=[lesson["id"]])
    left = _copies_left(client, lesson, "active", "forget")
    show(forgotten, as_json, f"Forgot {short_id(lesson['id'])}: {lesson['text']}{left}")


def require_person() -> None:
    """Refuse to go on if an agent runs the command. To write, confirm or share a rule is to accept its check."""
    is_typed = sys.stdin.isatty() or click.get_current_context().obj == "typed"
    if not is_typed and any(map(os.environ.get, AGENT_VARIABLES)):
        raise WellwornError(
            "This step is the user's own, and an agent is running it. Ask them to run it in their terminal, "
            "or as /wellworn:lesson. An agent records a lesson with the tool `record_lesson`."
        )


def export_offer(lesson: Lesson, now: LessonRef) -> str:
    if lesson["kind"] != "rule" or (said := lesson["evidence"]["sessions"]) < _SAID_OFTEN:
        return ""
    own = f" {short_id(now['id'])}" if now["scope"] == "mine" else ""
    return f" It was said in {said} sessions; `wellworn lesson export --into AGENTS.md{own}` puts it in the repository."


def _copies_left(client: Client, lesson: Lesson, state: str, verb: str) -> str:
    left = [(_WHOSE[each["scope"]], short_id(each["id"])) for each in copies(client, lesson) if each["state"] == state]
    return "".join(f"\n{whose} copy is still {state}: `wellworn lesson {verb} {id}`." for whose, id in left)


def _trigger_and_check(given: Mapping[str, Any], lesson: Mapping[str, Any]) -> Any:
    """Apply the options to a lesson's `on` and `check`. Only the parts that an option changes are returned."""
    found = {}
    for part, names in (("on", (*_ON, "finish")), ("check", _CHECK)):
        if changed := {name: given[name] for name in names if given[name] is not None}:
            found[part] = {name: value for name, value in ((lesson.get(part) or {}) | changed).items() if value}
    return found


def _report(client: Client, changed: LessonRef, as_json: bool, done: str) -> None:
    refresh_copies(client.settings)
    lesson = client.lesson(changed["id"])
    show(lesson, as_json, f"{format_lesson(lesson)}\n\n{done}")
