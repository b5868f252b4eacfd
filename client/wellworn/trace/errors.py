"""The error in a failed command's output. One cause has one signature on any machine, whatever ran into it."""

import binascii
import re

from wellworn.trace.programs import program_name
from wellworn.trace.shell import Command

VERSION = "2"
"""Raise it when signatures change, so that a hook never mistakes another version's for its own."""

_NAME = r"""['"`]?([\w./\\@+:-]{0,200}[\w+])['"`]?"""
# How shells and launchers say that a program or a task is not there. Patterns are for lower-case lines.
_ABSENT = (
    rf"(?:command not found|unknown command|no module named|failed to spawn|no such file or directory|locate executable"
    rf"|missing script|script not found|no rule to make target|no such command|unrecognized subcommand):? {_NAME}"
    rf"|(?<![\w./\\@+:-]){_NAME}(?=: command not found|: not found$|: no such file or directory| is not recognized as)"
)
_BAD_FLAG = (
    r"(?:illegal|invalid|unknown|unrecogni[sz]ed|unexpected|no such) (?:option|flag|argument|switch)s?"
    r"|flag provided but not defined"
)
# Causes that lie in the set-up and not in the code, so they outrank whatever is printed after them.
CAUSE = (
    r"command not found|: not found$|is not recognized as|no module named|cannot find (?:module|package)(?! ['\"][./])"
    r"|cannot load such file|missing script|script not found|no rule to make target|could not locate|failed to spawn"
    r"|connection refused|permission denied|address already in use|out of memory|no such (?:table|command|module)"
    r"|(?:unknown|unrecognized) (?:sub)?command|not installed|(?:could not|cannot|failed to|unable to) connect"
    r"|could not resolve host|missing go\.sum entry|inconsistent vendoring|migrations are pending|shared libraries"
    r"|relation(?= \S+ does not exist)|not trusted|build constraints exclude all go files|failed to load native"
    r"|executable doesn't exist|externally-managed-environment|(?:cannot find|not contain) main module"
    rf"|not a git repository|\be(?:connrefused|resolve|acces|addrinuse)\b|{_BAD_FLAG}"
)
_UNSET = (
    r"(?:[Mm]issing|KeyError:|[Ee]nvironment variable:?) ['\"`$]?[A-Z][A-Z\d]{0,30}_[A-Z\d_]{1,40}\b"
    r"|\b[A-Z][A-Z\d]{0,30}_[A-Z\d_]{1,40}['\"`]? (?:env\w* var\w* )?(?:is (?:not set|required)|must be set)"
)
# Lines that quote code, name a test or only warn: their words say nothing of this run.
_QUOTED = (
    r"^\W{0,20}(?:\d+ [ \d]{0,12}[|│]|[✓✔√]|ok \d|at |file \")|\(pass\)|--- pass|=== run|\bpassed\b(?! to )"
    r"|\bwarn(?:ing)?\b|disabled|skipp|falling back|using (?:the )?default"
)
_COMPLAINT = (
    r"error|\berr\b|exception|fatal|panic|fail|cannot|can't|could ?n.t|unable|missing|\bnot |\bno |denied|refused"
    r"|invalid|unknown|undefined|unsupported|requires?\b|pending|rejected|ignored"
)
# What tools print about any failure, whatever its cause.
_BOILERPLATE = (
    r"^\W*(?:traceback|note:|hint:|help:|usage:|node\.js v|info |try\b|run with|build failed|failure:|aborting due"
    r"|fail\s|failed: |found \d|\d+ error)|complete log|full stack trace|more information"
    r"|exit(?:ed)?(?: with)? (?:code|status|\()|\*\*\* \[|elifecycle|could not compile|^[$#] |: note: |^ +\| |^\W*$"
    # Launchers echo a script after `>`, where Gradle gives its reasons as sentences.
    r"|^> (?-i:(?![A-Z][A-Za-z]* [a-z]))|\b(?:task|script|target \S+|compilation) failed|^fail$"
    r"|^\[info\]|^\[error\]\W*(?:$|help \d|mvn |re-run|after correcting)"
    r"|what went wrong|execution failed for|determine the dependencies|get more help|actionable task|non-zero exit"
    r"|metadata-generation|generating package metadata"
)
_RED_TESTS = (
    r"(?m)(?<!\d)\d+ (?:fail(?:ed|ing|ures?)?|pass(?:ed)?)\b(?<!0 failures)|assertion|^[- ]*fail(?:ed)?\b.(?!.*d\])"
    r"|\(fail\)|failures[:=] ?[1-9]|failed: +[1-9]|test result: failed"
)
UNFORMATTED = r"would (?:be )?reformat|code style issues|^diff in "
_MISSING = r"no such file|enoent|(?:could ?n.t|could not|cannot) find|does not exist"
_NOT_STYLE = (
    r"\berror(?: ts|\[e)\d|\bconfig(?:uration|ured)?\b(?!\.)|usage:|traceback|\(typecheck\)|\berr_"
    r"|no such file|enoent|could not find"
)
_PASSING = r"timed? ?out|conn(?:ection )?reset|rate limit|index\.lock|is locked|temporar|\b50[234]\b|again later|eai_"
_RAISED = r"\b(?!Assert)[A-Z]\w{0,40}(?:Error|Exception): .+|Cannot find module .+"
# An error's class or code, or a stock complaint and the few plain words that end it.
_SYMPTOM = (
    r"\b(?:[A-Z][A-Za-z]{2,24}(?:Error|Exception)|[A-Z]{1,6}\d{4}|rejected"
    r"|(?i:unable to|failed to|cannot|(?:could|did|does) not|missing|invalid|unknown|no)"
    r"(?: [a-z]{2,12}\b){1,4}(?! [a-z]+\b))\b"
)


