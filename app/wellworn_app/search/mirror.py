"""Keeps this process's indexes equal to the database.

Triggers note each change to a passage with its transaction's id. An index remembers the snapshot that it reflects, and
every search first asks for the changes that this snapshot did not see. So writers take no lock, no replica is ever
behind, and an index can be dropped at any time.
"""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from uuid import UUID

from wellworn_app.context import Reader, Runtime
from wellworn_app.search.index import SpaceIndex, Stored

# Changes are kept for twice this, so an index that has been idle for longer is loaded afresh.
IDLE_LIMIT = timedelta(hours=12)
LOAD_ROWS = 2000

# At least one row. `xid < xmax` passes over what a restore has brought from a cluster with higher ids. The sub-selects
# hide the arrays' lengths, which would make PostgreSQL plan the statement anew each time.
_CHANGES = """
SELECT pg_current_snapshot()::text, pg_current_xact_id_if_assigned() IS NULL, space, passage_ids FROM (SELECT) always
LEFT JOIN (
    unnest((SELECT $1::uuid[]), (SELECT $2::text[]::pg_snapshot[])) AS known (space, seen) CROSS JOIN LATERAL (
        SELECT passage_ids FROM passage_changes WHERE space_id = space
        AND xid >= pg_snapshot_xmin(seen) AND xid < pg_snapshot_xmax(pg_current_snapshot())
        AND NOT pg_visible_in_snapshot(xid, seen) OFFSET 0
    ) change
) ON true"""
# In the order of `Stored`.
_PASSAGES = """
SELECT id, uuid_send(episode_id), postings, traits, thread, wording, importance, date_part('epoch', occurred_at),
    coalesce(date_part('epoch', replaced_at), 'Infinity'), date_part('epoch', used_at),
    (SELECT halfvec_send(embedding) FROM vectors WHERE passage_id = passages.id AND model = $2)
FROM unnest($1::int8[]) AS wanted, LATERAL (SELECT * FROM passages WHERE id = wanted OFFSET 0) passages"""
_IDS = "SELECT ARRAY(SELECT id FROM passages WHERE space_id = $1 ORDER BY id)"


@dataclass(slots=True)
class Copy:
    index: SpaceIndex = field(default_factory=SpaceIndex)
    # None until it is loaded.
    seen: str | None = None
    checked_at: float = 0
    nbytes: int = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def usable(self) -> bool:
        idle = time.time() - self.checked_at > IDLE_LIMIT.total_seconds()
        return self.seen is not None and not idle and self.index.removed <= self.index.size // 2

    def reflects(self, snapshot: str) -> None:
        self.seen, self.checked_at = snapshot, time.time()


class Mirror:
    def __init__(self, runtime: Runtime) -> None:
        self._model = runtime.embedder.model
        self._budget = runtime.config.search_memory_mb * 1024 * 1024
        # Least recently searched first.
        self._copies: OrderedDict[UUID, Copy] = OrderedDict()

    async def current(self, reader: Reader, space_ids: Sequence[UUID]) -> list[SpaceIndex]:
        """The spaces' indexes, with everything that was committed before this call. One round trip if none changed."""
        # Row-level security would make such a space look empty and unchanged, to later callers too.
        assert {space.id for space in reader.caller.spaces}.issuperset(space_ids)
        copies = {space_id: self._copy(space_id) for space_id in space_ids}
        known = {space_id: copy.seen for space_id, copy in copies.items() if copy.usable}
        snapshot, changes = await self._changes(reader, known)
        behind = []
        for space_id, copy in copies.items():
            if space_id not in known or space_id in changes:
                behind.append(space_id)
            elif copy.seen == known[space_id] and not copy.lock.locked():
                copy.reflects(snapshot)
        for space_id in behind:
            async with copies[space_id].lock:
                await self._catch_up(reader, space_id, copies[space_id])
        if behind:
            self._evict(sparing=len(copies))
        return [copy.index for copy in copies.values()]

    def _copy(self, space_id: UUID) -> Copy:
        if space_id not in self._copies:
            self._copies[space_id] = Copy()
        self._copies.move_to_end(space_id)
        return self._copies[space_id]

    async def _changes(self, reader: Reader, known: dict[UUID, str | None]) -> tuple[str, dict[UUID, set[int]]]:
        rows = await reader.fetch(_CHANGES, list(known), list(known.values()))
        snapshot, only_reads, _, _ = rows[0]
        assert only_reads, "A transaction that has written may roll back, so it must not search."
        changes: dict[UUID, set[int]] = {}
        for _, _, space_id, ids in rows:
            if ids:
                changes.setdefault(space_id, set()).update(ids)
        return snapshot, changes

    async def _catch_up(self, reader: Reader, space_id: UUID, copy: Copy) -> None:
        # The rows read below may be newer than the snapshot. They are then read once more, which does no harm.
        usable = copy.usable
        snapshot, changes = await self._changes(reader, {space_id: copy.seen} if usable else {})
        if usable:
            changed = sorted(changes.get(space_id, ()))
            for start in range(0, len(changed), LOAD_ROWS):
                ids = changed[start : start + LOAD_ROWS]
                rows = await reader.fetch(_PASSAGES, ids, self._model)
                copy.index.put(rows)
                copy.index.remove(list(set(ids).difference(row[0] for row in rows)))
        else:
            copy.index = await self._load(reader, space_id)
        copy.reflects(snapshot)
        copy.nbytes = copy.index.nbytes

    async def _load(self, reader: Reader, space_id: UUID) -> SpaceIndex:
        [(ids,)] = await reader.fetch(_IDS, space_id)
        index, rows = SpaceIndex(), list[Stored]()
        index.reserve(len(ids))
        for start in range(0, len(ids), LOAD_ROWS):
            # Nobody else has this index yet, so a thread can fill it while the database reads on.
            reading = reader.fetch(_PASSAGES, ids[start : start + LOAD_ROWS], self._model)
            rows, _ = await asyncio.gather(reading, asyncio.to_thread(index.put, rows))
        if rows:
            await asyncio.to_thread(index.put, rows)
        return index

    def _evict(self, sparing: int) -> None:
        held = sum(copy.nbytes for copy in self._copies.values())
        while held > self._budget and len(self._copies) > sparing:
            held -= self._copies.popitem(last=False)[1].nbytes
