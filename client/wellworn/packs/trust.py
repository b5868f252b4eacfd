"""Which key a pack must verify under, when the person names none.

The format ties a folder to no key, and a failed signature does not tell a changed pack from a stranger's. So the tie is
the key that the manifest names, the key of the installed version, or the keys that the person keeps to check packs by.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from wellworn.packs import keys, signatures
from wellworn.packs.errors import PackError
from wellworn.packs.meta import Meta
from wellworn.packs.pack import Pack


@dataclass(frozen=True)
class Trust:
    signature: Literal["valid", "unverified", "unsigned"]
    key: Ed25519PublicKey | None = None  # The pack verifies under it. It is valid only if the key is known, too.


def verify_with(pack: Pack, key: Ed25519PublicKey) -> Trust:
    try:
        signatures.verify(pack, [key])
    except PackError as error:
        raise PackError(f"Signature INVALID. {error}") from None
    return Trust("valid", key)


def assess(pack: Pack, installed: Sequence[Meta], *, allow_unverified: bool = False) -> Trust:
    """Decide how far a pack can be trusted. `installed` holds the records of the packs that have its name."""
    known = keys.known_keys()
    if key := signatures.signing_key(pack, known.values()):
        return Trust("valid", key)
    signed = signatures.is_signed(pack)
    if key := signatures.signing_key(
        pack, [keys.load_public(meta.public_key) for meta in installed if meta.public_key]
    ):
        return Trust("unverified", key)
    names_known_key = pack.manifest.signer in [keys.fingerprint(key) for key in known.values()]
    if signed and ((changes := signatures.changes(pack)) or names_known_key):
        raise PackError(f"Signature INVALID. {changes or 'The manifest changed after it was signed.'}")

    doubts = [doubt for meta in installed if (doubt := _weaker(pack, meta))]
    if names_known_key:
        doubts.append("names a key that you know, but its signature was removed")
    # Having made a key of one's own says nothing about whose packs one expects.
    colleagues = [path.name for path in known if not keys.is_own(path)]
    if signed and not pack.manifest.signer and colleagues:
        doubts.append(f"names no key and fails under those that you keep ({', '.join(colleagues[:5])})")
    if doubts and not allow_unverified:
        raise PackError(
            f"{pack.name} is unverified, and may have been tampered with: it {doubts[0]}. Pass its author's key as "
            "--public-key or, if you trust the pack as it is, --allow-unverified."
        )
    return Trust("unverified" if signed else "unsigned")


def _weaker(pack: Pack, installed: Meta) -> str | None:
    if installed.signature not in ("valid", "unverified"):
        return None
    if not signatures.is_signed(pack):
        return "has no signature, whereas the installed version was signed"
    if installed.public_key:
        return "fails under the key that signed the installed version"
    if installed.signer and installed.signer != pack.manifest.signer:
        return "no longer names the key that the installed version named"
    return None
