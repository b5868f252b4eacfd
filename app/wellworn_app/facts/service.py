"""Changing facts: stating one, proposing some, undoing a supersession, and forgetting."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

import msgspec
from sqlalchemy import delete, func, select, update

from wellworn.fence import strip_served
from wellworn.projects import normalise
from wellworn.redaction import redact
from wellworn_app.access import tombstones
from wellworn_app.access.caller import Space
from wellworn_app.context import Context, Tx, idempotent
from wellworn_app.episodes import store as episode_store
from wellworn_app.episodes.schemas import NewEpisode
from wellworn_app.episodes.tables import episodes
from wellworn_app.errors import Conflict, Forbidden, Invalid
from wellworn_app.facts import queries, store, wording
from wellworn_app.facts.models import SourcedClaim, StoredFact
from wellworn_app.facts.schemas import Claim, FactEvent, FactRef, FoundBy, NewFact, ProposedFact
from wellworn_app.facts.sentences import is_intent
from wellworn_app.facts.tables import claims
from wellworn_app.sessions import traces
from wellworn_app.sessions.models import SessionRow
from wellworn_app.sessions.schemas import Step

MOST_PROPOSALS = 10


@idempotent
async def add_fact(tx: Tx, draft: NewFact) -> FactRef:
    space = tx.caller.writable(draft.scope, draft.project and normalise(draft.project))
    claim = _claim(draft, exclusive=not draft.many)
    source = NewEpisode(claim.quote, project=draft.project, occurred_at=draft.valid_from)
    [(claim_id, episode_id)] = await _state(tx, space, [(source, claim)], "person")
    fact_id = await tx.scalar(select(claims.c.fact_id).where(claims.c.id == claim_id))
    return FactRef(fact_id, episode_id, space.scope)


async def replace_fact(ctx: Context, draft: NewFact) -> FactRef:
    """State a fact beside the value that it replaces: a scope or project that is left out is taken from that value."""
    project = draft.project and normalise(draft.project)
    query = queries.FACTS.with_only_columns(claims.c.space_id, claims.c.project).where(
        claims.c.space_id.in_([space.id for space in ctx.caller.readable(draft.scope)]),
        claims.c.subject_key == wording.name_key(draft.subject),
        claims.c.attribute_key == wording.attribute_key(draft.attribute),
        queries.valid_at(None) & claims.c.end_user.is_(None),
    )
    async with ctx.transaction() as tx:
        places = await tx.all((query.where(claims.c.project == project) if project else query).distinct())
    spaces, projects = {each.space_id for each in places}, {each.project for each in places}
    space = ctx.caller.space(spaces.pop()) if len(spaces) == 1 else None
    if space and (team := next((each for each in ctx.caller.teams if each.space == space), None)):
        ctx = ctx.acting_as(msgspec.structs.replace(ctx.caller, chosen_team=team))
    scope = space.scope if space else draft.scope or "mine"
    project = projects.pop() if len(projects) == 1 else project
    return await add_fact(ctx, msgspec.structs.replace(draft, scope=scope, project=project))


async def propose(
    tx: Tx, session: SessionRow, proposals: Sequence[ProposedFact], found_by: FoundBy = "agent"
) -> list[str]:
    """Store the facts that an agent proposes, in its person's space. Returns for each `kept`, or why it was not."""
    if not proposals:
        return []
    proposed = [_claim(proposal, exclusive=True) for proposal in proposals]
    new = await without_known(tx, proposed, session.project, session.started_at)
    printed = await tx.compute(printed_only_by_tools, await traces.read(tx, session.id), chars=session.trace_bytes)

    def verdict(claim: Claim) -> str:
        if is_intent(f"it {claim.attribute} {claim.value}"):
            return "it is a plan"
        if wording.word_runs([claim.attribute, claim.value]) & printed:
            return "it repeats a tool's output"
        return "kept" if claim in new else "it is known already"

    # By this origin, a trigger forgets them with their session.
    source: dict[str, Any] = {"project": session.project, "session_id": session.id, "origin": f"session:{session.id}"}
    if found_by == "model":  # It may read a session long after its end.
        source["occurred_at"] = session.last_step_at or session.started_at
    kept = [(NewEpisode(claim.quote, **source), claim) for claim in proposed if verdict(claim) == "kept"]
    await _state(tx, tx.caller.mine, kept, found_by)
    return [verdict(claim) for claim in proposed]


def printed_only_by_tools(steps: Sequence[Step]) -> set[tuple[str, ...]]:
    """The phrases that only a tool printed, and the person never used. Anyone may have planted them."""
    typed = [step.text or "" for step in steps if step.kind == "prompt"] + [step.args or "" for step in steps]
    return wording.word_runs(step.result or "" for step in steps) - wording.word_runs(typed)


