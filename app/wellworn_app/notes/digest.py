"""What a trace proves, with no model: files changed, commits made, and how each command last went."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from wellworn.shell import is_shell, parse, paths_in
from wellworn_app.lessons.mining.runs import is_edit_tool, read_runs
from wellworn_app.sessions.schemas import Step

_MOST_PATHS, _MOST_COMMITS, _MOST_COMMANDS, _LONGEST = 60, 30, 12, 200
_PATH_FIELD = re.compile(r'"(?:file_?path|path|filename|target_file|notebook_path)"\s*:\s*"([^"\n]+)"', re.IGNORECASE)
_PATH_LINE = re.compile(r"[\w@+~./\\:()\[\]-]+|[\w@+~./\\: -]*/[\w@+. -]+\.\w{1,6}")
# What follows a separator is another command's.
_MESSAGE = re.compile(
    r"""\bgit\s[^\n;&|]*?\bcommit\b[^\n;&|"']*?\s(?:-\w*[mF]|--message|--file)[ =]?"""
    r"""(?:(?:"\$\(cat|-) *<<-? *['"]?\w+['"]?\n\s*(?P<heredoc>[^\n]+)"""
    r"""|"(?!\$\()(?P<double>(?:[^"\\\n]|\\.)+)|'(?P<single>[^'\n]+)|(?P<bare>[\w-]+)(?![\w./-]))"""
)


@dataclass(frozen=True)
class Ran:
    line: str
    worked: bool
    cause: str
    purpose: str | None
    general: str
    """Without this task's arguments."""


@dataclass(frozen=True)
class Digest:
    changed: list[str]
    commits: list[str]
    commands: list[Ran]
    elsewhere: set[str]
    """The commits that may be another repository's."""


def digest(steps: Sequence[Step], project: str | None = None) -> Digest:
    calls = [step for step in steps if step.args]
    done = [step for step in calls if step.ok is not False]
    changed = dict.fromkeys(path for step in done for path in _changed(step) if len(path) <= _LONGEST)
    made = [(subject, step.args or "") for step in done if is_shell(step.tool) for subject in _commits(step.args or "")]
    commits = list(dict(made))[-_MOST_COMMITS:]
    elsewhere = {subject for subject, line in made if _leaves(line, project)}
    return Digest(list(changed)[-_MOST_PATHS:], commits, _commands(calls)[-_MOST_COMMANDS:], elsewhere)


def in_repository(path: str) -> bool:
    return not re.match(r"[/\\~$%]|\w:|.*\.\.[/\\]", path)


def _changed(step: Step) -> list[str]:
    """Never more than names: a tool's arguments may hold the file's new text too."""
    args = (step.args or "").strip()
    if is_shell(step.tool):
        commands = parse(args)
        if any(command.program in ("cd", "pushd") for command in commands):
            return []  # Its paths are relative to somewhere else.
        in_place = [c.rest[-1] for c in commands if c.role == "edit" and c.program in ("sed", "perl") and c.rest]
        return paths_in(" ".join([*(path for c in commands if c.role == "edit" for path in c.writes), *in_place]))
    if not is_edit_tool(step.tool):
        return []
    if args.startswith("{"):
        return _PATH_FIELD.findall(args)[:1]
    lines = args.splitlines()
    return (
        [line.removeprefix("./") for line in lines] if all(map(_PATH_LINE.fullmatch, lines)) else paths_in(lines[0])[:1]
    )


def _commits(line: str) -> Iterator[str]:
    if any(command.program == "git" and "commit" in (*command.lead, *command.rest) for command in parse(line)):
        for message in _MESSAGE.finditer(line[:4000]):
            yield re.sub(r'\\(["`$])', r"\1", next(filter(None, message.groups()))).strip()[:_LONGEST]


def _leaves(line: str, project: str | None) -> bool:
    """Whether it names a folder outside the repository. The root's path is not known here, so its name stands in."""
    folders = []
    for command in parse(line):
        if command.program in ("cd", "pushd"):
            folders.append(command.rest[-1] if command.rest else "~")
        elif command.program == "git":
            words = [part for word in (*command.env, *command.rest) for part in word.split("=", 1)]
            folders += [folder for flag, folder in pairwise(words) if flag in ("-C", "--git-dir", "GIT_DIR")]
    name = (project or "").rpartition("/")[2].lower()
    paths = [folder.strip("'\"").replace("\\", "/").rstrip("/").lower() + "/" for folder in folders]
    return any(not in_repository(path) and not (name and path.endswith(f"/{name}/")) for path in paths)


def _commands(calls: Sequence[Step]) -> list[Ran]:
    runs = [run for run in read_runs(calls).commands if run.command.role == "work" and not run.scratch]
    last_of_call = {run.call: run for run in runs}
    blamed = {run.call for run in runs if run.failure}
    last: dict[str, Ran] = {}
    for run in runs:
        ok = calls[run.call].ok
        failed = bool(run.failure) or (ok is False and run.call not in blamed and last_of_call[run.call] is run)
        setup = [command.text for command in run.setup]
        line = " ".join(" && ".join([*setup, run.command.text]).split())
        if (failed or (ok and run.worked)) and run.command.program != "git" and len(line) <= _LONGEST:
            general = " && ".join([*setup, " ".join([*run.command.env, *run.command.lead])])
            last.pop(line, None)
            last[line] = Ran(line, not failed, run.failure.cause if run.failure else "", run.command.purpose, general)
    return list(last.values())
