"""Listing and searching cells. The read rule runs before the offset and the limit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args
from uuid import UUID

import numpy as np

from wellworn_app.cells import rules, store
from wellworn_app.cells.ranking import Candidates
from wellworn_app.cells.schemas import Cell, CellEvent, CellPage, CellQuery, CellSearch, CellType, FoundCells, Status
from wellworn_app.cells.serializers import document
from wellworn_app.context import Context, Runtime, Tx
from wellworn_app.errors import Unavailable
from wellworn_app.llm.embed import NoEmbedder, Vectors
from wellworn_app.search.index import Filter, SpaceIndex
from wellworn_app.search.service import start_search

_LIST_BATCH = 256
_FOR_RANKING = ", uuid_send(episode_id) AS episode, importance, confidence, decay_rate, created_at, last_accessed_at"


@dataclass(frozen=True)
class _Selection:
    """The live cells that pass a request's filters, with just enough of each to judge and rank it."""

    tx: Tx
    agent: str
    owner_id: str | None
    types: Sequence[CellType] | None
    statuses: Sequence[Status]
    ranking: bool = False

    async def fetch(self, tail: str = "", *more: object) -> list[Any]:
        return await self._rows(f"{self._select} {tail}", *more)

    async def if_at_most(self, count: int) -> list[Any] | None:
        """The rows, or None if there are more than `count`. The database then sends only one."""
        rows = await self._rows(
            f"""WITH found AS ({self._select} LIMIT $6 + 1), size AS (SELECT count(*) > $6 AS too_many FROM found)
            SELECT found.*, too_many FROM found, size LIMIT (SELECT 1 FROM size WHERE too_many)""",
            count,
        )
        return None if rows and rows[0]["too_many"] else rows

    async def whole(self, ids: list[UUID]) -> list[Cell]:
        rows = await self._rows(
            f"""SELECT cell.* FROM unnest($6::uuid[]) AS page (cell_id), LATERAL (
                SELECT *, (SELECT text FROM episodes WHERE id = episode_id) {self._narrowed} AND id = cell_id OFFSET 0
            ) cell""",
            ids,
        )
        by_id = {row["id"]: row for row in self.readable(rows)}
        return [document(by_id[each]) for each in ids if each in by_id]

    @property
    def _select(self) -> str:
        return f"SELECT id, public, created_by, owner_id, readable_by{_FOR_RANKING * self.ranking} {self._narrowed}"

    @property
    def _narrowed(self) -> str:
        # SQL only narrows the rows down; `rules.may_read` decides.
        return f"""FROM cells WHERE space_id = $1 AND type = ANY($2) AND status = ANY($3) AND episode_id IS NOT NULL
            AND coalesce(expires_at > now(), true) AND (public OR $4 IN (created_by, owner_id) OR readable_by <> '{{}}')
            AND {"$5::text IS NULL" if self.owner_id is None else "owner_id = $5"}"""

    async def _rows(self, statement: str, *more: object) -> list[Any]:
        given = store.space_of(self.tx.ctx).id, self.types or get_args(CellType), self.statuses, self.agent
        return await self.tx.raw.fetch(statement, *given, self.owner_id, *more)

    def readable(self, rows: list[Any]) -> list[Any]:
        return [row for row in rows if rules.may_read(self.agent, row)]


async def list_cells(ctx: Context, agent: str, query: CellQuery) -> CellPage:
    end = query.offset + query.limit
    ids: list[UUID] = []
    async with store.in_cells_space(ctx).transaction(snapshot=True) as tx:
        selection = _Selection(tx, agent, query.owner_id, query.type and [query.type], [query.status])
        after, batch = UUID(int=0), min(end + 1, _LIST_BATCH)
        while len(ids) <= end:
            rows = await selection.fetch("AND id > $6 ORDER BY id LIMIT $7", after, batch)
            ids += [row["id"] for row in selection.readable(rows)]
            if len(rows) < batch:
                break
            after, batch = rows[-1]["id"], min(4 * batch, 16 * _LIST_BATCH)
        results = await selection.whole(ids[query.offset : end])
    ctx.audit_later(CellEvent.LISTED, returned=len(results))
    return CellPage(results, len(results), len(ids) > end, query.offset, query.limit)


async def search(ctx: Context, agent: str, asked: CellSearch) -> FoundCells:
    end = asked.offset + asked.limit
    statuses: list[Status] = list(asked.status or ["active"])
    if asked.include_stale:
        statuses.append("stale")
    asking = await start_search(ctx, asked.query)
    async with store.in_cells_space(ctx).transaction() as tx:
        selection = _Selection(tx, agent, asked.owner_id, asked.types, statuses, ranking=True)
        [index] = await asking.indexes(tx, [store.space_of(ctx).id])
        passages = np.flatnonzero(index.eligible(Filter()))
        # Few cells are ranked whole, and are read while the query is embedded. The more there are, the sooner
        # enough of them turn up among the most promising passages; the two costs meet near this root.
        few = await selection.if_at_most(min(math.isqrt(10 * (end + 1) * len(passages)), len(passages)))
        contenders = None if few is None else Candidates(selection.readable(few), index, passages)
        if (vector := await asking.vector) is None:
            reason = ctx.runtime.embedder.problem or "The embedder did not answer."
            raise Unavailable(f"Cells are searched by meaning, which needs embeddings. {reason} Listing still works.")
        ranked = contenders.best(vector, end + 1) if contenders else await _best(selection, index, vector, end + 1)
        results = await selection.whole([id for _, id in ranked[asked.offset : end]])
    ctx.audit_later(CellEvent.SEARCHED, returned=len(results))
    return FoundCells(results, len(results), len(ranked) > end, asked.offset, asked.limit, asked.query)


async def _best(selection: _Selection, index: SpaceIndex, vector: Vectors, wanted: int) -> list[tuple[float, UUID]]:
    """Find the top cells, as a full scan would. A score never exceeds a cell's importance, so most need not be read."""
    passages = np.flatnonzero(index.eligible(Filter()))
    bounds = rules.rank(index.vectors.cosines(passages, vector), index.importance[passages]) + 1e-6
    reach = 3 * wanted
    while reach < len(passages) // 2:
        order = np.argpartition(-bounds, reach)
        promising, best_left_out = passages[order[:reach]], bounds[order[reach]]
        episodes = index.episode[promising].tobytes().hex(" ", 16).split()
        cells = selection.readable(await selection.fetch("AND episode_id = ANY($6)", episodes))
        ranked = Candidates(cells, index, promising).best(vector, wanted)
        if len(ranked) == wanted and ranked[-1][0] > best_left_out:
            return ranked
        enough = int(np.count_nonzero(bounds >= ranked[-1][0])) if len(ranked) == wanted else len(passages)
        reach = max(reach + 1, min(4 * reach, enough))
    return Candidates(selection.readable(await selection.fetch()), index, passages).best(vector, wanted)


class EmbedderSpec:
    """The embedder's description for `/spec`.

    That route is public, so a paid endpoint is probed only until it answers.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._embedder = runtime.embedder
        self._width: int | None = None

    async def described(self) -> dict[str, object]:
        embedder = self._embedder
        if not self._width and (vector := await embedder.embed_query("width")) is not None:
            self._width = len(vector)
        provider = "none" if isinstance(embedder, NoEmbedder) else "openai-compatible" if embedder.remote else "local"
        return {"provider": provider, "dimensions": self._width}
