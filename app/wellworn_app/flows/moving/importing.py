"""An import, a batch at a time. A record that is here already is left alone, with all that belongs to it."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import groupby
from typing import Any, TypeVar
from uuid import UUID

import msgspec
from sqlalchemy import delete, select, update
from sqlalchemy.dialects.postgresql import insert

from wellworn.projects import normalise
from wellworn.redaction import redact_values
from wellworn_app import limits
from wellworn_app.access import tombstones
from wellworn_app.access.caller import Space
from wellworn_app.access.policy import Policy
from wellworn_app.access.tables import tombstones as graves
from wellworn_app.accounts import orgs
from wellworn_app.accounts.model_use import has_model
from wellworn_app.accounts.tables import members
from wellworn_app.context import Context, Tx
from wellworn_app.db.rows import Row
from wellworn_app.episodes import documents
from wellworn_app.episodes.finding import source_of
from wellworn_app.episodes.tables import episodes
from wellworn_app.errors import Forbidden, Gone, Invalid, NotFound, TooLarge
from wellworn_app.facts import recording, versions
from wellworn_app.facts.schemas import Claim
from wellworn_app.facts.tables import claims, unread
from wellworn_app.flows.moving import exporting, records
from wellworn_app.flows.moving.importing_sessions import add_sessions
from wellworn_app.flows.moving.placing import Placing, columns
from wellworn_app.jobs.messages.facts import ExtractFacts, ScanEpisodes
from wellworn_app.jobs.messages.lessons import EmbedLessons
from wellworn_app.lessons import settling
from wellworn_app.lessons.shelf import revise
from wellworn_app.lessons.tables import lessons
from wellworn_app.notes.tables import notes
from wellworn_app.search import indexing
from wellworn_app.search.entries import entries
from wellworn_app.sessions import transcripts

R = TypeVar("R", bound=records.Record)


class Batch(limits.Input):
    header: records.Header
    records: list[Any]
    """Up to 1,000, as docs/data.md describes them."""
    keep_scopes: bool = False
    """Put a person's shared memory in this org's spaces of the same name, not in `mine`."""


class Imported(msgspec.Struct):
    added: dict[str, int]
    refused_transcript_parts: int
    """Transcripts are off here."""


async def add(ctx: Context, batch: Batch) -> Imported:
    if batch.header.wellworn_export > records.VERSION:
        raise Invalid(f"This export is of format {batch.header.wellworn_export}, from a newer Wellworn. Upgrade.")
    if len(batch.records) > limits.BATCH_EPISODES:
        raise TooLarge(f"A batch holds at most {limits.BATCH_EPISODES:,} records. Send it in parts.")
    Policy.RECORD.enforce(ctx.caller)
    if ctx.caller.is_service:
        raise Forbidden("An import speaks for a person, so a service key cannot make one. Use a personal key.")
    given = await asyncio.to_thread(_decoded, batch.records)
    if batch.header.of == "org" and not ctx.runtime.local:
        ctx = await _with_its_teams(ctx, given)
    added, placing = Counter[str](), Placing(ctx.caller, batch.header, ctx.runtime.local, batch.keep_scopes)
    async with ctx.transaction() as tx:
        if batch.header.of == "org":
            named = select(members.c.name, members.c.id).where(members.c.org_id == ctx.caller.org_id)
            placing = replace(placing, authors={row.name: row.id for row in await tx.all(named)})
        for space, marks in _by_space(placing, given, records.Tombstone):
            if ctx.caller.governs(space.id):
                await _add_tombstones(tx, placing, space, marks)
        for space, taught in _by_space(placing, given, records.Lesson):
            added["lessons"] += await _add_lessons(tx, placing, space, taught)
        for space, written in _by_space(placing, given, records.Episode):
            added["episodes"] += await _add_episodes(tx, placing, space, written)
        added["sessions"] += await add_sessions(tx, placing, [each for each in given if type(each) is records.Session])
        tx.audit(exporting.MovingEvent.IMPORTED, **added)
    refused = 0
    for part in (each for each in given if isinstance(each, records.TranscriptPart)):
        try:
            added["transcript_parts"] += await _add_part(ctx, placing.id(part.session_id), part)
        except Forbidden:
            refused += 1
    return Imported(dict(+added), refused)


def _decoded(given: list[Any]) -> list[records.Record]:
    decoded = []
    for number, each in enumerate(given, 1):
        try:
            decoded.append(record := msgspec.convert(redact_values(each), records.AnyRecord))
        except msgspec.ValidationError as error:
            raise Invalid(f"Record {number} of the batch is not valid: {str(error)[:200]}.") from None
        if isinstance(record, records.Episode) and not 0 < len(record.text.strip().encode()) <= limits.EPISODE_BYTES:
            raise Invalid(f"Record {number} of the batch is not valid: an episode holds text, and at most 1 MB.")
        if getattr(record, "project", None):
            record.project = normalise(record.project)
    return decoded


async def _with_its_teams(ctx: Context, given: Sequence[records.Record]) -> Context:
    Policy.ADMIN.enforce(ctx.caller)
    async with ctx.transaction() as tx:
        for record in given:
            if (
                isinstance(record, records.Session)
                or record.scope == "mine"
                or (record.scope == "team") != bool(record.team)
            ):
                raise Invalid("An org's export holds only the org's and its teams' memory. This file was changed.")
        for team in {record.team for record in given if record.team}:
            await orgs.ensure_team(tx, team)
    return await exporting.whole_org(ctx)


def _by_space(placing: Placing, given: Sequence[records.Record], kind: type[R]) -> list[tuple[Space, list[R]]]:
    found = defaultdict(list)
    for record in given:
        if isinstance(record, kind):
            found[placing.space(record)].append(record)
    return sorted(found.items(), key=lambda each: each[0].id)  # In one order, because each space has locks.


async def _add_tombstones(tx: Tx, placing: Placing, space: Space, marks: Sequence[records.Tombstone]) -> None:
    targets, times = {}, dict[bytes, datetime]()
    for mark in marks:
        digest, at = tombstones.placed(space, mark.digest), mark.created_at or placing.header.exported_at
        targets[digest], times[digest] = mark.target_id, max(at, times.get(digest, at))
    await tombstones.bury(tx, space, targets, times)


async def _add_lessons(tx: Tx, placing: Placing, space: Space, taught: Sequence[records.Lesson]) -> int:
    shared, rows = {**space.columns, "revision": await revise(tx, space)}, []
    for lesson in taught:
        row = columns(lesson, lessons, **shared, id=placing.id(lesson.id), trigger=msgspec.to_builtins(lesson.trigger))
        row["author_id"] = lesson.author and placing.author(lesson.author)
        if lesson.state == "active":
            row |= settling.gated(lesson.when, lesson.text)  # A file cannot approve a dangerous command.
        if placing.header.of == "org":
            row["source"] = "person"  # The sessions that taught it stay behind, so no miner may look for them.
        rows.append(row)
    tx.enqueue(EmbedLessons(space.id))
    return len((await tx.execute(insert(lessons).on_conflict_do_nothing().returning(lessons.c.id), rows)).all())


async def _add_episodes(tx: Tx, placing: Placing, space: Space, written: Sequence[records.Episode]) -> int:
    # A team's note is part of its person's own, which is here too.
    by_id = {placing.id(each.id): each for each in written if each.kind != "note" or each.scope == space.scope}
    await recording.lock(tx, [space.id])
    await documents.lock(tx, space)
    rows = [_episode_row(placing, space, episode_id, each) for episode_id, each in by_id.items()]
    rows = await _not_forgotten(tx, space, rows)
    new = rows and (await tx.execute(insert(episodes).on_conflict_do_nothing().returning(episodes.c.id), rows)).all()
    if not new:
        return 0
    ids = {row.id for row in new}
    sources = [source_of(row) for row in rows if row["id"] in ids]
    await indexing.add(tx, space, await asyncio.to_thread(lambda: [(each, list(entries(each))) for each in sources]))
    await documents.link(tx, space, rows)
    stored = await tx.all(select(episodes).where(episodes.c.id.in_(ids)).order_by(episodes.c.seq))
    await _add_facts(tx, space, [(row, by_id[row.id]) for row in stored])
    return len(stored)


async def _not_forgotten(tx: Tx, space: Space, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    marked = graves.c.digest.in_([row["grave"] for row in rows if row["document"]])
    buried_at = {row.digest: row.created_at for row in await tx.all(select(graves).where(marked))}
    of_sessions = {row["session_id"] for row in rows if row["kind"] in ("note", "fact")} - {None}
    gone = set(await tx.scalars(select(graves.c.target_id).where(graves.c.target_id.in_(of_sessions))))
    emptied = notes.c.shared == (space.scope != "mine"), notes.c.episode_id.is_(None)
    withdrawn = set(await tx.scalars(select(notes.c.session_id).where(notes.c.session_id.in_(of_sessions), *emptied)))
    barred = {"fact": gone, "note": gone | withdrawn}
    # A move buries a document in the space that it leaves, and an import can put both spaces into one.
    rows = [row for row in rows if buried_at.get(row.pop("grave"), row["created_at"]) <= row["created_at"]]
    return [row for row in rows if row["session_id"] not in barred.get(row["kind"], ())]


def _episode_row(placing: Placing, space: Space, episode_id: UUID, episode: records.Episode) -> dict[str, Any]:
    row = columns(episode, episodes, **space.columns, id=episode_id, author_id=placing.author(episode.author))
    row["utc_offset"] = (episode.occurred_at.utcoffset() or timedelta()) // timedelta(minutes=1)
    if episode.kind == "cell":
        row["kind"] = "text"  # The public cell that it was a copy of stays behind.
    if episode.session_id:
        row["session_id"] = placing.id(episode.session_id)
        for name in ("document", "origin"):  # A session's notes and proposed facts are found by these.
            row[name] = row[name] and row[name].replace(str(episode.session_id), str(row["session_id"]))
    return row | {"grave": row["document"] and documents.tombstone(space, row["project"], row["document"], row["text"])}


async def _add_facts(tx: Tx, space: Space, stored: Sequence[tuple[Row, records.Episode]]) -> None:
    """What was read stays read, so that no model is paid twice and corrections hold."""
    await recording.mention(tx, space, [(row, s.subject, s.kind) for row, each in stored for s in each.subjects])
    facts = [(row, fact) for row, each in stored for fact in each.facts]
    for (found_by, kept), alike in groupby(facts, lambda pair: (pair[1].found_by, pair[1].kept)):
        said = [
            (row, Claim(f.subject, f.attribute, f.value, f.quote, f.exclusive, f.denies, f.since)) for row, f in alike
        ]
        for claim in await recording.record(tx, space, said, found_by):
            if kept:
                await tx.execute(
                    update(claims).where(claims.c.id == claim["id"]).values(slot=recording.kept_slot(claim))
                )
    await versions.follow(tx, space, [row for row, _ in stored])
    await recording.settle(tx, space.id)

    def unread_by(stage: str | None) -> Any:
        return unread.c.episode_id.in_([row.id for row, each in stored if each.unread_by == stage])

    await tx.execute(delete(unread).where(unread_by(None)))
    await tx.execute(update(unread).where(unread_by("model")).values(stage="model"))
    tx.enqueue(ScanEpisodes(space.id))
    if has_model(tx.runtime):
        tx.enqueue(ExtractFacts(space.id))


async def _add_part(ctx: Context, session_id: UUID, part: records.TranscriptPart) -> bool:
    try:
        if any(each.part == part.part for each in (await transcripts.overview(ctx, session_id)).parts):
            return False
        await transcripts.store(ctx, session_id, part.part, part.text)
    except (NotFound, Gone):
        return False  # It, or its session, was forgotten here.
    return True
