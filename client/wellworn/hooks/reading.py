"""Reads an agent's transcript from where the last reading stopped."""

from __future__ import annotations

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from wellworn.hooks.agents import Reader
    from wellworn.hooks.steps import Json


def entries(reader: Reader, path: str, cursor: Json, size: int | None = None) -> Iterator[Json]:
    """The entries past `cursor`, which moves along. A half-written last line is left for next time.

    A cursor is two offsets, so that no unredacted text is kept: `end`, to which entries were given, and `open`, from
    which rows are read again to find the calls that awaited their results.
    """
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size if size is None else size
        offset = file.seek(cursor.get("open", 0))
        for line in file:
            start, offset = offset, offset + len(line)
            if offset > size:
                return
            try:
                row = json.loads(line.decode("utf-8-sig", "replace"))
            except ValueError:
                if not line.endswith(b"\n"):
                    return
                row = None
            before, was_open = reader.pending, bool(reader.pending)
            found = _read(reader, row)
            if not reader.pending:
                cursor["open"] = offset
            elif not was_open or reader.pending is not before:
                cursor["open"] = start
            if offset > cursor.get("end", 0):
                cursor["end"] = offset
                yield from found


def _read(reader: Reader, row: Json | None) -> list[Json]:
    if not isinstance(row, dict):
        return []
    try:
        return [{"at": row.get("timestamp")} | entry for entry in reader.read(row)]
    except (LookupError, TypeError, AttributeError, ValueError):
        return []  # A row of a shape that we do not know.
