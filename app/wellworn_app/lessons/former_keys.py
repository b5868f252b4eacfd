"""The keys that store format 0001 gave fixes and commands, so that what a person forgot or paused there stays so.

This is that format's reading of a command and of an error. It must never change.
"""

import binascii
import re

from wellworn.trace.programs import program_name
from wellworn.trace.shell import Command, parse
from wellworn_app.lessons.kinds.base import digest
from wellworn_app.lessons.recoveries import Recovery

_LAUNCHER = r"(?:(?:(?:uv|poetry|pipenv|pdm|pipx|pixi|rye) run|(?:bundle|pnpm|npm|yarn) exec|python -m) (?=[^-]))"
_LAUNCHER += (
    r"|(?:npx|bunx|pnpx|uvx|sudo|xvfb-run|corepack|python|node|(?:ba|z|pw)?sh|ruby|perl|php|tsx|ts-node) (?=[^-])"
)
_WITH_SUBCOMMANDS = (
    "make gmake just task rake mage mise npm pnpm yarn bun composer gradle gradlew nx turbo invoke go cargo rustup "
    "dotnet mvn mvnw sbt mix deno docker docker-compose podman kubectl helm terraform git gh pip uv poetry bundle gem "
    "rails artisan manage.py alembic prisma swift flutter dart zig stack cabal bazel brew apt apt-get ruff pre-commit "
    "hatch lein nvm conda systemctl service pod"
)
_PURPOSE = (
    r"(?:run|py|unit|c|go|vi|nex|doc)?tests?|r?spec|jest|mocha|tox|nox|phpunit|pest|e2e|.*lint|ruff|flake8|clippy|vet"
    r"|rubocop|mypy|pyright|tsc|(?:type)?check|verify|phpstan|(?:go|rust)?fmt|format|prettier|black|isort|compile|cmake"
    r"|(?:xcode|ms)?build|assemble|package|ninja|webpack|install|ci|sync|restore|bootstrap|setup|deps"
)
_COSMETIC = r"-(?:[vqsxktm]+|-?(?:verbose|quiet|run|filter|grep|deselect|ignore|dry-run|tb|collect-only))"
_NAME = r"""['"`]?([\w./\\@+-]+)['"]?"""
_MISSING = (
    rf"(?:command not found|Unknown command|No module named|Failed to spawn):? {_NAME}"
    rf"|(?<![\w./\\@+-]){_NAME}(?=: (?:command )?not found|: No such file or directory| is not recognized as)"
    rf"|no such file or directory: {_NAME}"
)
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
_BOILERPLATE = (
    r"(?i)^\W*(?:at |File \"|Traceback|note:|hint:|help:|warning|Exit code|Node\.js v|info |Try |Run with|BUILD FAILED"
    r"|FAILURE:|Build FAILED|aborting due)|complete log|\[Help \d\]|Re-run Maven|full stack trace|more information"
    r"|(?:with )?exit(?:ed with)? (?:code|status)|\*\*\* \[.*\] Error \d|ELIFECYCLE|^FAIL\s"
    r"|^\W*\d+ (?:error|warning)\(s\)"
)
_RAISED = r"\b(?!Assert)[A-Z]\w{0,40}(?:Error|Exception): .+"
_TESTS_FAILED = (
    r"(?m)\b[1-9]\d* (?:failed|failing|failures?|passed)\b|AssertionError|assertion .{0,40}failed"
    r"|^(?:--- )?FAIL(?:ED)?\b(?!.* failed\])"
    r"|Failures: [1-9]|Failed: +[1-9]|test result: FAILED"
)


def former_command_key(command: Command) -> str:
    return digest("command", _read(command)[0])


