"""manifest.json: the fields that we use, and the exact text that a signature covers."""

import json
import math
import re
from collections import Counter
from decimal import Decimal
from typing import Any, Literal

import msgspec

from wellworn.packs.errors import PackError

LAYOUT = "semantic-cluster"
SLUG = re.compile(r"[a-z0-9][a-z0-9-]{0,63}")
MAX_NESTING = 64
_ARRAY_INDEX = re.compile(r"0|[1-9][0-9]{0,9}")


class Version(msgspec.Struct, frozen=True):
    number: int = 1
    changelog: str | None = None


class Manifest(msgspec.Struct, frozen=True):
    name: str
    title: str | None = None
    version: Version | str | int | None = None
    primitive_format: Literal["inline-tag-v0.4", "yaml-frontmatter-v0.3"] = "yaml-frontmatter-v0.3"
    capability_files: list[str] = []
    created: str | None = None
    signed: bool = False
    signature: str | None = None
    # Ours. The format signs neither file names nor the key's identity; as manifest fields, they are signed.
    file_hashes: dict[str, str] | None = None
    signer: str | None = None

    @property
    def release(self) -> Version:
        """The pack's version. Older packs give a label such as "0.1.0", which counts as a first version."""
        if isinstance(self.version, int):
            return Version(self.version)
        return self.version if isinstance(self.version, Version) else Version()


def checked_slug(slug: object) -> str:
    if not isinstance(slug, str) or not SLUG.fullmatch(slug):
        raise PackError(f"Invalid pack name {slug!r}: use up to 64 lower-case letters, digits and hyphens.")
    if slug == "keys":
        raise PackError("Invalid pack name 'keys': that folder holds signing keys.")
    return slug


def parse_fields(data: bytes) -> dict[str, Any]:
    """Parse a manifest, keeping unknown fields and refusing what two readers could understand differently."""
    try:
        fields = json.loads(data, object_pairs_hook=_unambiguous)
    except (ValueError, RecursionError) as error:
        raise PackError(f"manifest.json is not valid JSON: {error}") from None
    if not isinstance(fields, dict):
        raise PackError("manifest.json is not valid JSON for a pack: it must be one object.")
    return fields


def parse_manifest(fields: dict[str, Any]) -> Manifest:
    if fields.get("layout") != LAYOUT:
        raise PackError(f"Pack layout is {str(fields.get('layout', ''))!r}, expected {LAYOUT!r}.")
    checked_slug(fields.get("name"))
    canonical(fields)
    try:
        return msgspec.convert(fields, Manifest, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise PackError(f"manifest.json: {error}") from None


def write_fields(fields: dict[str, Any]) -> bytes:
    return _encode(json.dumps(fields, indent=2, ensure_ascii=False))


def canonical(fields: dict[str, Any]) -> bytes:
    """The canonical JSON for signing: what JavaScript's JSON.stringify gives once keys are sorted shortest first."""
    return _encode(_stringify(fields, 1))


def code_units(text: str) -> bytes:
    """A sort key that orders strings as JavaScript does."""
    return text.encode("utf-16-be", "surrogatepass")


def _encode(text: str) -> bytes:
    # Half a character becomes \ud83d, as in JavaScript.
    return text.encode("utf-8", "backslashreplace")


def _unambiguous(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r} appears twice")
    if "__proto__" in fields:
        raise ValueError("the key '__proto__' cannot be signed")
    return fields


def _stringify(value: Any, depth: int) -> str:
    if depth > MAX_NESTING:
        raise PackError(f"manifest.json is nested deeper than the limit of {MAX_NESTING}.")
    if isinstance(value, dict):
        members = (f"{_stringify(k, depth)}:{_stringify(value[k], depth + 1)}" for k in sorted(value, key=_key_order))
        return "{" + ",".join(members) + "}"
    if isinstance(value, list):
        return "[" + ",".join(_stringify(item, depth + 1) for item in value) + "]"
    if type(value) in (int, float):
        return _number(float(repr(value)))
    return json.dumps(value, ensure_ascii=False)


def _key_order(key: str) -> tuple[bool, int, bytes]:
    # A JavaScript object lists array indexes first, whatever order they were put in.
    is_index = _ARRAY_INDEX.fullmatch(key) and int(key) < 2**32 - 1
    units = code_units(key)
    return not is_index, len(units), units


def _number(value: float) -> str:
    if not math.isfinite(value):
        raise PackError("manifest.json is not valid JSON: a number is NaN or too large.")
    if value == 0:
        return "0"
    return format(Decimal(repr(value)).normalize(), "f" if 1e-6 <= abs(value) < 1e21 else "e")
