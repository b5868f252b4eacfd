"""The Claude Code plugin's commands. They arrive in a hook's payload, so no shell ever sees the person's words."""

import io
import json
import os
import shlex
import sys
from contextlib import redirect_stderr, redirect_stdout, suppress
from typing import Any

import click

from wellworn.background import start_detached
from wellworn.errors import WellwornError
from wellworn.fence import fence
from wellworn.hooks.flush import latest_session
from wellworn.hooks.spool import session_key
from wellworn.login import address, begin_device, finish_device
from wellworn.main import root
from wellworn.settings import Settings

_BYTES = 8000
_USAGE = {
    "remember": "TEXT",
    "search": "WORDS",
    "brief": "NAME [--refresh]",
    "forget": "ID or WORDS",
    "outcome": "good|bad [why]",
}


def answer(payload: dict[str, Any]) -> str:
    """Run a slash command, and return its output as context. Empty for a command that is not ours."""
    plugin, _, name = payload.get("command_name", "").partition(":")
    if plugin != "wellworn" or name not in (*_USAGE, "lesson", "status", "login"):
        return ""
    words = payload.get("command_args", "").strip()
    with suppress(OSError):
        os.chdir(payload.get("cwd", "."))
    try:
        if name in _USAGE and not words:
            raise WellwornError(f"Usage: /wellworn:{name} {_USAGE[name]}")
        printed = _begin_login(words) if name == "login" else _run(_arguments(name, words, payload["session_id"]))
    except (WellwornError, click.ClickException) as error:
        printed = f"It failed: {error}"
    printed = printed.replace("`wellworn forget ID`", "`/wellworn:forget ID`").replace(
        "`wellworn lesson", "`/wellworn:lesson"
    )
    return fence(f"Result of /wellworn:{name}:\n" + printed.encode(errors="replace")[:_BYTES].decode(errors="ignore"))


def _arguments(name: str, words: str, claude_session: str) -> list[str]:
    if name == "status":
        return ["doctor"]
    if name == "lesson":
        return ["lesson", *_lesson_arguments(words or "list")]
    if name == "brief" and words.endswith(" --refresh"):
        return ["brief", "--refresh", "--", words.removesuffix(" --refresh").strip()]
    if name == "outcome":
        session = latest_session(Settings(), session_key("claude-code", claude_session))
        if session is None:
            raise WellwornError("This session is not being recorded, so there is nothing to rate.")
        verdict, *why = words.split(maxsplit=1)
        return ["outcome", "--session", session, "--", verdict.rstrip(",.:;!"), *why]
    return [name, "--", words]


def _lesson_arguments(words: str) -> list[str]:
    """Split the words after `/wellworn:lesson`.

    A lesson's text is taken as typed. If it begins with a quote or an option, it is split as a shell would.
    """
    leading = {"add": 1, "edit": 2}.get(words.split()[0], 0)
    *head, text = words.split(maxsplit=leading)
    if leading and len(head) == leading and text[0] not in "\"'-":
        return [*head, "--", text]
    try:
        return shlex.split(words)
    except ValueError as error:
        raise WellwornError(f"{error}. Close the quote, or leave it out.") from error


def _run(arguments: list[str]) -> str:
    printed = io.StringIO()
    sys.stdin = io.StringIO()
    with redirect_stdout(printed), redirect_stderr(printed), suppress(SystemExit):
        root().main(arguments, prog_name="wellworn", standalone_mode=False, obj="typed")
    return printed.getvalue().strip()


def _begin_login(words: str) -> str:
    """Start a device sign-in. A hook cannot wait for a person, so a detached process waits for their approval."""
    parameters = [click.Argument(["server"], required=False), click.Option(["--org"])]
    typed = click.Command("login", params=parameters, add_help_option=False).make_context("login", words.split()).params
    settings, org = Settings(typed["server"] and address(typed["server"])), typed["org"]
    if not (settings.url and settings.url_is_named):
        raise WellwornError("Name your team's server: /wellworn:login SERVER --org ORG. A local one needs no sign-in.")
    begun = begin_device(settings.url, org or settings.org)
    start_detached(__name__, WELLWORN_LOGIN=json.dumps([settings.url, begun]))
    return (
        f"Open {begun['verification_uri_complete']} and check that it shows the code {begun['user_code']}. "
        "Once you approve, you are signed in; /wellworn:status confirms it."
    )


if __name__ == "__main__":
    finish_device(*json.loads(os.environ["WELLWORN_LOGIN"]))