def former_fix_keys(found: Recovery) -> list[str]:
    """The keys that format 0001 may have given a fix.

    It blamed a line's last command, and told remedies apart less well, so there are several.
    """
    step, failed = found.failed.step, found.failed.command
    blamed = [failed, *[command for command in parse(step.args or "") if command.role == "work"][-1:]]
    signatures = {_signature(command, step.result or "") for command in blamed} - {""}
    actions = [_action(run.command) for run in found.remedies]
    remedies = {("first", "", *actions), *(("first", "", action) for action in actions)}
    for run in found.remedies:
        head = _read(run.command)[0]
        remedies |= {("instead", "", head), ("instead", "", _action(run.command))}
        remedies.add(("instead", _change(failed, run.command), head))
    # A change of set-up on the command's own line was a step to take first.
    remedies |= {("first", "", _action(each)) for each in found.worked.setup}
    remedies |= {("first", "", _action(each)) for each in parse(found.worked.step.args or "") if each.program == "cd"}
    return sorted(digest("fix", signature, *remedy) for signature in signatures for remedy in remedies)


def _read(command: Command) -> tuple[str, list[str], list[str]]:
    """Parse a command as format 0001 did: its head, its words up to the last subcommand, and the rest."""
    words, at = [*command.lead, *command.rest], 0
    while launcher := re.match(_LAUNCHER, " ".join([program_name(words[at]), *words[at + 1 : at + 3]])):
        at += launcher[0].count(" ")
    program, end = program_name(words[at]), at + 1
    takes = program.rpartition("/")[2] in _WITH_SUBCOMMANDS.split()
    while end < min(len(words), at + 4) and re.fullmatch(r":?[A-Za-z][\w:-]*", words[end]):
        is_grouped = words[end - 1] in ("run", "run-script", "compose", "mod", "workspace", "submodule", "pip")
        if not (is_grouped if end > at + 1 else takes or (_has_purpose(words[end]) and not _has_purpose(program))):
            break
        end += 1
    head = " ".join([program, *(word for word in words[at + 1 : end] if word != "run" or end == at + 2)])
    return head, words[:end], words[end:]


def _has_purpose(name: str) -> bool:
    return any(re.fullmatch(_PURPOSE, piece) for piece in re.findall(r"[a-z0-9]+", name.lower().rpartition("/")[2]))


def _action(command: Command) -> str:
    head, _, rest = _read(command)
    if " " in head or "/" in head or _has_purpose(head):
        return head
    return f"{head} {next((word for word in rest if not word.startswith('-')), '').partition('=')[0]}"


def _change(failed: Command, worked: Command) -> str:
    (_, old_lead, old_rest), (_, lead, rest) = _read(failed), _read(worked)
    before, after = [*failed.env, *old_lead, *old_rest], [*worked.env, *lead, *rest]
    added = [
        word for word in (*worked.env, *lead) if word.removeprefix("./") not in [w.removeprefix("./") for w in before]
    ]
    flags = [word for word in rest if word not in before] + [f"no {word}" for word in before if word not in after]
    added += [word for word in flags if re.match(rf"(?:no )?(?!--$|{_COSMETIC}(?:=|$))-", word)]
    return added[0].partition("=")[0] if added else ""


def _signature(command: Command, result: str) -> str:
    head, lead, _ = _read(command)
    output = re.sub(r"\x1b\[[\d;?]*[A-Za-z]", "", result[-4000:])
    found = re.findall(_MISSING, output.replace("‘", "'").replace("’", "'"))
    absent = {program_name(name) for names in found for name in names if name}
    if head.split()[0] in absent or program_name(lead[0]) in absent:
        parts = (head if head.split()[0] in absent else program_name(lead[0]), "not found")
    elif line := _error_line(output):
        words = re.findall(r"(?:\w:\\)?[\w./\\@~-]+", line)
        kept = [w.strip(".-") for w in words if not re.search(r"[/\\]|\d", w) or re.fullmatch(r"[A-Z]+\d+", w)]
        parts = (head, " ".join(filter(None, kept)).lower()[-200:])
    else:
        return ""
    return "".join(f"{binascii.crc32(part.encode(errors='replace')):08x}" for part in parts)


def _error_line(output: str) -> str | None:
    lines = [line for line in reversed(output.splitlines()) if line.strip()]
    if caused := next((line for line in lines if re.search(_CAUSE, line)), None):
        return caused
    if re.search(_TESTS_FAILED, output):
        return next((found[0] for line in lines if (found := re.search(_RAISED, line))), None)
    telling = [line for line in lines if not re.search(_BOILERPLATE, line)] or lines
    return next((line for line in telling if re.search(_ERROR, line)), telling[0] if 0 < len(lines) <= 3 else None)
