"""A project's confirmed rules, as one marked block of an instruction file."""

import difflib
import re
import sys
from pathlib import Path

import click

from wellworn.atomic_files import write_files
from wellworn.commands.lesson.lookup import all_lessons, find, short_id
from wellworn.errors import WellwornError
from wellworn.packs.blocks import find_blocks, put_block, remove_block
from wellworn.packs.errors import PackError
from wellworn.projects import normalise, project_of
from wellworn.sdk.types import Lesson
from wellworn.terminal import connect, json_option, printable, show, team_option

_BLOCK = "wellworn-rules"
_HEADING = "## Rules for this project\n\n<!-- `wellworn lesson export` rewrites this block. -->\n\n"
_OPENS = re.compile(r"(?:when(?:ever)?|before|after|if|while|on|in|always)\b", re.IGNORECASE)


@click.command()
@click.argument("typed_ids", metavar="[ID]...", nargs=-1)
@click.option(
    "--into", "file", required=True, type=click.Path(dir_okay=False, path_type=Path), help="Such as AGENTS.md."
)
@click.option("--personal", is_flag=True, help="Add all your own confirmed rules too.")
@click.option("--dry-run", is_flag=True, help="Show the diff and write nothing.")
@click.option("--project", help="A git remote or a name.  [default: the repository that holds the file]")
@team_option
@json_option
def export(
    typed_ids: tuple[str, ...],
    file: Path,
    personal: bool,
    dry_run: bool,
    project: str | None,
    team: str | None,
    as_json: bool,
) -> None:
    """Keep the project's shared, confirmed rules in one marked block of a file. Nothing else in the file changes.

    A rule of your own goes in only if you name its ID or pass --personal, and then stays in later exports.

    Example: wellworn lesson export --into AGENTS.md --dry-run
    """
    client, folder = connect(team=team), file.resolve().parent
    if not folder.is_dir():
        raise WellwornError(f"There is no folder {folder}. Check the path, or make the folder first.")
    if not (project := project or project_of(str(folder))):
        raise WellwornError(f"{file} is in no repository. Name the project with --project.")
    before, block = _read(file)
    every = all_lessons(client, kind="rule", state="active", project=project)
    rules = {rule["id"]: rule for rule in every if rule["confirmed"]}
    named = {each["id"]: each for each in (find(client, typed) for typed in typed_ids)}
    chosen = {
        id: rule
        for id, rule in reversed(rules.items())
        if rule["scope"] != "mine" or personal or id in named or _line(rule) in block.splitlines()
    }
    for id, rule in named.items():
        if id not in chosen or _is_replaced(rule, chosen):
            raise WellwornError(f"{short_id(id)} cannot be exported: {_why_not(rule, project)}.")
    lines = list(dict.fromkeys(_line(rule) for rule in chosen.values() if not _is_replaced(rule, chosen)))
    after = put_block(before, _BLOCK, _HEADING + "\n".join(lines)) if lines else before and remove_block(before, _BLOCK)

    diff = _diff(file, before, after)
    is_written = bool(diff) and not dry_run
    if diff and not as_json:
        click.echo(printable(diff))
        is_written = is_written and (not sys.stdin.isatty() or click.confirm(f"Write {file}?", default=True))
    if is_written:
        _write(file, before, after)
    said = f"Wrote {file}." if is_written else "Nothing was written." if diff else f"{file} is up to date."
    if not (lines or diff):
        said = f"{project} has no shared, confirmed rule to export."
    if left := {_line(rule) for rule in rules.values() if not rule["replaced_by"]} - set(lines):
        said += f" Left out: {len(left)} of your own. Name their ids, or pass --personal."
    show({"file": str(file), "rules": len(lines), "diff": diff, "written": is_written}, as_json, said)


def _why_not(rule: Lesson, project: str) -> str:
    id = short_id(rule["id"])
    if rule["kind"] != "rule" or rule["project"] not in (None, normalise(project)):
        return f"it is not a rule of {project}"
    if newer := rule["replaced_by"]:
        return f"{short_id(newer)} has replaced it. Export that one, or pause it to bring this one back"
    if rule["state"] == "paused":
        return f"it is paused. Run `wellworn lesson resume {id}` first"
    if rule["state"] == "review" or not rule["confirmed"]:
        return f"it is not confirmed. Run `wellworn lesson confirm {id}` first"
    return f"it is not served in {project}"


def _is_replaced(rule: Lesson, chosen: dict[str, Lesson]) -> bool:
    """Whether to leave a replaced rule out of the file.

    One person's exception takes no rule out of a file that the whole team reads, unless it goes in itself.
    """
    newer = rule["replaced_by"]
    return newer is not None and (rule["scope"] == "mine" or newer in chosen)


def _line(rule: Lesson) -> str:
    when = rule["when"].strip().rstrip(".:,")
    opening = when and (when[0].upper() + when[1:] if _OPENS.match(when) else f"When {when}") + ": "
    line = " ".join(f"- {opening}{rule['text']}".split()).replace("<!--", "&lt;!--")
    # Outside backticks, agents read `@path` as an order to load that file.
    return re.sub(r"(`[^`]*`)|(?<!\w)@[^\s`]+", lambda found: found[1] or f"`{found[0]}`", line)


def _read(file: Path) -> tuple[bytes | None, str]:
    """Read the file's bytes, or None if it is missing, and the text of our block."""
    try:
        content = file.read_bytes()
        block = find_blocks(content).get(_BLOCK)
    except FileNotFoundError:
        return None, ""
    except (OSError, PackError) as error:
        raise WellwornError(f"Cannot use {file}: {getattr(error, 'strerror', error)}.") from error
    return content, block.text if block else ""


def _write(file: Path, before: bytes | None, after: bytes | None) -> None:
    if _read(file)[0] != before:
        raise WellwornError(f"{file} changed meanwhile, so nothing was written. Run the command again.")
    try:
        write_files({file: after})
    except OSError as error:
        raise WellwornError(f"Cannot write {file}: {error.strerror}.") from error


def _diff(file: Path, before: bytes | None, after: bytes | None) -> str:
    old, new = ((each or b"").decode("utf-8-sig", errors="replace").splitlines() for each in (before, after))
    return "\n".join(difflib.unified_diff(old, new, str(file), str(file), lineterm=""))
