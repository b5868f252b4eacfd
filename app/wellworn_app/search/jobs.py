"""Giving passages their vectors. Each passage names the model that it has one from, so the work resumes anywhere."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from wellworn_app.context import Context
from wellworn_app.jobs.job import Job, JobFailure, Postpone, job
from wellworn_app.llm.embed import EmbedderUnavailable, NoEmbedder

BATCH = 64
# The cores rest while a batch is stored, so a local model takes larger ones.
LOCAL_BATCH = 256

# Two ranges, because an index cannot serve `<>`. New passages, which have '', come first.
_WAITING = """
(SELECT id, heading || text AS text FROM passages WHERE space_id = $1 AND failures = 0 AND embedded_by < $2
    ORDER BY embedded_by, id LIMIT $3)
UNION ALL
(SELECT id, heading || text FROM passages WHERE space_id = $1 AND failures = 0 AND embedded_by > $2
    ORDER BY embedded_by, id LIMIT $3)
LIMIT $3"""
_SET_ASIDE = """
SELECT id, heading || text AS text, failures FROM passages WHERE space_id = $1 AND failures > 0
ORDER BY failures, embedded_by, id LIMIT $2"""
# Whoever holds a passage is about to change or delete it, and waiting could deadlock. It is picked up again if need be.
_UNLOCKED = "id = ANY (ARRAY(SELECT id FROM passages WHERE id = ANY($1) FOR NO KEY UPDATE SKIP LOCKED))"


@job()
async def embed_passages(ctx: Context, space_id: UUID) -> None:
    """Embed one batch of a space's passages.

    The rest is another job, so that orgs take turns. What fails is set aside and holds up nothing.
    """
    if isinstance(ctx.runtime.embedder, NoEmbedder):
        return
    size = BATCH if ctx.runtime.embedder.remote else LOCAL_BATCH
    async with ctx.transaction() as tx:
        batch = await tx.raw.fetch(_WAITING, space_id, ctx.runtime.embedder.model, size + 1)
    if batch:
        await _embed(ctx, space_id, batch[:size], embed_passages if len(batch) > size else None)


@job(calls_model=True)
async def retry_embedding(ctx: Context, space_id: UUID) -> None:
    if isinstance(ctx.runtime.embedder, NoEmbedder):
        return
    async with ctx.transaction() as tx:
        waiting = await tx.raw.fetch(_SET_ASIDE, space_id, BATCH)
    # A batch that has failed twice goes one passage at a time, in case one text is the cause.
    for batch in [waiting] if waiting and waiting[0]["failures"] == 1 else [[each] for each in waiting]:
        if not await _embed(ctx, space_id, batch, retry_embedding):
            raise JobFailure("embedder_unavailable")


async def embed_now(ctx: Context, space_id: UUID, episode_ids: Sequence[UUID]) -> None:
    """Embed committed episodes that must be found by meaning at once.

    If the embedder is away, the job does it later.
    """
    if ctx.runtime.embedder.problem is None:
        async with ctx.transaction() as tx:
            batch = await tx.raw.fetch(
                "SELECT id, heading || text AS text FROM passages WHERE episode_id = ANY($1) AND embedded_by <> $2",
                episode_ids,
                ctx.runtime.embedder.model,
            )
        if batch:
            await _embed(ctx, space_id, batch[:BATCH], None)


@job(periodic=True, at_start=True)
async def sweep_index(ctx: Context, space_id: UUID) -> None:
    """Queue the embedding that a change of model, or a failure, has left to do."""
    async with ctx.finishing() as tx:
        if not isinstance(tx.runtime.embedder, NoEmbedder):
            if await tx.raw.fetch(_WAITING, space_id, tx.runtime.embedder.model, 1):
                tx.enqueue(embed_passages, space_id)
            if await tx.raw.fetch(_SET_ASIDE, space_id, 1):
                tx.enqueue(retry_embedding, space_id)


async def _embed(ctx: Context, space_id: UUID, batch: Sequence[Any], then: Job | None) -> bool:
    embedder = ctx.runtime.embedder
    ids = [passage["id"] for passage in batch]
    try:
        vectors = dict(zip(ids, await embedder.embed([passage["text"] for passage in batch]), strict=True))
    except EmbedderUnavailable as failure:
        if failure.wait and then:
            raise Postpone(datetime.now(UTC) + timedelta(seconds=failure.wait), "embedder_unavailable") from None
        # A rate limit or an outage is no reason to try the texts one by one.
        failures = "failures + 1" if failure.may_be_the_text else "greatest(failures, 1)"
        async with ctx.transaction() as tx:
            await tx.raw.execute(f"UPDATE passages SET failures = {failures} WHERE {_UNLOCKED}", ids)
            if then is not retry_embedding:
                tx.enqueue(retry_embedding, space_id)
            if then is embed_passages:
                tx.enqueue(then, space_id)
        return False
    async with ctx.transaction() as tx:
        done = await tx.raw.fetch(
            f"""WITH done AS (UPDATE passages SET embedded_by = $2, failures = 0 WHERE {_UNLOCKED} RETURNING id),
                stale AS (DELETE FROM vectors WHERE passage_id = ANY (ARRAY(SELECT id FROM done)))
            SELECT id FROM done""",
            ids,
            embedder.model,
        )
        await tx.raw.executemany(
            """INSERT INTO vectors (passage_id, model, space_id, embedding) VALUES ($1, $2, $3, $4::real[]::halfvec)
            ON CONFLICT DO NOTHING""",
            [(each, embedder.model, space_id, vectors[each].tolist()) for (each,) in done],
        )
        if then or len(done) < len(ids):
            tx.enqueue(then or embed_passages, space_id)
    return True
