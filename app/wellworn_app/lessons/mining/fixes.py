"""The fix that followed a failing command."""

import re

from wellworn.shell import Command, program_name
from wellworn.signatures import MISSING, Failure
from wellworn_app.lessons.mining.candidates import Fix, How
from wellworn_app.lessons.mining.runs import Run, Runs
from wellworn_app.lessons.mining.templates import PATH, Template, template

_Remedy = tuple[How, tuple[Template, ...], str]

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
    if failed.scratch and failure.cause != MISSING:
        return None
    # After an edit the edit is the likelier fix, unless the error lay in the set-up.
    worked = [
        run
        for run in runs.commands[at + 1 : at + 10 * WINDOW]
        if 0 < run.call - failed.call <= WINDOW
        and (run.ok if failure.origin == "tests" else run.worked)
        and (failure.origin == "setup" or run.edits == failed.edits)
    ]
    again = next((run for run in worked if run.command.head == failed.command.head), None)
    between = [run for run in worked[: worked.index(again) if again else None] if not run.scratch]
    remedy = (again and _on_retry(failed, between, again, failure)) or _in_its_place(failed, between, again, failure)
    if remedy is None:
        return None
    how, commands, change = remedy
    head = program_name(failed.command.lead[0]) if failed.scratch else failed.command.head
    return Fix(failure.signature, re.sub(r"[^\w ./:@+-]", "", head)[:80], failure.cause, how, commands, change)


def _on_retry(failed: Run, between: list[Run], again: Run, failure: Failure) -> _Remedy | None:
    """The same command worked: what was different about it, or what had been run first."""
    unedited = failure.cause == MISSING or again.edits == failed.edits
    if unedited and (change := _change(failed.command, again.command)):
        launcher = again.command.lead[0]
        form = Template((), launcher, launcher, (PATH,)) if again.scratch else template(again.command, again.setup)
        return "instead", (form,), change
    done = {run.text for run in failed.setup}
    prepared = {run.command.head: run for run in between if _prepares(run) and run.command.text not in done}
    steps = tuple(template(run.command, keep_paths=True) for run in prepared.values())
    return ("first", steps, "") if 0 < len(steps) <= _MOST_PREPARATIONS else None


def _in_its_place(failed: Run, between: list[Run], again: Run | None, failure: Failure) -> _Remedy | None:
    if failure.origin == "tests" or (again and failure.cause != MISSING):
        return None
    others = [run for run in between if run.command.role == "work"]
    if instead := next((run for run in others if _does_the_same(failed.command, run.command)), None):
        return "instead", (template(instead.command, instead.setup),), ""
    if again or not others or others[0].edits != failed.edits:
        return None
    return "next", (template(others[0].command, others[0].setup, keep_paths=others[0].command.purpose != "test"),), ""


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
