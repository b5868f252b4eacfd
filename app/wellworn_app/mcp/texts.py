"""Renders searches, episodes, transcripts and working items for the reading tools, a page at a time."""

from contextlib import suppress
from uuid import UUID

from msgspec.structs import replace

from wellworn.fence import fence
from wellworn_app import limits
from wellworn_app.context import Context
from wellworn_app.episodes.schemas import Episode, SearchQuery
from wellworn_app.errors import Invalid, NotFound
from wellworn_app.flows import recall
from wellworn_app.sessions import transcripts

_EPISODE_CHARS, _PART_CHARS = 20_000, 16_000


async def search_results(ctx: Context, query: SearchQuery) -> str:
    found = await recall.search(ctx, replace(query, max_chars=limits.CONTEXT_BYTES))
    return fence(recall.cited(found.results)) or "Nothing found."


def episode_page(episode: Episode, offset: int) -> str:
    about = [f"{episode.occurred_at:%Y-%m-%d}", episode.speaker or episode.author, episode.scope]
    about.append("web text" if "web" in episode.tags else None)
    return _page(f"[{episode.id}] {', '.join(filter(None, about))}", episode.text, offset, _EPISODE_CHARS)


async def transcript_page(ctx: Context, wanted: UUID, offset: int) -> str | None:
    """A page of one part, or the list of a session's parts. None if `wanted` is neither."""
    with suppress(NotFound):
        part = await transcripts.read(ctx, transcripts.with_id(wanted))
        return _page(f"[{part.id}] transcript, part {part.part}", part.text, offset, _PART_CHARS)
    try:
        transcript = await transcripts.overview(ctx, wanted)
    except NotFound:
        return None
    lines = [f"[{part.id}] part {part.part}, {part.bytes:,} bytes" for part in transcript.parts]
    return "\n".join(["This session's transcript. A part's id reads it.", *lines]) if lines else "It has no transcript."


async def transcript_list(ctx: Context) -> str:
    lines = [
        f"[{each.id}] {each.started_at:%Y-%m-%d %H:%M}, {each.harness}, {each.project or 'no project'}: "
        + " ".join((each.task or "")[:100].split())
        for each in await transcripts.newest(ctx)
    ]
    heading = "Your newest transcripts. A session's id lists its parts."
    return fence("\n".join([heading, *lines])) if lines else "You have no transcripts."


def item_page(text: str, offset: int) -> str:
    """A page of a working item. It is the model's own text, so it has no fence."""
    end = offset + _PART_CHARS
    if offset >= len(text):
        raise Invalid(f"The text has only {len(text):,} characters. Read it from a smaller offset.")
    return text[offset:end] + (f"\n[{len(text) - end:,} more characters from offset={end}]" if end < len(text) else "")


def _page(heading: str, text: str, offset: int, chars: int) -> str:
    end = offset + chars
    more = f"\n(More follows: call again with offset {end}.)" if end < len(text) else ""
    return fence(f"{heading}\n{text[offset:end]}") + more
