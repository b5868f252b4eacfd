"""The commands for the org's registry of packs."""

from pathlib import Path
from typing import Any

import click

from wellworn.commands.pack import sources
from wellworn.commands.pack.options import FOLDER, named_public_key, public_key_option, say, yes_option
from wellworn.packs import keys
from wellworn.packs.checks import validate
from wellworn.packs.pack import read_pack
from wellworn.packs.remote import Address, every_page, upload
from wellworn.sdk.routes import segment
from wellworn.terminal import connect, json_option, show


@click.command()
@public_key_option
@click.option("--creator", help="Your name in @creator/slug, chosen once. Default: from your email address.")
@json_option
def register(public_key: str | None, creator: str | None, as_json: bool) -> None:
    """Register your public key with the org, so that you can publish."""
    key = named_public_key(public_key) or keys.load_public(keys.read_pem(keys.public_path(keys.default_key_path())))
    body = {"public_key_pem": keys.public_pem(key), "creator": creator}
    added = connect().request("POST", "/v1/pack-keys", json=body)
    show(added, as_json, f"Registered {added['fingerprint']}. You publish as @{added['creator']}.")


@click.command("keys")
@click.option("--revoke", metavar="ID", help="Revoke a key. What it signed can no longer be installed.")
@json_option
def list_keys(revoke: str | None, as_json: bool) -> None:
    """List the org's registered keys."""
    client = connect()
    if revoke:
        client.request("DELETE", f"/v1/pack-keys/{segment(revoke)}")
    found = client.request("GET", "/v1/pack-keys")
    lines = [
        f"{key['key_id']}  @{key['creator']}  {key['fingerprint']}{'  revoked' if key['revoked_at'] else ''}"
        for key in found["items"]
    ]
    show(found, as_json, "\n".join(lines) or "No keys yet. `wellworn pack register` adds yours.")


@click.command()
@click.argument("folder", type=FOLDER)
@json_option
def publish(folder: Path, as_json: bool) -> None:
    """Publish a signed pack to everyone in your org."""
    pack = read_pack(folder)
    validate(pack)  # A credential must not leave the machine.
    ref = connect(timeout=120).request("POST", "/v1/packs", json={"files": upload(pack)})
    name = f"@{ref['creator']}/{ref['slug']}"
    show(ref, as_json, f"Published version {ref['version']} of {name}. Others run: wellworn pack install {name}")


@click.command()
@click.argument("address", metavar="@CREATOR/SLUG[@VERSION]")
@yes_option
def unpublish(address: str, yes: bool) -> None:
    """Take a pack, or one version, out of the registry."""
    named = Address.parse(address)
    if yes or click.confirm(f"Unpublish {'' if named.version else 'every version of '}{address}?", abort=True):
        connect().request("DELETE", named.path, params=named.params)
        say(f"Unpublished {address}. Copies that were installed or imported stay where they are.")


@click.command("list")
@click.option("--installed", is_flag=True, help="Those installed here instead. Needs no server.")
@click.option("--imported", is_flag=True, help="Those imported into memory instead.")
@json_option
def list_packs(installed: bool, imported: bool, as_json: bool) -> None:
    """List the packs in the org's registry."""
    if installed:
        folders = {slug: str(folder) for slug, (folder, _) in sources.installed_folders().items()}
        show(folders, as_json, "\n".join(f"{slug}  {path}" for slug, path in folders.items()) or "None is installed.")
    elif imported:
        found = connect().request("GET", "/v1/pack-imports")
        lines = [
            f"{each['origin'].removeprefix('pack:')}  {each['lessons']} lessons  {each['memories']} memories  "
            f"{each['team'] or each['scope']}  {each['project'] or 'every project'}"
            for each in found["items"]
        ]
        show(found, as_json, "\n".join(lines) or "None is imported.")
    else:
        _show_versions(list(every_page(connect(), "/v1/packs")), as_json)


@click.command()
@click.argument("words", nargs=-1, required=True)
@json_option
def search(words: tuple[str, ...], as_json: bool) -> None:
    """Find packs in the registry by name, title or content."""
    _show_versions(list(every_page(connect(), "/v1/packs", q=" ".join(words))), as_json)


@click.command()
@click.argument("address", metavar="@CREATOR/SLUG")
@json_option
def versions(address: str, as_json: bool) -> None:
    """List a pack's versions. Install an older one as @creator/slug@VERSION."""
    _show_versions(list(every_page(connect(), f"{Address.parse(address).path}/versions")), as_json)


def _show_versions(items: list[dict[str, Any]], as_json: bool) -> None:
    def line(item: dict[str, Any]) -> str:
        about = [item["published_at"][:10], f"{sum(item['counts'].values())} primitives", item["title"]]
        about += ["(key revoked)"] * item["revoked"] + ([f"({item['changelog']})"] if item["changelog"] else [])
        return "  ".join([f"@{item['creator']}/{item['slug']}@{item['version']}", *about]).replace("\n", " ")

    show({"items": items}, as_json, "\n".join(map(line, items)) or "No packs found.")


COMMANDS = (register, list_keys, publish, unpublish, list_packs, search, versions)
