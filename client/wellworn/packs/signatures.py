"""Signatures that the reference AMP tool accepts, and accepting its own."""

import base64
import re
from collections.abc import Iterable

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from wellworn.packs.errors import PackError
from wellworn.packs.keys import fingerprint
from wellworn.packs.manifest import canonical, write_fields
from wellworn.packs.pack import MANIFEST, Pack

# 64 bytes in base64url. The last character has four spare bits, which must be zero.
_SIGNATURE = re.compile(r"[A-Za-z0-9_-]{85}[AQgw]")


def payload(pack: Pack) -> bytes:
    fields = {name: value for name, value in pack.fields.items() if name != "signature"} | {"signed": True}
    return b"\n".join([canonical(fields), *(digest.encode() for digest in pack.hashes.values())])


def sign(pack: Pack, key: Ed25519PrivateKey) -> Pack:
    fields = pack.fields | {"file_hashes": pack.hashes, "signer": fingerprint(key.public_key()), "signed": True}
    signature = key.sign(payload(Pack({**pack.files, MANIFEST: write_fields(fields)})))
    fields["signature"] = base64.urlsafe_b64encode(signature).decode().rstrip("=")
    return Pack({**pack.files, MANIFEST: write_fields(fields)})


def is_signed(pack: Pack) -> bool:
    return pack.manifest.signed and bool(pack.manifest.signature)


def verify(pack: Pack, keys: Iterable[Ed25519PublicKey]) -> str:
    """Check that one of `keys` signed the pack, and return that key's fingerprint."""
    if not is_signed(pack):
        raise PackError("The pack is not signed.")
    if key := signing_key(pack, keys):
        return fingerprint(key)
    raise PackError(changes(pack) or "The pack changed after it was signed, or another key signed it.")


def signing_key(pack: Pack, keys: Iterable[Ed25519PublicKey]) -> Ed25519PublicKey | None:
    """The one of `keys` under which the pack verifies."""
    if not pack.manifest.signed or not pack.manifest.signature or not _SIGNATURE.fullmatch(pack.manifest.signature):
        return None
    signature, signed = base64.urlsafe_b64decode(pack.manifest.signature + "=="), payload(pack)
    for key in keys:
        try:
            key.verify(signature, signed)
        except InvalidSignature:
            continue
        # The signature covers contents but not names, so the listed contents under other names are a rename.
        # A list of other contents was left behind when a tool that does not keep it signed the pack again.
        listed = pack.manifest.file_hashes or {}
        if sorted(listed.values()) == sorted(pack.hashes.values()) and listed != pack.hashes:
            return None
        return key
    return None


def differences(before: dict[str, str], after: dict[str, str]) -> list[str]:
    return [
        f"{path} was {'added' if path not in before else 'removed' if path not in after else 'changed'}"
        for path in sorted(before.keys() | after.keys())
        if before.get(path) != after.get(path)
    ]


def changes(pack: Pack) -> str | None:
    found = differences(pack.manifest.file_hashes or pack.hashes, pack.hashes)
    return f"Since the pack was signed, {', '.join(found[:5])}." if found else None
