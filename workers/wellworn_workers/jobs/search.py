from datetime import timedelta
from uuid import UUID

from wellworn_app.context import Context
from wellworn_app.jobs.messages.search import EmbedPassages, RetryEmbedding, SweepIndex
from wellworn_app.search import embedding
from wellworn_workers.handlers import handles

embed_passages = handles(EmbedPassages)(embedding.embed_waiting)
retry_embedding = handles(RetryEmbedding)(embedding.embed_set_aside)


@handles(SweepIndex, every=timedelta(minutes=10), at_start=True)
async def sweep_index(ctx: Context, space_id: UUID) -> None:
    async with ctx.finishing() as tx:
        await embedding.sweep(tx, space_id)
