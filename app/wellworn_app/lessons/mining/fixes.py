"""The fix that followed a failing command."""

import re

from wellworn.shell import Command, program_name
from wellworn.signatures import MISSING, Failure
from wellworn_app.lessons.mining.candidates import Fix, How
from wellworn_app.lessons.mining.runs import Run, Runs
from wellworn_app.lessons.mining.templates import Template, template

WINDOW = 6  # tool calls
_MOST_PREPARATIONS = 3
# Flags that pick tests or change what is printed make a failure go away without fixing it.
_COSMETIC = re.compile(r"-(?:[vqsxktm]+|-?(?:verbose|quiet|run|filter|grep|deselect|ignore|dry-run|tb|collect-only))")


def mine_fixes(runs: Runs) -> list[Fix]:
    fixes: dict[str, Fix] = {}
    for at, run in enumerate(runs.commands):
        if run.failure and (fix := fix_after(runs, at, run.failure)):
            fixes.setdefault(fix.key, fix)
    return list(fixes.values())


def fix_after(runs: Runs, at: int, failure: Failure) -> Fix | None:
    failed = runs.commands[at]
    missing = failure.cause == MISSING
    if failed.scratch and not missing:
        return None
    # After an edit the edit is the likelier fix, unless the program was not there at all.
    worked = [
        run
        for run in runs.commands[at + 1 : at + 10 * WINDOW]
        if 0 < run.call - failed.call <= WINDOW and run.worked and (missing or run.edits == failed.edits)
    ]
    head = program_name(failed.command.lead[0]) if failed.scratch else failed.command.head

    def fix(how: How, commands: list[Template], change: str = "") -> Fix:
        shown = re.sub(r"[^\w ./:@+-]", "", head)[:80]
        return Fix(failure.signature, shown, failure.cause, how, tuple(commands), change)

    again = next((run for run in worked if run.command.head == failed.command.head), None)
    if again and (change := _change(failed.command, again.command)):
        if again.scratch:
            return fix("instead", [Template((), again.command.lead[0], again.command.lead[0], ("<path>",))], change)
        return fix("instead", [template(again.command, again.setup)], change)
    others = [run for run in worked[: worked.index(again) if again else None] if not run.scratch]
    if again:
        done = {run.text for run in failed.setup}
        prepared = {run.command.head: run for run in others if _prepares(run) and run.command.text not in done}
        steps = [template(run.command, keep_paths=True) for run in prepared.values()]
        if steps and len(steps) <= _MOST_PREPARATIONS:
            return fix("first", steps)
    others = [run for run in others if run.command.role == "work"]
    if instead := next((run for run in others if _does_the_same(failed.command, run.command)), None):
        return fix("instead", [template(instead.command, instead.setup)])
    if not again and others and others[0].edits == failed.edits:
        then = others[0].command
        return fix("next", [template(then, others[0].setup, keep_paths=then.purpose != "test")])
    return None


def _prepares(run: Run) -> bool:
    return run.command.purpose not in ("test", "lint")


def _change(failed: Command, worked: Command) -> str:
    """The first variable, launcher or flag that the second run added or, failing that, dropped."""
    before = {*failed.env, *failed.lead, *failed.rest}
    after = {*worked.env, *worked.lead, *worked.rest}
    spelt_alike = {word.removeprefix("./") for word in before}
    added = [word for word in (*worked.env, *worked.lead) if word.removeprefix("./") not in spelt_alike]
    added += [word for word in worked.rest if word not in before and _is_setting(word)]
    dropped = [f"no {word}" for word in (*failed.lead, *failed.rest) if word not in after and _is_setting(word)]
    return next((word.partition("=")[0] for word in (*added, *dropped)), "")


def _is_setting(word: str) -> bool:
    return word.startswith("-") and word != "--" and not _COSMETIC.fullmatch(word.partition("=")[0])


def _does_the_same(failed: Command, worked: Command) -> bool:
    if failed.purpose and worked.purpose:
        return failed.purpose == worked.purpose
    return bool(_objects(failed) & _objects(worked))


def _objects(command: Command) -> set[str]:
    """What the command acts on: `seed` in `make seed`, `npm run db:seed` and `scripts/seed.sh`."""
    name = command.program.rpartition("/")[2].partition(".")[0] if "/" in command.program else ""
    pieces = re.findall(r"[a-z]{2,}", " ".join([name, *command.head.split()[1:]]))
    return {*pieces, *(word for word in command.rest if not word.startswith("-"))}