class Error:
    """The error of a failed command. `origin` says where the fault lies.

    absent: the program, task or flag is not there. setup: something else that the command needs is not. style: a linter
    or formatter found faults. tests: they ran, and one raised an error. folder: the `cd` before it failed. other:
    anything else.
    """

    def __init__(self, command: Command, origin: str, phrase: str, *identity: str, absent: str = "") -> None:
        self.command, self.origin = command, origin
        # Output is untrusted, so this is stock words and one name or a few plain words. It may be empty.
        self.phrase = phrase
        self.absent = absent  # the word of the command that is not there: a program, a task or a flag
        self.is_lack = origin in ("absent", "setup")  # so no edit of the code is likely to cure it
        parts = (origin, *identity)
        self.signature = f"{VERSION}:" + "".join(
            f"{binascii.crc32(' '.join(each).encode(errors='replace')):08x}" for each in (parts, parts[::-1])
        )


def cause_line(lines: list[str]) -> str | None:
    """The last line that names a cause in the set-up."""
    for line in reversed(lines):
        lower = line.lower()
        if (re.search(CAUSE, lower) or ("_" in line and re.search(_UNSET, line))) and not re.search(_QUOTED, lower):
            return line
    return None


def error_line(lines: list[str]) -> str | None:
    """The line that says best what went wrong, where no cause is named. A failed assertion is work in progress."""
    if re.search(_RED_TESTS, "\n".join(lines).lower()):
        return next((line for line in reversed(lines) if re.search(_RAISED, line)), None)
    telling = [line for line in lines if line.strip() and not re.search(f"(?i){_BOILERPLATE}|{_QUOTED}", line)]
    complaints = [line for line in telling if re.search(_COMPLAINT, line.lower())]
    # Git ends every failed push with the same line, and names the reason before it.
    reasons = [line for line in complaints if "failed to push some refs" not in line] or complaints
    return reasons[-1] if reasons else telling[0] if 0 < len(telling) <= 3 else None


