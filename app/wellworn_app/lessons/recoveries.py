"""What an agent did that made a failing command work. Where the trace does not show that clearly, nothing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from wellworn.trace.errors import Error
from wellworn.trace.programs import INTERPRETERS, LAUNCHERS, LAUNCHING, LOOKS, TASK_RUNNERS, long_flags, program_name
from wellworn.trace.shell import Command
from wellworn_app.lessons.forms import form_of, is_absolute, part_of, settings, targets
from wellworn_app.sessions.analysis import Analysis, Run

How = Literal["first", "instead", "without", "root"]
"""Run these and try again; run this one instead; leave this word out; run it from the repository's root."""

_WINDOW, _NEAR = 10, 6  # shell calls: until the same command works, and until another takes its place
_CHECKS = ("test", "lint", "types")
_SYNCS = ("git fetch", "git pull", "git rebase", "git merge", "git push", "gh auth")
_MENDS = re.compile(r"--(?:fix|write|apply|auto-?correct)\S*|-[waA]")
# To give up, to skip a check or to aim it at less makes its failure go away, and fixes nothing.
_BYPASSES = re.compile(
    r"no[-_]?(?:verify|check)|skip|force|ignore|insecure|allow|with-?no|sign|hook|husky|^-(?:[finpwDF]|pl)$"
    r"|disable|uninstall|filter|package|workspace|exclude|short|abort|quit|cancel|(?-i:DEBUG|TRACE|LOG_L|_LOG$)",
    re.IGNORECASE,
)
_LOST = r"(?i)no such file|enoent|(?:could ?n.t|cannot) find|\bno.*found|not (?:contain|match)|no (?:targets|\S+ file)"
_SERVES = re.compile(r"PORT|HOST|UR[LI]|(?:\b|_)(?:up|(?:re)?start|serve\w*|dev|db|docker|podman|stop|down)\b")
_INERT = re.compile(r"git (?:add|commit|push|fetch|checkout -b|switch -c)\b|\bgh (?!pr checkout|auth)|fmt|format|mkdir")
# A dependency that was added stays added, and Go builds what it needs by itself.
_FOR_GOOD = re.compile(r"(?:p?npm|yarn|bun|uv|poetry|cargo) add\b|(?:p?npm|bun) i(?:nstall)? [^-]|go (?:get|build)\b")
_SUITES = re.compile(r"unit\b|fast|quick|short|smoke|e2e|integration|functional|acceptance")
_LANGUAGES = (
    "pytest unittest tox nox pip uv poetry ruff flake8 mypy black",
    "npm pnpm yarn bun deno jest vitest mocha playwright eslint biome tsc prettier",
    *("go golangci-lint gofmt", "cargo", "mvn mvnw gradle gradlew", "rspec rake bundle rubocop"),
)
_PREPARES = re.compile(
    r"(?:ln|rm|createdb|git)\b|cp .*(?:example|sample|template|\.dist|\.env)"
    r"|.*\b(?:up|start|init|migrate|seed|tidy|download|vendor|get|add|update|upgrade|clean|configure|wheel|prepare)\b"
)


@dataclass(frozen=True)
class Recovery:
    failed: Run
    error: Error
    worked: Run
    """The run that shows that the error is gone."""
    how: How
    forms: tuple[str, ...] = ()
    remedies: tuple[Run, ...] = ()
    change: str = ""
    """The variable, launcher, folder or flag that made the difference, when the command is otherwise the same."""


def recoveries(analysis: Analysis) -> Iterator[Recovery]:
    for at, failed in enumerate(analysis.runs):
        if failed.error and (not failed.scratch or failed.error.origin == "absent"):
            later = [run for run in analysis.runs[at : at + 20 * _WINDOW] if run.step is not failed.step]
            found = _recovery(failed, failed.error, [run for run in later if run.step.agent == failed.step.agent])
            if found and not _is_in_doubt(found, later[: later.index(found.worked)]):
                yield found


def _is_in_doubt(found: Recovery, between: Sequence[Run]) -> bool:
    """Whether the pass may be due to another package, to chance, to a service or to any agent's other work."""
    failed, error, worked, head = found.failed, found.error, found.worked, found.failed.command.head
    folders = {run.folder for run in (failed, worked) if run.is_placed}
    may_move = error.origin != "style" and ("" in folders or error.absent not in ("", *head.split()[1:]))
    is_elsewhere = len(folders) > 1 and not (may_move and worked.command.head == head)
    if is_elsewhere or error.origin in ("style", "folder") or (error.origin == "absent" and found.how != "first"):
        return is_elsewhere  # Neither time nor other work cures these errors.
    is_flaky = error.origin == "tests" and not re.search(f"{_LOST}|keyerror|missing", failed.step.result or "")
    is_down = re.search(r"[Cc]onn|in ?use|resolve host", error.phrase) and not _SERVES.search(" ".join(found.forms))
    others = (run.command for run in between if run.state != "failed" and run not in found.remedies)
    acts = (act for act in others if act.role == "work" or (act.role, act.program) == ("edit", "git"))
    return bool(is_flaky or is_down or any(act.purpose not in _CHECKS and not _INERT.search(act.text) for act in acts))


