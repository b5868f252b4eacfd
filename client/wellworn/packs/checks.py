"""What is checked of a pack's content before it is signed, installed, published or imported."""

import json
import re

from wellworn.packs.capabilities import Capability
from wellworn.packs.errors import PackError
from wellworn.packs.pack import MANIFEST, Pack
from wellworn.redaction import REDACTED, clean, redact

_MASKED = re.compile(r"(?:sk-|re_|phc_)\*{3,}|\[REDACTED\]")
# The format names these shapes, on top of those that redaction knows.
_FORMAT_SECRETS = re.compile(
    r"""_(?:(?<=\bre_)|(?<=\bphc_))[A-Za-z0-9]{20}|=\s{0,9}['"][A-Za-z0-9]{32}"""
    r"""|=(?:(?<=(?i:key)=)|(?<=(?i:key) =)|(?<=(?i:token)=)|(?<=(?i:token) =)) ?[A-Za-z0-9]{20}"""
)


def credential_line(text: str) -> int | None:
    """The first line that holds a credential. A masked value excuses itself, not its neighbours."""
    text = _MASKED.sub(REDACTED, clean(text))
    if (redacted := redact(text)) != text:
        pairs = zip(text.split("\n"), redacted.split("\n"), strict=False)
        return next(number for number, (line, without) in enumerate(pairs, 1) if line != without)
    found = _FORMAT_SECRETS.search(text)
    return text.count("\n", 0, found.start()) + 1 if found else None


def validate(pack: Pack) -> list[Capability]:
    """Check that a pack's primitives all parse and that no file holds a credential, and return its capabilities."""
    capabilities = pack.capabilities()
    written = {name: value for name, value in pack.fields.items() if name not in ("file_hashes", "signature")}
    if credential_line(json.dumps(written, indent=2, ensure_ascii=False)):
        raise PackError(f"{MANIFEST} seems to hold a credential. Remove it, or write [REDACTED] in its place.")
    for path in pack.hashes:
        if line := credential_line(pack.files[path].decode(errors="replace")):
            raise PackError(
                f"{path}:{line}: this looks like a credential. Remove it, or write [REDACTED] in its place."
            )
    return capabilities


def warnings(capabilities: list[Capability]) -> list[str]:
    ids = {primitive.id for capability in capabilities for primitive in capability.primitives}
    found = []
    for capability in capabilities:
        found += capability.warnings
        for line, primitive in zip(capability.lines, capability.primitives, strict=True):
            where = f"memory/{capability.name}:{line}"
            if hint := primitive.wording_hint():
                found.append(f"{where}: {hint}")
            found += [f"{where}: no primitive has the id {name!r}" for name in primitive.illustrates if name not in ids]
    return found
