"""Searching episodes: a request's filters in the index's terms, and the index's hits as results."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

from wellworn.projects import normalise
from wellworn_app.access.caller import Space
from wellworn_app.context import Reader, Tx
from wellworn_app.episodes.models import EpisodeFields
from wellworn_app.episodes.schemas import LABELS, Result, SearchQuery
from wellworn_app.llm.embed import Vectors
from wellworn_app.search.index import Filter
from wellworn_app.search.passages import Source, label
from wellworn_app.search.ranking import Hit
from wellworn_app.search.service import Search

MAX_DUPLICATES = 20

# From `e.project` on, in the order of `Result`. With the array's length hidden, one plan serves every call.
_RESULTS = """
SELECT p.id, e.space_id, {more}, e.id, p.text, octet_length(p.text) < octet_length(e.text), e.project, e.kind,
    e.occurred_at, (SELECT name FROM members WHERE id = e.author_id), e.speaker, e.thread, e.source, e.document, e.tags,
    e.agent, e.end_user, e.session_id
FROM unnest((SELECT $1::int8[])) AS hit (id),
    LATERAL (SELECT id, episode_id, text FROM passages WHERE id = hit.id OFFSET 0) p,
    LATERAL (SELECT * FROM episodes WHERE id = p.episode_id OFFSET 0) e"""


def source_of(row: EpisodeFields) -> Source:
    labels = {name: [str(value)] for name in LABELS if (value := getattr(row, name))} | {"tag": row.tags}
    described = row.project, row.thread, row.speaker, row.importance
    return Source(row.id, row.text, row.occurred_at, *described, labels)


def filter_of(query: SearchQuery, any_of: Mapping[str, Sequence[str]] | None = None) -> Filter:
    """Translate a query into the index's filter.

    `any_of` names further labels, each with the values of which a result must have one.
    """
    labels = [[label(name, str(value))] for name in LABELS if (value := getattr(query, name))]
    labels += [[label("tag", tag)] for tag in query.tags]
    labels += [[label(name, value) for value in values] for name, values in (any_of or {}).items()]
    if query.project:
        labels.append([label("project", normalise(query.project)), label("project", "")])
    without = [label("document", document) for document in query.exclude_documents]
    without += [label("episode", episode.hex) for episode in query.exclude_episodes]
    if query.exclude_session:
        without.append(label("session_id", str(query.exclude_session)))
    return Filter(labels, without, query.since, query.until, query.as_of)


async def results_of(tx: Tx, hits: Sequence[Hit], explain: bool) -> list[Result]:
    """Fetch the results for hits. Their text is read here, under row-level security; the index holds none."""
    return [result for result, _ in await results_with(tx, hits, explain, "NULL")]


async def results_with(reader: Reader, hits: Sequence[Hit], explain: bool, more: str) -> list[tuple[Result, Any]]:
    """Like `results_of`, each with the value of `more`, an SQL expression about its episode `e`."""
    rows = await reader.fetch(_RESULTS.format(more=more), [hit.passage for hit in hits]) if hits else []
    by_passage, spaces = {row[0]: row for row in rows}, {space.id: space for space in reader.caller.spaces}
    results = []
    for hit in hits:
        if row := by_passage.get(hit.passage):
            _, space_id, extra, episode_id, text, partial, *described = row
            space, duplicates = spaces[space_id], [UUID(bytes=episode) for episode in hit.repeats[:MAX_DUPLICATES]]
            fields: list[Any] = [episode_id, text, partial, hit.score, space.scope, space.team, *described, duplicates]
            result = Result(*fields)
            result.explain = hit.explained() if explain else None
            results.append((result, extra))
    return results


async def by_keyword(tx: Tx, spaces: Sequence[Space], query: SearchQuery) -> list[Hit]:
    """Search by keyword alone. The transaction must not have written anything."""
    no_vector: asyncio.Future[Vectors | None] = asyncio.Future()
    no_vector.set_result(None)
    return await Search(query.query, no_vector, None).hits(
        tx, [space.id for space in spaces], filter_of(query), query.k
    )