def _recovery(failed: Run, error: Error, later: Sequence[Run]) -> Recovery | None:
    head, near = failed.command.head, _within(later, _NEAR)
    # Looking into a failure may take any number of calls. But `cat` is run all the time, so only the next is a retry.
    acts = [run for run in later if run.command.role != "look" or run.command.head == head]
    later = _within(later, 1) if head in LOOKS else _within(acts, _WINDOW)
    for at, run in enumerate(later):
        if run.error and run.error.signature == error.signature and run.command.head == head:
            return None  # what follows belongs to that failure
        if _is_retry(failed, error, run) and (run.state == "worked" or _got_further(error, run)):
            found = _retried(failed, error, later[:at], run)
            return found or _replaced(failed, error, later[:at] if error.origin == "absent" else [])
    return _replaced(failed, error, near)


def _retried(failed: Run, error: Error, between: Sequence[Run], again: Run) -> Recovery | None:
    """Work out what made the difference, now that the same command has worked."""
    if error.origin == "style":
        return _mended(failed, error, [*between, again])
    if error.origin == "folder":
        return Recovery(failed, error, again, "root") if failed.step.folder else None
    if error.absent.startswith("-"):
        return _reflagged(failed, error, again)
    if error.absent in set(failed.command.wrappers) - set(again.command.wrappers):
        return Recovery(failed, error, again, "without", (error.absent,), (again,))
    steps = _preparations(failed, error, between, again)
    if steps and failed.command.role == "look":  # Its flags only change what it shows.
        return _prepared(failed, error, steps, again) if again.folder == failed.folder else None
    if set(_spelling(again)) != set(_spelling(failed)):
        # With both a new spelling and a step before it, nobody can say which it was.
        return None if steps else _respelt(failed, error, again)
    if again.folder != failed.folder and (error.origin == "absent" or re.search(_LOST, failed.step.result or "")):
        return None if steps else _moved(failed, error, again)
    return _prepared(failed, error, steps, again) if steps else None


def _within(runs: Sequence[Run], calls: int) -> Sequence[Run]:
    seqs = list(dict.fromkeys(run.step.seq for run in runs))[:calls]
    return [run for run in runs if run.step.seq in seqs]


def _is_retry(failed: Run, error: Error, run: Run) -> bool:
    """Whether `run` repeats the failed command, on no fewer targets. For one that could not start, any targets do."""
    if (run.command.head, run.command.role) != (failed.command.head, failed.command.role):
        return False
    if error.origin == "absent" or (run.command.program, run.command.role) == ("git", "work"):
        return True
    before, now = targets(failed.command), targets(run.command)
    is_covered = all(any(old.endswith(new) or old.startswith(new) for new in now) for old in before)
    if run.command.role == "look":
        return before == now
    return _asks_the_same(failed.command, run.command) and (not now or (bool(before) and is_covered))


def _asks_the_same(failed: Command, command: Command) -> bool:
    """Whether it is the same command, with all of the flags. Without `--strict` or `-p db`, it does another job."""
    asked = {*map(_name, settings(failed)), *re.findall(r" (?:-[pwCF]|--package|--filter)[ =](\S+)", failed.text)}
    return command.head == failed.head and asked <= set(re.split("[ =]", command.text))


def _got_further(error: Error, run: Run) -> bool:
    """Whether a failing retry got past what was missing, and went on to find fault with the code."""
    is_missing = error.is_lack and error.phrase.endswith("not found")
    origin = run.error.origin if run.error else "other"
    # Behind a pipe the same error may just have been cut off.
    is_past = origin == "style" or (origin in ("tests", "other") and run.command.then != "|")
    return is_missing and run.state == "failed" and is_past


def _reflagged(failed: Run, error: Error, again: Run) -> Recovery | None:
    """The recovery in which a refused flag was dropped, or another took its place."""
    before, now = ({_name(word) for word in (*run.command.lead, *run.command.rest)} for run in (failed, again))
    flags = [word for word in settings(again.command) if _name(word) not in before]
    if error.absent in now or any(map(_BYPASSES.search, flags)):
        return None
    if again.command.program in LOOKS:
        form = " ".join([again.command.program, *flags]) if flags else None
    elif before - now != {error.absent} or len(now - before) > 1:
        return None  # with more changed than the flag, the command no longer asks the same
    elif not flags:
        return Recovery(failed, error, again, "without", (error.absent,), (again,))
    else:
        form = form_of(again)
    return Recovery(failed, error, again, "instead", (form,), (again,), _name(flags[0])) if form else None