def refused(commands: list[Command], lines: list[str]) -> Error | None:
    """The error of a command that could not start as it was typed."""
    for line in map(str.lower, lines):
        names = {program_name(name) for found in re.findall(_ABSENT, line) for name in found if name}
        flag = re.search(rf"(?:{_BAD_FLAG})\W{{1,5}}?(-{{0,2}}\w[\w-]{{0,30}})", line)
        for command in commands if (names or flag) and not re.search(_QUOTED, line) else ():
            own = [*command.wrappers, program_name(command.lead[0]), command.program]
            if name := next((name for name in (*own, *command.head.split()[1:]) if name.lower() in names), None):
                return Error(command, "absent", "not found", name if name in own else command.head, absent=name)
            for word in (*command.lead, *command.rest) if flag else ():
                name = word.partition("=")[0]
                if flag and name[:1] == "-" and name.lstrip("-").lower() == flag[1].lstrip("-"):
                    return Error(command, "absent", f"no option {name}", command.head, name, absent=name)
    return None


def error_of(command: Command, lines: list[str]) -> Error | None:
    """Classify a command's error. None for an ordinary failure, such as an assertion, or one that passes by itself."""
    if line := cause_line(lines):
        if unset := re.search(_UNSET, line):
            variable = re.findall(r"[A-Z][A-Z\d]*_[A-Z\d_]+", unset[0])[0]
            return Error(command, "setup", f"{variable} is not set", variable)
        return _caused(command, line)
    text = "\n".join(lines).lower()
    is_checker = command.purpose in ("lint", "format") or re.search(f"(?m){UNFORMATTED}", text)
    if is_checker and not re.search(f"{_RED_TESTS}|{_NOT_STYLE}", text):
        return Error(command, "style", "", command.head) if lines else None
    if not (line := error_line(lines)) or re.search(_PASSING, line.lower()):
        return None
    raised = re.search(_RED_TESTS, text) and re.search(_RAISED, line)
    symptom = re.search(_SYMPTOM, line)
    identity = (command.head, _without_specifics(raised[0] if raised else line), *_missing(command, line))
    return Error(command, "tests" if raised else "other", symptom[0] if symptom else "", *identity)


def _missing(command: Command, line: str) -> list[str]:
    """The names of the files that a line says are missing, less where it says so and the command's own operands."""
    said = re.sub(r"^\S+: |\S+[:(]\d+\S*| (?:imported )?(?:from|in) \S+", " ", line)
    paths = re.findall(r"[\w@.-]*[./\\][\w./\\@-]*\w", said) if re.search(_MISSING, line.lower()) else []
    names = (re.split(r"[/\\]", path)[-1] for path in paths)
    return [re.sub(r"\d+", "", name) for name in names if name not in command.text]


def _caused(command: Command, line: str) -> Error:
    lower = line.lower()
    [(start, end)] = [found.span() for found in re.finditer(CAUSE, lower)][:1]
    words = lower[start:end].strip(": ")
    if words.endswith(("not found", "recognized as", "locate", "spawn")):
        names = [name for found in re.findall(_ABSENT, lower) for name in found if name]
        words, name = "not found", program_name(names[0]) if names else ""
    else:
        found = re.match(rf"[\s:-]*{_NAME}", lower[end:]) if re.search("named$|find (?:mod|pack)", words) else None
        name = found[1] if found else ""
    if re.fullmatch(r"@?\w+(?:[./-]\w+){0,2}", name) and len(name) <= 30:
        return Error(command, "setup", f"{name} not found", name)
    if words in ("no such table", "relation"):
        return Error(command, "setup", "no such table", "table")  # which one is met first is chance
    # The clause before the cause says what met it. Those before that are runners' prefixes.
    said = _without_specifics(": ".join(lower[:start].split(": ")[-2:]) + lower[start:])
    who = command.head if words == "permission denied" else ""
    return Error(command, "setup", words, said, name, who, *_missing(command, line))


def _without_specifics(line: str) -> str:
    """Drop the paths, numbers and ids that differ between machines and runs. Error codes such as TS2307 stay."""
    words = re.findall(r"(?:\w:\\)?[\w./\\@~-]+", line)
    kept = [w.strip(".-") for w in words if not re.search(r"[/\\]|\d|\w\.\w", w) or re.fullmatch(r"[A-Z]+\d+", w)]
    return " ".join(filter(None, kept)).lower()
