"""Packs to and from a Wellworn server."""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from wellworn.packs import keys, trust
from wellworn.packs.errors import PackError
from wellworn.packs.manifest import SLUG
from wellworn.packs.pack import Pack
from wellworn.sdk.client import Client

_ADDRESS = re.compile(rf"@([a-z0-9][a-z0-9._-]{{0,62}})/({SLUG.pattern})(?:@([1-9][0-9]{{0,6}}))?")


@dataclass(frozen=True)
class Address:
    creator: str
    slug: str
    version: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Address":
        if not (parts := _ADDRESS.fullmatch(text.strip().lower())):
            raise PackError(f"{text!r} is not a pack's address. Write @creator/slug, or @creator/slug@VERSION.")
        return cls(parts[1], parts[2], int(parts[3]) if parts[3] else None)

    @property
    def path(self) -> str:
        return f"/v1/packs/{self.creator}/{self.slug}"

    @property
    def params(self) -> dict[str, int]:
        return {"version": self.version} if self.version else {}


def upload(pack: Pack) -> dict[str, str]:
    return {path: base64.b64encode(data).decode() for path, data in pack.files.items()}


def download(client: Client, address: Address, key: Ed25519PublicKey | None) -> tuple[Pack, trust.Trust]:
    """Download a pack and verify it: under `key` if one is given, else under the creator's registered key."""
    answer = client.request("GET", address.path, params=address.params)
    pack = Pack({path: base64.b64decode(data) for path, data in answer["files"].items()})
    trusted = trust.verify_with(pack, key or keys.load_public(answer["public_key_pem"]))
    if pack.name != address.slug or address.version not in (None, pack.manifest.release.number):
        raise PackError(f"The registry sent version {pack.manifest.release.number} of {pack.name}, not what was asked.")
    return pack, trusted


def every_page(client: Client, path: str, **filters: object) -> Iterator[dict[str, Any]]:
    params = {name: value for name, value in filters.items() if value is not None}
    while True:
        page = client.request("GET", path, params=params)
        yield from page["items"]
        if not page["next"]:
            return
        params["cursor"] = page["next"]
