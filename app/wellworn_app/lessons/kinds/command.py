"""How a project is tested, checked or built, where a newcomer would get it wrong."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec import Struct

from wellworn.trace.programs import PACKAGE_MANAGERS, TASK_RUNNERS
from wellworn_app.lessons.commands import advised_commands, tried
from wellworn_app.lessons.former_keys import former_command_key
from wellworn_app.lessons.forms import commonest, form_of, job_of, part_of, settings
from wellworn_app.lessons.kinds.base import Found, Kind, Statement, Vote, digest
from wellworn_app.lessons.triggers import Trigger
from wellworn_app.sessions.analysis import Analysis, Run

_WHEN = {
    "test": "running the {} tests",
    "lint": "linting the {} code",
    "types": "checking the {} types",
    "format": "formatting the {} code",
    "build": "building the {} code",
    "generate": "regenerating the {} code",
}
_RECENT = 20  # sessions
# What anyone would try first, who had seen which files the repository has.
_USUAL_LAUNCHER = re.compile(r"|npx|bunx|python3? -m|(?:pnpm|npm|yarn) exec")
_USUAL_TASK = re.compile(r"(?:test|lint|build|type-?check|format)(?::(?:fix|check))?")


class Usage(Struct, frozen=True, omit_defaults=True):
    purpose: str
    head: str
    form: str
    folder: str = ""
    special: bool = False
    """It has a name, launcher or variable that a newcomer would not guess."""
    flags: bool = False


class CommandKind(Kind[Usage]):
    name = "command"
    payload = Usage
    budget = 600

    def mine(self, analysis: Analysis) -> Iterable[Found[Usage]]:
        """Find the last working form of each command, since earlier ones are often the trials that led to it."""
        found = {}
        for run in analysis.runs:
            command, purpose = run.command, run.command.purpose
            purpose = "lint" if purpose == "format" and "--check" in command.rest else purpose
            if run.state == "worked" and purpose and purpose in _WHEN and run.is_placed and (form := form_of(run)):
                flags = bool(settings(command)) and purpose in ("test", "build")
                usage = Usage(purpose, command.head, form, run.folder, _is_special(run), flags)
                found[self.key(usage)] = Found(usage, run.step, [former_command_key(command)])
        return found.values()

    def key(self, payload: Usage) -> str:
        return digest("usage", payload.head, payload.folder)

    def follows(self, payload: Usage, advice: str) -> bool:
        return any(command.head == payload.head for command in advised_commands(advice))

    def agree(self, votes: Sequence[Vote[Usage]], shared: bool) -> Statement | None:
        fresh = [(vote.payload.form, vote.person if shared else n) for n, vote in enumerate(votes) if not vote.echo]
        form = commonest(fresh, 2)
        usage = next((vote.payload for vote in votes if vote.payload.form == form), None)
        if usage is None or not (usage.special or usage.flags or usage.folder):
            return None
        recent = Counter(vote.payload for vote in votes[:_RECENT])
        # If a plainer form works about as often, nothing is needed. Flags or a folder alone must be the rule.
        plainer = sum(count for each, count in recent.items() if not each.special) if usage.special else 0
        if 2 * plainer >= recent[usage] or (not usage.special and recent[usage] < max(3, 0.75 * recent.total())):
            return None
        part, group = part_of(usage.head), digest(job_of(usage.head), usage.folder)
        text, when = f"Use `{form}`.", " ".join(_WHEN[usage.purpose].format(part).split())
        if usage.folder:
            return Statement(text, f"{when} in {usage.folder}/", Trigger(path=usage.folder), group=group)
        on = Trigger(prompt=part) if part and usage.purpose != "test" else None
        return Statement(text, when, on, start=not on, group=group)

    def tried(self, lesson: Statement, analysis: Analysis) -> bool | None:
        return tried(lesson.text, analysis)


def _is_special(run: Run) -> bool:
    command = run.command
    if run.setup or command.env or not _USUAL_LAUNCHER.fullmatch(" ".join(command.launcher)):
        return True
    task = command.head.partition(" ")[2]
    if command.program in PACKAGE_MANAGERS or task == "build":
        return not _USUAL_TASK.fullmatch(task)
    is_wrapper = command.program in ("gradle", "gradlew", "mvnw")
    return not is_wrapper and (command.program in TASK_RUNNERS or "/" in command.lead[len(command.launcher)])


KIND = CommandKind()