def _respelt(failed: Run, error: Error, again: Run) -> Recovery | None:
    """The recovery in which the command worked with another launcher, variable or flag."""
    was, now, is_absent = failed.command.lead[0], again.command.lead[0], error.origin == "absent"
    is_edited = again.edits != failed.edits and not (is_absent or (error.phrase.endswith("not found") and was != now))
    if again.state != "worked" or is_edited or any(map(is_absolute, (was, now))) or not (was == now or error.is_lack):
        return None
    added = [_name(word) for word in _spelling(again) if word not in _spelling(failed)]
    dropped = [_name(word) for word in _spelling(failed) if word not in _spelling(again)]
    is_known = program_name(was) in (*LAUNCHERS, *LAUNCHING, again.command.program)
    if is_absent and was in dropped and was.isidentifier() and not is_known:
        return Recovery(failed, error, again, "without", (was,), (again,))
    if error.absent in INTERPRETERS and program_name(now) == error.absent and added[:1] == [now]:
        return Recovery(failed, error, again, "instead", (now,), (), now)
    changes = [word for word in added if not re.match(r"-|\w*FLAGS$", word) or _answers(word, failed, error, again)]
    changes += [f"no {word}" for word in dropped if is_absent and word[0] != "-"]
    form = form_of(again) if changes and now not in LOOKS and not any(map(_BYPASSES.search, added)) else None
    return Recovery(failed, error, again, "instead", (form,), (again,), changes[0]) if form else None


def _answers(flag: str, failed: Run, error: Error, again: Run) -> bool:
    """Whether a flag meets the error: it is asked for, or supplies what was missing. Most others only ask for less."""
    if error.origin != "other":  # No flag makes a program appear, and a test may pass by chance.
        return error.origin == "setup"
    output, [name, *_] = failed.step.result or "", long_flags(again.command.head, (flag,)) or [flag]
    has_value = re.search(rf"(?:^| ){re.escape(flag)}(?:=| [^-])", again.command.text) or re.match(r"-[A-Za-z]\w", flag)
    is_lost = re.search(f"{_LOST}|does not exist|undefined ref", output)
    return len(name) > 2 and bool(name.lstrip("-") in re.findall(r"\w[\w./-]*", output) or (is_lost and has_value))


def _moved(failed: Run, error: Error, again: Run) -> Recovery | None:
    """The recovery in which the command worked from another folder."""
    if not again.is_placed or again.command.role != "work":
        return None
    if not again.folder:  # A file may be missing for many reasons, but a task or a module is there or not.
        return Recovery(failed, error, again, "root") if failed.is_placed and error.is_lack else None
    # One package may do well without a module that the whole project lacks.
    is_narrower = error.origin == "setup" and error.phrase.endswith("not found")
    form = form_of(again) if again.state == "worked" and not is_narrower else None
    return Recovery(failed, error, again, "instead", (form,), (again,), f"cd {again.folder}") if form else None


def _spelling(run: Run) -> list[str]:
    command = run.command
    launched = [word.removeprefix("./") for word in command.lead if word[0] != "-"]
    flags = [*settings(command), *(word for word in command.launcher if word.startswith("--"))]
    return [*(each.text for each in run.setup), *command.env, *launched, *flags]


def _name(setting: str) -> str:
    return setting.partition("=")[0]


def _prepared(failed: Run, error: Error, steps: Sequence[Run], again: Run) -> Recovery | None:
    """The recovery in which the command worked once others had run. An edit, or the person, is a likelier cure."""
    steps = list({run.command.head: run for run in steps}.values())
    forms = tuple(form for run in steps if (form := form_of(run, whole=True)))
    is_git, first, last = failed.command.program == "git", steps[0], steps[-1]
    most = 2 if is_git or first.step is last.step or first.command.program == "rm" else 1
    words = [word for run in steps if is_git or run.command.program == "export" for word in run.command.text.split()]
    if len(forms) < len(steps) or len(steps) > most or any(map(_BYPASSES.search, words)):
        return None
    lacks_tool = re.search(r"(?:command|:) not found", failed.step.result or "") and last.command.purpose
    is_unproven = failed.command.role != "look" and (again.turn != failed.turn or last.command.head == "git fetch")
    if is_unproven or (again.edits != failed.edits and not lacks_tool):
        return None
    return Recovery(failed, error, again, "first", forms, tuple(steps))


