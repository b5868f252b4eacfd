"""The lessons that one caller has in one project, and which of them stand in for others."""

from collections import OrderedDict, defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any
from uuid import UUID

from wellworn.advice.cards import Card
from wellworn_app.access.caller import Space
from wellworn_app.context import Runtime, Tx
from wellworn_app.lessons.advice.cache import CachedSpace, LessonCache
from wellworn_app.lessons.advice.cards import CachedLesson
from wellworn_app.lessons.kinds.base import Kind
from wellworn_app.lessons.models import LessonRow, LogRow

_MOST_KEPT = 256


class Visible:
    def __init__(self, spaces: Sequence[CachedSpace], project: str | None) -> None:
        places = {project, None}
        self.matchers = [space.matchers[each] for space in spaces for each in places if each in space.matchers]
        held = (lesson for space in spaces for each in places for lesson in space.by_project.get(each, {}).values())
        # What was learned outside any project is not thereby about all of them.
        self.lessons = {each.row.id: each for each in held if each.row.project == project or each.statement.everywhere}
        self._by_key: dict[str, list[CachedLesson]] = defaultdict(list)
        for lesson in sorted(self.lessons.values(), key=lambda each: not each.is_own):
            self._by_key[lesson.row.key].append(lesson)
        self._by_cue: dict[tuple[str, bool], dict[str, list[CachedLesson]]] = {}

    def has(self, space: Space | None, key: str) -> bool:
        return any(lesson.space == space for lesson in self._by_key.get(key, ()))

    def told(self, log: Sequence[LogRow]) -> list[LessonRow]:
        """The lessons that the log shows to have reached the agent."""
        return [self.lessons[e.lesson_id].row for e in log if e.reached_agent and e.lesson_id in self.lessons]

    def lesson_for(self, kind: Kind[Any], payload: object, former_keys: Sequence[str] = ()) -> CachedLesson | None:
        """The lesson that this evidence is for, the caller's own if there are two."""
        keyed = (each for key in (kind.key(payload), *former_keys) for each in self._by_key.get(key, ()))
        like = (each for is_own in (True, False) for each in self._like(kind, payload, kind.cues(payload), is_own))
        return next((each for each in keyed if each.kind is kind), None) or next(like, None)

    def contradicted_by(self, kind: Kind[Any], payload: object) -> list[CachedLesson]:
        opposite = ((kind.name, terms, not is_for) for terms, is_for in kind.stances(payload))
        found = {each for stance in opposite for each in self._by_stance.get(stance, ())}
        rivals = sorted(found, key=lambda each: (not each.is_own, each.row.id))
        return [each for each in rivals if each.row.state == "active" and kind.contradicts(payload, each.payload)]

    @cached_property
    def replaced_by(self) -> dict[UUID, UUID]:
        """Map each replaced lesson's id to its replacement's.

        It is never stored, so pausing or forgetting a lesson brings back what it replaced.
        """
        replaced = {}
        for lesson in self._active:
            rivals = self._by_key.get(lesson.row.replaces or "", [])
            if any((lesson.kind.name, terms, not is_for) in self._by_stance for terms, is_for in lesson.stances):
                # A narrower rule that comes after a broad one is an exception to it, and both stay.
                contrary = self.contradicted_by(lesson.kind, lesson.payload)
                rivals = [*rivals, *(each for each in contrary if _precedence(each) < _precedence(lesson))]
            for rival in (each for each in rivals if each in self._active and each.row.key != lesson.row.key):
                loser, winner = sorted((lesson, rival), key=_precedence)
                replaced[loser.row.id] = winner.row.id
        return replaced

    @cached_property
    def served(self) -> dict[CachedLesson, None]:
        """The lessons to serve: the caller's own first, then the strongest.

        Of an own and a shared lesson that say the same, only one is kept.
        """
        active = {each for each in self._active if each.row.id not in self.replaced_by}
        owned = [each for each in active if each.is_own]
        for own in owned if len(owned) < len(active) else ():
            for shared in [each for each in self._twins(own) if each in active and own in active]:
                # The team's is measured for all, so it is served unless the person's own says more.
                says_more = (own.kind.from_people or own.row.confirmed) and _words(own) != _words(shared)
                active.remove(shared if says_more else own)
        return dict.fromkeys(sorted(active, key=lambda e: (not e.is_own, -e.strength, e.row.id)))

    @cached_property
    def triggered(self) -> list[Card]:
        """The cards that can be due by more than a topic. The others are found through `matchers`."""
        return [self.card(each) for each in self.served if not each.is_topical]

    @cached_property
    def watched(self) -> list[CachedLesson]:
        """The lessons whose commands and checks are watched in every session, whether or not it was given them."""
        return [each for each in self.lessons.values() if each.row.source == "mined" or each.statement.check]

    def card(self, lesson: CachedLesson) -> Card:
        """A lesson's card for this caller. The team's copy of a lesson is unseen for as long as the caller's own is."""
        is_unseen = self._by_key[lesson.row.key][0].awaits_person
        return lesson.card if is_unseen == lesson.awaits_person else {**lesson.card, "unseen": is_unseen}

    @cached_property
    def _by_stance(self) -> dict[tuple[str, frozenset[str], bool], list[CachedLesson]]:
        """An index of lessons by what they are for or against.

        Many rules share a word, so comparing all that do would take quadratic time.
        """
        index = defaultdict(list)
        for lesson in self.lessons.values():
            for terms, is_for in lesson.stances:
                index[lesson.kind.name, terms, is_for].append(lesson)
        return index

    @cached_property
    def _active(self) -> dict[CachedLesson, None]:
        """The lessons in force. Pausing one copy pauses the other, but nobody else pauses a person's own rule."""
        paused = {each.row.key for each in self.lessons.values() if each.row.state == "paused"}
        active = (each for each in self.lessons.values() if each.row.state == "active")
        return {each: None for each in active if each.row.key not in paused or (each.is_own and each.kind.from_people)}

    def _twins(self, own: CachedLesson) -> set[CachedLesson]:
        """The shared lessons that say the same as one of the caller's own."""
        worded = self._like(own.kind, own.payload, own.cues, is_own=False) if own.kind.from_people else ()
        return {*worded, *(each for each in self._by_key[own.row.key] if not each.is_own)}

    def _like(self, kind: Kind[Any], payload: object, cues: Collection[str], is_own: bool) -> Iterator[CachedLesson]:
        """Those of the caller's own lessons, or of the shared ones, that say the same in other words."""
        if cues and (kind.name, is_own) not in self._by_cue:
            index = defaultdict(list)
            for lesson in (each for each in self.lessons.values() if each.kind is kind and each.is_own == is_own):
                for cue in lesson.cues:
                    index[cue].append(lesson)
            self._by_cue[kind.name, is_own] = index
        found = {each for cue in cues for each in self._by_cue[kind.name, is_own].get(cue, ())}
        return (each for each in sorted(found, key=lambda each: each.row.id) if kind.same(payload, each.payload))


async def visible_in(tx: Tx, project: str | None) -> Visible:
    """The caller's lessons in a project, from the cache. Call it before the transaction changes any lesson."""
    spaces = await tx.runtime.cache(LessonCache).current(tx, tx.caller.readable())
    kept, key = tx.runtime.cache(_kept), (project, *((each, each.generation) for each in spaces))
    found = kept[key] = kept.pop(key) if key in kept else Visible(spaces, project)
    if len(kept) > _MOST_KEPT:
        kept.popitem(last=False)
    return found


def _kept(_: Runtime) -> OrderedDict[object, Visible]:
    return OrderedDict()


def _precedence(lesson: CachedLesson) -> tuple[bool, datetime, UUID]:
    return lesson.is_own, lesson.row.seen_at, lesson.row.id


def _words(lesson: CachedLesson) -> object:
    return lesson.row.text, lesson.statement.on, lesson.statement.check
