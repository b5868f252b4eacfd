"""Rows in aligned columns, for a terminal."""

from collections.abc import Iterable, Mapping
from typing import Any


def table(rows: Iterable[Mapping[str, Any]], *columns: str) -> str:
    lines = [[column.replace("_", " ").upper() for column in columns]]
    lines += [[_cell(column, row[column]) for column in columns] for row in rows]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def _cell(column: str, value: Any) -> str:
    if value in (None, []):
        return "-"
    if isinstance(value, list):
        return ", ".join(value)
    return (
        str(value)[:16].replace("T", " ") if column == "at" or column.endswith("_at") else " ".join(str(value).split())
    )
