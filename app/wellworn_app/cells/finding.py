"""Listing and searching cells. The read rule runs before the offset and the limit."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, get_args
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from wellworn_app.cells import rules, storing
from wellworn_app.cells.documents import document
from wellworn_app.cells.schemas import Cell, CellEvent, CellPage, CellQuery, CellSearch, CellType, FoundCells, Status
from wellworn_app.context import Context, Runtime, Tx
from wellworn_app.errors import Unavailable
from wellworn_app.llm.embed import NoEmbedder, Vectors
from wellworn_app.search.asking import ask

_FIRST_LOOK = 128
_FEW = 256
_LIST_BATCH = 256
_HIGHEST_SCORE = "SELECT coalesce(max(importance), 0) FROM cells WHERE space_id = $1"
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
        # SQL only narrows the rows down; `rules.may_read` decides.
        return await self.tx.raw.fetch(
            f"""SELECT id, public, created_by, owner_id, readable_by {_FOR_RANKING if self.ranking else ""}
            FROM cells WHERE space_id = $1 AND type = ANY($2) AND status = ANY($3) AND episode_id IS NOT NULL
            AND coalesce(expires_at > now(), true) AND (public OR $4 IN (created_by, owner_id) OR readable_by <> '{{}}')
            AND {"$5::text IS NULL" if self.owner_id is None else "owner_id = $5"} {tail}""",
            *(storing.space_of(self.tx.ctx).id, self.types or get_args(CellType), self.statuses, self.agent),
            *(self.owner_id, *more),
        )

    def readable(self, rows: list[Any]) -> list[Any]:
        return [row for row in rows if rules.may_read(self.agent, row)]


async def list_cells(ctx: Context, agent: str, query: CellQuery) -> CellPage:
    end = query.offset + query.limit
    ids: list[UUID] = []
    async with storing.among_cells(ctx).transaction(snapshot=True) as tx:
        selection = _Selection(tx, agent, query.owner_id, query.type and [query.type], [query.status])
        after, batch = UUID(int=0), min(end + 1, _LIST_BATCH)
        while len(ids) <= end:
            rows = await selection.fetch("AND id > $6 ORDER BY id LIMIT $7", after, batch)
            ids += [row["id"] for row in selection.readable(rows)]
            if len(rows) < batch:
                break
            after, batch = rows[-1]["id"], min(4 * batch, 16 * _LIST_BATCH)
        results = await _whole(tx, ids[query.offset : end])
    ctx.audit_later(CellEvent.LISTED, returned=len(results))
    return CellPage(results, len(results), len(ids) > end, query.offset, query.limit)


async def search(ctx: Context, agent: str, asked: CellSearch) -> FoundCells:
    end = asked.offset + asked.limit
    statuses: list[Status] = list(asked.status or ["active"])
    if asked.include_stale:
        statuses.append("stale")
    asking, space_id = await ask(ctx, asked.query), storing.space_of(ctx).id
    async with storing.among_cells(ctx).transaction(snapshot=True) as tx:
        selection = _Selection(tx, agent, asked.owner_id, asked.types, statuses, ranking=True)
        # These run while the query is being embedded. One owner's cells are often few enough to rank whole.
        owned = [] if asked.owner_id is None else await selection.fetch(f"LIMIT {_FEW + 1}")
        few = asked.owner_id is not None and len(owned) <= _FEW
        ceiling = 1 if few else await tx.raw.fetchval(_HIGHEST_SCORE, space_id)
        episodes, cosines = await asking.similarities(tx, space_id)
        if await asking.vector is None:
            reason = ctx.runtime.embedder.problem or "The embedder did not answer."
            raise Unavailable(f"Cells are searched by meaning, which needs embeddings. {reason} Listing still works.")
        if few:
            ranked = _ranked(selection.readable(owned), episodes, cosines)
        else:
            ranked = await _best(selection, episodes, cosines, end + 1, ceiling)
        results = await _whole(tx, [id for _, id in ranked[asked.offset : end]])
    ctx.audit_later(CellEvent.SEARCHED, returned=len(results))
    return FoundCells(results, len(results), len(ranked) > end, asked.offset, asked.limit, asked.query)


async def _best(
    selection: _Selection, episodes: NDArray[np.void], cosines: Vectors, wanted: int, ceiling: float
) -> list[tuple[float, UUID]]:
    """A ranking whose first `wanted` are those of a full scan. It skips cells too far for any score to lift them."""
    rows: dict[UUID, Any] = {}
    looked, reach = 0, max(_FIRST_LOOK, 2 * wanted)
    while reach < len(episodes) // 2 and cosines[reach] > 0:
        nearest = episodes[looked:reach].tobytes().hex(" ", 16).split()
        rows |= {
            row["id"]: row for row in selection.readable(await selection.fetch("AND episode_id = ANY($6)", nearest))
        }
        ranked = _ranked(list(rows.values()), episodes[:reach], cosines[:reach])
        looked, reach = reach, 4 * reach
        if len(ranked) >= wanted:
            least = (-ranked[wanted - 1][0] - rules.SCORE_WEIGHT * ceiling) / rules.SIMILARITY_WEIGHT - 1e-6
            reach = min(reach, int(np.count_nonzero(cosines >= least))) if least > 0 else reach
            if reach <= looked:
                return ranked
    return _ranked(selection.readable(await selection.fetch()), episodes, cosines)


def _ranked(rows: list[Any], episodes: NDArray[np.void], cosines: Vectors) -> list[tuple[float, UUID]]:
    """Negated ranks and ids, best first."""
    # The second half of an id is random, so it picks out these rows' passages in one pass.
    halves = np.frombuffer(b"".join([row["episode"] for row in rows]), np.int64)[1::2]
    theirs = np.flatnonzero(np.isin(episodes.view(np.int64)[1::2], halves))[::-1]
    # Passages come closest first, so going backwards leaves each episode with its best.
    closeness = dict(zip(episodes[theirs].tolist(), cosines[theirs].tolist(), strict=True))
    ranks = rules.ranks(rows, [closeness.get(row["episode"], 0) for row in rows], datetime.now(UTC))
    return sorted(zip((-ranks).tolist(), (row["id"] for row in rows), strict=True))


async def _whole(tx: Tx, ids: list[UUID]) -> list[Cell]:
    rows = await tx.raw.fetch(
        """SELECT cells.*, (SELECT text FROM episodes WHERE id = episode_id)
        FROM unnest($1::uuid[]) WITH ORDINALITY AS page (id, place) JOIN cells USING (id) ORDER BY place""",
        ids,
    )
    return [document(row) for row in rows]


class Embedding:
    """What `/spec` says of the embedder. Anyone may ask that, so a paid endpoint is measured only until it answers."""

    def __init__(self, runtime: Runtime) -> None:
        self._embedder = runtime.embedder
        self._width: int | None = None

    async def described(self) -> dict[str, object]:
        embedder = self._embedder
        if not self._width and (vector := await embedder.embed_query("width")) is not None:
            self._width = len(vector)
        provider = "none" if isinstance(embedder, NoEmbedder) else "openai-compatible" if embedder.remote else "local"
        return {"provider": provider, "dimensions": self._width}
