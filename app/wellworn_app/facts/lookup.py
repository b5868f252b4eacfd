"""A search by keyword alone, for callers that look for the very words."""

import asyncio
from collections.abc import Sequence

from wellworn_app.access.caller import Space
from wellworn_app.context import Tx
from wellworn_app.episodes.finding import SearchQuery, filter_of
from wellworn_app.llm.embed import Vectors
from wellworn_app.search.asking import Asking
from wellworn_app.search.ranking import Hit


async def by_keyword(tx: Tx, spaces: Sequence[Space], query: SearchQuery) -> list[Hit]:
    """The transaction must not have written anything."""
    no_vector: asyncio.Future[Vectors | None] = asyncio.Future()
    no_vector.set_result(None)
    return await Asking(query.query, no_vector, None).hits(
        tx, [space.id for space in spaces], filter_of(query), query.k
    )
