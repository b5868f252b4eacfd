"""Parses a session's new turns into commands and their results, once, for lessons and notes alike."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from msgspec.structs import replace

from wellworn.trace.errors import Error
from wellworn.trace.programs import program_name
from wellworn.trace.results import Result, result_of
from wellworn.trace.shell import Command, is_path, parse, paths_in
from wellworn.trace.tools import action_of
from wellworn_app.sessions.schemas import Step

_TEST_FILE = re.compile(r"^test_|[_.](?:test|spec)\.")
_CACHE = re.compile(r"(?i)^-|cache|(?:^|/)(?:node_modules|dist|build|target|out|obj|\.(?:next|turbo|venv|tox))(?:/|$)")
_ABSOLUTE = re.compile(r"[/~$]|\w:|-$")

_PATH_LINE = re.compile(r"[\w@+~./\\:()\[\]-]+|[\w@+~./\\: -]*/[\w@+. -]+\.\w{1,6}")


@dataclass(frozen=True)
class Run:
    """One command of a shell line."""

    step: Step
    command: Command
    state: str
    """worked, failed or unknown. Of a line that failed, only the command that failed is known."""
    error: Error | None
    setup: tuple[Command, ...]
    """What prepared its shell on the same line, other than `cd`: `source .venv/bin/activate`."""
    folder: str
    """Where it ran, from the repository's root, which is "". Absolute if that cannot be told."""
    edits: int
    """How many edits these steps had made by then."""
    turn: int
    """How many prompts had come. Between turns, the person may have changed anything."""
    scratch: bool
    """It runs a file of this one task, such as a script that the session wrote."""

    @property
    def is_placed(self) -> bool:
        """Whether it ran in a known folder of the repository."""
        return not _ABSOLUTE.match(self.folder) and not self.folder.startswith("..")


@dataclass(frozen=True)
class Analysis:
    steps: Sequence[Step]
    """The new turns, after a few earlier steps that give them their context."""
    first_seq: int
    """Where the new turns begin."""
    runs: Sequence[Run] = ()


def with_action_and_paths(step: Step) -> Step:
    """Fill in a tool step's action and paths, where the client left them out."""
    if step.kind != "tool":
        return step
    action = step.action or action_of(step.tool)
    paths = step.paths or (_files_named(step.args or "") if action in ("edit", "read") else ())
    return replace(step, action=action, paths=paths)


def _files_named(args: str) -> tuple[str, ...]:
    """The files in a call's arguments: a path on each line, or else the first, since the file's text may follow."""
    lines = args.strip().splitlines()[:50]
    if all(len(line) < 1000 and _PATH_LINE.fullmatch(line) for line in lines):
        return tuple(line.removeprefix("./") for line in lines)
    return tuple(paths_in(args)[:1])


def analyse(steps: Sequence[Step], first_seq: int, written: Collection[str] = ()) -> Analysis:
    """Parse steps into the commands that ran, and how each went.

    `written` are the paths that the session's earlier turns wrote.
    """
    steps = [with_action_and_paths(step) for step in steps]
    return Analysis(steps, first_seq, list(_runs(steps, {_file_name(path) for path in written})))


def _runs(steps: Sequence[Step], written: set[str]) -> Iterator[Run]:
    calls = [step for step in steps if step.action == "shell"]
    following = {step.seq: after for step, after in pairwise(calls) if step.agent == after.agent}
    edits = turn = 0
    for step in steps:
        turn += step.kind == "prompt"
        if step.action == "edit" and step.ok is not False:
            edits += 1
            written.update(map(_file_name, step.paths))
        if step.action != "shell":
            continue
        result = result_of(step.args or "", step.result or "", step.ok)
        folder, setup = step.folder or "", list[Command]()
        for command in parse(step.args or ""):
            if command.program in ("cd", "pushd"):
                folder = _entered(folder, command, following.get(step.seq, step).folder or "")
                continue
            written.update(map(_file_name, command.writes))
            scratch = command.role == "work" and _is_scratch(command, written)
            state = _state(command, result)
            error = result.error if state == "failed" else None
            yield Run(step, command, state, error, tuple(setup), "" if folder == "." else folder, edits, turn, scratch)
            setup += [command] if command.role == "setup" else []
            # Clearing a cache is a step that others can repeat; removing any other file is an edit.
            clears = command.program == "rm" and all(map(_CACHE.search, command.rest))
            edits += scratch or (command.role == "edit" and not clears)


def _is_scratch(command: Command, written: Collection[str]) -> bool:
    """Whether a command runs a test file or one that the session wrote, itself or by `go run` and the like."""
    runs_operand = command.head.endswith((" run", "bun", "deno", "java"))
    file = command.rest[0] if runs_operand and command.rest else command.program
    return is_path(file) and (_file_name(file) in written or bool(_TEST_FILE.search(_file_name(file))))


def _state(command: Command, result: Result) -> str:
    if result.state != "failed" or (result.command and result.command.text == command.text):
        return result.state
    return "unknown"


def _entered(folder: str, cd: Command, next_folder: str) -> str:
    """The folder after a `cd`. An absolute path does not say where the root is, so the next call's folder is used."""
    target = (cd.rest[-1] if cd.rest else "~").strip("'\"").rstrip("/") or "/"
    if _ABSOLUTE.match(target):
        return next_folder if next_folder != folder else target
    # Some agents report the folder as it is after the call.
    return folder if f"/{folder}".endswith(f"/{target}") else posixpath.normpath(posixpath.join(folder, target))


def _file_name(path: str) -> str:
    return program_name(path).rpartition("/")[2]