async def without_known(tx: Tx, found: Sequence[Claim], project: str | None, since: datetime | None) -> list[Claim]:
    """Drop the claims that only repeat a fact which the caller could have been served since then, or ever.

    Subject and value are compared, because whoever repeats a fact words its attribute in their own way.
    """
    if not found:
        return []
    keys = [(wording.name_key(claim.subject), wording.value_key(claim.value)) for claim in found]
    rows = await tx.raw.fetch(
        """SELECT c.* FROM unnest($2::text[], $3::text[]) AS new (subject_key, value_key), LATERAL (
            SELECT DISTINCT subject_key, value_key, attribute, links FROM claims
            WHERE space_id = ANY($1) AND subject_key = new.subject_key AND value_key = new.value_key AND NOT denies
            AND (project IS NULL OR project = $4) AND (valid_to > $5) IS NOT FALSE) c""",
        *([space.id for space in tx.caller.spaces], *zip(*keys, strict=True), project, since),
    )

    def repeats(claim: Claim, key: tuple[str, str]) -> bool:
        # A number or a flag says little alone: two timeouts of one service may both be 30 s.
        return not claim.denies and any(
            (row["subject_key"], row["value_key"]) == key
            and (row["links"] or wording.same_sense(row["attribute"], claim.attribute))
            for row in rows
        )

    return [claim for claim, key in zip(found, keys, strict=True) if not repeats(claim, key)]


def _claim(stated: ProposedFact, *, exclusive: bool) -> Claim:
    parts = (stated.subject, stated.attribute, stated.value)
    subject, attribute, value = (redact(" ".join(strip_served(part).split())) for part in parts)
    # A secret may be known for one only by its attribute, as in `password: …`.
    value = redact(f"{attribute}: {value}").removeprefix(f"{attribute}: ")
    if not (wording.name_key(subject) and wording.attribute_key(attribute) and value):
        raise Invalid("A fact needs a subject, an attribute and a value, and one of them is empty.")
    return Claim(subject, attribute, value, redact(wording.statement(subject, attribute, value)), exclusive)


async def _state(
    tx: Tx, space: Space, stated: Sequence[tuple[NewEpisode, Claim]], found_by: FoundBy
) -> list[tuple[UUID, UUID]]:
    """Store claims, each with an episode as its source, and return the ids of both."""
    if not stated:
        return []
    await store.lock(tx, [space.id])
    now = datetime.now(UTC)
    drafts = [msgspec.structs.replace(draft, occurred_at=draft.occurred_at or now) for draft, _ in stated]
    ids = [ref.id for ref in await episode_store.add(tx, drafts, kind="fact", space=space)]
    sources = {row.id: row for row in await tx.all(select(episodes).where(episodes.c.id.in_(ids)))}
    found = [SourcedClaim(sources[episode_id], claim) for episode_id, (_, claim) in zip(ids, stated, strict=True)]
    rows = await store.record(tx, space, found, found_by)
    await store.settle(tx, space.id)
    for row in rows:
        tx.audit(FactEvent.ADDED, row["id"], scope=space.scope)
    return [(row["id"], row["episode_id"]) for row in rows]


@idempotent
async def restore(tx: Tx, fact_id: UUID) -> FactRef:
    """Undo a fact's supersession, so that it holds again beside the one that superseded it."""
    fact = await _locked(tx, fact_id)
    if fact.valid_to is None:
        raise Conflict("This fact holds now, so there is nothing to undo.")
    if not await queries.restorable(tx, [fact.id]):
        raise Conflict("Its document no longer says so, or it was taken back. State it again as a new fact.")
    of_slot = claims.c.slot == fact.slot
    last = await tx.scalar(select(func.max(claims.c.stated_from)).where(of_slot))
    await tx.execute(update(claims).where(of_slot, claims.c.fact_id == fact.id).values(kept_until=last, settled=False))
    await store.settle(tx, fact.space_id)
    restored = await queries.find(tx, fact.id)
    tx.audit(FactEvent.RESTORED, fact.id)
    return FactRef(restored.id, restored.episode_id, tx.caller.space(fact.space_id).scope)


async def remove(tx: Tx, fact_id: UUID) -> list[UUID]:
    """Delete a fact, with tombstones so that its sources do not give it again.

    Returns the episodes that held nothing else, to be forgotten.
    """
    fact = await _locked(tx, fact_id)
    its = (claims.c.slot == fact.slot) & (claims.c.fact_id == fact.id)
    sources = await tx.all(select(claims, episodes.c.author_id, episodes.c.kind).join(episodes).where(its))
    if not tx.caller.governs(fact.space_id) and any(each.author_id != tx.caller.member_id for each in sources):
        raise Forbidden("Only its author or an admin may forget a shared fact. Ask one of them.")
    space = tx.caller.space(fact.space_id)
    await tombstones.bury(tx, space, {store.tombstone(space, c.value_key, c.quote): fact.id for c in sources})
    await tx.execute(delete(claims).where(its))
    await store.settle(tx, fact.space_id)
    tx.audit(FactEvent.FORGOTTEN, fact.id)
    return [each.episode_id for each in sources if each.kind == "fact"]


@asynccontextmanager
async def rebuilding(tx: Tx, episode_ids: Sequence[UUID]) -> AsyncIterator[None]:
    """Wrap the deletion of episodes, and then recompute their facts.

    What they superseded, or other sources support, holds at once.
    """
    spaces = await tx.scalars(select(episodes.c.space_id).distinct().where(episodes.c.id.in_(episode_ids)))
    await store.lock(tx, spaces)
    yield
    for space_id in spaces:
        await store.settle(tx, space_id)


async def _locked(tx: Tx, fact_id: UUID) -> StoredFact:
    space_id = (await queries.find(tx, fact_id)).space_id
    tx.caller.writable(tx.caller.space(space_id).scope)  # A service key writes to one space only.
    await store.lock(tx, [space_id])
    return await queries.find(tx, fact_id)
