"""Storing and removing episodes. What was derived from a removed one goes by foreign key."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import MAXYEAR, MINYEAR, UTC, datetime, timedelta
from uuid import UUID

import msgspec
from sqlalchemy import ColumnElement, delete, select

from wellworn.projects import normalise
from wellworn.redaction import redact
from wellworn_app import limits
from wellworn_app.access import tombstones
from wellworn_app.access.caller import Space
from wellworn_app.compute import compute
from wellworn_app.context import Tx
from wellworn_app.db.rows import Row, to_struct
from wellworn_app.db.schema import new_id
from wellworn_app.episodes import documents
from wellworn_app.episodes.models import EpisodeFields, EpisodeRow, PreparedEpisode
from wellworn_app.episodes.queries import find_all, versions_of
from wellworn_app.episodes.schemas import EpisodeEvent, EpisodeRef, Kind, NewEpisode
from wellworn_app.episodes.search import source_of
from wellworn_app.episodes.tables import episodes
from wellworn_app.errors import Forbidden, Invalid, TooLarge
from wellworn_app.jobs.queue import SOON
from wellworn_app.search import indexing
from wellworn_app.search.passages import entries

_COLUMNS = ("org_id", "space_id", "author_id", *EpisodeFields.__struct_fields__)
_INSERT = f"INSERT INTO episodes ({', '.join(_COLUMNS)}) VALUES (${', $'.join(map(str, range(1, len(_COLUMNS) + 1)))})"


async def add(
    tx: Tx,
    drafts: Sequence[NewEpisode],
    *,
    kind: Kind = "text",
    space: Space | None = None,
    even_if_known: bool = False,
) -> list[EpisodeRef]:
    """Store `drafts` in order, each where its scope and project say, or all in `space`."""
    _check(drafts)
    prepared = await tx.compute(_rows, drafts, kind, chars=sum(map(_chars, drafts)))
    return await save(tx, prepared, space, even_if_known)


async def prepare(drafts: Sequence[NewEpisode], kind: Kind = "text") -> list[PreparedEpisode]:
    """Redact drafts and cut them into passages. It needs no connection, and yields between batches."""
    _check(drafts)
    rows: list[PreparedEpisode] = []
    part, chars = [], 0
    for number, draft in enumerate(drafts, 1):
        part.append(draft)
        chars += _chars(draft)
        if chars >= limits.EPISODE_BYTES or number == len(drafts):
            rows += await compute(_rows, part, kind, chars=chars)
            part, chars = [], 0
    return rows


async def save(
    tx: Tx, prepared: Sequence[PreparedEpisode], space: Space | None = None, even_if_known: bool = False
) -> list[EpisodeRef]:
    by_space = defaultdict(list)
    for each in prepared:
        by_space[space or tx.caller.writable(each.scope, each.fields.project, each.captured_at)].append(each)
    refs: dict[UUID, EpisodeRef] = {}
    # In one order, because documents take a lock in each space.
    for target in sorted(by_space, key=lambda each: each.id):
        known = await documents.number(tx, target, [each.fields for each in by_space[target]], even_if_known)
        new = [each for each in by_space[target] if each.fields.id not in known]
        rows = [each.fields for each in new]
        refs |= known | {row.id: EpisodeRef(row.id, target.scope, target.team) for row in rows}
        if new:
            owner = target.org_id, target.id, tx.caller.member_id
            await tx.raw.executemany(_INSERT, (owner + msgspec.structs.astuple(row) for row in rows))
            await indexing.add(tx, target, [each.indexed for each in new])
            await documents.link(tx, target, [row.document for row in rows])
            if rows[0].kind != "cell":
                tx.enqueue("scan_episodes", target.id, delay=SOON)
        for row in rows:
            tx.audit(EpisodeEvent.ADDED, row.id, scope=target.scope)
    return [refs[each.fields.id] for each in prepared]


def _chars(draft: NewEpisode) -> int:
    return len(draft.text) + sum(map(len, draft.tags))


def _check(drafts: Sequence[NewEpisode]) -> None:
    if len(drafts) > limits.BATCH_EPISODES:
        raise TooLarge(f"A batch holds at most {limits.BATCH_EPISODES:,} episodes. Send it in parts.")
    for number, draft in enumerate(drafts, 1):
        which = f" (number {number} of the batch)" if len(drafts) > 1 else ""
        if len(draft.text.encode(errors="replace")) > limits.EPISODE_BYTES:
            raise TooLarge(f"An episode holds at most 1 MB of text{which}. Split it into several.")
        if not draft.text.strip():
            raise Invalid(f"The episode's text is empty{which}. Say what to remember.")
        # The calendar's ends mean "unset" in some languages, and infinity to the database driver.
        if (at := draft.occurred_at or draft.captured_at) and not MINYEAR < at.year < MAXYEAR:
            raise Invalid(f"The episode's time is in the year {at.year}{which}. Leave it out if it is unknown.")


def _rows(drafts: Sequence[NewEpisode], kind: Kind) -> list[PreparedEpisode]:
    return [_row(draft, kind) for draft in drafts]


def _row(draft: NewEpisode, kind: Kind) -> PreparedEpisode:
    occurred_at = draft.occurred_at or draft.captured_at or datetime.now(UTC)
    fields = EpisodeFields(
        id=new_id(),
        project=draft.project and normalise(draft.project),
        kind=kind,
        text=redact(draft.text),
        occurred_at=occurred_at,
        utc_offset=(occurred_at.utcoffset() or timedelta()) // timedelta(minutes=1),
        thread=draft.thread and redact(draft.thread),
        speaker=draft.speaker and redact(draft.speaker),
        source=draft.source and redact(draft.source),
        document=draft.document and redact(draft.document),
        version=1,
        tags=[redact(tag) for tag in draft.tags],
        importance=draft.importance,
        agent=draft.agent and redact(draft.agent),
        end_user=draft.end_user and redact(draft.end_user),
        session_id=draft.session_id,
        origin=draft.origin and redact(draft.origin),
    )
    source = source_of(fields)
    return PreparedEpisode(fields, draft.scope, draft.captured_at, (source, list(entries(source))))


async def with_versions(tx: Tx, *episode_ids: UUID) -> list[UUID]:
    """Add the ids of these episodes' other versions, and check that the caller may forget or change them all."""
    versions: list[Row | EpisodeRow] = []
    for row in await find_all(tx, episode_ids, max_chars=1):
        owners = select(episodes.c.id, episodes.c.space_id, episodes.c.author_id)
        versions += await tx.all(owners.where(versions_of(row))) if row.document else [row]
    if any(not tx.caller.governs(each.space_id) and each.author_id != tx.caller.member_id for each in versions):
        raise Forbidden("Only its author or an admin may forget or change a shared episode. Ask one of them.")
    return [version.id for version in versions]


async def remove(tx: Tx, which: ColumnElement[bool], *, bury: bool = True) -> None:
    """Delete episodes. With `bury`, tombstones stop the same version of a document from being stored again."""
    rows = [to_struct(row, EpisodeRow) for row in await tx.all(delete(episodes).where(which).returning(episodes))]
    for row in rows:
        tx.audit(EpisodeEvent.FORGOTTEN, row.id)
    if bury:
        await bury_documents(tx, rows)


async def bury_documents(tx: Tx, rows: Sequence[EpisodeRow]) -> None:
    buried: dict[UUID, dict[bytes, UUID]] = defaultdict(dict)
    for row in rows:
        if row.document:
            mark = documents.tombstone(tx.caller.space(row.space_id), row.project, row.document, row.text)
            buried[row.space_id][mark] = row.id
    for space_id, forgotten in buried.items():
        await tombstones.bury(tx, tx.caller.space(space_id), forgotten)
