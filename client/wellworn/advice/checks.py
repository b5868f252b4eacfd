"""Whether a rule is kept. A check matches literal text, runs no code, and passes what it cannot see."""

from __future__ import annotations

import re

from wellworn.advice.triggers import matches_glob

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from wellworn.advice.cards import Check
    from wellworn.advice.triggers import Situation
    from wellworn.trace.shell import Command

# The message or body comes from a variable, another command, a file or the last commit.
_UNSEEN_TEXT = r"\$[\w({]|\s(?:-F|-C|--no-edit|--fill|--fixup|--(?:[a-z]+-)?file)\b"


def breach(
    check: Check,
    text: str | None,
    *,
    command: Command | None = None,
    has_run: Callable[[str], bool | None] = lambda command: None,
    changes: Callable[[], Sequence[str] | None] = lambda: None,
) -> str | None:
    """How a check is broken, or None. Each argument gives None for what cannot be seen.

    `text` is the triggering command, or what the triggering edit adds. `has_run` says whether a command has run, and
    not failed, since the last edit. `changes` are the paths changed between the merge base and the working tree.
    """
    if text is not None and "has" in check and not holds(text, check["has"], command):
        return f"it lacks `{check['has']}`"
    if text is not None and "lacks" in check and holds(text, check["lacks"], command):
        return f"it holds `{check['lacks']}`"
    if "ran" in check and has_run(check["ran"]) is False:
        return f"`{check['ran']}` has not passed since the last edit"
    paths = changes() if "changed" in check else None
    if paths is not None and not any(matches_glob(path, check["changed"]) for path in paths):
        return f"no change matches {check['changed']}"
    return None


def holds(text: str, wanted: str, command: Command | None = None) -> bool:
    """Whether `text` contains `wanted`.

    A flag counts in either of its forms where the command's are known, and never as the start of a longer one.
    """
    if command and (found := command.has_flag(wanted)) is not None:
        return found
    if wanted.startswith("--") and wanted[-1].isalnum():
        return bool(re.search(rf"{re.escape(wanted)}(?![\w-])", text))
    return wanted in text


def breach_by_command(
    check: Check,
    words: str,
    situation: Situation,
    has_run: Callable[[str], bool | None],
    changes: Callable[[], Sequence[str] | None] = lambda: None,
) -> str | None:
    """`breach` for the command of a shell line that begins with `words`. What the line runs before it counts as run."""
    if not (running := [each for each in situation.running(words) if not each.asks_for_help]):
        return None
    line, commands, command = situation.command, situation.commands, running[0]
    earlier = commands[: commands.index(command)]
    # A here-document belongs to its command, though the parser leaves it out.
    text: str | None = line if len(commands) == 1 or "<<" in line.partition(command.lead[-1])[2] else command.text
    may_hold_it = "<<" not in line and re.search(_UNSEEN_TEXT, command.text)
    if "has" in check and not check["has"].startswith("-") and may_hold_it:
        text = None
    may_change_files = any(each.role in ("work", "edit") and each.program != "git" for each in earlier)
    return breach(
        check,
        text,
        command=command,
        has_run=lambda wanted: any(each.begins_with(wanted) for each in earlier) or has_run(wanted),
        changes=lambda: None if may_change_files else changes(),
    )
