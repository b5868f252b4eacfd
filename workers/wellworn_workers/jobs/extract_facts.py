from uuid import UUID

from wellworn_app.context import Context
from wellworn_app.facts import extracting
from wellworn_app.jobs.messages.facts import ExtractFacts
from wellworn_workers.handlers import handles


@handles(ExtractFacts)
async def extract_facts(ctx: Context, target: UUID) -> None:
    await extracting.extract(ctx, target)
