"""Putting episodes into the index. Taking them out needs no call: passages go with their episode."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from wellworn_app.access.caller import Space
from wellworn_app.compute import compute
from wellworn_app.context import Tx
from wellworn_app.jobs.queue import SOON
from wellworn_app.llm.embed import NoEmbedder
from wellworn_app.search.jobs import BATCH, embed_passages
from wellworn_app.search.passages import Entry, Source, entries

# Encoding a statement holds up the event loop.
_ROWS = 1000
_INSERT = """
INSERT INTO passages (
    org_id, space_id, used_at, episode_id, occurred_at, importance, text, heading, postings, traits, thread, wording)
SELECT $1, $2, least(occurred_at, now()), * FROM unnest(
    $3::uuid[], $4::timestamptz[], $5::real[], $6::text[], $7::text[], $8::bytea[], $9::int2[], $10::int8[], $11::int8[]
) AS given (episode_id, occurred_at)"""
_INHERIT = """
WITH heirs AS (
    UPDATE passages heir SET used_at = was.used_at, replaced_at = was.replaced_at, embedded_by = was.embedded_by
    FROM passages was WHERE was.id = ANY($1)
        AND heir.id <> ALL($1) AND (heir.episode_id, heir.text) = (was.episode_id, was.text)
    RETURNING heir.id, was.id AS old_id)
INSERT INTO vectors (passage_id, model, space_id, embedding)
SELECT heirs.id, model, space_id, embedding FROM heirs JOIN vectors ON passage_id = old_id"""


async def cut(sources: Sequence[Source], tx: Tx | None = None) -> list[tuple[Source, list[Entry]]]:
    """Cut episodes into passages. In a transaction, give it."""
    found = await (tx.compute if tx else compute)(_entries, sources, chars=sum(len(source.text) for source in sources))
    return list(zip(sources, found, strict=True))


def _entries(sources: Sequence[Source]) -> list[list[Entry]]:
    return [list(entries(source)) for source in sources]


async def add(tx: Tx, space: Space, cut: Sequence[tuple[Source, Sequence[Entry]]]) -> None:
    """Index episodes.

    They are found by keyword as soon as this commits, and by meaning once a job has embedded them.
    """
    rows: list[tuple[Any, ...]] = [
        (source.id, source.occurred_at, source.importance, *entry) for source, found in cut for entry in found
    ]
    for start in range(0, len(rows), _ROWS):
        await tx.raw.execute(_INSERT, space.org_id, space.id, *zip(*rows[start : start + _ROWS], strict=True))
    if not isinstance(tx.runtime.embedder, NoEmbedder):
        tx.enqueue(embed_passages, space.id, delay=SOON if len(rows) < BATCH else timedelta())


async def refile(tx: Tx, space: Space, cut: Sequence[tuple[Source, Sequence[Entry]]]) -> None:
    """Index episodes again, under new labels. A passage's terms never change, so new ones take over from the old."""
    ids = [source.id for source, _ in cut]
    old = [row["id"] for row in await tx.raw.fetch("SELECT id FROM passages WHERE episode_id = ANY($1)", ids)]
    await add(tx, space, cut)
    await tx.raw.execute(_INHERIT, old)
    await tx.raw.execute("DELETE FROM passages WHERE id = ANY($1)", old)


async def replace(tx: Tx, replaced_at: Mapping[UUID, datetime | None]) -> None:
    """Mark episodes as replaced, so that searches pass over them from these times on."""
    if replaced_at:
        await tx.raw.execute(
            """UPDATE passages SET replaced_at = given.at FROM unnest($1::uuid[], $2::timestamptz[]) AS given (id, at)
            WHERE episode_id = given.id""",
            list(replaced_at),
            list(replaced_at.values()),
        )


async def reweigh(tx: Tx, episode_ids: Sequence[UUID], importance: float) -> None:
    await tx.raw.execute("UPDATE passages SET importance = $2 WHERE episode_id = ANY($1)", episode_ids, importance)
