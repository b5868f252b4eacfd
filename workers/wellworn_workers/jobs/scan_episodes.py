from uuid import UUID

from wellworn_app.context import Context
from wellworn_app.facts import scanning
from wellworn_app.jobs.messages.facts import ScanEpisodes
from wellworn_workers.handlers import handles


@handles(ScanEpisodes, at_start=True)
async def scan_episodes(ctx: Context, space_id: UUID) -> None:
    """At a start, it also sets a newly named model to read what is stored."""
    await scanning.scan(ctx, space_id)
