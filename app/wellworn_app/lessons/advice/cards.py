"""A lesson as it is served: its line, and the card that `wellworn.advice` matches."""

import re
from datetime import datetime

import msgspec

from wellworn.advice.cards import Card
from wellworn_app.lessons.advice.cache import CachedLesson
from wellworn_app.lessons.evidence.consolidation import HALF_LIFE
from wellworn_app.lessons.kinds.base import Statement
from wellworn_app.lessons.triggers import Trigger
from wellworn_app.lessons.usefulness import policy

_OPENS = re.compile(r"(?:when(?:ever)?|before|after|if|while|on|in|always)\b", re.IGNORECASE)


def card(lesson: CachedLesson, now: datetime, *, unseen: bool) -> Card:
    row, statement = lesson.row, lesson.statement
    is_protected = row.pinned or lesson.kind.from_people or row.chances < policy.FREE_CHANCES
    found = Card(
        id=str(row.id),
        revision=row.revision,
        kind=row.kind,
        scope=lesson.space.scope,
        text=row.text,
        line=line(lesson),
        on=msgspec.to_builtins(statement.on or Trigger()),
        strength=round(strength(lesson, now), 3),
        start=is_due_at_start(lesson),
        pinned=row.pinned,
        said=row.sessions,
        unseen=unseen,
    )
    if statement.group:
        found["group"] = f"{row.kind} {statement.group}"
    if statement.check:
        found["check"], found["accepted"] = msgspec.to_builtins(statement.check), row.confirmed
    if statement.paths:
        found["paths"] = list(statement.paths)
    if statement.commit:
        found["commit"] = statement.commit
    if not is_protected:
        found["trial"] = policy.trial(row.effect, row.weight if row.source == "mined" else 0)
    return found


def line(lesson: CachedLesson) -> str:
    """One line, so that no lesson can pose as another."""
    row = lesson.row
    head = heading(row.kind, row.statement, row.confirmed)
    return " ".join(f"- {head}: {row.text} ({_attribution(lesson)}, {row.seen_at:%Y-%m-%d})".split())


def heading(kind: str, statement: Statement, confirmed: bool) -> str:
    """A habit is served as one until its person makes it a rule, so that the agent may see an exception."""
    when = opening(situation(statement))
    if statement.habit and not confirmed:
        return f"Usually, {when[0].lower()}{when[1:]}" if when else "Usually"
    return when or kind.capitalize()


def situation(statement: Statement) -> str:
    """When a lesson applies, in words: its own, or its trigger's."""
    on = statement.on or Trigger()
    parts = [
        on.command and f"running `{on.command}`",
        on.path and f"working on `{on.path}`",
        on.error and f"an error says “{on.error}”",
    ]
    spoken = " or ".join(filter(None, [*parts, "before finishing" * on.finish]))
    # A topic only finds the lesson. It is no condition of one that always applies, or that words its own.
    is_needed = on.prompt and not statement.start and not _OPENS.match(statement.text)
    return statement.when or spoken or f"working on {on.prompt}" * bool(is_needed)


def opening(when: str) -> str:
    """`changing the schema` reads `When changing the schema`; `before a release` needs no such help."""
    when = when.strip().rstrip(".:,")
    return when and (when[0].upper() + when[1:] if _OPENS.match(when) else f"When {when}")


def strength(lesson: CachedLesson, now: datetime) -> float:
    """From 0 to 1: the sessions behind it, old ones counting less, moved by what it has been measured to do."""
    row = lesson.row
    fades = row.source == "mined" and not lesson.kind.from_people
    support = row.weight * float(0.5 ** max(0.0, (now - row.seen_at) / HALF_LIFE) if fades else 1)
    # A rule with no trigger has only the start, so there it goes before those that will come again.
    support *= 3 if lesson.kind.from_people and not lesson.statement.on else 1
    # What a document says gives way to what the person has said, until they confirm it.
    support *= 0.3 if row.source == "document" and not row.confirmed else 1
    return policy.strength(support, row.effect)


def is_due_at_start(lesson: CachedLesson) -> bool:
    """A rule that had to be said again did not come early enough."""
    said = lesson.row.sessions + (lesson.row.source == "person")
    return lesson.statement.start or (lesson.kind.from_people and said > 1)


def is_topical(lesson: CachedLesson) -> bool:
    """Whether nothing but its topic makes it due."""
    return lesson.statement.on == Trigger(prompt=lesson.topic) and not (lesson.row.pinned or is_due_at_start(lesson))


def awaits_person(lesson: CachedLesson) -> bool:
    """Whether it is in its person's inbox: put into words on their behalf, and not yet seen by them."""
    row = lesson.row
    is_imported = row.source == "person" and not lesson.statement.check  # The pack was reviewed as a whole.
    return not (row.confirmed or is_imported) and row.state != "paused" and lesson.payload is not None


def _attribution(lesson: CachedLesson) -> str:
    row, is_own = lesson.row, lesson.space.scope == "mine"
    if row.origin:
        return f"from {row.origin}"
    if is_own and lesson.kind.from_people:
        return "the user's rule" + f", said in {row.sessions} sessions" * (row.sessions > 1)
    if row.source == "person" or (row.author and not is_own):
        return f"from {row.author or 'a former member'}"
    return f"{row.sessions} of your sessions" if is_own else f"{row.sessions} sessions of {row.people} people"
