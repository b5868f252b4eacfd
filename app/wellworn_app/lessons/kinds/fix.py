"""What made a failing command work. One clear recovery is enough for its person."""

import re
from collections.abc import Iterable, Sequence

from msgspec import Struct

from wellworn_app.lessons.commands import advised_runs, tried
from wellworn_app.lessons.former_keys import former_fix_keys
from wellworn_app.lessons.forms import commonest, is_absolute, job_of
from wellworn_app.lessons.kinds.base import Found, Kind, Statement, Vote, digest
from wellworn_app.lessons.recoveries import How, Recovery, recoveries
from wellworn_app.lessons.triggers import Trigger
from wellworn_app.sessions.analysis import Analysis

_HABITUAL = 3  # sessions that met an error, for it to be expected in the next


class Fix(Struct, frozen=True, omit_defaults=True):
    signature: str
    origin: str
    phrase: str
    failed: str
    """The leading words of the command that failed."""
    how: How
    forms: tuple[str, ...]
    remedy: str
    """What was done, however it was spelt."""
    job: str = ""
    """What the failed command is for, if it is one that most tasks run: it tests or checks the code."""
    sure: bool = False
    """It is spelt wrongly for this project, so it fails every time. One that needs a step first may not."""
    obvious: bool = False
    """The error itself says what to do."""


class FixKind(Kind[Fix]):
    name = "fix"
    payload = Fix
    budget = 600

    def mine(self, analysis: Analysis) -> Iterable[Found[Fix]]:
        for found in recoveries(analysis):
            if re.fullmatch(r"[\w ./:@+-]{1,60}", (fix := _fix(found)).failed):
                yield Found(fix, found.worked.step, former_fix_keys(found))

    def key(self, payload: Fix) -> str:
        return digest("fix", payload.signature, payload.how, payload.remedy)

    def agree(self, votes: Sequence[Vote[Fix]], shared: bool) -> Statement | None:
        fresh = [(vote.payload, vote.person if shared else n) for n, vote in enumerate(votes) if not vote.echo]
        fix, quorum = next((each for each, _ in fresh if each.sure), fresh[0][0]), 2 if shared else 1
        is_habitual = len(votes) >= _HABITUAL and fix.how != "root" and fix.origin in ("absent", "setup", "style")
        text = commonest(((_advice(each, is_habitual), witness) for each, witness in fresh), quorum)
        if text is None or (fix.obvious and not is_habitual):
            return None
        failed = commonest(((each.failed, witness) for each, witness in fresh), quorum)
        phrase = commonest(((each.phrase, witness) for each, witness in fresh), quorum)
        when = f"`{failed}` fails" if failed else "a command fails"
        if failed and (fix.sure or is_habitual):
            when = f"running `{failed}`, which {'fails' if fix.sure else 'often fails'} here"
        # What is said before a call reaches most agents with its result, so only the start is early enough.
        start = is_habitual or (fix.sure and bool(fix.job))
        # A trigger sees past launchers, so it also fires on the right spelling. After the start, that costs nothing.
        is_told_before = fix.sure and (start or fix.how == "without" or fix.phrase.startswith("no option"))
        on = Trigger(signature=fix.signature, command=failed if is_told_before else None)
        group = digest(fix.job, "") if fix.job and fix.sure and fix.how == "instead" else fix.signature
        return Statement(text, f"{when} ({phrase})" if phrase else when, on, start=start, group=group)

    def tried(self, lesson: Statement, analysis: Analysis) -> bool | None:
        """Whether the advised command worked. A fix has also failed if its error came straight back."""
        if not (verdict := tried(lesson.text, analysis)) or not lesson.on:
            return verdict
        last = advised_runs(lesson.text, analysis)[-1]
        after = (run for run in analysis.runs if run.step.seq > last.step.seq and run.step.agent == last.step.agent)
        error = next((run.error for run in after if run.command.role == "work" and run.edits == last.edits), None)
        if error and error.signature == lesson.on.signature and lesson.text.startswith("Run "):
            return None if error.origin == "style" else False
        return True


def _fix(found: Recovery) -> Fix:
    error, how, forms, command, worked = found.error, found.how, found.forms, found.failed.command, found.worked
    remedy = " ".join(forms if how == "without" else [found.change, *(run.command.head for run in found.remedies)])
    is_flag = error.absent.startswith("-")
    job = job_of(command.head) if command.purpose in ("test", "lint", "types", "format") and not is_flag else ""
    # A lack that a task, a variable or a flag got round may be met by only some of the tests.
    is_relaunched = bool(found.change) and (worked.command.lead[0] != command.lead[0] or bool(worked.setup))
    is_misspelt = error.origin == "absent" or (error.is_lack and is_relaunched)
    sure = how in ("instead", "without") and is_misspelt and not is_absolute(command.lead[0])
    obvious = is_flag if how == "without" else how == "first" and forms[0] in (found.failed.step.result or "")
    return Fix(error.signature, error.origin, error.phrase, _failed(found), how, forms, remedy, job, sure, obvious)


def _failed(found: Recovery) -> str:
    command = found.failed.command
    if found.error.origin == "folder":
        return "cd"
    if found.error.absent.startswith("-"):
        return f"{command.head} {found.error.absent}"
    if found.error.absent in command.wrappers:
        return found.error.absent
    if found.how == "without" and command.launcher:
        return f"{command.lead[0]} {command.program}" if len(command.launcher) == 1 else command.lead[0]
    if found.failed.scratch or (found.how == "instead" and not found.remedies):
        return command.lead[0].rpartition("/")[2]
    words = command.lead[len(command.launcher) + 1 :]
    named = command.head if any(word[0] == "-" for word in words) else " ".join((command.program, *words))
    named += " --check" * (command.purpose == "format" and "--check" in command.rest)
    # Where the remedy is to do without a launcher, the launcher is what failed.
    return " ".join((*command.launcher, named)) if found.change.startswith("no ") else named


def _advice(fix: Fix, is_habitual: bool) -> str:
    commands = ", then ".join(f"`{form}`" for form in fix.forms)
    then = ", and mend by hand only what is left" if fix.origin == "style" else ", then try again"
    return {
        "first": f"Run {commands} first." if is_habitual else f"Run {commands}{then}.",
        "instead": f"Use {commands}.",
        "without": f"Leave out {commands}.",
        "root": "An earlier `cd` may have left the shell in a subfolder. Go back to the repository's root first.",
    }[fix.how]


KIND = FixKind()
