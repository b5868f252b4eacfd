"""The jobs in which a model writes a space's part of a brief, from all the evidence and never from the last brief."""

from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from wellworn_app.accounts import model_use
from wellworn_app.briefs import evidence
from wellworn_app.briefs.prompts import PROMPT, Briefing, grounded
from wellworn_app.briefs.schemas import Line
from wellworn_app.briefs.tables import brief_sources, briefs
from wellworn_app.context import Context, Tx
from wellworn_app.episodes.tables import episodes
from wellworn_app.facts import store
from wellworn_app.facts.tables import claims, mentions
from wellworn_app.jobs.job import JobFailure, job

# A brief that nobody has read for this long is rewritten only when someone does.
KEPT_FRESH = timedelta(days=7)


@job()
async def refresh_briefs(ctx: Context, space_id: UUID) -> None:
    async with ctx.finishing() as tx:
        lately_read = (briefs.c.space_id == space_id) & (briefs.c.asked_at > func.now() - KEPT_FRESH)
        for brief_id in await tx.scalars(select(briefs.c.id).where(lately_read, briefs.c.news != _change_count())):
            tx.enqueue(write_brief, space_id, brief_id)


@job(calls_model=True)
async def write_brief(ctx: Context, brief_id: UUID) -> None:
    """Have the model rewrite one brief. On any failure the old lines stay."""
    [space], this = ctx.caller.spaces, briefs.c.id == brief_id
    async with ctx.transaction() as tx:
        brief = await tx.first(select(briefs, _change_count().label("news_now")).where(this))
        if not brief or not model_use.has_model(ctx.runtime):
            return
        found = await evidence.gather(tx, space, brief.subject, brief.project)
        basis = sorted(key for line in found for key in line.evidence)
        if basis == brief.basis and not brief.refresh_asked_at:
            await tx.execute(update(briefs).where(this).values(news=brief.news_now))
            return
    shown = _fitting(found, model_use.room(ctx.runtime) * 2 // 3)
    items = [{"n": n, "kind": line.part, "date": line.date, "text": line.text} for n, line in enumerate(shown)]
    prompt = PROMPT.for_at_most(len(shown))
    reply = await model_use.ask(ctx, prompt, {"subject": brief.subject, "items": items}) if shown else Briefing([])
    lines = grounded(reply, shown)
    if shown and brief.lines and not lines:
        raise JobFailure("model_bad_reply")
    sources = {episode_id for line in shown for episode_id in line.episode_ids}
    async with ctx.finishing() as tx:
        await model_use.count_rejected(tx, len(reply.lines) - len(lines))
        await store.lock(tx, [space.id])
        held = select(episodes.c.id).where(episodes.c.id.in_(sources)).with_for_update(read=True, key_share=True)
        if len(await tx.scalars(held)) < len(sources):
            tx.enqueue(write_brief, space.id, brief_id)  # A source was forgotten during the call.
            return
        if not sources:
            await tx.execute(delete(briefs).where(this))
        written = {"lines": lines, "basis": basis, "news": brief.news_now, "written_at": func.now()}
        still_asked = func.nullif(briefs.c.refresh_asked_at, brief.refresh_asked_at)
        if (await tx.execute(update(briefs).where(this).values(**written, refresh_asked_at=still_asked))).rowcount:
            await tx.execute(delete(brief_sources).where(brief_sources.c.brief_id == brief_id))
            await record_sources(tx, space.id, brief_id, sources)


async def record_sources(tx: Tx, space_id: UUID, brief_id: UUID, episode_ids: set[UUID]) -> None:
    """Record a brief's sources, so that it is deleted when any of these episodes is."""
    if rows := [{"space_id": space_id, "brief_id": brief_id, "episode_id": each} for each in episode_ids]:
        await tx.execute(insert(brief_sources).on_conflict_do_nothing(), rows)


def _fitting(lines: Sequence[Line], room: int) -> list[Line]:
    kept = []
    for line in lines:
        if (size := len(line.text) + 60) <= room:
            kept.append(line)
            room -= size
    return kept


def _change_count() -> ColumnElement[int]:
    """A count that changes when something is learned about a brief's subject."""
    said, mentioned = (
        select(func.count())
        .where(table.c.space_id == briefs.c.space_id, table.c.subject_key == briefs.c.subject_key)
        .scalar_subquery()
        for table in (claims, mentions)
    )
    return said + mentioned
