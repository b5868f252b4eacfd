"""Remembering: store an episode and ask for what is learned from it."""

from collections.abc import Sequence

from wellworn_app.context import Tx, idempotent
from wellworn_app.episodes import writing
from wellworn_app.episodes.schemas import EpisodeRef, NewEpisode


@idempotent
async def remember(tx: Tx, drafts: Sequence[NewEpisode]) -> list[EpisodeRef]:
    return await writing.add(tx, drafts)
