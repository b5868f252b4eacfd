"""A project's usual working commands."""

from wellworn.shell import TASK_RUNNERS, Command, is_path
from wellworn_app.lessons.mining.candidates import Usual
from wellworn_app.lessons.mining.runs import Runs
from wellworn_app.lessons.mining.templates import template

_MOST_A_SESSION = 12


def mine_usual(runs: Runs) -> list[Usual]:
    """The last working form of each command, since earlier ones are often the trials that led to it."""
    found: dict[str, Usual] = {}
    for run in runs.commands:
        if run.worked and not run.scratch and (purpose := _purpose(run.command)):
            usual = Usual(purpose, template(run.command, run.setup))
            found[usual.key] = usual
    return list(found.values())[-_MOST_A_SESSION:]


def _purpose(command: Command) -> str | None:
    if command.role != "work":
        return None
    if command.purpose == "install" and any(word[0].isalpha() and not is_path(word) for word in command.rest):
        return None  # adding one package is part of one task
    own = command.program in TASK_RUNNERS or "/" in command.program or command.lead[0].startswith("./")
    return command.purpose or ("other" if own and not command.head.endswith((" add", " remove", " install")) else None)
