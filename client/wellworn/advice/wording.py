"""Triggers and checks in words, for the terminal and the console. Commands and globs stand in backticks."""

from collections.abc import Mapping
from typing import Any

_TRIGGERS = {
    "command": "before `{}`",
    "path": "on files that match `{}`",
    "error": "when an error says “{}”",
    "prompt": "at a prompt about “{}”",
    "finish": "before finishing",
}
_CHECKS = {
    "has": "it must contain `{}`",
    "lacks": "it must not contain `{}`",
    "ran": "`{}` must have passed since the last edit",
    "changed": "a change must match `{}`",
}


def when_due(lesson: Mapping[str, Any]) -> str:
    on, own_words = lesson["on"] or {}, lesson["when"] * lesson["worded"]
    moments = [
        words.format(on[name]) for name, words in _TRIGGERS.items() if on.get(name) not in (None, False, own_words)
    ]
    moments += ["on the files that it rests on"] * bool(lesson["paths"] and "path" not in on)
    due = "; ".join(filter(None, ["at the start" * lesson["start"], own_words, *moments]))
    return due or "at a prompt that it bears on"


def check_in_words(check: Mapping[str, object]) -> str:
    return ", and ".join(_CHECKS[name].format(value) for name, value in check.items())


def what_is_checked(lesson: Mapping[str, Any]) -> str:
    """Describe a lesson's check and its effect. Empty if it has none."""
    tests = check_in_words(lesson["check"] or {})
    effect = "A breach is stopped once." if lesson["confirmed"] else "It only reminds until it is confirmed."
    return tests and f"{tests}. {effect}"


def what_is_suggested(lesson: Mapping[str, Any]) -> str:
    """Describe the change that is suggested for a lesson. Empty if there is none."""
    if not (offer := lesson.get("suggestion")) or not offer["on"]:
        return str(offer["reason"]) if offer else ""
    changed = {**lesson, **offer, "confirmed": True}
    checked = what_is_checked(changed)
    return f"{offer['reason']} Suggested: due {when_due(changed)}{f', where {checked}' if checked else '.'}"
