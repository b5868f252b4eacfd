"""The commands that capture, check and unpack a pack."""

from datetime import UTC, datetime
from pathlib import Path

import click

from wellworn.atomic_files import write_files
from wellworn.commands.pack import review, sources
from wellworn.commands.pack.options import (
    FOLDER,
    allow_unverified_option,
    named_public_key,
    print_json,
    public_key_option,
    say,
    yes_option,
)
from wellworn.packs import capture as capturing
from wellworn.packs.checks import validate, warnings
from wellworn.packs.conversion import units_of
from wellworn.packs.errors import PackError
from wellworn.packs.manifest import checked_slug
from wellworn.packs.notes import Unit, read_notes
from wellworn.packs.pack import read_pack
from wellworn.packs.remote import every_page
from wellworn.packs.wiki import WikiMerge
from wellworn.terminal import connect, json_option, project_option, scope_option, team_option


@click.command()
@click.argument("name")
@click.option(
    "--sources", "paths", multiple=True, metavar="A,B", help="Notes to read: Markdown files, folders, a wiki."
)
@click.option("--only", type=click.Choice(["lessons", "facts"]), help="Of your memory. Default: both.")
@click.option("--about", help="Keep what holds all of these words.")
@scope_option
@team_option
@project_option
@click.option("--out", type=FOLDER, help="Default: workspace/amp-packs/NAME")
@click.option("--title", help="Shown in the registry.")
@click.option("--changelog", help="What is new in this version.")
@click.option("--drop", multiple=True, metavar="N,N-M", help="Leave out units, by their numbers.")
@click.option("--reclassify", multiple=True, metavar="N=TYPE", help="Make a unit a goal, claim, directive or demo.")
@click.option("--force", is_flag=True, help="Replace an earlier capture with the next version.")
@click.option("--dry-run", is_flag=True, help="Only show what would go in.")
@yes_option
@json_option
def capture(
    name: str,
    paths: tuple[str, ...],
    only: str | None,
    about: str | None,
    scope: str | None,
    team: str | None,
    project: str | None,
    out: Path | None,
    title: str | None,
    changelog: str | None,
    drop: tuple[str, ...],
    reclassify: tuple[str, ...],
    force: bool,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Build a pack from your lessons and facts, or from notes. Shows what goes in first.

    With --sources, each bullet, paragraph or example is a unit, and so is each whole feedback_*, project_* or
    reference_* file. Hidden files, links, comments and other packs' blocks are not read. The units are listed by
    number, and you answer `DROP 3, 7-9`, `RECLASSIFY 4 as claim` or `OK`.

    Some are left out unless you reclassify them. From notes: repeats, struck-out text, narration of past work, a log's
    entries older than 90 days, units of unclear type, and prose under a heading such as "Never", which may say either
    what is forbidden or what to do instead. From memory: lessons that are paused, wait for review or came from a pack,
    and, without --scope mine, your own memory that names no project.

    \b
    wellworn pack capture shop-onboarding
    wellworn pack capture house-style --sources docs/notes,STYLE.md
    """
    folder, today = out or Path("workspace", "amp-packs", name), datetime.now(UTC).date()
    earlier = capturing.earlier_capture(folder, checked_slug(name), replace=force or dry_run)
    if as_json and not (yes or dry_run):
        raise PackError("With --json nobody is asked, so add --dry-run or --yes.")
    notes = [Path(part) for path in paths for part in ([path] if Path(path).exists() else path.split(","))]
    units = read_notes(notes, today) if notes else _from_memory(only, scope, team, project)
    units = [unit for unit in units if all(word in unit.text.casefold() for word in (about or "").casefold().split())]
    if not units:
        raise PackError("Found nothing to capture. Name Markdown notes with --sources, or another --project.")
    capturing.screen(units)
    for order in [*(f"reclassify {change}" for change in reclassify), *(f"drop {numbers}" for numbers in drop)]:
        review.correct(units, order)
    if not as_json:
        review.show(units)
    if not dry_run:
        if not yes:
            review.ask(units)
        version: dict[str, object] = {"number": earlier.manifest.release.number + 1 if earlier else 1}
        version |= {"changelog": changelog} if changelog else {}
        title = title or (earlier and earlier.manifest.title) or name.replace("-", " ").capitalize()
        pack = capturing.build(name, title, units, version, today)
        count = sum(len(capability.primitives) for capability in validate(pack))
        capturing.save(pack, folder, earlier)
        say(f"Wrote {count} primitives to {folder}. Next: wellworn pack sign {folder}", err=as_json)
    if as_json:
        print_json({"folder": str(folder), "units": [review.describe(n, unit) for n, unit in enumerate(units, 1)]})


def _from_memory(only: str | None, scope: str | None, team: str | None, project: str | None) -> list[Unit]:
    client = connect(team=team)
    lessons, facts = (
        every_page(client, f"/v1/{kind}", scope=scope, project=project, limit=500) if only in (None, kind) else ()
        for kind in ("lessons", "facts")
    )
    return units_of(lessons, facts, loose_too=scope == "mine")


@click.command()
@click.argument("folder", type=FOLDER)
@json_option
def check(folder: Path, as_json: bool) -> None:
    """Read a pack's primitives, scan it for credentials, and report on its wording."""
    capabilities = validate(read_pack(folder))
    found = warnings(capabilities)
    if as_json:
        primitives = {capability.name: capability.primitives for capability in capabilities}
        print_json({"primitives": primitives, "warnings": found})
    else:
        say(f"PASS: {sum(len(capability.primitives) for capability in capabilities)}\nWARN: {len(found)}")
        for warning in found:
            say(f"- {warning}")


@click.command()
@click.argument("name", metavar="[SLUG|FOLDER]", required=False)
@click.option("--wiki-root", type=FOLDER, default="knowledge-base/wiki", show_default=True)
@click.option("--no-scaffold", is_flag=True, help="Fail if there is no wiki, rather than start one.")
@click.option("--dry-run", is_flag=True, help="Only show the plan.")
@public_key_option
@allow_unverified_option
@yes_option
def unpack(
    name: str | None,
    wiki_root: Path,
    no_scaffold: bool,
    dry_run: bool,
    public_key: str | None,
    allow_unverified: bool,
    yes: bool,
) -> None:
    """Merge a pack, or every installed one, into a Markdown wiki. Safe to repeat after updates.

    Each capability file goes into a managed block of pages/NAME.md, with a line in index.md and log.md. An update
    replaces that block and nothing else. A page is skipped and reported if the block was edited in the wiki, or if it
    holds a credential.
    """
    names, key = [name] if name else list(sources.installed_folders()), named_public_key(public_key)
    if not names:
        raise PackError("No pack is installed here. Install one, or name its folder.")
    for found in [sources.find(name, key, allow_unverified) for name in names]:
        unpacking = WikiMerge(found.pack, found.creator, found.installed, wiki_root, datetime.now(UTC).date())
        plan = unpacking.plan(scaffold=not no_scaffold)
        say("\n".join([f"{unpacking.address} → {wiki_root}", *(f"  {action:<9}{what}" for action, what in plan.steps)]))
        if not plan.changes:
            say("Nothing to change.")
        elif not dry_run and (yes or click.confirm("Apply this plan?", abort=True)):
            write_files(plan.changes)
            say(f"Unpacked {found.pack.name}.")


COMMANDS = (capture, check, unpack)
