"""From the memories that a search found to the lines of them that bear on a prompt or an error."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from wellworn.advice.words import content_words
from wellworn.citation import cite
from wellworn.trace.errors import cause_line, error_line

BYTES = 900
# A memory names an error if one of its sentences has this share of the error's words, of which there are enough.
ERROR_SHARE, _ERROR_WORDS = 0.7, 3
_MEMORY_CHARS = 400
# Under a label or none, a line that only names files.
_PATHS = r"(?:[\w ]{1,20}: )?(?:[\w@.\[\]()~+-]{0,200}[/.][\w@./\[\]()~+-]{1,300}(?:,? |$))++"


def recalled(results: Iterable[Mapping[str, Any]], query: str, *, share: float = 0) -> list[tuple[str, str]]:
    """Each memory's id and its cited line, best first. With `share`, a line must hold that much of the query."""
    words, room, said = content_words(query), BYTES, set[str]()
    found: list[tuple[str, str]] = []
    for result in results:
        lines = [line.strip() for line in result["text"].splitlines()]
        lines = [line for line in lines if line and _bare(line) not in said and not re.fullmatch(_PATHS, line)]
        sentences = [each for line in lines for each in re.split(r"(?<=[.!?])\s+", line)]
        shared = [len(content_words(each) & words) for each in sentences]
        if not sentences or max(shared) < share * len(words):
            continue
        text = "\n".join(lines) if sum(map(len, lines)) <= _MEMORY_CHARS else _bearing(sentences, shared)
        line = cite({**result, "text": text, "partial": result["partial"] or text != result["text"].strip()})
        if len(line.encode()) <= room or not found:
            room -= len(line.encode())
            said.update(map(_bare, lines))
            found.append((str(result["episode_id"]), line))
    return found


def error_to_search(output: str) -> str:
    """The line of a failed step's output to look for among the memories; empty if none says enough."""
    lines = output.splitlines()
    line = cause_line(lines) or error_line(lines) or ""
    return line if len(content_words(line)) >= _ERROR_WORDS else ""


def _bare(line: str) -> str:
    """A line without its closing aside, which is all that a session's note adds to its task's first line."""
    return re.sub(r"^(Asked: .*) \([^()]*\)$", r"\1", line)


def _bearing(sentences: list[str], shared: list[int]) -> str:
    """The sentences that share most with the query, and what follows the best, since an answer follows its question."""
    best = shared.index(max(shared))
    others = sorted((at for at in range(len(shared)) if 2 * shared[at] > shared[best]), key=lambda at: -shared[at])
    chosen, room = {best}, _MEMORY_CHARS - len(sentences[best])
    for at in [*range(best + 1, min(best + 2, len(shared))), *others]:
        if at not in chosen and len(sentences[at]) <= room:
            chosen.add(at)
            room -= len(sentences[at])
    text = "".join(f"{' ' if at - 1 in chosen else ' … '}{sentences[at]}" for at in sorted(chosen)).lstrip(" …")
    return text if room >= 0 else text[:_MEMORY_CHARS].rsplit(" ", 1)[0] + " …"
