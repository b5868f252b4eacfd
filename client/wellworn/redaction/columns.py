"""Finds the cells under a heading such as "Password", in Markdown, CSV, and what databases and commands print."""

from __future__ import annotations

import re

from wellworn.redaction.labels import KEYS, PASSWORDS
from wellworn.redaction.values import could_be_password, looks_like_key, looks_like_password

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

LABELS = (*PASSWORDS, *KEYS, "pwd", "pass")
HEADING_CHARS = 1000
HEADING = (
    rf"(?:[\w-]{{1,30}}[ _]){{0,2}}[\w-]{{0,30}}?(?:(?P<password>{'|'.join(PASSWORDS)}|pwd|(?<![^ _])pass)"
    rf"|(?:{'|'.join(KEYS)})(?:.?access)?(?:.?key)?)"
)
ACCOUNT = r"user|login|account|e-?mail"
RULER = r"[ \t\r|│+:=─┼├┤-]*"
# Each is what parts the cells of a row, and the pattern of a cell.
CELLS = (
    ("|", r"(?:\\\||[^|])++"),
    ("│", r"(?<![^│])[^│]*+"),
    ("\t", r"(?<![^\t])[^\t]*+"),
    (",", r'(?<![^,])(?:"[^"]*+"|[^,])*+'),
    (";", r'(?<![^;])(?:"[^"]*+"|[^;])*+'),
    ("  ", r"[^ ]++(?: [^ ]++)*+"),
)
PADDING = " \t\r\"'`*"


def secret_cells(text: str, lowered: str, labels: set[str]) -> Iterator[tuple[int, int]]:
    if "\n" not in text:
        return
    done = 0
    for at in sorted(_lines_with(labels, lowered)):
        end = _line_end(text, at)
        if at < done or end - at > HEADING_CHARS:
            continue
        heading = lowered[at:end]
        cell = next((cell for separator, cell in CELLS if separator in heading.strip(" \t")), None)
        if not cell:
            continue
        names = [re.fullmatch(HEADING, heading[start:stop]) for start, stop in _cells(cell, heading)]
        if not any(names):
            continue
        of_accounts = bool(re.search(ACCOUNT, heading)) and ", " not in heading
        while end < len(text):
            at, end = end + 1, _line_end(text, end + 1)
            row = text[at:end]
            # An empty line ends a table that is drawn, but a file of values may have some.
            if re.fullmatch(RULER, row) if row.strip(f"{PADDING},;") else "|" not in heading:
                continue
            if len(cells := _cells(cell, row)) != len(names):
                break
            done = end
            for name, (start, stop) in zip(names, cells, strict=True):
                if name and _is_secret(row[start:stop], bool(name["password"]), of_accounts):
                    yield at + start, at + stop


def _is_secret(value: str, is_password: bool, of_accounts: bool) -> bool:
    if not is_password:
        return looks_like_key(value)
    # In a list of accounts, even a plain word is one.
    return looks_like_password(value) or (
        of_accounts and len(value) > 5 and " " not in value and could_be_password(value)
    )


def _lines_with(labels: set[str], lowered: str) -> set[int]:
    starts = set()
    for label in labels:
        at = 0
        while (at := lowered.find(label, at)) >= 0:
            starts.add(lowered.rfind("\n", 0, at) + 1)
            at = _line_end(lowered, at)
    return starts


def _line_end(text: str, at: int) -> int:
    return end if (end := text.find("\n", at)) >= 0 else len(text)


def _cells(pattern: str, row: str) -> list[tuple[int, int]]:
    spans = []
    for match in re.finditer(pattern, row):
        start = match.end() - len(match[0].lstrip(PADDING))
        spans.append((start, start + len(match[0].strip(PADDING))))
    return spans
