"""Finding the pack that a command names, and settling how far it can be trusted."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from wellworn.commands.pack.options import warn
from wellworn.packs import trust
from wellworn.packs.errors import PackError
from wellworn.packs.install import InstalledPacks
from wellworn.packs.manifest import SLUG
from wellworn.packs.pack import MANIFEST, Pack, read_pack
from wellworn.packs.remote import Address, download
from wellworn.terminal import connect


@dataclass(frozen=True)
class Found:
    pack: Pack
    trust: trust.Trust
    creator: str = "local"
    installed: str = datetime.now(UTC).date().isoformat()


def from_folder(folder: Path, key: Ed25519PublicKey | None, allow_unverified: bool) -> Found:
    pack = read_pack(folder)
    if key:
        return Found(pack, trust.verify_with(pack, key))
    installed = [meta for packs in _installs() if (meta := packs.meta(pack.name))]
    trusted = trust.assess(pack, installed, allow_unverified=allow_unverified)
    if trusted.signature == "unsigned":
        warn(f"{pack.name} is unsigned: nothing shows who wrote it.")
    elif trusted.signature == "unverified":
        why = "is that of the installed version, but not one that you keep" if trusted.key else "is not known here"
        warn(f"{pack.name} is unverified: its key {why}. Pass --public-key to check it.")
    return Found(pack, trusted)


def _installs() -> tuple[InstalledPacks, InstalledPacks]:
    return InstalledPacks("project", Path.cwd()), InstalledPacks("user", Path.cwd())


def from_registry(name: str, key: Ed25519PublicKey | None) -> Found:
    address = Address.parse(name)
    return Found(*download(connect(), address, key), address.creator)


def installed_folders() -> dict[str, tuple[Path, InstalledPacks | None]]:
    """The installed packs' folders by name.

    A project's pack hides the user's. MemoryMarket's installer uses `.memorymarket`.
    """
    folders: dict[str, tuple[Path, InstalledPacks | None]] = {}
    for packs in _installs():
        slugs = packs.slugs()
        for root in (packs.root, packs.root.with_name(".memorymarket")):
            for manifest in sorted(root.glob(f"[!.]*/{MANIFEST}")):
                folder = manifest.parent
                folders.setdefault(
                    folder.name, (folder, packs if root == packs.root and folder.name in slugs else None)
                )
    return folders


def find(name: str, key: Ed25519PublicKey | None, allow_unverified: bool) -> Found:
    """Find a pack by an installed name, a folder or an address in the registry."""
    if name.startswith("@"):
        return from_registry(name, key)
    folder, packs = installed_folders().get(name, (Path(name), None))
    if not folder.exists() and SLUG.fullmatch(name):
        raise PackError(f"No pack named {name} is installed. `wellworn pack list --installed` shows those that are.")
    if not packs or not (meta := packs.meta(name)):
        return from_folder(folder, key, allow_unverified)
    if changes := packs.changes(meta):
        raise PackError(f"Since {name} was installed, {', '.join(changes[:5])}. Install it again.")
    pack = read_pack(folder)
    trusted = trust.verify_with(pack, key) if key else trust.Trust(meta.signature or "unverified")
    return Found(pack, trusted, meta.creator, meta.installed_at[:10])
