"""The lessons that one caller has in one project, and which of them stand in for others."""

from collections import OrderedDict, defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import Any
from uuid import UUID

from wellworn.advice.cards import Card
from wellworn_app.access.caller import Space
from wellworn_app.context import Runtime, Tx
from wellworn_app.lessons.advice import cards
from wellworn_app.lessons.advice.cache import CachedLesson, CachedSpace, LessonCache
from wellworn_app.lessons.kinds.base import Kind
from wellworn_app.lessons.models import LessonRow, LogRow

_MOST_KEPT = 256


class Visible:
    def __init__(self, spaces: Sequence[CachedSpace], project: str | None) -> None:
        self.now, places = datetime.now(UTC), {project, None}
        self.matchers = [space.matchers[each] for space in spaces for each in places if each in space.matchers]
        held = (lesson for space in spaces for each in places for lesson in space.by_project.get(each, {}).values())
        # What was learned outside any project is not thereby about all of them.
        self.lessons = {each.row.id: each for each in held if each.row.project == project or each.statement.everywhere}
        self._by_key: dict[str, list[CachedLesson]] = defaultdict(list)
        for lesson in sorted(self.lessons.values(), key=lambda each: not _is_own(each)):
            self._by_key[lesson.row.key].append(lesson)
        self._by_cue: dict[str, dict[str, list[CachedLesson]]] = {}

    def has(self, space: Space | None, key: str) -> bool:
        return any(lesson.space == space for lesson in self._by_key.get(key, ()))

    def told(self, log: Sequence[LogRow]) -> list[LessonRow]:
        """The lessons that the log shows to have reached the agent."""
        return [self.lessons[e.lesson_id].row for e in log if e.reached_agent and e.lesson_id in self.lessons]

    def saying(self, kind: Kind[Any], payload: object, former_keys: Sequence[str] = ()) -> CachedLesson | None:
        """The lesson that this evidence is for, the caller's own if there are two."""
        keyed = (each for key in (kind.key(payload), *former_keys) for each in self._by_key.get(key, ()))
        like = (each for each in self._like(kind, kind.cues(payload)) if kind.same(payload, each.payload))
        return next((each for each in keyed if each.kind is kind), None) or next(like, None)

    def contradicted_by(self, kind: Kind[Any], payload: object) -> list[CachedLesson]:
        opposite = ((kind.name, terms, not is_for) for terms, is_for in kind.stances(payload))
        found = {each for stance in opposite for each in self._by_stance.get(stance, ())}
        rivals = sorted(found, key=lambda each: (not _is_own(each), each.row.id))
        return [each for each in rivals if each.row.state == "active" and kind.contradicts(payload, each.payload)]

    @cached_property
    def replaced_by(self) -> dict[UUID, UUID]:
        """Map each replaced lesson's id to its replacement's.

        It is never stored, so pausing or forgetting a lesson brings back what it replaced.
        """
        replaced = {}
        for lesson in filter(self._is_active, self.lessons.values()):
            rivals = self._by_key.get(lesson.row.replaces or "", [])
            if lesson.kind.from_people and lesson.payload:
                rivals = [*rivals, *self.contradicted_by(lesson.kind, lesson.payload)]
            for rival in (each for each in rivals if self._is_active(each) and each.row.key != lesson.row.key):
                loser, winner = sorted((lesson, rival), key=lambda each: (_is_own(each), each.row.seen_at, each.row.id))
                replaced[loser.row.id] = winner.row.id
        return replaced

    @cached_property
    def served(self) -> dict[CachedLesson, None]:
        """The lessons to serve: the caller's own first, then the strongest.

        Of an own and a shared lesson that say the same, only one is kept.
        """
        active = {
            each for each in self.lessons.values() if self._is_active(each) and each.row.id not in self.replaced_by
        }
        for own in [each for each in active if _is_own(each)]:
            for shared in [each for each in self._twins(own) if each in active and own in active]:
                # The team's is measured for all, so it is served unless the person's own says more.
                says_more = (own.kind.from_people or own.row.confirmed) and _words(own) != _words(shared)
                active.remove(shared if says_more else own)
        return dict.fromkeys(sorted(active, key=lambda e: (not _is_own(e), -cards.strength(e, self.now), e.row.id)))

    @cached_property
    def triggered(self) -> list[Card]:
        """The cards that can be due by more than a topic. The others are found through `matchers`."""
        return [self.card(each) for each in self.served if not cards.is_topical(each)]

    @cached_property
    def watched(self) -> list[CachedLesson]:
        """The lessons whose commands and checks are watched in every session, whether or not it was given them."""
        return [each for each in self.lessons.values() if each.row.source == "mined" or each.statement.check]

    def card(self, lesson: CachedLesson) -> Card:
        own = self._by_key[lesson.row.key][0]
        return cards.card(lesson, self.now, unseen=_is_own(own) and cards.awaits_person(own))

    @cached_property
    def _by_stance(self) -> dict[tuple[str, frozenset[str], bool], list[CachedLesson]]:
        """An index of lessons by what they are for or against.

        Many rules share a word, so comparing all that do would take quadratic time.
        """
        index = defaultdict(list)
        for lesson in (each for each in self.lessons.values() if each.payload):
            for terms, is_for in lesson.kind.stances(lesson.payload):
                index[lesson.kind.name, terms, is_for].append(lesson)
        return index

    def _is_active(self, lesson: CachedLesson) -> bool:
        """Whether a lesson is in force.

        Pausing one copy of a lesson pauses the other, but nobody else pauses a person's own rule.
        """
        copies = [lesson] if _is_own(lesson) and lesson.kind.from_people else self._by_key[lesson.row.key]
        return lesson.row.state == "active" and all(each.row.state != "paused" for each in copies)

    def _twins(self, own: CachedLesson) -> set[CachedLesson]:
        like = self._like(own.kind, own.cues) if own.kind.from_people else ()
        worded = [each for each in like if not _is_own(each) and own.kind.same(own.payload, each.payload)]
        return {each for each in (*self._by_key[own.row.key], *worded) if not _is_own(each)}

    def _like(self, kind: Kind[Any], cues: Collection[str]) -> Iterator[CachedLesson]:
        """The lessons of this kind that share a cue, the caller's own first."""
        if cues and kind.name not in self._by_cue:
            index = defaultdict(list)
            for lesson in (each for each in self.lessons.values() if each.kind is kind):
                for cue in lesson.cues:
                    index[cue].append(lesson)
            self._by_cue[kind.name] = index
        found = {each for cue in cues for each in self._by_cue[kind.name].get(cue, ())}
        yield from sorted(found, key=lambda each: (not _is_own(each), each.row.id))


async def visible_in(tx: Tx, project: str | None) -> Visible:
    """The caller's lessons in a project, from the cache. Call it before the transaction changes any lesson."""
    spaces = await tx.runtime.cache(LessonCache).current(tx, tx.caller.readable())
    kept, key = (
        tx.runtime.cache(_kept),
        (project, datetime.now(UTC).date(), *((each, each.generation) for each in spaces)),
    )
    found = kept[key] = kept.pop(key) if key in kept else Visible(spaces, project)
    if len(kept) > _MOST_KEPT:
        kept.popitem(last=False)
    return found


def _kept(_: Runtime) -> OrderedDict[object, Visible]:
    return OrderedDict()


def _is_own(lesson: CachedLesson) -> bool:
    return lesson.space.scope == "mine"


def _words(lesson: CachedLesson) -> object:
    return lesson.row.text, lesson.statement.on, lesson.statement.check
