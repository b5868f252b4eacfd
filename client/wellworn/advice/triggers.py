"""Whether a lesson is due in a situation."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from wellworn.advice.cards import Card
    from wellworn.trace.shell import Command

AT_HAND = "it fixed this very error"
_SHORT_PROMPT, _OUTPUT_CHARS = 40, 40_000
_WILD = str.maketrans("*?/", "   ")
_LEADS_TO = (("git add", "git commit"), ("git commit", "git push"), ("git push", "gh pr"))

SAME_COMMANDS = {"git checkout -b": "git switch -c", "git switch -c": "git checkout -b"}


class Situation:
    """What an agent is doing at one moment.

    `start` also stands for compaction and a subagent's start. `before` a call and `next`, after one, match alike.
    `stuck` follows a failure, and `done` is the end of a turn that changed files.
    """

    def __init__(
        self,
        moment: str,
        *,
        prompt: str = "",
        command: str = "",
        paths: Sequence[str] = (),
        output: str = "",
        signature: str | None = None,
    ) -> None:
        self.moment = moment  # start, prompt, before, next, stuck or done
        self.command = command
        self.paths = paths  # read or edited, from the repository's root
        # Of a step that failed, or of a prompt, into which people paste their errors.
        self.output = " ".join((output or prompt).lower().split())
        self.signature = signature
        self.words: set[str] = set()
        if prompt:
            from wellworn.advice.words import content_words

            self.words = content_words(prompt)
        self._commands: list[Command] | None = None

    @property
    def commands(self) -> list[Command]:
        if self._commands is None:
            from wellworn.trace.shell import parse

            self._commands = parse(self.command)
        return self._commands

    def running(self, words: str) -> list[Command]:
        """The commands of the line that begin with these words, or with others that do the same."""
        typed = [each for each in (words, SAME_COMMANDS.get(words)) if each and each.split()[-1] in self.command]
        return [command for command in self.commands if any(map(command.begins_with, typed))] if typed else []


def output_ends(output: str) -> str:
    """As much of an output as triggers are matched against: its start and its end."""
    return output if len(output) <= 2 * _OUTPUT_CHARS else f"{output[:_OUTPUT_CHARS]}\n{output[-_OUTPUT_CHARS:]}"


def why_due(card: Card, situation: Situation) -> tuple[float, str] | None:
    """How well the lesson applies, from 0 to 1, and why. None if it is not due."""
    on, moment = card["on"], situation.moment
    if moment == "start" and card.get("pinned"):
        return 1.0, "it is pinned"
    if situation.signature and on.get("signature") == situation.signature:
        return 1.0, AT_HAND
    if situation.output and "error" in on and " ".join(on["error"].lower().split()) in situation.output:
        return 0.95, "it names this error"
    if "command" in on and situation.running(on["command"]):
        return 0.9, "it is about this command"
    if "path" in on and any(matches_glob(path, on["path"]) for path in situation.paths):
        return 0.85, "it is about this path"
    if moment == "done" and on.get("finish"):
        return 0.8, "it is due before finishing"
    if situation.words and "prompt" in on and is_about(on["prompt"], situation.words):
        return 0.75, "its words match"
    if "command" in on and "signature" not in on and _is_coming(on["command"], situation):
        return 0.7, "its command is likely to follow"
    if moment == "start" and card.get("start"):
        return 0.6, "it applies to every task"
    return None


def _is_coming(command: str, situation: Situation) -> bool:
    """Whether a command is likely to be run next.

    What a hook says before a call reaches the model only with its result, so a lesson is better a step early.
    """
    if situation.moment == "next":
        return any(command.startswith(later) and situation.running(earlier) for earlier, later in _LEADS_TO)
    if not situation.words:
        return False
    from wellworn.advice.words import content_words

    program, *rest = [word for word in command.split() if word != "run" and not word.startswith("-")] or [""]
    named = content_words(rest[0] if rest else program)
    return len(situation.words) <= _SHORT_PROMPT and bool(named) and named <= situation.words


def is_about(topic: str, words: set[str]) -> bool:
    """Whether a prompt has most of a topic's words. A long prompt shares some with anything, so it needs more."""
    from wellworn.advice.words import content_words

    wanted = content_words(topic)
    share = 0.5 if len(words) <= _SHORT_PROMPT else 0.75
    return bool(wanted) and len(wanted & words) >= max(min(2, len(wanted)), share * len(wanted))


def matches_glob(path: str, glob: str) -> bool:
    """Match a path as `.gitignore` does.

    `*` stays in a folder, `**` crosses them, a bare name matches at any depth, and a folder stands for all that it
    holds. `{a,b}` is either.
    """
    glob = glob.removeprefix("./").rstrip("/")
    if "{" in glob and (choice := re.search(r"\{([^{}]*,[^{}]*)\}", glob)):
        before, after = glob[: choice.start()], glob[choice.end() :].replace("{", "").replace("}", "")
        return any(matches_glob(path, before + each + after) for each in choice[1].split(","))
    # Hooks try hundreds of globs on each path, and compiling them all would take longer than starting Python.
    if "[" not in glob and not all(piece in path for piece in glob.translate(_WILD).split()):
        return False
    from fnmatch import fnmatchcase

    names = path.split("/")
    reached = {0} if "/" in glob else set(range(len(names)))
    for part in glob.lstrip("/").split("/"):
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(names) and fnmatchcase(names[at], part)}
        if not reached:
            return False
    return True
