"""One query, from its text to its hits. The model embeds it while the database is asked what has changed."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cached_property
from uuid import UUID

from wellworn_app.context import Context, Reader, Runtime
from wellworn_app.llm.embed import Vectors
from wellworn_app.search import relevance
from wellworn_app.search.index import Filter, SpaceIndex
from wellworn_app.search.mirror import Mirror
from wellworn_app.search.query import Query
from wellworn_app.search.ranking import Hit, Ranking
from wellworn_app.search.relevance import Calibration

# The floor picks from at least this many of the best.
CONSIDERED = 10


class _Calibrations:
    def __init__(self, _: Runtime) -> None:
        self.known: Calibration | None = None


class Search:
    """One search, made by `start_search` before a connection is taken.

    A transaction that has written must not search.
    """

    def __init__(
        self,
        text: str,
        vector: "asyncio.Future[Vectors | None]",
        calibration: Calibration | None,
        now: datetime | None = None,
    ) -> None:
        """With a `calibration`, it finds only what passes the relevance floor."""
        self.text, self.vector, self._calibration = text, vector, calibration
        self._now = now or datetime.now(UTC)

    @cached_property
    def query(self) -> Query:
        """The parsed query. Parsing waits for its first use, so that the embedding thread gets started first."""
        return Query.read(self.text, self._now)

    async def indexes(self, reader: Reader, space_ids: Sequence[UUID]) -> list[SpaceIndex]:
        return await reader.runtime.cache(Mirror).current(reader, space_ids)

    async def hits(self, reader: Reader, space_ids: Sequence[UUID], wanted: Filter, count: int) -> list[Hit]:
        if self._calibration and relevance.is_chatter(self.text):
            return []
        indexes = await self.indexes(reader, space_ids)
        if self._calibration is None:
            return Ranking(indexes, self.query, wanted, count).best(await self.vector)
        hits = Ranking(indexes, self.query, wanted, max(count, CONSIDERED)).best(await self.vector)
        return [hit for hit in hits if relevance.relevance(hit, self._calibration.chance) >= relevance.FLOOR][:count]

    def admits(self, passage: str) -> bool:
        """Whether a hit passes the part of the relevance floor that needs its text, which the index does not hold."""
        return (
            not self._calibration
            or self._calibration.is_multilingual
            or relevance.is_trustworthy_match(self.text, passage)
        )


async def start_search(ctx: Context, text: str, *, relevant_only: bool = False, now: datetime | None = None) -> Search:
    embedder = ctx.runtime.embedder
    vector = asyncio.ensure_future(embedder.embed_query(text))
    if embedder.remote:
        await vector  # No connection is held while another machine answers.
    if not relevant_only:
        return Search(text, vector, None, now)
    calibrations = ctx.runtime.shared(_Calibrations)
    calibrations.known = calibrations.known or await relevance.calibrate(embedder)
    return Search(text, vector, calibrations.known or Calibration(), now)
