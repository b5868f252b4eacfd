"""What a trace says about a lesson: whether its command was run, and whether that worked."""

import re

from wellworn.shell import Command, parse, program_name
from wellworn.signatures import MISSING
from wellworn_app.lessons.mining.fixes import fix_after
from wellworn_app.lessons.mining.runs import Runs
from wellworn_app.lessons.safety import advised, advises
from wellworn_app.lessons.schemas import Trigger


def is_advised(text: str, trigger: Trigger, command: Command) -> bool:
    return command.head in trigger.runs if trigger.runs else advises(text, command)


def as_written(text: str, command: Command) -> bool:
    """Whether the command has the launcher, variables and flags that the lesson spells out for it."""
    spans = re.findall(r"`([^`]+)`", re.sub(r"<\w+>", "", advised(text)))
    spelt = [each for span in spans for each in parse(span) if each.head == command.head]
    return not spelt or any(_settings(each) <= _settings(command) for each in spelt)


def worked(text: str, trigger: Trigger, runs: Runs) -> bool | None:
    """None if the session did not run it, or if it failed for what may be the session's own changes."""
    distinct = {run.command.head: run.command for run in runs.commands}
    heads = {head for head, command in distinct.items() if is_advised(text, trigger, command)}
    tries = [(at, run) for at, run in enumerate(runs.commands) if run.command.head in heads]
    broken = False
    for at, run in tries:
        if run.failure and run.failure.origin != "tests" and as_written(text, run.command):
            fix = fix_after(runs, at, run.failure)
            if fix and fix.how == "instead":
                return False
            broken |= run.failure.cause == MISSING or not run.edits
    if any(run.worked for _, run in tries):
        return True
    return False if broken else None


def _settings(command: Command) -> set[str]:
    words = (*command.env, *map(program_name, command.lead), *(word for word in command.rest if word[0] == "-"))
    return {word.partition("=")[0] for word in words}
