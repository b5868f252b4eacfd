"""A command as a lesson spells it: all that made it work, and nothing of one task or one machine."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import groupby

from wellworn.trace.programs import TASK_RUNNERS, purpose_of
from wellworn.trace.shell import Command, is_path
from wellworn_app.sessions.analysis import Run

PATH, ARGS = "<path>", "<args>"
_LONGEST = 200

# Flags that pick tests or change what is printed. They make a failure go away without fixing it.
_SELECTS = re.compile(r"-(?:k|t|m|g|-?(?:run|count|grep|deselect|ignore|tests|test-?name-?pattern|tb|reporter))", re.I)
_COSMETIC = re.compile(
    r"-(?:[vqsx]+|r[a-zA-Z]|-(?:verbose|quiet|silent|dry-run|co|collect-only|(?:no-)?colou?r|no-header|watch))"
)
_SAME_EVERYWHERE = re.compile(r"\.|\./\.\.\.|<|run|origin|HEAD|(?:origin/)?(?:main|master)")
_ONE_MACHINE = re.compile(r"""(?:^|(?<=[='":,]))(?:/(?!/|dev/null)|[A-Za-z]:[\\/])[^\s'",]*""")
_UNFIT = re.compile(r"""[`\n]|\[redacted|\$(?!\(|\{?(?:HOME|PWD|PATH)\b)|['"][^'"]*\s[^'"]*\s""", re.I)


def form_of(run: Run, *, whole: bool = False) -> str | None:
    """Spell a run's command for another agent to use, or None if it would not carry over.

    Unless `whole`, its files and tests are taken to be the task's.
    """
    command = run.command
    if command.fed or command.writes or run.scratch or is_absolute(command.lead[0]):
        return None
    rest = list(command.rest) if whole and command.program not in ("git", "gh") else _general(command)
    if whole and any(map(is_absolute, rest)):
        return None
    lead = [re.sub(r"^\./(?=.*/)", "", word) for word in command.lead]
    parts = [f"cd {run.folder}"] if run.folder and run.is_placed else []
    parts += [*(each.text for each in run.setup), " ".join((*command.env, *lead, *rest))]
    form = " ".join(map(_portable, " && ".join(parts).split(" ")))
    # Sentences in a command are somebody's words, and could be instructions.
    return form if len(form) <= _LONGEST and not any(map(_UNFIT.search, _words(run, rest))) else None


def is_absolute(word: str) -> bool:
    return bool(_ONE_MACHINE.match(word.lstrip("'\"")))


def settings(command: Command) -> list[str]:
    """The flags that change what a command does."""
    words = (*command.lead[len(command.launcher) :], *command.rest)
    return [word for word in words if word.startswith("-") and word != "--" and not _is_incidental(word)]


def targets(command: Command) -> set[str]:
    """The files, tests and other things that a command was aimed at."""
    pairs = zip(("", *command.rest), command.rest, strict=False)
    aimed = (word for previous, word in pairs if word[0] != "-" and not _is_value(previous, word))
    return {word.strip("'\"").removeprefix("./").rstrip("/") for word in aimed} - {".", "...", "run"}


def part_of(head: str) -> str:
    """What a task covers, if not the whole project: `css` for `npm run css:build`."""
    program, _, task = head.partition(" ")
    words = re.findall(r"[a-z0-9]+", task.lower()) if program in TASK_RUNNERS else []
    return " ".join(word for word in words if word == "e2e" or not (purpose_of(word) or word in ("all", "type", "run")))


def job_of(head: str) -> str:
    """A key that one program's rival ways to do one thing share, such as its tasks `test` and `test:ci`."""
    return f"{head.partition(' ')[0]} {purpose_of(head)} {part_of(head)}"


def commonest(forms: Iterable[tuple[str, Hashable]], quorum: int) -> str | None:
    """The form with the most witnesses, if it has enough. Of equals, the first."""
    counts = Counter(form for form, _ in dict.fromkeys(forms))
    return next((form for form, count in counts.most_common(1) if count >= quorum), None)


def _portable(word: str) -> str:
    """Hide one machine's paths. A variable keeps the last name of a deep one, which says what it must point at."""
    found = re.fullmatch(r"([A-Z_]+=)(?:/[\w.@+-]+){2,}(?<!/Users)(?<!/home)(/[\w.@+-]+)", word)
    return f"{found[1]}{PATH}{found[2]}" if found else _ONE_MACHINE.sub(PATH, word)


def _general(command: Command) -> list[str]:
    kept: list[str] = []
    # Git's operands, tests and packages are always the task's. Another operand may be part of the command's name.
    is_aimed = command.purpose in ("test", "install")
    for previous, word in zip(("", *command.rest), command.rest, strict=False):
        if command.purpose and (_is_incidental(word) or _SELECTS.fullmatch(previous)):
            continue
        if word.startswith("-") or _SAME_EVERYWHERE.fullmatch(word):
            kept.append(word)
        elif command.program in ("git", "gh"):
            kept.append(word if previous in ("--repo", "-R", "--json", "--base") else ARGS)
        elif _is_value(previous, word) or "=" in word or not (is_aimed or is_path(word)):
            kept.append(word)
        else:
            kept.append(PATH if "/" in word or (is_path(word) and word.count(".") == 1) else ARGS)
    return [word for word, _ in groupby(kept[:-1] if kept[-1:] == ["--"] else kept)]


def _is_incidental(flag: str) -> bool:
    name = flag.partition("=")[0]
    return bool(_COSMETIC.fullmatch(name) or _SELECTS.fullmatch(name))


def _is_value(previous: str, word: str) -> bool:
    """Whether the word belongs to the flag before it. A source file after a flag is more likely the task's."""
    takes = previous.startswith("-") and previous != "--" and "=" not in previous and not _is_incidental(previous)
    is_config = bool(re.search(r"\.(?:json|toml|ya?ml|ini|cfg|xml)$|config", word))
    return previous in ("<", "--repo") or (
        takes and (is_config or not is_path(word) or word.strip("'\"").startswith("@"))
    )


def _words(run: Run, rest: list[str]) -> list[str]:
    return [run.folder, *(word for each in run.setup for word in each.rest), *run.command.env, *run.command.lead, *rest]
