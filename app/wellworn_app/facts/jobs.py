"""The jobs that extract facts from each new episode: by patterns, then by a model if there is one."""

import asyncio
from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import Text, any_, delete, func, literal, select, update
from sqlalchemy.dialects.postgresql import ARRAY

from wellworn.fence import strip_served
from wellworn_app.access.caller import Space
from wellworn_app.accounts import model_use
from wellworn_app.compute import compute
from wellworn_app.context import Context, Tx
from wellworn_app.db.rows import Row
from wellworn_app.episodes.models import said_at
from wellworn_app.episodes.tables import episodes
from wellworn_app.facts import patterns, prompts, store, versions, wording
from wellworn_app.facts.models import Episode, Mention, SourcedClaim
from wellworn_app.facts.prompts import Shown
from wellworn_app.facts.schemas import Claim
from wellworn_app.facts.subjects import is_visited_web_page, subjects_in
from wellworn_app.facts.tables import claims, unread, unrevised
from wellworn_app.jobs.job import JobFailure, job
from wellworn_app.llm.chat import MOST_ROOM
from wellworn_app.search import relevance
from wellworn_app.search.passages import cut

# One job's share, so that a large import takes turns with other orgs.
_EPISODES, _BYTES = 250, 200_000
_REVISED = 40
_MOST_CLAIMS = 500
# A job costs as much as a write, so it first lets a burst of writes gather.
_GATHER_SECONDS = 0.05
# One look-up for each id. Given a list, the planner reads the whole space until it has statistics of an import.
_HELD = """SELECT e.id FROM unnest($1::uuid[]) AS asked (id),
    LATERAL (SELECT id FROM episodes WHERE id = asked.id FOR KEY SHARE) e"""

_MODEL_EPISODES, _MOST_KNOWN, _CHARS_A_FACT = 20, 30, 25
# These may be the fault of one text. If most of the last few dozen met one, it is the endpoint's, and the rest wait.
_TEXT_FAULTS = {"model_refused", "model_bad_reply", "model_reply_cut_off"}
_RECENT, _MOST_ASIDE = 40, 30

# How many of each episode's passages have been read after a call, or None for all.
Progress = dict[UUID, int | None]


@job(at_start=True)
async def scan_episodes(ctx: Context, space_id: UUID) -> None:
    """Scan new episodes with patterns, for their subjects and the facts that they state plainly."""
    space = ctx.caller.space(space_id)
    await asyncio.sleep(_GATHER_SECONDS)
    async with ctx.transaction() as tx:
        batch, more = await _waiting(tx, space_id, "rules", _EPISODES, _BYTES)
    named, found = await compute(read_by_rules, batch, chars=sum(len(each.text) for each in batch))
    async with ctx.finishing() as tx:
        alive = await _lock_remaining(tx, space, batch)
        await store.mention(tx, space, [each for each in named if each.episode.id in alive])
        await store.record(tx, space, [each for each in found if each.episode.id in alive], "rule")
        await versions.follow(tx, space, [episode for episode in batch if episode.id in alive])
        await store.settle(tx, space_id)
        for_model = [
            episode.id
            for episode in batch
            if episode.kind == "text" and not is_visited_web_page(episode.origin, episode.tags)
        ]
        await tx.raw.executemany("UPDATE unread SET stage = 'model' WHERE episode_id = $1", zip(for_model))
        await tx.raw.executemany("DELETE FROM unread WHERE episode_id = $1", zip(alive.difference(for_model)))
        if more:
            tx.enqueue(scan_episodes, space_id)
        if model_use.has_model(ctx.runtime):
            tx.enqueue(extract_facts, space_id)
            tx.enqueue("refresh_briefs", space_id)


@job()
async def revise_facts(ctx: Context, space_id: UUID) -> None:
    """Run today's patterns over the sentences that earlier ones drew facts from, and keep only what they find."""
    space = ctx.caller.space(space_id)
    async with ctx.transaction() as tx:
        ids = await tx.scalars(select(unrevised.c.episode_id).where(unrevised.c.space_id == space_id).limit(_REVISED))
        batch = await tx.all(select(episodes).where(episodes.c.id.in_(ids)))
    _, found = await compute(read_by_rules, batch, chars=sum(len(each.text) for each in batch))
    async with ctx.finishing() as tx:
        alive = await _lock_remaining(tx, space, batch)
        await store.revise(tx, space, alive, [each for each in found if each.episode.id in alive])
        await store.settle(tx, space_id)
        await tx.execute(delete(unrevised).where(unrevised.c.episode_id.in_(ids)))
        if len(ids) == _REVISED:
            tx.enqueue(revise_facts, space_id)
        if ids and model_use.has_model(ctx.runtime):
            tx.enqueue("refresh_briefs", space_id)


