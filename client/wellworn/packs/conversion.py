"""Lessons and facts as primitives, and directives as lessons again."""

import json
import re
from collections.abc import Iterable
from typing import Any

from wellworn.packs.notes import Unit
from wellworn.packs.primitives import Primitive

_DASH = " — "
_OPENING = re.compile(r"(?:when|if|before|after|while|on|in|for)\s", re.I)
_CLAUSE = re.compile(r"((?:[^,`\n]|`[^`\n]*+`){1,300}+), (.+)", re.S)


def units_of(lessons: Iterable[dict[str, Any]], facts: Iterable[dict[str, Any]], *, loose_too: bool) -> list[Unit]:
    """Convert lessons and facts to a pack's units, oldest first, so that each keeps its number when more is learned.

    A person's own memory that names no project may be about anything, so it goes in only with `loose_too`.
    """
    units = []
    for item in sorted([*lessons, *facts], key=lambda item: item["id"]):
        unit = _directive(item) if "when" in item else Unit(item["statement"], f"facts of {item['scope']}", "claim")
        if item["scope"] == "mine" and not item["project"] and not loose_too:
            unit.left_out = unit.left_out or "yours alone, and not tied to this project; reclassify it to keep it"
        units.append(unit)
    return units


def _directive(lesson: dict[str, Any]) -> Unit:
    when = " ".join(lesson["when"].split()).replace(_DASH, " - ") or "always"
    opening = when[0].upper() + when[1:] if _OPENING.match(when) or when.lower() == "always" else f"When {when}"
    unit = Unit(f"{opening}{_DASH}{lesson['text']}", f"lessons of {lesson['scope']}", "directive")
    unit.facets = {
        "force": "must" if lesson["pinned"] else "should",
        "scope": "project" if lesson["project"] else "org",
    }
    if lesson["kind"] != "written" or lesson["on"]:
        trigger = {name: lesson[name] for name in ("kind", "on", "check", "start", "paths") if lesson[name]}
        trigger |= {} if lesson["worded"] else {"worded": False}
        unit.trigger = json.dumps(trigger, ensure_ascii=False).replace(">", "\\u003e")
    if lesson["origin"]:
        unit.left_out = f"came from {lesson['origin']}"
    elif lesson["replaced_by"]:
        unit.left_out = "a newer lesson replaced it"
    elif lesson["state"] != "active":
        unit.left_out = "paused" if lesson["state"] == "paused" else "waits for review"
    return unit


def as_lesson(directive: Primitive, otherwise: str) -> tuple[str, str]:
    """Split a directive into a lesson's `when` and text. `otherwise` is the `when` of one that names none."""
    when, dash, text = directive.text.partition(_DASH)
    clause = _CLAUSE.fullmatch(directive.text)
    if not (dash and text.strip() and (_OPENING.match(when) or when == "Always")):
        when, text = clause.groups() if clause and _OPENING.match(when) else (otherwise, directive.text)
    when = (when[0].lower() + when[1:]).removeprefix("when ")
    return when, f"{text} Why: {directive.reason}" if directive.reason else text
