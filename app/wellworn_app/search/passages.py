"""An episode's text, cut into passages."""

import re

# About what a small embedding model reads of English.
MAX_CHARS = 1200

# Where to cut, best first: before a heading, between paragraphs, lines, sentences, words.
_BREAKS = [re.compile(at) for at in (r"\n(?=#{1,6} )", r"\n\s*\n", r"\n", r"[.!?]\s|[。！？]", r"\s")]


def cut(text: str) -> list[str]:
    """Passages of at most MAX_CHARS that hold all of the text but the white space between them."""
    passages = []
    start = 0
    while len(text) - start > MAX_CHARS:
        end = _last_break(text, start + MAX_CHARS // 3, start + MAX_CHARS)
        passages.append(text[start:end])
        start = end
    if not passages:
        return [text]
    return [kept for passage in [*passages, text[start:]] if (kept := passage.strip())]


def _last_break(text: str, earliest: int, latest: int) -> int:
    for pattern in _BREAKS:
        if ends := [found.end() for found in pattern.finditer(text, earliest, latest)]:
            return ends[-1]
    return latest
