"""Markdown as paragraphs, list items and code blocks, each under its headings."""

import re
from collections.abc import Iterator
from typing import NamedTuple

HEADING = re.compile(r"(#{1,6})\s+(.*)")
FENCE = re.compile(r"(`{3,}|~{3,})")
_BULLET = re.compile(r"(?:[-*+•]|\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?")
_RULE = re.compile(r"([-*_=])(?: ?\1){2,}+")
_UNDERLINE = re.compile(r"={2,}|-{2,}")
_BOLD_LABEL = re.compile(r"\*\*([^*]*[^*.!:])\*\*")
_LEAD_IN = 7  # "Never:" above a list is a heading below all others, which ends with the list.


class Piece(NamedTuple):
    line: int
    headings: list[str]  # Outermost first.
    text: str
    is_code: bool = False
    is_item: bool = False


def pieces(lines: list[str], at: int) -> Iterator[Piece]:
    headings: dict[int, str] = {}

    def open_section(level: int, title: str) -> None:
        for inner in range(level, _LEAD_IN + 1):
            headings.pop(inner, None)
        headings[level] = title

    while at < len(lines):
        line, start = lines[at].strip(), at
        at += 1
        bullet = _BULLET.match(line)
        if not line or _RULE.fullmatch(line):
            continue
        if not bullet and not _indent(lines[start]):
            headings.pop(_LEAD_IN, None)
        if fence := FENCE.match(line):
            at = next((end + 1 for end in range(at, len(lines)) if lines[end].strip().startswith(fence[1])), len(lines))
            code = "\n".join(each.rstrip() for each in lines[start:at]).strip()
            yield Piece(start, [*headings.values()], code, is_code=True)
        elif line.startswith("<!--"):
            at = next((end + 1 for end in range(start, len(lines)) if "-->" in lines[end]), len(lines))
            if after := lines[at - 1].partition("-->")[2].strip():
                yield Piece(at - 1, [*headings.values()], after)
        elif titled := HEADING.match(line):
            open_section(len(titled[1]), titled[2].rstrip("#").rstrip() if titled[2].endswith("##") else titled[2])
        elif not bullet and _is_underlined(lines, start):
            open_section(1 if "=" in lines[at] else 2, line)
            at += 1
        else:
            while at < len(lines) and _continues(lines[at], _indent(lines[start])):
                at += 1
            following = next((lines[n].strip() for n in range(at, len(lines)) if lines[n].strip()), "")
            label = _BOLD_LABEL.fullmatch(line)
            if (
                not bullet
                and (label or line.rstrip("*").endswith(":"))
                and at == start + 1
                and _BULLET.match(following)
            ):
                open_section(_LEAD_IN, label[1] if label else line)
                continue
            rest = (
                ("\n" if _BULLET.match(m := more.strip()) or m[0] == "|" else " ") + m for more in lines[start + 1 : at]
            )
            text = line[bullet.end() if bullet else 0 :] + "".join(rest)
            yield Piece(start, [*headings.values()], text, is_item=bool(bullet))


def _is_underlined(lines: list[str], at: int) -> bool:
    """Whether a line is a setext heading. A rule right below a whole sentence makes none."""
    below = lines[at + 1].strip() if at + 1 < len(lines) else ""
    return bool(_UNDERLINE.fullmatch(below)) and not lines[at].rstrip().endswith((".", "!"))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _continues(line: str, indent: int) -> bool:
    text = line.strip()
    new_item = _BULLET.match(text) and _indent(line) <= indent
    opens = HEADING.match(text) or FENCE.match(text) or _RULE.fullmatch(text) or text.startswith("<!--")
    return bool(text) and not (new_item or opens)
