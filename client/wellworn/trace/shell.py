"""Read a shell line far enough to say what it ran and what for."""

import json
import re
from functools import lru_cache

from wellworn.trace import programs
from wellworn.trace.programs import after_flags, program_name

# A longer line is a script, not a command that anyone would be told to repeat.
_LONGEST_LINE, _MOST_COMMANDS = 4000, 40

# Patterns stay text, so that a hook compiles only those that it reaches.
_HEREDOC = r"(?s)(?<!<)<<-?[ \t]*['\"]?(\w{1,40})\b['\"]?([^\n]{0,500})\n.*?(?:(?<=\n)[ \t]*\1(?=\n|\)|$)|\Z)"
_TOKEN = (
    r"""(?s)\#[^\n]*|\d?[<>]&[\d-]|[\d&]?>>?|<+|&&|\|[|&]?|[;&()\n]"""
    r"""|(?:\$\([^)]{0,200}\)|[^\s'"\\;&|<>()]|\\.|'[^']*'?|"(?:[^"\\]|\\.)*"?)+"""
)
_ASSIGNMENT = r"[A-Za-z_]\w*="
_FILE = r"[\w@+~./\\-]*[\w-]\.[A-Za-z]\w{0,5}"


class Command:
    """One program's part of a line. A plain class, because importing dataclasses would slow every hook."""

    def __init__(self, prefix: list[str], words: list[str], writes: tuple[str, ...], before: str, after: str) -> None:
        at = 0
        self._starts = [0]
        while len(self._starts) < 5 and (launched := _launched(words, at)) < len(words):
            self._starts.append(at := launched)
        self.program = program_name(words[at])  # what the launchers run: pytest
        named = _subcommands(self.program, words, at + 1)
        end = (named[-1] if named else at) + 1
        self.wrappers = tuple(word for word in prefix if word in programs.WRAPPERS)  # timeout
        unset = [f"-u {name}" for at, name in enumerate(prefix[1:]) if prefix[at] == "-u"]
        assigned = [word for word in prefix if re.match(_ASSIGNMENT, word)]
        self.env = ("env", *unset, *assigned) if unset else tuple(assigned)  # what sets its variables
        self.launcher = tuple(words[:at])  # python3 -m
        self.lead = tuple(words[:end])  # as typed, up to the last subcommand: make -C web test
        self.rest = tuple(words[end:])
        # Program and subcommands, however they were spelt or launched: npm test.
        subcommands = [words[i] for i in named if words[i] != "run" or i == end - 1 or self.program == "gh"]
        self.head = " ".join([self.program, *subcommands])
        is_own = words[at].startswith("./")
        self.role = "work" if is_own else programs.role_of(self.head, self.rest, bool(writes))
        self.writes = writes  # files that output was redirected to
        self.fed = before == "|"  # it reads the output of the command before
        self.then = after  # the operator that follows it: &&, ||, |, & or ;

    @property
    def text(self) -> str:
        return " ".join((*self.env, *self.lead, *self.rest))

    @property
    def purpose(self) -> str | None:
        """What the command is for, by its name: test, format, types, lint, build, generate or install."""
        return programs.purpose_of(self.head) if self.role == "work" else None

    @property
    def asks_for_help(self) -> bool:
        flags = programs.long_flags(self.head, self.rest)
        if flags is not None:
            return "--help" in flags or "-h" in flags
        # To other programs -h may be a host, or sizes for humans.
        return "--help" in self.rest or (self.program in ("git", "gh") and self.rest == ("-h",))

    def has_flag(self, flag: str) -> bool | None:
        """Whether it has this flag, short or long. None if that is no flag, or the command's flags are not known."""
        wanted = programs.long_flags(self.head, (flag,)) if re.fullmatch(r"-\w|--\w[\w-]*", flag) else None
        return set(wanted) <= set(programs.long_flags(self.head, self.rest) or ()) if wanted else None

    def begins_with(self, words: str) -> bool:
        """Whether these are its leading words, whatever launchers and flags surround them."""
        if words in self.wrappers:
            return True
        for wanted in _leading(words):
            typed = (*self.lead, *self.rest)
            flags = [word for word in (*wanted.lead[len(wanted.launcher) :], *wanted.rest) if word[0] == "-"]
            if not all(any(flag in (word, word.partition("=")[0]) for word in typed) for flag in flags):
                return False
            if wanted.launcher and wanted.launcher[0] not in programs.LAUNCHERS | programs.LAUNCHING.keys():
                return self._has_launcher(wanted.launcher) and wanted.program == self.program
            names = _names(wanted)
            return _names(self)[: len(names)] == names or self._has_launcher((*wanted.lead, *wanted.rest))
        return False

    def _has_launcher(self, words: tuple[str, ...]) -> bool:
        typed = [program_name(word) for word in (*self.lead, *self.rest)]
        return any(typed[at : at + len(words)] == list(map(program_name, words)) for at in self._starts[:-1])


@lru_cache(maxsize=4096)
def _leading(words: str) -> list[Command]:
    """The command that a trigger names. Hundreds are held against each call."""
    return parse(words)[:1]


def _names(command: Command) -> list[str]:
    operands = [word.strip("'\"").removeprefix("./") for word in command.rest if word[0] != "-"]
    return command.head.split() + operands


