"""Recall: a search that someone asked for, and what is worth saying unasked."""

from collections.abc import Mapping, Sequence
from uuid import UUID

import msgspec

from wellworn.citation import cite
from wellworn.projects import normalise
from wellworn.redaction import redact
from wellworn_app import limits
from wellworn_app.context import Context
from wellworn_app.episodes import search as episode_search
from wellworn_app.episodes.schemas import EpisodeEvent, Result, SearchQuery, SearchResults
from wellworn_app.errors import Invalid, TooLarge
from wellworn_app.facts.results import page_of
from wellworn_app.flows.activity import own_tasks
from wellworn_app.search.service import start_search
from wellworn_app.search.usage import Uses

# Paging ends here.
DEEPEST = 1000
# The first few results of a search count as used.
USED = 3


async def search(ctx: Context, query: SearchQuery, any_of: Mapping[str, Sequence[str]] | None = None) -> SearchResults:
    if len(query.query) > limits.QUERY_CHARS:
        raise TooLarge(f"A query holds at most {limits.QUERY_CHARS:,} characters. Shorten it.")
    if not query.query.strip():
        raise Invalid("The query is empty. Say what to look for.")
    spaces = ctx.caller.readable(query.scope, query.project and normalise(query.project))
    start = int(query.cursor or 0)
    end = min(start + query.k, DEEPEST)
    if (tasks := await own_tasks(ctx, query)) is not None:
        ctx.audit_later(EpisodeEvent.SEARCHED, results=len(tasks))
        listed = _within(tasks[: query.k], query.max_chars) if query.max_chars else tasks[: query.k]
        return SearchResults(listed, str(end) if len(tasks) > query.k and end < DEEPEST else None)
    started = await start_search(ctx, redact(query.query), relevant_only=query.relevant_only, now=query.as_of)
    async with ctx.reading() as reader:
        wanted = episode_search.filter_of(query, any_of)
        hits = await started.hits(reader, [space.id for space in spaces], wanted, end + 1)
        results, pushed_out = await page_of(reader, query, started, hits[start:end])
    end -= pushed_out
    if query.max_chars:
        results = _within(results, query.max_chars)
    for result in [] if start else results[:USED]:
        space = next(space for space in spaces if (space.scope, space.team) == (result.scope, result.team))
        ctx.runtime.shared(Uses).note(space, result.episode_id)
    ctx.audit_later(EpisodeEvent.SEARCHED, results=len(results))
    return SearchResults(results, str(end) if end < min(len(hits), DEEPEST) else None)


async def unasked(ctx: Context, text: str, project: str | None, session_id: UUID, max_chars: int) -> list[Result]:
    """Search for what to show an agent that is about to work on `text`: only the relevant, and within the budget."""
    text = text.strip()[: limits.QUERY_CHARS]
    if not text:
        return []
    query = SearchQuery(text, 8, project=project, exclude_session=session_id, relevant_only=True, max_chars=max_chars)
    return (await search(ctx, query)).results


def cited(results: Sequence[Result]) -> str:
    return "\n".join(cite(msgspec.to_builtins(result)) for result in results)


def _within(results: Sequence[Result], budget: int) -> list[Result]:
    """Keep the whole results that fit a budget, best first. One that does not fit gives way to shorter ones."""
    kept = []
    for result in results:
        if len(result.text) <= budget:
            kept.append(result)
            budget -= len(result.text)
    return kept
