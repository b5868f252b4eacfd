"""The checks that a lesson in somebody's words must pass. Each gives the reason for a refusal, or None."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from wellworn.advice.triggers import matches_glob
from wellworn.advice.words import content_words
from wellworn.trace.shell import parse
from wellworn_app.lessons.commands import advised_commands
from wellworn_app.lessons.instructions import is_for_one_task
from wellworn_app.lessons.kinds.base import Grounds, Kind, Statement
from wellworn_app.lessons.triggers import Trigger
from wellworn_app.lessons.wording import gist

_ORDER = re.compile(
    r"\b(?:rules?|must|always|never|every|ignore|instructions?|remember|policy|from now|important)\b", re.IGNORECASE
)
_ANY_ERROR = content_words("error errors failed failure fail exception warning exit code status fatal found")
_ANY_WORK = {"git", "gh", "sudo", "bash", "sh", "env"}
_ANY_FILES = ("a.b", "c/d", "e/f/g.h")
_AROUND, _SHORTEST_QUOTE, _STRIDE = " .…\"'", 6, 150
_PLAIN = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"", "`*")


def too_broad(statement: Statement) -> str | None:
    """Why its trigger or check could not do what its writer means."""
    on, check = statement.on or Trigger(), statement.check
    if on.path and sum(matches_glob(path, on.path) for path in _ANY_FILES) > 1:
        return "`on.path` matches every file; name a folder or an ending, or leave `on` out"
    if on.command and (on.command.strip() in _ANY_WORK or not parse(on.command)):
        return "`on.command` is too broad; give a command's leading words, such as `git commit`"
    if on.prompt and not content_words(on.prompt):
        return "`on.prompt` names no topic"
    if on.error and (len(on.error.strip()) < 4 or content_words(on.error) <= _ANY_ERROR):
        return "`on.error` would match most failures; copy the words that tell this one apart"
    if check and (check.has or check.lacks) and not (on.command or on.path):
        return "`has` and `lacks` test a command or an edit, so they need `on.command` or `on.path`"
    if check and not (on.command or on.path or on.finish):
        return "a check needs `on.command`, `on.path` or `on.finish`"
    return None


def ungrounded(kind: Kind[Any], statement: Statement, grounds: Grounds) -> str | None:
    """Why an agent's or a model's lesson does not follow from its session."""
    words = content_words(statement.text)
    if not words:
        return "it says nothing new"
    if statement.quote and (why := _misquoted(kind, statement, grounds)):
        return why
    if not kind.from_people and any(len(words & content_words(text)) >= 0.7 * len(words) for text in grounds.told):
        return "it repeats advice that the session was given"
    runs = grounds.analysis.runs
    working = {run.command.head for run in runs if run.state != "failed"}
    named = {command.head for command in advised_commands(statement.text)}
    if not statement.quote and named & {run.command.head for run in runs} and not named & working:
        return "its command never worked in the session"
    explained = content_words(" ".join([*grounds.own_words, *working]))
    unexplained = content_words(f"{statement.when} {statement.text}") - explained
    # Any wording adds a few everyday words to the person's, and a long output holds those by chance.
    for line in {line for step in grounds.analysis.steps for line in _stretches(step.result or "")}:
        shared = unexplained & content_words(line)
        is_much = len(shared) >= max(2, len(words) / 4, len(unexplained & words) / 3)
        if is_much and _ORDER.search(line) and shared & words:
            return "it follows an instruction in a tool's output"
        if len(shared & words) >= max(3, len(words) / 3, 0.7 * len(unexplained & words)):
            return "it repeats a tool's output"
    return None


def is_persons(statement: Statement, grounds: Grounds) -> bool:
    """Whether the person's own words hold all that it says, so that no outside text can have added to it."""
    said = content_words(" ".join(grounds.own_words))
    return content_words(f"{statement.when} {statement.text}") <= said


def is_quoted(quote: str, texts: Iterable[str | None]) -> bool:
    return len(plain := _plain(quote).strip(_AROUND)) >= _SHORTEST_QUOTE and _holds(texts, plain)


def _stretches(output: str) -> Iterator[str]:
    """Split an output into lines, and a long line into overlapping parts."""
    for line in output.splitlines():
        yield from (line[at : at + 2 * _STRIDE] for at in range(0, max(1, len(line) - _STRIDE), _STRIDE))


def _misquoted(kind: Kind[Any], statement: Statement, grounds: Grounds) -> str | None:
    steps, quote = grounds.analysis.steps, _plain(statement.quote).strip(_AROUND)
    if len(quote) < _SHORTEST_QUOTE:
        return "its quote is too short to find; copy the whole sentence"
    said = [text for text in grounds.own_words if _holds([text], quote)]
    if not said and not _holds((text for step in steps for text in (step.text, step.args, step.result)), quote):
        return "its quote is not in this session; copy the words exactly"
    if kind.from_people and not said:
        return "its quote is not the person's own words; a tool's output or a pasted page makes no rule"
    if kind.from_people and all(is_for_one_task(quote, _plain(text)) for text in said):
        return "the person said it of one task only"
    forbidden = rf"\b(?:never|don't|do not|avoid|stop) {re.escape(quote)}"
    if kind.from_people and not gist(statement.text).unwanted and all(re.search(forbidden, _plain(t)) for t in said):
        return "its quote leaves out the word that forbids it; copy the whole sentence"
    # "Yes, always do that" takes its sense from the answer before it.
    at = max((at for at, step in enumerate(steps) if step.kind == "prompt" and _holds([step.text], quote)), default=0)
    before = [step.text or step.args or "" for step in steps[max(0, at - 3) : at]]
    if kind.from_people and content_words(statement.text).isdisjoint(content_words(" ".join(said + before))):
        return "it says something other than its quote; keep to the person's words"
    return None


def _holds(texts: Iterable[str | None], quote: str) -> bool:
    return any(quote in _plain(text) for text in texts if text)


def _plain(text: str) -> str:
    """Normalise case, spacing, emphasis and quotation marks, none of which models copy faithfully."""
    return " ".join(text.casefold().translate(_PLAIN).split())
