"""A lesson as it is served: its line, and the card that `wellworn.advice` matches."""

import re
from collections.abc import Collection
from datetime import UTC, datetime, time
from functools import cached_property
from typing import Any

import msgspec

from wellworn.advice.cards import Card
from wellworn_app.access.caller import Space
from wellworn_app.lessons.commands import advised_commands
from wellworn_app.lessons.evidence.consolidation import HALF_LIFE
from wellworn_app.lessons.kinds.base import Statement
from wellworn_app.lessons.kinds.registry import all_kinds
from wellworn_app.lessons.models import LessonRow
from wellworn_app.lessons.triggers import Trigger
from wellworn_app.lessons.usefulness import policy

_OPENS = re.compile(r"(?:when(?:ever)?|before|after|if|while|on|in|always)\b", re.IGNORECASE)


class CachedLesson:
    """A lesson's row and all that follows from it, each worked out once."""

    def __init__(self, space: Space, row: LessonRow) -> None:
        self.space, self.row, self.kind = space, row, all_kinds()[row.kind]
        self.is_own = space.scope == "mine"
        self.statement = self.kind.served(row.statement)
        self.on = self.statement.on or Trigger()
        # A rule that had to be said again did not come early enough.
        was_said_again = self.kind.from_people and row.sessions + (row.source == "person") > 1
        self.is_due_at_start = self.statement.start or was_said_again
        # Nothing but its topic makes it due.
        self.is_topical = self.statement.on == Trigger(self.on.prompt) and not (row.pinned or self.is_due_at_start)

    @property
    def least_relevance(self) -> float:
        """How well its topic must match for it to be offered unasked.

        A lesson with no topic is matched by its whole text, which is somewhat like most prompts in its project. One
        that comes with its error or command anyway needs a closer match still.
        """
        if self.on.prompt != self.row.text:
            return 0
        return 0.85 if self.on.error or self.on.command else 0.7

    @cached_property
    def payload(self) -> Any:
        """The lesson in the form that its kind compares with evidence. None for a kind that is only mined."""
        return self.kind.stated(self.row.statement)

    @cached_property
    def cues(self) -> set[str]:
        return self.kind.cues(self.payload) if self.payload else set()

    @cached_property
    def stances(self) -> set[tuple[frozenset[str], bool]]:
        return self.kind.stances(self.payload) if self.payload else set()

    @cached_property
    def _heads(self) -> set[str]:
        return {command.head for command in advised_commands(self.row.text)}

    def is_tried_by(self, heads: Collection[str]) -> bool:
        """Whether turns that ran these commands can have put it to the test."""
        return bool(self.statement.check) or not self._heads.isdisjoint(heads)

    @cached_property
    def awaits_person(self) -> bool:
        """Whether it is in its person's inbox: put into words on their behalf, and not yet seen by them."""
        is_imported = self.row.source == "person" and not self.statement.check  # The pack was reviewed as a whole.
        is_seen = self.row.confirmed or is_imported
        return self.is_own and not is_seen and self.row.state != "paused" and self.payload is not None

    @cached_property
    def strength(self) -> float:
        """A lesson's rank, from 0 to 1. It counts its sessions, old ones less, and is moved by its measured effect."""
        row, support = self.row, self.row.weight
        if row.source == "mined" and not self.kind.from_people:
            # All are aged to the day's end, so that those cached at different hours compare.
            age = datetime.combine(datetime.now(UTC), time.max, UTC) - row.seen_at
            support *= 0.5 ** max(0.0, age / HALF_LIFE)
        # A rule with no trigger has only the start, so there it goes before those that will come again.
        support *= 3 if self.kind.from_people and not self.statement.on else 1
        # What a document says gives way to what the person has said, until they confirm it.
        support *= 0.3 if row.source == "document" and not row.confirmed else 1
        return policy.strength(support, row.effect)

    @cached_property
    def card(self) -> Card:
        row, statement = self.row, self.statement
        line = f"- {heading(row.kind, row.statement, row.confirmed)}: {row.text}"
        found = Card(
            id=str(row.id),
            revision=row.revision,
            kind=row.kind,
            scope=self.space.scope,
            text=row.text,
            # One line, so that no lesson can pose as another.
            line=" ".join(f"{line} ({self._attribution()}, {row.seen_at:%Y-%m-%d})".split()),
            on=msgspec.to_builtins(self.on),
            strength=round(self.strength, 3),
            start=self.is_due_at_start,
            pinned=row.pinned,
            said=row.sessions,
            unseen=self.awaits_person,
        )
        if statement.group:
            found["group"] = f"{row.kind} {statement.group}"
        if statement.check:
            found["check"], found["accepted"] = msgspec.to_builtins(statement.check), row.confirmed
        if statement.paths:
            found["paths"] = list(statement.paths)
        if statement.commit:
            found["commit"] = statement.commit
        if not (row.pinned or self.kind.from_people) and row.chances >= policy.FREE_CHANCES:
            found["trial"] = policy.trial(row.effect, row.weight if row.source == "mined" else 0)
        return found

    def _attribution(self) -> str:
        row = self.row
        if row.origin:
            return f"from {row.origin}"
        if self.is_own and self.kind.from_people:
            return "the user's rule" + f", said in {row.sessions} sessions" * (row.sessions > 1)
        if row.source == "person" or (row.author and not self.is_own):
            return f"from {row.author or 'a former member'}"
        return f"{row.sessions} of your sessions" if self.is_own else f"{row.sessions} sessions of {row.people} people"


def heading(kind: str, statement: Statement, confirmed: bool) -> str:
    """The words that open a lesson's line.

    A habit opens with "Usually" until its person confirms it, so that the agent may see an exception.
    """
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
    """Turn a situation into a line's opening: `changing the schema` becomes `When changing the schema`."""
    when = when.strip().rstrip(".:,")
    return when and (when[0].upper() + when[1:] if _OPENS.match(when) else f"When {when}")
