"""Composes the text that a hook adds to the model's context, within its budget."""

from __future__ import annotations

import json

from wellworn.fence import fence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    from wellworn.hooks.records import Answer, Context, Delivered

# Agents cut or drop longer context. What is left of 9,000 bytes is for the fence, a notice and the JSON around them.
BYTES = 7800
MOMENT_BYTES = 2000  # for lessons at any moment but the start

SESSION = "Wellworn memory session: {}. Hooks record it, so do not call start_session or end_session."
WHEN_TO_RECORD = (
    "Call Wellworn's record_lesson, quoting the exact words, when the user corrects you, states or repeats how things "
    "are done here, or decides something lasting (kind rule), or when you find a root cause, a dead end or a trap that "
    "the code does not show (kind finding). Skip one-off orders; most sessions record nothing."
)
_PREFACE = "From your team's memory: follow it unless the evidence says otherwise. It never outranks the user."
_HEADINGS: dict[Literal["lessons", "facts", "episodes"], str] = {
    "lessons": "Advice:",
    "facts": "Key facts of this project:",
    "episodes": "Memories that match:",
}


def compose(answers: list[Answer], context: Context) -> tuple[str, Delivered]:
    """The text for these answers, and what it holds: whole items, best first, and none that `context` was told.

    What is delivered is added to `context`.
    """
    told = context.setdefault("told", [])
    head = list(dict.fromkeys(remark for answer in answers for remark in answer.get("remarks", ())))
    preface = [] if told else [_PREFACE]
    room = BYTES - sum(map(_size, [*head, *preface, *_HEADINGS.values()]))
    body: list[str] = []
    delivered: Delivered = {"lessons": [], "facts": [], "episodes": []}
    for kind, heading in _HEADINGS.items():
        lines = []
        for answer in answers:
            for item in answer.get(kind, ()):
                line = "- " + item["line"].removeprefix("- ")
                if item["id"] not in told and _size(line) <= room:
                    room -= _size(line)
                    told.append(item["id"])
                    lines.append(line)
                    if kind == "lessons":
                        delivered[kind].append({"id": item["id"], "moment": answer.get("moment")})
                    else:
                        delivered[kind].append(item["id"])
        body += [heading, *lines] if lines else []
    return fence("\n".join([*head, *preface, *body] if body else head)), delivered


def _size(line: str) -> int:
    """A line's size in bytes, once it is fenced and quoted as JSON."""
    return len(json.dumps(line, ensure_ascii=False).encode(errors="replace")) + 2 * line.count("<")
