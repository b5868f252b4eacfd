"""Edits JSON with comments in place: every character outside the changed value stays as it was."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Path = Sequence[str | int]

# What is never closed is matched too, and left for the parser to refuse: searching on inside it takes quadratic time.
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|(//[^\r\n]*|/\*.*?\*/|\A\ufeff)|/\*.*', re.DOTALL)
_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Child(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


def loads(text: str) -> Any:
    return json.loads(_blanked(text))


def loads_leniently(text: str) -> Any:
    """Also take a comma before a closing bracket. For a file that is only read."""
    return json.loads(re.sub(r'("(?:[^"\\\n]|\\.)*+"?)|,(?=\s*[]}])', r"\1", _blanked(text)))


def has_comments(text: str) -> bool:
    return _blanked(text)[1:] != text[1:]


def put(text: str, path: Path, value: object) -> str:
    """Set the value at `path`, making the objects on the way. An index past a list's end appends."""
    plain, unit = _blanked(text), _indent_unit(text)
    start = _skip(plain, 0)
    for depth, key in enumerate(path):
        children, close = _children(plain, start)
        found = [child for child in children if child.key == key]
        if not found:
            for inner in reversed(path[depth + 1 :]):
                value = [value] if isinstance(inner, int) else {inner: value}
            label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
            line_end, indent = _line_end(text), unit * (depth + 1)
            # After any comment that trails the last child.
            at = len(text[:close].rstrip())
            closing = "" if "\n" in text[at:close] else line_end + unit * depth
            text = f"{text[:at]}{line_end}{indent}{label}{_dumps(value, text, depth + 1)}{closing}{text[at:]}"
            return f"{text[: children[-1].end]},{text[children[-1].end :]}" if children else text
        start, end = found[-1].value_start, found[-1].end
    return text[:start] + _dumps(value, text, len(path)) + text[end:]


def remove(text: str, path: Path) -> str:
    plain = _blanked(text)
    start = _skip(plain, 0)
    for key in path:
        children, _ = _children(plain, start)
        index = max(index for index, child in enumerate(children) if child.key == key)
        start = children[index].value_start
    gone = children[index]
    before = text[: gone.start].rstrip()
    # A line comment above needs its line end, unless another follows.
    keeps_line = "//" in before.rpartition("\n")[2] and not re.match(r",?[ \t]*\r?\n", text[gone.end :])
    cuts = [(gone.start if keeps_line else len(before), gone.end)]
    if len(children) > 1:
        comma = plain.index(",", children[min(index, len(children) - 2)].end)
        cuts.append((comma, comma + 1))
    for first, last in sorted(cuts, reverse=True):
        text = text[:first] + text[last:]
    return text


def _blanked(text: str) -> str:
    """Replace comments with spaces, which leaves plain JSON with the same offsets and lines."""
    return _STRING_OR_COMMENT.sub(lambda match: re.sub(r"[^\n]", " ", match[0]) if match[1] else match[0], text)


def _children(plain: str, start: int) -> tuple[list[_Child], int]:
    """The members or elements of the container at `start`, and where it closes."""
    children: list[_Child] = []
    at = _skip(plain, start + 1)
    while plain[at] not in "]}":
        key, value_start = len(children), at
        if plain[start] == "{":
            key, key_end = _DECODER.raw_decode(plain, at)
            value_start = _skip(plain, key_end)
        children.append(_Child(key, at, value_start, _DECODER.raw_decode(plain, value_start)[1]))
        at = _skip(plain, children[-1].end)
    return children, at


def _skip(plain: str, at: int) -> int:
    between = _BETWEEN.match(plain, at)
    return between.end() if between else at


def _dumps(value: object, text: str, depth: int) -> str:
    unit = _indent_unit(text)
    return json.dumps(value, indent=unit, ensure_ascii=False).replace("\n", _line_end(text) + unit * depth)


def _indent_unit(text: str) -> str:
    indented = re.search(r'\n([ \t]+)"', text)
    return indented[1] if indented else "  "


def _line_end(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
