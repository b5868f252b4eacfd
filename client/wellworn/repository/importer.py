"""`wellworn import --repo`: reads each source, and gives the server its lessons in place of the earlier ones."""

import os
import textwrap
from dataclasses import dataclass, field

from wellworn.errors import WellwornError
from wellworn.hooks.origin import Origin
from wellworn.hooks.refresh import refresh_copies
from wellworn.hooks.spool import Spool
from wellworn.own_agent import OwnAgent
from wellworn.projects import project_of, root_of
from wellworn.redaction import redact_values
from wellworn.repository import github
from wellworn.repository.branch import Branch
from wellworn.repository.co_changes import MOST_CHANGES, co_change_lessons
from wellworn.repository.commands import commands
from wellworn.repository.conventions import conventions
from wellworn.repository.evidence import Lesson
from wellworn.repository.guides import Agrees, Guides
from wellworn.repository.refresh import ROOT, ImportRecord
from wellworn.repository.reviews import reviews
from wellworn.sdk.client import Client
from wellworn.settings import Settings

HISTORY, CI, TASKS, REVIEWS = "the commit history", "the CI workflows", "the task files", "pull request reviews"
_TIMEOUT = 300  # A request may wait for the server's model.


@dataclass
class ImportSummary:
    project: str
    branch: str
    lessons: dict[str, list[Lesson]] = field(default_factory=dict)
    """By origin, those that the server kept."""
    new: int = 0
    """How many lessons the person did not have before."""
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def as_json(self) -> dict[str, object]:
        lessons = [{"origin": origin, **each} for origin, some in self.lessons.items() for each in some]
        return vars(self) | {"lessons": lessons}

    def as_text(self) -> str:
        lines = []
        for origin, some in self.lessons.items():
            lines += [f"From {origin}:", *(f"  {_described(each)}" for each in some), ""] if some else []
        if self.new:
            lines += [
                f"Learned {self.new} lesson{'s' * (self.new > 1)} from {self.project}, on {self.branch}.",
                "New ones are private, and only remind until you confirm them: `wellworn lesson review`.",
            ]
        elif any(self.lessons.values()):
            lines.append(f"Nothing in {self.project}, on {self.branch}, is new: you have these lessons already.")
        else:
            lines.append(f"Nothing in {self.project}, on {self.branch}, is regular enough to be a rule yet.")
        return "\n".join(lines + self.notes)


def learn(folder: str, agent: OwnAgent | None = None, agrees: Agrees = lambda requests: True) -> ImportSummary:
    """Learn from a repository.

    The guides are read by `agent`, if the person `agrees` to those requests, or with none by the server's model.
    """
    with Client(timeout=_TIMEOUT) as client:
        return _learn(client, folder, agent, agrees)


def _learn(client: Client, folder: str, agent: OwnAgent | None, agrees: Agrees) -> ImportSummary:
    root, project = root_of(folder), project_of(folder)
    if not root or not project:
        raise WellwornError("This folder is in no git repository. Run it inside the one to learn from.")
    branch, settings = Branch(root), Settings()
    learned, record = ImportSummary(project, branch.name), ImportRecord(Spool(settings), root)
    newest = max(_newest_ids(client, project), default="")

    def send(origin: str, lessons: list[Lesson]) -> None:
        body = {"project": project, "origin": origin, "lessons": redact_values(lessons)}
        verdicts = client.request("PUT", "/v1/lessons/evidence", json=body)["lessons"]
        learned.lessons[origin] = [each for each, said in zip(lessons, verdicts, strict=True) if said == "kept"]

    for origin, lessons in from_git(branch).items():
        # A shallow clone must not withdraw what a full one has taught.
        if lessons or origin != HISTORY or not branch.is_shallow:
            send(origin, lessons)
    if branch.is_shallow:
        learned.notes.append("This clone is shallow. After `git fetch --unshallow`, its history can teach more.")
    record.update()
    try:
        comments = github.comments(project, branch.name)
    except github.NoGitHub as reason:
        if record.read().get("no_github") != str(reason):
            learned.notes.append(f"Pull requests were not read: {reason}.")
            record.update(no_github=str(reason))
    except WellwornError as error:
        learned.problems.append(f"Pull requests were not read, and what they taught before stays. {error}")
    else:
        send(REVIEWS, reviews(comments, branch.files))
    _read_guides(Guides(client, project, branch, record), agent, agrees, learned)
    learned.new = sum(id > newest for id in _newest_ids(client, project))
    refresh_copies(settings)
    if settings.captures(project) and not Origin(branch.root).is_switched_off(settings):
        learned.notes.append("The hooks will read the repository again once a day.")
    return learned


def _newest_ids(client: Client, project: str) -> list[str]:
    """The ids of the person's newest lessons in the project. Ids begin with their time, so a later one is greater."""
    return [each["id"] for each in client.lessons(project=project, scope="mine", limit=500)["items"]]


def from_git(branch: Branch) -> dict[str, list[Lesson]]:
    """By origin, the lessons that need nothing but git: 15 at most."""
    history, (in_ci, in_tasks) = branch.history(most_changes=MOST_CHANGES), commands(branch)
    habits = [lesson for _, lesson in conventions(history.commits)] + co_change_lessons(branch, history.changes)
    return {HISTORY: habits, CI: in_ci, TASKS: in_tasks}


def _read_guides(guides: Guides, agent: OwnAgent | None, agrees: Agrees, learned: ImportSummary) -> None:
    try:
        guides.withdraw_what_changed()
        if not guides.texts:
            return
        if not agent and not guides.client.request("GET", "/v1/status")["model"]["model"]:
            learned.notes.append(
                f"Guides such as {next(iter(guides.texts))} need a model: add `--with claude` or `--with codex`."
            )
        elif left := guides.learn(agent, agrees):
            learned.notes.append(f"Parts of guides that are left for another run: {left}.")
    except WellwornError as error:
        learned.problems.append(str(error))
    finally:
        learned.lessons |= guides.lessons


def _described(lesson: Lesson) -> str:
    on = lesson.get("on", {})
    place = on.get("path", "").lstrip("/").removesuffix("**")
    when = f"`{on['command']}`: " if "command" in on else f"{on['path']}: " if place not in lesson["text"] else ""
    when = when or (f"{on['prompt']}: " if "prompt" in on else "")
    evidence = (textwrap.shorten(line, 400, placeholder="…") for line in lesson["quote"].splitlines())
    return "\n    ".join([f"- {when}{lesson['text']}", *evidence])


if __name__ == "__main__":
    learn(os.environ[ROOT])