async def revise_later(tx: Tx, space_id: UUID, episode_ids: Sequence[UUID]) -> None:
    """Queue `revise_facts` for episodes that came with their facts, as from an export."""
    await tx.raw.execute(
        "INSERT INTO unrevised SELECT unnest($1::uuid[]), $2 ON CONFLICT DO NOTHING", episode_ids, space_id
    )
    tx.enqueue(revise_facts, space_id)


async def _waiting(tx: Tx, space_id: UUID, stage: str, most: int, most_bytes: int) -> tuple[Sequence[Row], bool]:
    """The oldest episodes at a stage, with their `passages_read`, and whether more may wait."""
    first = select(unread).where(unread.c.space_id == space_id, unread.c.stage == stage).order_by(unread.c.seq)
    queued = first.limit(most).subquery()
    size = select(func.octet_length(episodes.c.text)).where(episodes.c.id == queued.c.episode_id).scalar_subquery()
    sizes, ids = await tx.all(select(queued.c.episode_id, size).order_by(queued.c.seq)), []
    for episode_id, length in sizes:
        if most_bytes > 0:
            ids.append(episode_id)
            most_bytes -= length
    return await _queued_episodes(tx, ids), len(ids) == most or len(ids) < len(sizes)


async def _queued_episodes(tx: Tx, ids: Sequence[UUID]) -> Sequence[Row]:
    read = select(unread.c.passages_read).where(unread.c.episode_id == episodes.c.id).scalar_subquery()
    query = select(episodes, read.label("passages_read")).where(episodes.c.id.in_(ids)).order_by(episodes.c.seq)
    return [row for row in await tx.all(query) if row.passages_read is not None] if ids else []


async def _lock_remaining(tx: Tx, space: Space, batch: Sequence[Episode]) -> set[UUID]:
    """Lock the space and the batch's episodes, and return the ids of those that were not forgotten meanwhile."""
    await store.lock(tx, [space.id])
    return {row["id"] for row in await tx.raw.fetch(_HELD, [episode.id for episode in batch])}


def read_by_rules(
    batch: Sequence[Episode],
) -> tuple[list[Mention], list[SourcedClaim]]:
    named, found = [], []
    for episode in batch:
        if is_visited_web_page(episode.origin, episode.tags):
            continue
        named += [Mention(episode, *subject) for subject in subjects_in(strip_served(episode.text)).values()]
        # A stated fact comes with its claim, and a note repeats what an agent said.
        if episode.kind == "text":
            stated = patterns.claims_in(
                episode.text, said_at(episode), episode.project, episode.speaker, episode.document
            )
            found += [SourcedClaim(episode, claim) for claim in stated][:_MOST_CLAIMS]
    return named, found