def parse(line: str) -> list[Command]:
    """The commands of a line, in order. The line may also be a tool's JSON arguments."""
    line = _without_heredocs(_command_line(line)).replace("\\\n", " ")
    commands: list[Command] = []
    words: list[str] = []
    writes: list[str] = []
    before = redirect = ""
    for token in (*re.findall(_TOKEN, line), ";"):
        if token in ("&&", "||", ";", "&", "|", "|&", "(", ")", "\n"):
            operator = ";" if token in "()\n" else token.replace("|&", "|")
            commands += _commands(words, tuple(writes), before, operator)
            if not words and commands and operator != ";":
                commands[-1].then = operator  # it follows a bracket
            if len(commands) >= _MOST_COMMANDS:
                break
            words, writes, before, redirect = [], [], operator if words or operator != ";" else before, ""
        elif token.strip("&012") in (">", ">>", "<", "<<", "<<<"):
            redirect = token
        elif redirect:
            if ">" in redirect and token != "/dev/null":
                writes.append(token.strip("'\""))
            elif redirect == "<" and token != "_":
                words += ["<", token]
            redirect = ""
        elif not re.match(r"#|\d?[<>]&", token):
            words.append(token)
    return commands


def is_path(word: str) -> bool:
    return "/" in word or (len(word) < 200 and bool(re.fullmatch(_FILE, word.strip("'\"").partition("::")[0])))


def paths_in(args: str) -> list[str]:
    """The files that a tool call names, in order and once each."""
    words = re.split(r"""[\s'"`,;:=|&<>(){}\[\]]+""", _without_heredocs(args))
    return list(dict.fromkeys(w.removeprefix("./") for w in words if len(w) < 200 and re.fullmatch(_FILE, w)))


def _without_heredocs(line: str) -> str:
    line = line[: 10 * _LONGEST_LINE].replace("\r\n", "\n")
    return (re.sub(_HEREDOC, r"\2 <_", line) if "<<" in line else line)[:_LONGEST_LINE]


def _command_line(args: str) -> str:
    if not args.startswith('{"'):
        return args
    try:
        fields = json.loads(args)
    except (ValueError, RecursionError):
        return ""
    line = fields.get("command") or fields.get("cmd") or ""
    if isinstance(line, list):
        return str(line[-1]) if len(line) == 3 and line[1] in ("-c", "-lc") else " ".join(map(str, line))
    return str(line)


def _commands(words: list[str], writes: tuple[str, ...], before: str, after: str) -> list[Command]:
    at = 0
    while at < len(words) and (words[at] in programs.WRAPPERS or re.match(_ASSIGNMENT, words[at])):
        if words[at : at + 2] == ["command", "-v"]:
            break
        at = after_flags(words[at], words, at + 1)
    prefix, words = words[:at], words[at:]
    if not words or words[0] in ("for", "fi", "done", "case", "esac", "}"):
        return []
    if program_name(words[0]) in ("bash", "sh", "zsh") and len(words) == 3 and words[1] in ("-c", "-lc"):
        inner = parse(words[2][1:-1] if words[2][0] in "'\"" else words[2])
        for command in inner[-1:]:
            command.then = after
        return inner
    return [Command(prefix, words, writes, before, after)]


def _launched(words: list[str], at: int) -> int:
    """The index of the program that the one at `at` launches. Past the end if it launches none."""
    name, nowhere = program_name(words[at]), len(words)
    first = after_flags(name, words, at + 1)
    if first >= nowhere:
        return nowhere
    if name in programs.LAUNCHERS:
        inline = name in programs.INTERPRETERS and not {"-", "-c", "-e", "-p", "-pi"}.isdisjoint(words[at:first])
        return nowhere if inline or words[first] == "<" else first
    if words[first] in programs.LAUNCHING.get(name, ()):
        return words.index("--") + 1 if name == "mise" and "--" in words[at:] else after_flags(name, words, first + 1)
    if name in ("docker", "docker-compose", "podman"):
        verb = after_flags(name, words, first + 1) if words[first] == "compose" else first
        enters = words[verb : verb + 1] == ["exec"] or (words[verb : verb + 1] == ["run"] and verb != first)
        return after_flags(name, words, verb + 1) + 1 if enters else nowhere
    known = programs.LOOKS | programs.EDITS | programs.SETUPS | programs.WITH_SUBCOMMANDS
    if name in known or "/" in name or programs.purpose_of(name):
        return nowhere
    # A program that we do not know wraps one that we do: `vault run --env ci -- make test`, `watch git status`.
    tools = programs.WITH_SUBCOMMANDS | programs.LAUNCHERS | {"pytest"}
    places = (i for i in range(at + 1, min(nowhere - 1, at + 12)) if i <= at + 2 or words[i - 1] == "--")
    return next((i for i in places if words[i] in tools and (words[i - 1] == "--" or words[i - 1][0] != "-")), nowhere)


def _subcommands(program: str, words: list[str], at: int) -> list[int]:
    """The indexes of the program's subcommands, past any flags before them."""
    is_known = program.rpartition("/")[2] in programs.WITH_SUBCOMMANDS
    if not is_known and (program in programs.LOOKS | programs.EDITS or program in ("cd", "pushd")):
        return []
    found: list[int] = []
    while len(found) < 3 and (not found or words[found[-1]] in programs.GROUPS):
        at = after_flags(program, words, at) if is_known else at
        if at >= len(words) or not re.fullmatch(r":?[A-Za-z][\w:-]*", words[at]):
            break
        if not is_known and (programs.purpose_of(program) or not programs.purpose_of(words[at])):
            break
        found.append(at)
        if words[at] == "run" and program not in programs.TASK_RUNNERS | {"gh", "hatch"}:
            break  # what follows is a file or an image
        at += 1
    return found
