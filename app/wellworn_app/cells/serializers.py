"""Renders a cell's row as the protocol's JSON, and converts its ids."""

import re
from datetime import datetime
from uuid import UUID

from wellworn_app.cells.models import CellRow
from wellworn_app.cells.schemas import (
    AMP_VERSION,
    AccessDenied,
    AccessPolicy,
    Cell,
    Content,
    Identity,
    Lifecycle,
    Provenance,
    Scoring,
)

_CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_CELL_ID = re.compile(f"mem_[0-7][{_CROCKFORD}]{{25}}")


def cell_id(row_id: UUID) -> str:
    """The protocol's id for a row. Our UUIDs begin with a ULID's 48 bits of time, so only the alphabet differs."""
    return "mem_" + "".join([_CROCKFORD[row_id.int >> shift & 31] for shift in range(125, -1, -5)])


def row_id(cell_id: str) -> UUID:
    if not _CELL_ID.fullmatch(cell_id):
        raise AccessDenied
    return UUID(int=sum(_CROCKFORD.index(digit) << 5 * place for place, digit in enumerate(cell_id[:3:-1])))


def without_content(row: CellRow) -> CellRow:
    """The cell without its content, for an agent that may change it but not read it."""
    return row | {"text": "[withheld]", "metadata": {}, "source_ref": None, "session_id": None}


def document(row: CellRow) -> Cell:
    return Cell(
        AMP_VERSION,
        cell_id(row["id"]),
        row["type"],
        Content(row["text"], row["metadata"]),
        Identity(row["owner_id"], row["owner_type"], row["created_by"], row["session_id"]),
        Lifecycle(
            _timestamp(row["created_at"]),
            _timestamp(row["last_accessed_at"]) if row["last_accessed_at"] else None,
            _timestamp(row["last_updated_at"]) if row["last_updated_at"] else None,
            _timestamp(row["expires_at"]) if row["expires_at"] else None,
            row["status"],
        ),
        Scoring(row["importance"], row["confidence"], row["decay_rate"], row["access_count"]),
        AccessPolicy(row["readable_by"], row["writable_by"], row["public"]),
        Provenance(row["source_type"], row["source_ref"], row["extraction_method"]),
    )


def _timestamp(moment: datetime) -> str:
    # Of one width, because clients sort them as text.
    return moment.replace(tzinfo=None).isoformat(timespec="microseconds") + "Z"
