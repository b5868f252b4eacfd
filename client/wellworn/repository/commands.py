"""The commands that a change must pass: those of CI and, for what CI does not show, those of the task files."""

import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from wellworn.advice.cards import Check, Trigger
from wellworn.repository import workflows
from wellworn.repository.branch import Branch
from wellworn.repository.evidence import Lesson
from wellworn.trace.shell import Command, parse

_MOST = 5
_PURPOSES = {"test": "tests", "lint": "checks", "types": "type check", "format": "formatting"}
# It can be typed as it stands: no variable, no substitution, no path of CI's machine.
_PORTABLE = re.compile(r"(?!.*(?:[ =][/~]|\.\./))[\w ./:=,@+*'\"-]{1,110}")
_CONTROL = re.compile(r"^\s*(?:if|for|while|case|set \+e|pushd|source|\w+\(\))(?:\s|$)", re.MULTILINE)
# It prepares for a check, needs what an earlier step built, or runs a slice that a matrix of jobs completes.
_INCIDENTAL = re.compile(r"install|setup|\binit\b|prepare|[-:_]build|build[-:_]|dist/|\s-[mk]\s|--(?:shard|tags)|TAGS=")
_TASKS = ("test", "tests", "lint", "typecheck", "type-check", "check")
_PACKAGE_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}


@dataclass(frozen=True)
class RequiredCommand:
    """A command that a change must pass."""

    command: Command
    file: str
    folder: str = ""
    paths: tuple[str, ...] = ()

    @property
    def purpose(self) -> str:
        return "lint" if self.command.program == "pre-commit" else self.command.purpose or ""


class CommandLessons(NamedTuple):
    in_ci: list[Lesson]
    in_tasks: list[Lesson]


def commands(branch: Branch) -> CommandLessons:
    """Make lessons of a repository's required commands: those of CI, and those of the task files."""
    in_ci = _chosen([gate for script in workflows.scripts(branch) for gate in _required_commands(script)], _MOST)
    known = {gate.purpose for gate in in_ci if not gate.paths}
    named = {gate.command.head for gate in in_ci}
    offered = [RequiredCommand(parse(line)[0], file) for file, line in _tasks(branch)]
    # Two task files with one purpose are two ways to do one thing.
    others = {gate.purpose: gate for gate in reversed(offered) if gate.purpose not in known}
    in_tasks = _chosen(
        [gate for gate in offered if gate in others.values() and gate.command.head not in named], _MOST - len(in_ci)
    )
    return CommandLessons(
        [_required(gate, branch) for gate in in_ci], [_task_lesson(gate, branch) for gate in in_tasks]
    )


def _required_commands(script: workflows.Script) -> Iterator[RequiredCommand]:
    folder = script.folder
    globs = [re.sub(r"\*\*(?=[^/])", "**/*", glob) for glob in script.paths if re.fullmatch(r"[\w*][\w./*-]*", glob)]
    for command in parse(script.text) if not _CONTROL.search(script.text) else ():
        if command.program == "cd":
            folder = posixpath.join(folder, *command.rest[:1])
        here = "" if posixpath.normpath(folder) == "." else posixpath.normpath(folder)
        paths = (f"{here}/**",) if here else () if {"**", "**/*"} & {*globs} else tuple(globs[:3])
        gate = RequiredCommand(command, script.file, here, paths)
        may_fail = command.then == "||" and not re.search(r"\bexit 1\b", script.text)
        if gate.purpose not in _PURPOSES or command.fed or may_fail or (script.paths and not globs):
            continue
        words = " ".join([command.program, *command.lead[len(command.launcher) + 1 :], *command.rest])
        if (
            _PORTABLE.fullmatch(f"{command.text} {here}")
            and not _INCIDENTAL.search(words)
            and "sudo" not in command.launcher
        ):
            yield gate


def _chosen(gates: list[RequiredCommand], most: int) -> list[RequiredCommand]:
    """Choose the plainest form of each command, and one for each purpose before a second for any."""
    plainest: dict[tuple[str, str], RequiredCommand] = {}
    for gate in sorted(
        gates,
        key=lambda gate: (bool(gate.paths), bool(gate.command.env), len(gate.command.head), len(gate.command.text)),
    ):
        plainest.setdefault((gate.command.head, gate.folder), gate)
    by_purpose = [[gate for gate in plainest.values() if gate.purpose == purpose] for purpose in _PURPOSES]
    return [some[turn] for turn in range(2) for some in by_purpose if turn < len(some)][:most]


def _tasks(branch: Branch) -> Iterator[tuple[str, str]]:
    """Each task's file and command."""
    runners = {"Makefile": "make", "GNUmakefile": "make", "justfile": "just", "Justfile": "just"}
    for file, runner in runners.items():
        targets = re.findall(r"(?m)^@?([\w-]+)(?: \*\w+)? *:(?!:?=)", branch.read(file))
        yield from ((file, f"{runner} {name}") for name in _TASKS if name in targets)
    for file in ("Taskfile.yml", "Taskfile.yaml"):
        tasks = workflows.load(branch.read(file)).get("tasks")
        yield from ((file, f"task {name}") for name in _TASKS if isinstance(tasks, dict) and name in tasks)
    manager = next((name for lock, name in _PACKAGE_MANAGERS.items() if lock in branch.files), "npm")
    for name, script in _package_scripts(branch.read("package.json")).items():
        if name in _TASKS and "no test specified" not in str(script):
            yield "package.json", f"{manager} run {name}"
    if re.search(r"(?m)^\[testenv]", branch.read("tox.ini")):
        yield "tox.ini", "tox -e py"
    if ".pre-commit-config.yaml" in branch.files:
        yield ".pre-commit-config.yaml", "pre-commit run --all-files"


def _package_scripts(text: str) -> dict[str, object]:
    try:
        return dict(json.loads(text)["scripts"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return {}


def _required(gate: RequiredCommand, branch: Branch) -> Lesson:
    line = gate.command.text
    lesson = Lesson(
        kind="rule", text=f"Run `{line}` first, as CI will.", quote=f"{gate.file}: {line}", at=branch.at.isoformat()
    )
    if not gate.paths:
        return lesson | {"on": {"command": "git push"}, "check": Check(ran=" ".join(gate.command.lead)), "start": True}
    # A check on a path would ask for the command at the end of every turn.
    where, glob = f" in `{gate.folder}`" * bool(gate.folder), ",".join(gate.paths)
    on = Trigger(path=f"{{{glob}}}" if "," in glob else glob)
    return lesson | {"text": f"Run `{line}`{where} before you push, as CI will.", "on": on}


def _task_lesson(gate: RequiredCommand, branch: Branch) -> Lesson:
    """Make a rule of a task file's command. Nothing shows that anybody insists on it, so it has no check."""
    return Lesson(
        kind="rule",
        text=f"Run the project's {_PURPOSES[gate.purpose]} with `{gate.command.text}`.",
        quote=f"{gate.file} defines it.",
        at=branch.at.isoformat(),
    )
