"""Whether a shell line worked, read from its output as well as its exit status, which a pipe hides."""

import re

from wellworn.fence import strip_served
from wellworn.trace.errors import UNFORMATTED, Error, cause_line, error_line, error_of, refused
from wellworn.trace.shell import Command, parse

_SHORT, _LONG, _WIDEST_LINE, _MOST_READ = 300, 1000, 200, 20_000

_COLOUR = r"\x1b\[[\d;?]{0,40}[A-Za-z]"
# What the agent's own program adds to a command's output.
_REMARKS = ("Shell cwd was reset to ", "(Bash completed with no output)", "(No content)")
# The call was cancelled, declined or left running, so nothing is known of the command.
_UNFINISHED = (
    r"\s*(?:<tool_use_error>|cancell?ed\b|\[request interrupted|the user doesn't want|permission (?:to use|for this)"
    r"|command (?:is )?running in (?:the )?background|command (?:was )?(?:timed out|interrupted|manually backgrounded)"
    r"|interrupted by user|aborted by user|exec command rejected|(?:pretooluse:\w+ )?hook (?:error|blocked))"
)
# Patterns are for lower-case lines. First, what runners, compilers and linters print only when they fail.
_FAILED = (
    # Counts.
    r"(?:^ ?|[,:|=(✖] ?|  )[1-9]\d* (?:tests? |specs? |files? )?(?:fail(?:ed|ing|ures?)?|errors?|offenses?)"
    r"(?= *(?:$|[,|()=.]|in |out of|gen|det))|\b(?:failures|errors|failed)[:=] *[1-9]\d*(?:[,).]|$)"
    r"|found [1-9]\d* errors?(?!.* 0 remaining)|^[1-9]\d* issues?[:.]|^(?:#|ℹ) fail [1-9]|, with [1-9]\d* failure"
    # Exit statuses that a runner passes on.
    r"|exit(?:ed)?(?: with)?(?: exit)? (?:code|status):? [1-9]|exited \([1-9]|^(?:exit|rc) ?[:=] ?[1-9]\d*$"
    r"|\*\*\* .*(?:error \d|stop\.)|npm (?:err!|error)|elifecycle|^\W*err_pnpm|rake aborted"
    # Verdicts.
    r"|^(?:--- | )?fail(?:ed)?(?::? +\S|\t|$)|^(?:\S+ +)?\(fail\)|^not ok \d|test result: failed|^panic: "
    r"|build fail(?:ed|ure)|(?:task|run|compilation|command|script|some tests) failed|failed to compile|\.{3} ?failed$"
    r"|did not match any test|^no tests? (?:files )?(?:ran|found)|^automatic merge failed|errors occurred!"
    rf"|do \*not\* commit|{UNFORMATTED}|^error: could not compile|^ ! \[(?:remote )?rejected"
    # Diagnostics.
    r"|\berror(?:\[e| [a-z]{2,6})\d{3,4}\b|:\d+: (?:fatal )?error\b|^(?:vet: )?\S+\.go:\d+:\d+: |^e: .*\.kts?"
    r"|^\S+:\d+:\d+: [a-z]{1,4}\d{3,4}:? |^ +\d+:\d+ +error "
)
_WORKED = (
    r"(?:^|[\s,:=(])[1-9]\d* (?:tests? )?(?:pass(?:ed|ing)?|successful)\b|(?<!\d)0 (?:fail|error|issue)|failures: 0"
    r"|^(?:#|ℹ) fail 0|^ok\b|^pass(?:ed!|$)|test result: ok|all (?:tests|checks) passed|100% tests passed|^success"
    r"|no (?:issues|offenses)|checked \d+ files? in|all matched files|\[ok\] no errors|^(?:exit|rc) ?[:=] ?0$"
    r"|files? (?:would be )?(?:left unchanged|reformatted|already formatted)|build (?:succe|complete)|built in \d"
    r"|compiled successfully|^\s*finished (?!.test).*target|exited with code 0|packages? installed|^added \d+ package"
    r"|^installed \d|successfully (?:installed|built)|(?<!not )up.to.date(?! with)|^done in \d"
    r"|^\[[^]]+ [0-9a-f]{7,40}\] |^plan: \d+ to |^no changes\. |^apply complete!| 0 remaining\)"
    r"|^-- build files have been|^\[100%\] built"
    # A push names a ref alike on both sides, which a fetch does not.
    r"|^ [ *] (?:[0-9a-f.]{16,}|\[new \w+\]) +(?:(?P<ref>\S+) -> (?P=ref)|head -> \S+)$"
)
# What anything may print when it fails, and also a passing test that provokes an error.
_COMPLAINED = (
    r"^(?:\S+ ){0,2}(?:error|fatal)(?::| -)|^ ?error |^\[error\]|^traceback \(most|^exception in thread|^ *[×✖✗] "
    r"|^(?:e +)?[\w.]+(?:error|exception):|^conflict \(|no matches found: |segmentation fault|^\*\* \("
    r"|^\S+:.* no such file or directory"
)


class Result:
    def __init__(self, state: str, error: Error | None = None, command: Command | None = None) -> None:
        self.state = state  # worked, failed or unknown
        self.error = error
        self.command = error.command if error else command  # the one that failed, as far as can be told


