"""Gives each lesson the vector of its topic. Until then it is matched by words alone."""

from datetime import UTC, datetime, timedelta
from uuid import UUID

import numpy as np
from sqlalchemy import bindparam, update

from wellworn_app.context import Context
from wellworn_app.jobs.job import JobFailure, Postpone, job
from wellworn_app.lessons import store
from wellworn_app.lessons.advice.cards import CachedLesson
from wellworn_app.lessons.tables import lessons
from wellworn_app.llm.embed import EmbedderUnavailable, NoEmbedder

_BATCH = 128


@job(at_start=True)
async def embed_lessons(ctx: Context, space_id: UUID) -> None:
    """Embed one batch of a space's lessons. The rest is another job, so that orgs take turns."""
    embedder, space = ctx.runtime.embedder, ctx.caller.space(space_id)
    waiting = store.ROWS.where(lessons.c.space_id == space_id, lessons.c.embedded_by.is_distinct_from(embedder.model))
    async with ctx.transaction() as tx:
        batch = await store.read(tx, waiting.limit(_BATCH))
    if not batch or isinstance(embedder, NoEmbedder):
        return
    topics = {row.id: topic for row in batch if (topic := CachedLesson(space, row).on.prompt)}
    try:
        found = await embedder.embed(list(topics.values())) if topics else ()
    except EmbedderUnavailable as failure:
        if failure.wait:
            raise Postpone(datetime.now(UTC) + timedelta(seconds=failure.wait), "embedder_unavailable") from None
        raise JobFailure("embedder_unavailable") from None
    vectors = {key: vector.astype(np.float16).tobytes() for key, vector in zip(topics, found, strict=True)}
    async with ctx.finishing() as tx:
        unchanged = update(lessons).where(lessons.c.id == bindparam("lesson"), lessons.c.revision == bindparam("read"))
        embedded = unchanged.values(embedded_by=embedder.model, generation=await store.next_generation(tx, space))
        await tx.execute(embedded, [{"lesson": e.id, "read": e.revision, "vector": vectors.get(e.id)} for e in batch])
        if len(batch) == _BATCH:
            tx.enqueue(embed_lessons, space_id)
