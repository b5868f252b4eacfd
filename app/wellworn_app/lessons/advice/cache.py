"""Each space's lessons as this process holds them, brought up to date at every use."""

import asyncio
from collections import OrderedDict, defaultdict
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from uuid import UUID

from sqlalchemy import case

from wellworn_app.access.caller import Space
from wellworn_app.context import Runtime, Tx
from wellworn_app.lessons import store
from wellworn_app.lessons.advice.cards import CachedLesson
from wellworn_app.lessons.advice.topic_match import Matcher
from wellworn_app.lessons.models import LessonRow
from wellworn_app.lessons.tables import lessons

_MOST_HELD = 100_000  # lessons, over all spaces
_GENERATIONS = "SELECT space_id, generation, cleared FROM lesson_generations WHERE space_id = ANY($1)"
_STORED = "SELECT project, id FROM lessons WHERE space_id = $1"


class CachedSpace:
    def __init__(self, space: Space) -> None:
        self.space, self.generation = space, 0
        self.day = datetime.now(UTC).date()  # Lessons weaken with age, so they are read anew each day.
        self.by_project: dict[str | None, dict[UUID, CachedLesson]] = defaultdict(dict)
        self.matchers: dict[str | None, Matcher] = defaultdict(Matcher)

    def put(self, row: LessonRow, vector: bytes | None) -> None:
        lesson = self.by_project[row.project][row.id] = CachedLesson(self.space, row)
        if lesson.on.prompt:
            self.matchers[row.project].put(row.id, lesson.on.prompt, row.text, vector)

    def keep_only(self, stored: Collection[tuple[str | None, UUID]]) -> None:
        for project, held in self.by_project.items():
            for lesson_id in [each for each in held if (project, each) not in stored]:
                if held.pop(lesson_id).on.prompt:
                    self.matchers[project].drop(lesson_id)


class LessonCache:
    def __init__(self, runtime: Runtime) -> None:
        self._vector = case((lessons.c.embedded_by == runtime.embedder.model, lessons.c.vector)).label("vector")
        self._held: OrderedDict[UUID, CachedSpace] = OrderedDict()
        self._loading: dict[UUID, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def current(self, tx: Tx, spaces: Sequence[Space]) -> list[CachedSpace]:
        """Bring the readable spaces' lessons up to date, and return them.

        Call it before the transaction changes any lesson.
        """
        found = []
        for space_id, generation, _ in sorted(map(tuple, await tx.raw.fetch(_GENERATIONS, [s.id for s in spaces]))):
            cached = self._held.get(space_id)
            if cached is None or (cached.generation, cached.day) != (generation, datetime.now(UTC).date()):
                async with self._loading[space_id]:
                    cached = self._held[space_id] = await self._catch_up(tx, tx.caller.space(space_id))
            self._held.move_to_end(space_id)
            found.append(cached)
        return found

    async def _catch_up(self, tx: Tx, space: Space) -> CachedSpace:
        cached = self._held.get(space.id) or CachedSpace(space)
        for _, generation, cleared in await tx.raw.fetch(_GENERATIONS, [space.id]):
            if cached.generation > generation or cached.day != datetime.now(UTC).date():
                cached = CachedSpace(space)
            elif 0 < cached.generation < cleared:
                cached.keep_only(set(map(tuple, await tx.raw.fetch(_STORED, space.id))))
            changed = store.ROWS.where(lessons.c.space_id == space.id, lessons.c.generation > cached.generation)
            for at, row in enumerate(await tx.all(changed.add_columns(self._vector)), 1):
                cached.put(store.to_lesson_row(row), row.vector)
                if at % 200 == 0:
                    await asyncio.sleep(0)
            cached.generation = generation
        while sum(len(each) for held in self._held.values() for each in held.by_project.values()) > _MOST_HELD:
            self._held.popitem(last=False)
        return cached
