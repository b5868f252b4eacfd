"""Each space's lessons as this process holds them for serving, brought up to date at every use."""

import asyncio
from collections import OrderedDict, defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

import msgspec
from sqlalchemy.dialects.postgresql import insert

from wellworn_app.access.caller import Space
from wellworn_app.context import Runtime, Tx
from wellworn_app.lessons.matching import Matcher
from wellworn_app.lessons.mining.names import Index
from wellworn_app.lessons.schemas import Kind, Source, State, Trigger
from wellworn_app.lessons.tables import shelves
from wellworn_app.lessons.usefulness.effects import Effect

_MOST_HELD = 100_000  # lessons, over all spaces

_REVISIONS = "SELECT space_id, revision, cleared FROM lesson_shelves WHERE space_id = ANY($1)"
_CHANGED = """
SELECT id, project, key, kind, source, "when", text, state, reason, pinned, origin, sessions, people, weight, seen_at,
    created_at, chances, (SELECT name FROM members WHERE id = author_id), trigger::text, effect::text, name_index,
    CASE WHEN embedded_by = $3 THEN vector END
FROM lessons WHERE space_id = $1 AND revision > $2"""


class Held(msgspec.Struct, gc=False):
    space: Space
    id: UUID
    project: str | None
    key: str
    kind: Kind
    source: Source
    when: str
    text: str
    state: State
    reason: str | None
    pinned: bool
    origin: str | None
    sessions: int
    people: int
    weight: float
    seen_at: datetime
    created_at: datetime
    chances: int
    author: str | None
    trigger: Trigger
    effect: Effect
    index: Index | None


class Shelf:
    def __init__(self) -> None:
        self.revision = 0
        self.lessons: dict[UUID, Held] = {}
        # By project: those that apply by a rule of their own, and those that apply by their words.
        self.ruled: dict[str | None, dict[UUID, Held]] = defaultdict(dict)
        self.worded: dict[str | None, Matcher] = defaultdict(Matcher)

    def put(self, space: Space, row: Sequence[Any]) -> None:
        *columns, trigger, effect, index, vector = row
        lesson = Held(
            space,
            *columns,
            trigger=msgspec.json.decode(trigger, type=Trigger) if trigger else _NO_TRIGGER,
            effect=msgspec.json.decode(effect, type=Effect) if effect else _UNMEASURED,
            index=msgspec.msgpack.decode(index, type=Index) if index else None,
        )  # type: ignore[misc]
        self.lessons[lesson.id] = lesson
        self.ruled[lesson.project].pop(lesson.id, None)
        if lesson.kind != "written" or lesson.pinned:
            self.ruled[lesson.project][lesson.id] = lesson
        if lesson.kind == "written":
            self.worded[lesson.project].put(lesson.id, lesson.when, lesson.text, vector, lesson.state == "active")


_NO_TRIGGER, _UNMEASURED = Trigger(), Effect()


class Shelves:
    def __init__(self, runtime: Runtime) -> None:
        self._model = runtime.embedder.model
        self._held: OrderedDict[UUID, Shelf] = OrderedDict()
        self._loading: dict[UUID, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def current(self, tx: Tx, spaces: Sequence[Space]) -> list[Shelf]:
        """Row-level security decides which there are. Call it before the transaction changes any lesson."""
        found = []
        for space_id, revision, _ in await tx.raw.fetch(_REVISIONS, [space.id for space in spaces]):
            shelf = self._held.get(space_id)
            if shelf is None or shelf.revision != revision:
                async with self._loading[space_id]:
                    shelf = await self._catch_up(tx, tx.caller.space(space_id))
            self._held[space_id] = shelf
            self._held.move_to_end(space_id)
            found.append(shelf)
        return found

    async def _catch_up(self, tx: Tx, space: Space) -> Shelf:
        shelf = self._held.get(space.id) or Shelf()
        for _, revision, cleared in await tx.raw.fetch(_REVISIONS, [space.id]):
            if not cleared <= shelf.revision <= revision:
                shelf = Shelf()
            for at, row in enumerate(await tx.raw.fetch(_CHANGED, space.id, shelf.revision, self._model), 1):
                shelf.put(space, row)
                if at % 500 == 0:
                    await asyncio.sleep(0)
            shelf.revision = revision
        while sum(len(held.lessons) for held in self._held.values()) > _MOST_HELD:
            self._held.popitem(last=False)
        return shelf


async def revise(tx: Tx, space: Space, *, removing: bool = False) -> int:
    """Take the space's turn to change its lessons, and get the revision that changed rows must carry."""
    changes = {"revision": shelves.c.revision + 1} | ({"cleared": shelves.c.revision + 1} if removing else {})
    first = insert(shelves).values(**space.columns, revision=1, cleared=0)
    revision: int = await tx.scalar(
        first.on_conflict_do_update(index_elements=["space_id"], set_=changes).returning(shelves.c.revision)
    )
    return revision
