"""Whether the files that a lesson rests on are still as they were, on the branch at hand."""

from __future__ import annotations

import os

from wellworn.hooks.checkout import git

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wellworn.advice.cards import Card

# Changed much: this many lines, and this share of those that there are.
_LINES, _SHARE = 10, 0.3


def line_with_warnings(card: Card, root: str) -> str | None:
    """The lesson's line, with a warning if its files have moved or changed much. None if they are all gone."""
    places = {path: _place_now(path, root) for path in card["paths"]}
    kept = {was: now for was, now in places.items() if now}
    if not kept:
        return None
    remarks = [f"{was} is now {now}" if now else f"{was} is gone" for was, now in places.items() if was != now]
    remarks += [f"{now} has changed much" for was, now in kept.items() if _has_changed_much(was, now, card, root)]
    return f"{card['line']} Check this first, since {', and '.join(remarks[:3])}." if remarks else card["line"]


def with_moved_trigger(card: Card, root: str) -> Card:
    """Widen a lesson's path trigger to both names, if its file has been renamed."""
    path = card["on"].get("path")
    if path and path in card.get("paths", ()) and (now := _place_now(path, root)) not in (None, path):
        return card | {"on": card["on"] | {"path": f"{{{path},{now}}}"}}
    return card


def _place_now(path: str, root: str) -> str | None:
    if os.path.lexists(os.path.join(root, path)):
        return path
    # Just before it went, the file is most like what it became. If that is not committed yet, it is in HEAD.
    last = git(root, "log", "-1", "--format=%H", "--", path)
    for base in ("HEAD", f"{last}^") if last else ():
        fields = (git(root, "diff", "--name-status", "--diff-filter=R", "-M", "-z", base, "--") or "").split("\0")
        if renamed := dict(zip(fields[1::3], fields[2::3], strict=False)).get(path):
            return renamed
    return None


def _has_changed_much(was: str, now: str, card: Card, root: str) -> bool:
    file = os.path.join(root, now)
    if not card.get("commit", "").isalnum() or not os.path.isfile(file):
        return False
    counts = (git(root, "diff", "--numstat", "--diff-filter=MR", "-M", card["commit"], "--", was, now) or "").split()
    changed = max((int(count) for count in counts[:2] if count.isdecimal()), default=0)
    if changed < _LINES:
        return False
    with open(file, "rb") as lines:
        return changed >= _SHARE * sum(1 for _ in lines)
