"""YAML between two `---` lines, as capability files, notes and wiki pages begin."""

import re
from functools import lru_cache
from typing import Any

import yaml

MAX_CHARS = 2**14
MAX_BRACKETS = 200


def split_lines(text: str) -> list[str]:
    # str.splitlines also cuts at form feeds and Unicode separators, which an editor does not count as lines.
    return re.split(r"\r\n|\r|\n", text)


def text_lines(text: str) -> list[str]:
    """Split text into lines, without terminal colour codes, which would hide a tag or a bullet."""
    return split_lines(re.sub(r"\x1b\[[\d;?]*[A-Za-z]", "", text))


def is_rule(line: str) -> bool:
    return line.rstrip() == "---"


def mapping_at(lines: list[str], start: int) -> tuple[dict[str, Any], int] | None:
    """The mapping that opens at `start` and the line after it; None where the `---` is only a rule."""
    if start >= len(lines) or not is_rule(lines[start]):
        return None
    end = next((at for at in range(start + 1, len(lines)) if is_rule(lines[at])), None)
    if end is None:
        return None
    mapping = _mapping("\n".join(lines[start + 1 : end]))
    return None if mapping is None else (mapping, end + 1)


@lru_cache(maxsize=64)  # A v0.3 file repeats a few blocks thousands of times.
def _mapping(source: str) -> dict[str, Any] | None:
    # YAML parsers take time quadratic in the depth of brackets.
    if ":" not in source or len(source) > MAX_CHARS or source.count("[") + source.count("{") > MAX_BRACKETS:
        return None
    try:
        # The base loader builds only strings, lists and mappings: "no" and dates stay text.
        mapping = yaml.load(source, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError):
        return None
    return mapping if isinstance(mapping, dict) else None


def split_header(lines: list[str]) -> tuple[dict[str, Any], int]:
    """A file's opening mapping, if it has one, and the line where its body starts."""
    first = next((at for at, line in enumerate(lines) if line.strip()), 0)
    return mapping_at(lines, first) or ({}, 0)


def write_header(fields: dict[str, Any]) -> str:
    return f"---\n{yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=MAX_CHARS)}---\n"
