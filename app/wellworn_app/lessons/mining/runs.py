"""A trace as the miners read it: the commands that ran, how each went, and where files changed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from wellworn.shell import Command, is_shell, parse, paths_in, program_name
from wellworn.signatures import Failure, failure, tests_ran

_EDIT_TOOL = re.compile(r"edit|write|patch|replace|create", re.IGNORECASE)
_TEST_FILE = re.compile(r"^test_|[_.](?:test|spec)\.")


class Call(Protocol):
    """A step of a trace; only tool calls have `args`."""

    @property
    def tool(self) -> str | None: ...
    @property
    def args(self) -> str | None: ...
    @property
    def result(self) -> str | None: ...
    @property
    def ok(self) -> bool | None: ...


@dataclass(frozen=True)
class Run:
    call: int  # which of the trace's tool calls ran it
    command: Command
    setup: tuple[Command, ...]  # what came before it on the same line: cd web, source .venv/bin/activate
    worked: bool  # it did its job, which for a test runner may be to report red tests
    ok: bool
    failure: Failure | None
    edits: int  # how many edits the session had made by then
    scratch: bool  # a file of this one task, such as a script that the session wrote


@dataclass(frozen=True)
class Runs:
    commands: list[Run]
    edits: int


def is_edit_tool(tool: str | None) -> bool:
    return bool(tool and _EDIT_TOOL.search(tool)) and "todo" not in (tool or "").lower()


def read_runs(steps: Iterable[Call]) -> Runs:
    runs: list[Run] = []
    written: set[str] = set()
    edits = 0
    for call, step in enumerate(step for step in steps if step.args):
        args = step.args or ""
        if not is_shell(step.tool):
            if is_edit_tool(step.tool):
                edits += 1
                written.update(map(_file_name, paths_in(args)))
            continue
        commands = parse(args)
        failed = failure(commands, step.result or "", step.ok)
        ran = (failed is None or failed.origin == "tests") and (step.ok is not False or tests_ran(step.result or ""))
        setup: tuple[Command, ...] = ()
        for command in commands:
            written.update(map(_file_name, command.writes))
            name = _file_name(command.program)
            scratch = command.role == "work" and (name in written or bool(_TEST_FILE.search(name)))
            # Clearing a cache is a step that others can repeat; tidying up one's own files is an edit.
            clears = command.program == "rm" and written.isdisjoint(map(_file_name, command.rest))
            if (clears or command.role in ("work", "setup")) and not _goes_to_absolute_folder(command):
                own = failed if failed and failed.command is command else None
                # On a line that failed further on, the set-up still took effect.
                worked = command.role != "work" or ran
                runs.append(Run(call, command, setup, worked, worked and step.ok is not False, own, edits, scratch))
                setup += (command,) if command.role == "setup" else ()
            edits += scratch or (command.role == "edit" and not clears)
    return Runs(runs, edits)


def _file_name(path: str) -> str:
    return program_name(path).rpartition("/")[2]


def _goes_to_absolute_folder(command: Command) -> bool:
    """That folder is one machine's."""
    return command.program in ("cd", "pushd") and bool(re.match(r"""['"]?(?:[/~$]|\w:|$)""", " ".join(command.rest)))
