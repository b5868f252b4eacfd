"""The commands that install, inspect and uninstall packs."""

from pathlib import Path

import click

from wellworn.commands.pack import sources
from wellworn.commands.pack.options import (
    FOLDER,
    allow_unverified_option,
    named_public_key,
    print_json,
    public_key_option,
    say,
    scope_option,
    warn,
)
from wellworn.packs.agents import AGENTS, Agent, Scope, detect
from wellworn.packs.blocks import find_blocks
from wellworn.packs.errors import PackError
from wellworn.packs.install import InstalledPacks
from wellworn.packs.meta import Meta


@click.command()
@click.argument("source", required=False)
@click.option("--from-path", type=FOLDER, help="A pack's folder.")
@click.option("--agent", type=click.Choice(AGENTS), help="Default: the one whose files this project has.")
@scope_option
@public_key_option
@allow_unverified_option
def install(
    source: str | None,
    from_path: Path | None,
    agent: Agent | None,
    scope: Scope,
    public_key: str | None,
    allow_unverified: bool,
) -> None:
    """Install a pack, from the registry or a folder, into an agent's rules.

    SOURCE is @creator/slug[@VERSION]. The pack is copied to .amp/SLUG, or with --scope user to ~/.amp/SLUG. Install
    again to update it, or to add another agent. If the project's files name no agent, it is claude-code, or openclaw
    with --scope user where ~/.openclaw exists.

    Nothing is written if the pack has symbolic links, `..`, forged markers, credentials or primitives that do not
    parse, or is past the format's limits; nor if the rules file's markers do not pair up, or its path links out of the
    project.

    An interrupted install leaves each agent the old version or the new, whole. Its block may name a copy under
    .amp/.meta/ until the next install, inspect, uninstall or `list --installed`.

    \b
    wellworn pack install @kim/shop-onboarding
    wellworn pack install --from-path ./shop-onboarding --agent codex
    """
    if (source is None) == (from_path is None):
        raise PackError("Name one pack: @creator/slug, or --from-path FOLDER.")
    agent = agent or detect(Path.cwd(), scope)
    if agent == "openclaw" and scope == "project":
        scope = "user"
        say("Note: OpenClaw has no project rules, so the pack is installed for your user.")
    key = named_public_key(public_key)
    if source and source.startswith("@"):
        found = sources.from_registry(source, key)
    elif source and not Path(source).exists():
        raise PackError(
            f"There is no folder {source}. A published pack is named @creator/slug: see `wellworn pack list`."
        )
    else:
        found = sources.from_folder(from_path or Path(str(source)), key, allow_unverified)
    packs = InstalledPacks(scope, Path.cwd())
    meta = packs.install(found.pack, found.trust, agent, found.creator)
    if not found.pack.routing.strip():
        warn("the pack's agents.md is empty, so nothing tells the agent which files to load.")
    rules = packs.rules_file(agent, meta.slug)
    if rules.read_limit and find_blocks(rules.path.read_bytes())[meta.address].end > rules.read_limit:
        warn(f"{agent} reads only the first {rules.read_limit:,} bytes of {rules.path}. Move the pack's block up.")
    if meta.signature == "valid":
        say(f"✓ Signature VALID, by key {meta.signer}")
    say(f"Pack files: {meta.pack_dir}\nRules file: {rules.path}\nInstalled {meta.slug} ({agent}, scope={scope}).")


def _installed(name: str, scope: Scope) -> tuple[InstalledPacks, Meta | None]:
    packs = InstalledPacks(scope, Path.cwd())
    meta = packs.meta(name.partition("/")[2] if name.startswith("@") else name)
    return packs, meta if meta and name in (meta.slug, meta.address) else None


@click.command()
@click.argument("slug")
@scope_option
@click.option("--json", is_flag=True, expose_value=False, hidden=True)
def inspect(slug: str, scope: Scope) -> None:
    """Print an installed pack's record as JSON. Exits 2 if its files have changed, and 1 if it is not installed."""
    packs, meta = _installed(slug, scope)
    if not meta:
        raise PackError(f"Not installed: {slug} (scope={scope}).")
    print_json(meta)
    if changes := packs.changes(meta):
        warn(f"the pack was tampered with or edited after it was installed: {', '.join(changes)}")
        raise SystemExit(2)


@click.command()
@click.argument("slug")
@scope_option
def uninstall(slug: str, scope: Scope) -> None:
    """Remove a pack's files, and restore each rules file byte for byte. Exits 0 even if it was not installed."""
    packs, meta = _installed(slug, scope)
    if not meta:
        say("Not installed.")
        return
    for warning in packs.uninstall(meta):
        warn(warning)
    say(f"Uninstalled {meta.slug} (scope={scope}).")


COMMANDS = (install, inspect, uninstall)
