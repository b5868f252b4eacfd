"""A running summary of a session's tasks, changes and commits. It grows by turn, so no turn is read twice."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import zip_longest
from typing import TypeVar
from uuid import UUID

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from wellworn.advice.words import content_words
from wellworn.trace.own_words import own_words
from wellworn.trace.shell import parse
from wellworn.trace.tasks import opens_task
from wellworn_app.context import Tx
from wellworn_app.sessions.analysis import Analysis
from wellworn_app.sessions.models import SessionRow
from wellworn_app.sessions.pushback import pushes_back
from wellworn_app.sessions.schemas import Fate, Step, Task, TaskCommit

T = TypeVar("T")

_MOST_KEPT, _LONGEST, _COMMITS_A_TASK = 60, 200, 10
# What follows a separator is another command's.
_MESSAGE = re.compile(
    r"""\bgit\s[^\n;&|]*?\bcommit\b[^\n;&|"']*?\s(?:-\w*[mF]|--message|--file)[ =]?"""
    r"""(?:(?:"\$\(cat|-) *<<-? *['"]?\w+['"]?\n\s*(?P<heredoc>[^\n]+)"""
    r"""|"(?!\$\()(?P<double>(?:[^"\\\n]|\\.)+)|'(?P<single>[^'\n]+)|(?P<bare>[\w-]+)(?![\w./-]))"""
)
# Tools that show the agent only the repository, its own plans or its person's answers. Others may bring outside text.
_INWARD_TOOL = re.compile(
    r"grep(?:_search)?|glob|ls|list_dir(?:ectory)?|search_file_content|rg|lsp|quote|toolsearch|todo_?write|write_todos"
    r"|update_plan|report_intent|task(?:create|update|list|get|output|stop)?|agent|(?:enter|exit)planmode"
    r"|ask_?user(?:question)?|.*wellworn.*record_lesson",
    re.IGNORECASE,
)
_FETCHES = re.compile(
    r"\b(?:curl|wget|https?|xh|lynx|w3m|links|nc|ssh|scp|gh|glab|jira|iwr|irm|invoke-\w+|pbpaste|xclip)\b(?![./-])"
    r"|\w://|\bgit\b[^\n;&|]*\bclone\b|\b(?:npm|pnpm|yarn) (?:view|info)\b",
    re.IGNORECASE,
)
_OUTSIDE_PATH = re.compile(r"""(?:^|[\s'"=<])(?:~|\$HOME|\.\./|/(?!dev/null)\w+/)""")
_PASTED_CHARS = 400


class Commit(Struct, frozen=True):
    subject: str
    paths: tuple[str, ...]
    in_project: bool


class Digest(Struct, frozen=True):
    tasks: list[Task] = []
    task_words: list[str] = []
    asked: str = ""
    """The newest prompt, shortened."""
    changed: list[str] = []
    commits: list[Commit] = []
    errors: list[str] = []
    """Their signatures."""
    read_outside: bool = False
    """The agent has seen text from beyond the repository, which anyone may have written."""


class Turn(Struct, frozen=True):
    asked: str
    opens_task: bool
    answer: Step


def stored(tx: Tx, session: SessionRow) -> Digest:
    if not session.digest:
        return Digest()
    return msgspec.msgpack.decode(tx.runtime.sealer.open(session.digest, session.id.bytes), type=Digest)


def sealed(tx: Tx, session_id: UUID, digest: Digest) -> bytes:
    return tx.runtime.sealer.seal(msgspec.msgpack.encode(digest), session_id.bytes)