def excerpt(output: str, ok: bool | None) -> str:
    """The part of a command's output that a step keeps: its start, its end and the lines that tell how it went.

    An excerpt is its own excerpt, and results are read from nothing else, so the hook and the server agree.
    """
    text = strip_served(output)
    if len(text) > 2 * _MOST_READ:
        text = f"{text[:_MOST_READ]}\n{text[-_MOST_READ:]}"
    if "\x1b" in text:
        text = re.sub(_COLOUR, "", text).replace("\x1b", "")
    lines = [line[:_WIDEST_LINE].rstrip() for line in strip_served(text).splitlines()]
    lines = [line for line in lines if line and not line.startswith(_REMARKS)]
    if len(whole := "\n".join(lines)) <= _SHORT:
        return whole
    bad = [cause_line(lines), _last(_FAILED, lines), _last(_COMPLAINED, lines)]
    is_plain = ok is not False and not any(bad)
    room = _SHORT if is_plain else _LONG
    if len(whole) <= room:
        return whole
    telling = [*bad[:2], _last(_WORKED, lines), None if is_plain else error_line(lines), bad[2]]
    places = {line: at for at, line in enumerate(lines)}
    kept: set[int] = set()
    for at in (*(places[line] for line in telling if line), len(lines) - 1, 0, *reversed(range(len(lines))[-30:])):
        if at not in kept and len(lines[at]) < room:
            kept.add(at)
            room -= len(lines[at]) + 1
    return "\n".join(lines[at] for at in sorted(kept))


def result_of(line: str, output: str, ok: bool | None) -> Result:
    """Judge whether a shell line worked. `ok` is the line's exit status, if it is known."""
    text = excerpt(output, ok)
    commands, lines = parse(line), text.replace("‘", "'").replace("’", "'").splitlines()
    if not commands or re.match(_UNFINISHED, text.lower()):
        return Result("unknown")
    work = [c for c in commands if c.role == "work" or (c.role, c.program) == ("edit", "git")]
    if ok is False and not work and (commands[-1].program == "gh" or _last("^fatal: ", lines[:1])):
        work = commands[-1:]  # it only looks, but has its own ways to fail
    # An exit status vouches for a command only if all that follows it depends on it.
    hidden = [c for at, c in enumerate(commands) if any(each.then != "&&" for each in commands[at:-1])]
    is_vouched = ok is True and not any(command in hidden for command in work or commands)
    if is_vouched and commands[-1].then != "&":
        checks = [command for command in work if command.purpose in ("test", "lint", "types")]
        if not (checks and _last(_FAILED, lines[-3:])):
            return Result("worked")
    elif error := refused(commands, lines if work or len(lines) <= 6 else []):
        return Result("failed", error)
    elif lost := _last(r"\bcd:.*no such file", lines):
        is_relative = not re.search(r"(?:cd|directory): [/~]", lost)
        return Result("failed", Error((work or commands)[-1], "folder", "no such folder") if is_relative else None)
    if not work:
        return _of_looking(commands, lines, ok)
    verdict, success = _last(_FAILED, lines), _last(_WORKED, lines)
    complaint = None if success and ok is not False else cause_line(lines) or _last(_COMPLAINED, lines)
    if complaint and not verdict and any(complaint.startswith(f"{c.program}:") for c in commands if c.role == "look"):
        return Result("failed")  # a filter's own complaint says nothing of the command that feeds it
    if verdict or complaint or (ok is False and commands[-1] in work):
        culprit = _culprit(work, verdict or complaint or "")
        return Result("failed", error_of(culprit, lines), culprit)
    if ok is False:
        is_search = commands[-1].role == "look" and (success or not lines or commands[-1].fed)
        return Result("unknown" if is_search else "failed")
    if any(command.then == "&" for command in commands):
        return Result("unknown")
    # A search may have dropped the very lines that tell of a failure.
    is_whole = all(command.program in ("head", "tail", "cat", "tee") for command in commands if command.fed)
    is_clear = success and (is_whole or _last(r"(?<!\d)0 fail", lines[-3:]))
    return Result("worked" if is_clear or (ok and is_whole and _is_silent(commands, lines)) else "unknown")


def _of_looking(commands: list[Command], lines: list[str], ok: bool | None) -> Result:
    """Judge a line that only reads. Its output is a file's or a log's, so only a complaint in its own name counts."""
    names = "|".join({re.escape(command.program.lower()) for command in commands})
    own = rf"^(?:\S*/)?(?:{names}|\(eval\)|zsh|bash):.*(?:no such|no match|not found|illegal|invalid|cannot|denied)"
    if any(command.role == "edit" for command in commands):
        own += r"|^traceback \(most"
    complained = _last(own, lines) or _last("^(?:fatal|error): ", lines[:1])
    return Result("failed" if ok is False or complained else "worked" if ok else "unknown")


def _culprit(work: list[Command], said: str) -> Command:
    """The command that the verdict names, or else the last that gives such a verdict."""
    words = set(re.findall(r"[\w:-]*\w", said.lower()))
    named = [command for command in work if command.head.split()[-1] in words]
    tests = [
        command
        for command in work
        if command.purpose == "test" and re.search(r"\d (?:fail|err)|^\W*fail", said.lower())
    ]
    return (named or tests or [command for command in work if command.purpose] or work)[-1]


def _is_silent(commands: list[Command], lines: list[str]) -> bool:
    """Whether they printed only echoes, as compilers do when all is well, or lack the stars that end a failed make."""
    echoed = {" ".join(command.rest).strip("'\"") for command in commands if command.program == "echo"}
    is_shown = all(command.then == "|" and not command.writes for command in commands if command.role == "work")
    if [command.program for command in commands if command.program != "cd"] == ["make", "tail"]:
        return is_shown and not _last(r"\*\*\*", lines)
    return is_shown and all(line[:2] in ("$ ", "> ") or line in echoed for line in lines)


def _last(pattern: str, lines: list[str]) -> str | None:
    search = re.compile(pattern).search
    return next((line for line in reversed(lines) if search(line.lower())), None)
