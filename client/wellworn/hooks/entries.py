"""Reads an agent's transcript from where the last reading stopped."""

from __future__ import annotations

import json
import os
from datetime import UTC, datetime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from wellworn.hooks.agents import Reader
    from wellworn.hooks.records import Cursor, Entry, Json


def read_entries(
    reader: Reader, path: str, cursor: Cursor, size: int | None = None, until: str | None = None
) -> Iterator[Entry]:
    """The entries past `cursor`, which moves along. A half-written last line is left for next time.

    Reading stops at `size`. Agents buffer what they write, so it goes on through rows dated no later than `until`.
    """
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size if size is None else size
        offset = file.seek(cursor.get("open", 0))
        for line in file:
            start, offset = offset, offset + len(line)
            if offset > size and not until:
                return
            try:
                row = json.loads(line.decode("utf-8-sig", "replace"))
            except (ValueError, RecursionError):
                if not line.endswith(b"\n"):
                    return
                row = None
            before, was_open = reader.pending, bool(reader.pending)
            found = _read(reader, row)
            at = row.get("timestamp") if isinstance(row, dict) else None
            if offset > size and (is_after(at, until) or (found and not at)):
                return
            if not reader.pending:
                cursor["open"] = offset
            elif not was_open or reader.pending is not before:
                cursor["open"] = start
            if offset > cursor.get("end", 0):
                cursor["end"] = offset
                yield from found


def parse_time(at: object) -> datetime | None:
    try:
        parsed = datetime.fromisoformat(str(at))
    except ValueError:
        return None
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def is_after(at: object, floor: str | None) -> bool:
    """Whether `at` is later than `floor`. With no floor it is; with a floor, what has no time is not."""
    earliest, when = parse_time(floor), parse_time(at)
    return earliest is None or (when is not None and when > earliest)


def _read(reader: Reader, row: Json | None) -> list[Entry]:
    if not isinstance(row, dict):
        return []
    try:
        found: list[Entry] = [{"at": row.get("timestamp"), "cwd": row.get("cwd"), **each} for each in reader.read(row)]
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
        reader.met_unknown_row = True
        return []
    reader.met_known_row = True
    return found
