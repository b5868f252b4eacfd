"""An error's signature: the same failure gives the same one on any machine, in the hooks and on the server."""

import binascii
import re

from wellworn.fence import strip_served
from wellworn.shell import Command, is_shell, parse, program_name

MISSING = "not found"

# Patterns stay text, so that a hook compiles only those that it reaches.
COLOUR = r"\x1b\[[\d;?]*[A-Za-z]"
# A curly quote inside brackets would triple the time that the pattern takes to compile.
_NAME = r"""['"`]?([\w./\\@+-]+)['"]?"""
# How shells and launchers say that a program is not there.
_MISSING = (
    rf"(?:command not found|Unknown command|No module named|Failed to spawn):? {_NAME}"
    rf"|(?<![\w./\\@+-]){_NAME}(?=: (?:command )?not found|: No such file or directory| is not recognized as)"
    rf"|no such file or directory: {_NAME}"
)
# Causes that lie in the set-up and not in the code, so they outrank whatever is printed after them.
_CAUSE = (
    r"(?i)command not found|no module named|cannot find (?:module|package)|cannot load such file|missing script"
    r"|no rule to make target|connection refused|permission denied|address already in use|out of memory"
    r"|unknown (?:command|option|flag)|unrecognized (?:arguments|option)|no such (?:table|command)|not installed"
    r"|could not (?:connect|resolve)|cannot connect|(?-i:\bE(?:CONNREFUSED|RESOLVE|ACCES|ADDRINUSE|NOENT)\b)"
)
_ERROR = (
    r"(?i)error|\bERR|exception|fatal|panic|fail|cannot|can't|could ?n.t|unable|missing|not |no such|denied|refused"
    r"|invalid|unknown|unsupported|requires?\b|pending"
)
# What tools print about any failure, whatever its cause.
_BOILERPLATE = (
    r"(?i)^\W*(?:at |File \"|Traceback|note:|hint:|help:|warning|Exit code|Node\.js v|info |Try |Run with|BUILD FAILED"
    r"|FAILURE:|Build FAILED|aborting due)|complete log|\[Help \d\]|Re-run Maven|full stack trace|more information"
    r"|(?:with )?exit(?:ed with)? (?:code|status)|\*\*\* \[.*\] Error \d|ELIFECYCLE|^FAIL\s"
    r"|^\W*\d+ (?:error|warning)\(s\)"
)
# A failing test is the work in progress, not an obstacle, unless it names an error other than its assertion.
_RAISED = r"\b(?!Assert)[A-Z]\w{0,40}(?:Error|Exception): .+"
_TESTS_FAILED = (
    r"(?m)\b[1-9]\d* (?:failed|failing|failures?|passed)\b|AssertionError|assertion .{0,40}failed"
    r"|^(?:--- )?FAIL(?:ED)?\b(?!.* failed\])"
    r"|Failures: [1-9]|Failed: +[1-9]|test result: FAILED"
)
_ERROR_NAME = r"\b(?:[A-Z][A-Za-z]{2,24}(?:Error|Exception)|[A-Z]{1,6}\d{4})\b"


class Failure:
    def __init__(self, head: str, error: str, command: Command, cause: str, origin: str = "setup") -> None:
        self.signature = "".join(f"{binascii.crc32(part.encode(errors='replace')):08x}" for part in (head, error))
        self.command = command
        # A few stock words for the error, or "". The output itself is untrusted, and never goes into advice.
        self.cause = cause
        self.origin = origin  # setup, tests (they ran, and one raised an error) or other


def signature(tool: str | None, args: str | None, result: str | None, ok: bool | None = False) -> str | None:
    """None when the step did not fail, or failed as work does: a test's assertion, a search that found nothing."""
    found = failure(parse(args or ""), result or "", ok) if is_shell(tool) else None
    return found.signature if found else None


def failure(commands: list[Command], result: str, ok: bool | None) -> Failure | None:
    ran = [command for command in commands if command.role == "work"]
    if not ran or (ok is not False and not any(command.piped for command in ran)):
        return None
    output = re.sub(COLOUR, "", strip_served(result)[-4000:])
    straight = output.replace("‘", "'").replace("’", "'")
    absent = {program_name(name) for names in re.findall(_MISSING, straight) for name in names if name}
    for command in ran:
        if command.program in absent:
            return Failure(command.head, MISSING, command, MISSING)
        if (launcher := program_name(command.lead[0])) in absent:
            return Failure(launcher, MISSING, command, MISSING)
    line, origin = _error_line(output) if ok is False else (None, "")
    if line is None:
        return None
    cause = re.search(_CAUSE, line) or re.search(_ERROR_NAME, line)
    return Failure(ran[-1].head, _without_specifics(line), ran[-1], cause[0] if cause else "", origin)


def tests_ran(result: str) -> bool:
    """The runner did its job, even if some tests are red."""
    return bool(re.search(r"(?<!\d)[1-9]\d* pass(?:ed|ing)\b", result[-4000:]))


def _error_line(output: str) -> tuple[str | None, str]:
    lines = [line for line in reversed(output.splitlines()) if line.strip()]
    if caused := next((line for line in lines if re.search(_CAUSE, line)), None):
        return caused, "setup"
    if re.search(_TESTS_FAILED, output):
        raised = (found[0] for line in lines if (found := re.search(_RAISED, line)))
        return next(raised, None), "tests"
    telling = [line for line in lines if not re.search(_BOILERPLATE, line)] or lines
    # A short output is the complaint, whatever its words. A long one may end in any chatter.
    return next(
        (line for line in telling if re.search(_ERROR, line)), telling[0] if 0 < len(lines) <= 3 else None
    ), "other"


def _without_specifics(line: str) -> str:
    """Paths, numbers and ids differ between machines and runs. Error codes such as TS2307 do not."""
    words = re.findall(r"(?:\w:\\)?[\w./\\@~-]+", line)
    kept = [w.strip(".-") for w in words if not re.search(r"[/\\]|\d", w) or re.fullmatch(r"[A-Z]+\d+", w)]
    return " ".join(filter(None, kept)).lower()[-200:]