@job(calls_model=True)
async def extract_facts(ctx: Context, target: UUID) -> None:
    """Extract facts from scanned episodes with a model. A passage is read once, and several are read in one call."""
    [space] = ctx.caller.spaces
    async with ctx.transaction() as tx:
        if not model_use.has_model(ctx.runtime):
            await tx.execute(update(unread).where(unread.c.episode_id == target).values(stage="model"))
            return
        if target == space.id:
            batch, _ = await _waiting(tx, space.id, "model", _MODEL_EPISODES, model_use.room(ctx.runtime))
        else:
            batch = await _queued_episodes(tx, [target])
        if not batch:
            return
        shown, progress = await _next_passages(tx, batch)
        material = prompts.material(shown, await _known(tx, shown)) if shown else None
    try:
        prompt = prompts.PROMPT.for_at_most(sum(1 + len(each.text) // _CHARS_A_FACT for each in shown))
        reply = await model_use.ask(ctx, prompt, material) if shown else prompts.Extraction([])
    except JobFailure as failure:
        may_be_a_text = target == space.id and failure.code in _TEXT_FAULTS
        if not may_be_a_text or not await _set_aside(ctx, space, batch[0], list(progress)):
            raise
        return
    found = await compute(prompts.grounded, reply, shown, chars=sum(len(each.text) for each in batch))
    async with ctx.finishing() as tx:
        await model_use.count_rejected(tx, len(reply.facts) - len(found))
        alive = await _lock_remaining(tx, space, batch)
        found = await _new(tx, [each for each in found if each.episode.id in alive])
        await store.record(tx, space, found, "model")
        await versions.follow(tx, space, [episode for episode, _ in found])
        await store.settle(tx, space.id)
        await _advance(tx, progress)
        tx.enqueue(extract_facts, space.id, target)
        if found:
            tx.enqueue("refresh_briefs", space.id)


async def _next_passages(tx: Tx, batch: Sequence[Row]) -> tuple[list[Shown], Progress]:
    """Take as many unread passages as fit in a prompt, all of one project and end user, and the progress made."""
    # Half of the room is for the known facts and the reply. After a failure, less is asked at once.
    room = model_use.room(tx.runtime) // 2 >> (tx.ctx.claim.failures if tx.ctx.claim else 0)
    shown: list[Shown] = []
    progress: Progress = {}
    for episode in batch:
        if (episode.project, episode.end_user) != (batch[0].project, batch[0].end_user):
            continue
        passages = _passages(episode, await versions.previous_text(tx, episode))
        for at in range(episode.passages_read, len(passages)):
            if shown and len(passages[at]) > room:
                return shown, progress
            shown.append(Shown(episode, passages[at]))
            room -= len(passages[at])
            progress[episode.id] = at + 1
        progress[episode.id] = None
    return shown, progress


def _passages(episode: Episode, read_before: str) -> list[str]:
    text = strip_served(episode.text) if episode.kind == "text" else ""
    return [each for each in cut(text) if each.strip() and each not in read_before and not relevance.is_chatter(each)]


async def _known(tx: Tx, shown: Sequence[Shown]) -> Sequence[Row]:
    """Current facts about what the passages name, those that share most words with them first."""
    episode, text = shown[0].episode, "\n".join(each.text for each in shown)
    names = wording.possible_names(text) | {wording.name_key(wording.project_name(episode.project))}
    current = (claims.c.fact_id == claims.c.id) & claims.c.valid_to.is_(None) & (claims.c.space_id == episode.space_id)
    about = select(claims.c.subject, claims.c.attribute, claims.c.value).where(
        current,
        claims.c.subject_key == any_(literal(list(names), ARRAY(Text))),
        (claims.c.project == episode.project) & (claims.c.end_user == episode.end_user),
        func.length(claims.c.value) <= 200,
    )
    words = wording.attribute_terms(text)
    facts = await tx.all(about.limit(1000))
    facts = sorted(facts, key=lambda fact: -len(words & wording.attribute_terms(" ".join(fact))))
    return facts[: _MOST_KNOWN * model_use.room(tx.runtime) // MOST_ROOM]


async def _new(tx: Tx, found: Sequence[SourcedClaim]) -> list[SourcedClaim]:
    """Drop the model's claims that the patterns have already found in the same words."""
    said = select(claims.c.episode_id, claims.c.value_key, claims.c.attribute_key, claims.c.quote)
    # A record's decision is a whole sentence, in which a model may find finer facts.
    said = said.where(claims.c.attribute_key != wording.DECISION)
    stored = await tx.all(said.where(claims.c.episode_id.in_({episode.id for episode, _ in found})))

    def is_stored(episode: Episode, claim: Claim) -> bool:
        value = wording.value_key(claim.value)
        return any(
            row.episode_id == episode.id
            and (claim.quote in row.quote or row.quote in claim.quote)
            and (value in row.value_key or row.attribute_key == claim.attribute == wording.EVENT)
            for row in stored
        )

    return [SourcedClaim(episode, claim) for episode, claim in found if not is_stored(episode, claim)]


async def _advance(tx: Tx, progress: Progress) -> None:
    await tx.execute(delete(unread).where(unread.c.episode_id.in_([key for key in progress if progress[key] is None])))
    for episode_id, read in progress.items():
        if read is not None:
            await tx.execute(update(unread).where(unread.c.episode_id == episode_id).values(passages_read=read))


async def _set_aside(ctx: Context, space: Space, first: Episode, ids: Sequence[UUID]) -> bool:
    """Give each episode a job of its own, so that one bad text holds up no other and each failure shows."""
    async with ctx.transaction() as tx:
        earlier = select(episodes.c.id).where(episodes.c.space_id == space.id, episodes.c.seq < first.seq)
        recent = unread.c.episode_id.in_(earlier.order_by(episodes.c.seq.desc()).limit(_RECENT))
        if await tx.scalar(select(func.count()).where(recent, unread.c.stage == "aside")) >= _MOST_ASIDE:
            return False
        await tx.execute(update(unread).where(unread.c.episode_id.in_(ids)).values(stage="aside"))
        for target in (*ids, None):
            tx.enqueue(extract_facts, space.id, target)
    return True
