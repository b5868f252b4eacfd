"""The command that brings a pack's content into memory."""

from typing import Any

import click

from wellworn.commands.pack import sources
from wellworn.commands.pack.options import (
    allow_unverified_option,
    named_public_key,
    public_key_option,
    warn,
    warn_of_skipped_text,
)
from wellworn.packs.checks import validate
from wellworn.packs.errors import PackError
from wellworn.packs.remote import Address, every_page, upload
from wellworn.sdk.client import Client
from wellworn.terminal import connect, counted, json_option, project_option, scope_option, show, team_option


@click.command("import")
@click.argument("name", metavar="SLUG|FOLDER|@CREATOR/SLUG")
@click.option("--remove", is_flag=True, help="Remove the lessons and memories that came from this pack.")
@scope_option
@team_option
@project_option
@public_key_option
@allow_unverified_option
@json_option
def import_(
    name: str,
    remove: bool,
    scope: str | None,
    team: str | None,
    project: str | None,
    public_key: str | None,
    allow_unverified: bool,
    as_json: bool,
) -> None:
    """Make a pack's directives your lessons, and its claims your memories.

    Goals and demonstrations stay in the pack's files, and a directive over 3,000 characters becomes a memory. A
    directive is left out if the scope has a lesson of its own in the same words. An import takes up to 10,000
    primitives.

    Importing again keeps what is unchanged, with its measured usefulness, and the lessons that you edited. It drops
    what the pack no longer says.

    \b
    wellworn pack import shop-onboarding
    wellworn pack import shop-onboarding --remove
    """
    if remove:
        return _remove(connect(team=team, timeout=120), name, scope, as_json)
    found = sources.find(name, named_public_key(public_key), allow_unverified)
    warn_of_skipped_text(validate(found.pack))
    client = connect(team=team, timeout=300)
    place = {"scope": scope or client.settings.scope, "project": project}
    done = client.request(
        "POST", "/v1/pack-imports", json={"files": upload(found.pack), "creator": found.creator, **place}
    )
    if done["waiting"]:
        warn(f"lessons that name a dangerous command wait for approval in the console: {done['waiting']}.")
    return show(
        done,
        as_json,
        f"Imported {_contents(done)} into scope {done['scope']}, for "
        f"{done['project'] or 'every project'}: {done['added']} new, {done['removed']} withdrawn."
        + (f" Lessons that were there already: {done['known']}." if done["known"] else ""),
    )


def _remove(client: Client, name: str, scope: str | None, as_json: bool) -> None:
    if not name.startswith("@"):
        origins = {each["origin"].removeprefix("pack:") for each in every_page(client, "/v1/pack-imports")}
        matches = sorted(origin for origin in origins if origin.endswith(f"/{name}"))
        if len(matches) != 1:
            raise PackError(
                f"Name one of the imported packs: {', '.join(matches or sorted(origins)) or 'there is none'}."
            )
        name = matches[0]
    address = Address.parse(name)
    path = f"/v1/pack-imports/{address.creator}/{address.slug}"
    gone = client.request("DELETE", path, params={"scope": scope} if scope else {})
    show(gone, as_json, f"Removed {_contents(gone)} of {name}.")


COMMANDS = (import_,)


def _contents(counts: dict[str, Any]) -> str:
    return f"{counted(counts['lessons'], 'lesson')} and {counted(counts['memories'], 'memory', 'memories')}"