def _mended(failed: Run, error: Error, runs: Sequence[Run]) -> Recovery | None:
    """The recovery in which a checker passed once a formatter had run, with no edit by hand."""
    mends = [run for run in runs if run.state != "failed" and _mends(run.command)]
    if not mends or _mends(failed.command) or runs[-1].edits != failed.edits or not (form := form_of(mends[-1])):
        return None
    return Recovery(failed, error, runs[-1], "first", (form,), (mends[-1],))


def _mends(command: Command) -> bool:
    only_checks = re.search(r"check|--diff| -l\b", " ".join((*command.head.split()[1:], *settings(command))))
    asked = command.purpose in ("lint", "format") and any(map(_MENDS.fullmatch, settings(command)))
    return asked or (command.purpose == "format" and not only_checks)


def _preparations(failed: Run, error: Error, between: Sequence[Run], again: Run) -> list[Run]:
    """The runs that may have changed what the command finds. The retry vouches for one whose own result was hidden."""
    usual = [each.text for each in (*failed.setup, *again.setup)]
    acts = [run for run in between if run.command.role != "look" and run.command.text not in usual]
    # Any command will do if nothing else at all was done, unless it was aimed at something of this task's.
    is_alone = len(acts) == 1 and (failed.command.role == "look" or not targets(acts[0].command))
    ran = [run for run in acts if run.state == "worked" or (run.state == "unknown" and run.step.ok)]
    return [run for run in ran if not run.scratch and _prepares(run.command, failed, is_alone)]


def _prepares(command: Command, run: Run, is_alone: bool) -> bool:
    failed = run.command
    named = " ".join((command.head, *(word for word in command.rest if word[0] != "-")))
    if failed.role == "look":  # It runs no code of the project's, so only its own tool mends it.
        return is_alone and (command.program, command.role) == (failed.program, "work")
    if _mends(command):
        return failed.program == "git"  # its hooks check the code
    if command.program in ("mkdir", "chmod"):  # It mends only an error that names its file.
        return any(word in (run.step.result or "") for word in re.findall(r"\w{2,}", "".join(command.rest[-1:])))
    is_again = _asks_the_same(failed, command)
    if command.purpose in _CHECKS or is_again or "kill" in command.program or _FOR_GOOD.match(named):
        return False
    if command.program in ("git", "gh") and not command.head.startswith(("git submodule", "git lfs")):
        return failed.program in ("git", "gh") and command.head in _SYNCS
    return bool(is_alone or command.purpose or command.role == "setup" or _PREPARES.match(named))


def _replaced(failed: Run, error: Error, later: Sequence[Run]) -> Recovery | None:
    """The recovery in which another command did the same job, and this one was given up."""
    if error.origin in ("style", "folder") or error.absent.startswith("-") or failed.command.role != "work":
        return None
    others = [run for run in later if run.command.role == "work" and not run.scratch]
    if error.origin != "absent":
        others = [run for run in others if run.edits == failed.edits][: None if error.is_lack else 1]
    for run in others:
        if run.state == "worked" and _stands_in(failed.command, run.command, error) and (form := form_of(run)):
            return Recovery(failed, error, run, "instead", (form,), (run,))
    return None


def _stands_in(failed: Command, worked: Command, error: Error) -> bool:
    """Whether it is another command for the same job. One linter or build is no stand-in for another."""
    is_same = worked.head == failed.head if error.is_lack else worked.program == failed.program
    languages = {tools for tools in _LANGUAGES if {failed.program, worked.program} & set(tools.split())}
    if is_same or len(languages) > 1 or not all(word in worked.text for word in part_of(failed.head).split()):
        return False
    if failed.purpose != worked.purpose:  # A task's name was guessed wrongly, and the real one tells no purpose.
        return error.origin == "absent" and not worked.purpose and bool(_objects(failed) & _objects(worked))
    if error.origin != "absent":
        suites = [set(_SUITES.findall(command.text)) for command in (failed, worked)]
        if suites[0] != suites[1] or not targets(worked) <= targets(failed):
            return False
    if failed.purpose in ("test", "install") and (error.is_lack or targets(failed)):
        return error.is_lack or targets(failed) == targets(worked)
    # The project's own task may bring a missing tool along, but it may well run another linter.
    brings = failed.purpose not in (None, "lint") and error.absent == failed.program and worked.program in TASK_RUNNERS
    return bool(brings or (error.origin != "tests" and _objects(failed) & _objects(worked)))


def _objects(command: Command) -> set[str]:
    """What the command acts on: `seed` in `make seed`, `npm run db:seed` and `scripts/seed.sh`."""
    name = command.program.rpartition("/")[2].partition(".")[0] if "/" in command.program else ""
    return set(re.findall(r"[a-z]{2,}", " ".join([name, *command.head.split()[1:]])))