def extend(before: Digest, analysis: Analysis, project: str | None, started_at: datetime) -> tuple[Digest, list[Turn]]:
    """Add the new turns to a digest. Returns it, and those of the turns that ended with an answer."""
    steps = [step for step in analysis.steps if step.seq >= analysis.first_seq]
    tasks, words, asked, is_new_task = list(before.tasks), set(before.task_words), before.asked, False
    runs = [run for run in analysis.runs if run.step.seq >= analysis.first_seq]
    failed = {run.step.seq for run in runs if run.command.head == "git commit" and run.state == "failed"}
    done = [step for step in steps if step.commit or step.ok is not False]
    committing = {run.step.seq for run in runs if run.command.begins_with("git commit")} - failed
    committing &= {step.seq for step in done}
    turns = []
    for step, following in zip_longest(steps, steps[1:]):
        # An objection may open a new task, but it is about the one before.
        if tasks and step.kind == "prompt" and pushes_back(step):
            tasks[-1] = replace(tasks[-1], pushed_back=True)
        elif tasks and step.seq in committing:
            tasks[-1] = _with_commit(tasks[-1], step.commit)
        if starts_turn(step) and (said := shortened(own_words(step.text or ""), 300)):
            asked = said
            if not tasks or opens_task(step.text or "", words):
                tasks.append(Task(step.seq, shortened(said, 120), step.at or started_at))
                words, is_new_task = set(), True
            words |= content_words(said) if len(words) < _LONGEST else set()
        elif step.kind == "answer" and (following is None or starts_turn(following)):
            turns.append(Turn(asked, is_new_task, step))
            is_new_task = False
    edited = (path for step in done if step.action == "edit" and step.ok is not False for path in step.paths)
    commits = (each for step in done if step.seq not in failed for each in _commits(step, project))
    digest = Digest(
        tasks[-_MOST_KEPT:],
        sorted(words),
        asked,
        _newest(before.changed, (path for path in edited if len(path) <= _LONGEST)),
        _newest(before.commits, commits),
        _newest(before.errors, (run.error.signature for run in runs if run.error)),
        before.read_outside or any(map(reads_outside, steps)),
    )
    return digest, turns


def fates(digest: Digest) -> dict[str, Fate]:
    return {each.id: each.fate for task in digest.tasks for each in task.commits if each.fate}


def with_fates(digest: Digest, known: Mapping[str, Fate]) -> Digest:
    def told(task: Task) -> Task:
        return replace(task, commits=tuple(TaskCommit(each.id, known.get(each.id, each.fate)) for each in task.commits))

    return replace(digest, tasks=list(map(told, digest.tasks)))


def starts_turn(step: Step) -> bool:
    return step.kind == "prompt" and step.via not in ("queued", "declined")


def reads_outside(step: Step) -> bool:
    """Whether the step may have shown the agent text that is neither the repository's nor its person's."""
    if step.kind == "prompt":
        return step.via == "program" or len(step.text or "") - len(own_words(step.text or "")) > _PASTED_CHARS
    if step.action == "shell":
        looks = (" ".join(command.rest) for command in parse(step.args or "") if command.role == "look")
        is_away = not in_repository(step.folder or "") or any(map(_OUTSIDE_PATH.search, looks))
        return is_away or bool(_FETCHES.search(step.args or ""))
    if step.action == "read":
        return not step.paths or not all(map(in_repository, step.paths))
    return step.action == "other" and not _INWARD_TOOL.fullmatch(step.tool or "")


def in_repository(path: str) -> bool:
    return not re.match(r"[/\\~$%]|\w:|.*\.\.[/\\]", path)


def shortened(text: str, most: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[:most]}…"


def _newest(before: Sequence[T], new: Iterable[T]) -> list[T]:
    return list(dict.fromkeys([*before, *new]))[-_MOST_KEPT:]


def _with_commit(task: Task, commit: str | None) -> Task:
    new = [TaskCommit(commit)] if commit and all(each.id != commit for each in task.commits) else []
    return replace(task, committed=True, commits=(*task.commits, *new)[-_COMMITS_A_TASK:])


def _commits(step: Step, project: str | None) -> Iterator[Commit]:
    line = step.args or ""
    if step.action == "shell" and "commit" in line and any(each.begins_with("git commit") for each in parse(line)):
        here = in_repository(step.folder or "") and not _leaves(line, project)
        paths = tuple(path for path in step.paths[:_MOST_KEPT] if step.commit and in_repository(path))
        for message in _MESSAGE.finditer(line[:4000]):
            subject = re.sub(r'\\(["`$])', r"\1", next(filter(None, message.groups())))
            yield Commit(subject.strip()[:_LONGEST], paths, here)


def _leaves(line: str, project: str | None) -> bool:
    """Whether a commit's line names a folder outside the repository.

    The root's path is unknown, so its name stands in.
    """
    moves = r"""(?:\b(?:cd|pushd)(?= |$)|\bgit\b[^\n;&|]*? -C|--git-dir|GIT_DIR)[ =]*("[^"]*"|'[^']*'|[^\s;&|]*)"""
    name = (project or "").rpartition("/")[2].lower()
    named = re.findall(moves, line[: line.rfind(" commit")])
    folders = [(folder.strip("'\"") or "~").replace("\\", "/").rstrip("/").lower() + "/" for folder in named]
    return any(not in_repository(folder) and not (name and folder.endswith(f"/{name}/")) for folder in folders)
