"""Markdown, text and JSON Lines files as episodes. Each has a document key, so importing again adds nothing."""

import hashlib
import json
import unicodedata
from collections import Counter
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from wellworn.errors import WellwornError
from wellworn.exports import is_export
from wellworn.hooks.starter import document_key
from wellworn.redaction import clean

Draft = dict[str, Any]

EPISODE_BYTES = 1024 * 1024
_Label = Annotated[str, msgspec.Meta(min_length=1, max_length=200)]
_Key = Annotated[str, msgspec.Meta(min_length=1, max_length=400)]


class _Line(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    text: Annotated[str, msgspec.Meta(pattern=r"\S")]
    scope: Literal["mine", "team", "org"] | None = None
    project: _Label | None = None
    occurred_at: str | None = None
    thread: _Label | None = None
    speaker: _Label | None = None
    source: _Key | None = None
    document: _Key | None = None
    tags: Annotated[list[_Label], msgspec.Meta(max_length=50)] | None = None
    importance: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None


def read_document(path: Path, name: str) -> list[Draft]:
    if path.stat().st_size > EPISODE_BYTES:
        raise WellwornError("it is larger than an episode may be (1 MB); split it")
    text = path.read_text(encoding="utf-8-sig").strip()
    if "\0" in text:
        raise WellwornError("it holds NUL, as binary and UTF-16 files do; save it as UTF-8 text")
    return [{"text": text, "document": document_key(name), "source": name}] if text else []


def read_json_lines(path: Path, name: str) -> list[Draft]:
    """Read a JSON Lines file, one episode a line. A bad line stops the whole file, before any of it is sent."""
    drafts, seen = [], Counter[str]()
    with path.open(encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                draft = _draft(json.loads(line))
            except json.JSONDecodeError as error:
                raise WellwornError(f"line {number} is not JSON ({error.msg}); write one object a line") from error
            except (ValueError, RecursionError) as error:
                raise WellwornError(f"line {number}: {error}") from error
            digest = _digest(draft)
            seen[digest] += 1
            drafts.append({"source": name, "document": f"line:{digest}:{seen[digest]}"} | draft)
    return drafts


# By how a file's name ends.
FORMATS: dict[str, Callable[[Path, str], list[Draft]]] = {
    **dict.fromkeys((".md", ".markdown", ".mdc", ".mdx", ".txt", ".text", ".rst"), read_document),
    **dict.fromkeys((".jsonl", ".ndjson"), read_json_lines),
}


def is_document(path: Path) -> bool:
    return _reader(path) is read_document


def _reader(path: Path) -> Callable[[Path, str], list[Draft]] | None:
    return FORMATS.get(path.suffix.lower() or ".txt")


def read(path: Path, root: str | None) -> list[Draft]:
    """Read a file into episodes. They are named by their path from the repository's `root`, as in every clone."""
    reader = _reader(path)
    try:
        if reader is None or not path.is_file():
            raise WellwornError(f"it is not a file of a known format ({', '.join(FORMATS)})")
        if is_export(path):
            raise WellwornError("it is from `wellworn export`; import it by itself")
        return reader(path, name_of(path, root))
    except UnicodeDecodeError as error:
        raise WellwornError("it is not UTF-8 text; save it as UTF-8") from error
    except OSError as error:
        raise WellwornError(f"it cannot be read ({error.strerror})") from error


def name_of(path: Path, root: str | None) -> str:
    full = path.parent.resolve() / path.name
    for folder, prefix in ((root, ""), (Path.home().resolve(), "~/")):
        if folder and full.is_relative_to(folder):
            return clean(prefix + full.relative_to(folder).as_posix())[-390:]
    return clean(full.as_posix())[-390:]


def _digest(draft: Draft) -> str:
    """Hash an episode with its accents, spaces and time normalised, so that a file saved again adds nothing."""
    text = " ".join(unicodedata.normalize("NFC", draft["text"]).split())
    at = draft.get("occurred_at") and datetime.fromisoformat(draft["occurred_at"]).timestamp()
    return hashlib.sha256(json.dumps(draft | {"text": text, "occurred_at": at}, sort_keys=True).encode()).hexdigest()[
        :32
    ]


def _draft(fields: object) -> Draft:
    if not isinstance(fields, dict):
        raise ValueError('write an object, such as {"text": "…"}')
    fields = {key.strip().lower(): clean(value) if isinstance(value, str) else value for key, value in fields.items()}
    if isinstance(fields.get("scope"), str):
        fields["scope"] = fields["scope"].strip().lower()
    try:
        line = msgspec.convert({key: value for key, value in fields.items() if value != ""}, _Line, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(f"{error}. The fields are {', '.join(_Line.__struct_fields__)}") from error
    if len(line.text.encode()) > EPISODE_BYTES:
        raise ValueError("its text is larger than an episode may be (1 MB)")
    if line.occurred_at:
        try:
            when = datetime.fromisoformat(line.occurred_at.strip())
        except ValueError:
            raise ValueError(f"write occurred_at {line.occurred_at!r} like 2026-03-02 or 2026-03-02T09:30Z") from None
        line.occurred_at = (when if when.tzinfo else when.astimezone()).isoformat()
    draft: Draft = msgspec.to_builtins(line)
    return draft
