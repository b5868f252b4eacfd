"""A session's whole text, where admins turn it on. Sealed, its person's alone, and never searched or learned from."""

import re
from datetime import datetime
from uuid import UUID

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import ColumnElement, func, select, update
from sqlalchemy.dialects.postgresql import insert

from wellworn.hooks.entries import parse_time
from wellworn_app import limits
from wellworn_app.access.audit import Event
from wellworn_app.accounts import settings
from wellworn_app.compute import compute
from wellworn_app.context import Context, Tx
from wellworn_app.db.rows import to_struct
from wellworn_app.errors import Forbidden, Gone, Invalid, NotFound, TooLarge
from wellworn_app.sessions import queries, service
from wellworn_app.sessions.encryption import captured, unseal
from wellworn_app.sessions.models import SessionRow
from wellworn_app.sessions.schemas import Session
from wellworn_app.sessions.tables import sessions
from wellworn_app.sessions.tables import transcript_parts as parts

MAX_PARTS = 10_000
_LISTED = 30
_NO_SUCH_PART = "You have no such part of a transcript. List a session's parts to see which there are."

# The hooks begin each prompt, answer and tool call with such a line.
_ENTRY = re.compile(r"^(?=## (?:(?:Prompt|Answer)(?: at |$)|Tool ))", re.MULTILINE)
_ABOUT = (parts.c.id, parts.c.part, parts.c.bytes, parts.c.updated_at)


class TranscriptEvent(Event):
    STORED = "transcript.stored"
    READ = "transcript.read"
    FORGOTTEN = "transcript.forgotten"


class PartText(limits.Input):
    text: str


class Part(Struct):
    id: UUID
    part: int
    bytes: int
    updated_at: datetime


class WholePart(Part):
    text: str


class Transcript(Struct):
    enabled: bool
    """Whether new parts are taken."""
    parts: list[Part]
    next_part: int
    """The first number after all that were used, by forgotten parts too."""
    on_since: datetime | None
    """When transcripts were last turned on. Entries dated before that are not kept."""


async def store(ctx: Context, session_id: UUID, number: int, sent: str, **kept: object) -> WholePart:
    """Keep a part, in place of its earlier text. An import says which columns it `kept`."""
    if not 0 <= number < MAX_PARTS:
        raise Invalid(f"Parts are numbered from 0 to {MAX_PARTS - 1:,}.")
    text = redacted = await compute(captured, sent, chars=len(sent)) or ""

    async def write(tx: Tx) -> Part:
        nonlocal text
        text = redacted
        session = await service.find(tx, session_id, lock=True)
        if not await _enabled(tx, session):
            raise Forbidden("Transcripts are off here. An admin can turn them on in the settings.")
        if not kept and (since := await settings.transcripts_on_since(tx, session.scope_space_id)):
            stored = await tx.scalar(select(parts.c.sealed).where(numbered(session_id, number)))
            earlier = unseal(tx, session_id, stored) or ""
            text = await tx.compute(_said_since, text, since, session.started_at, earlier, chars=len(text))
        plain = text.encode()
        others = select(func.sum(parts.c.bytes)).where(parts.c.session_id == session_id, parts.c.part != number)
        if (await tx.scalar(others) or 0) + len(plain) > limits.TRANSCRIPT_BYTES:
            raise TooLarge("A transcript holds at most 32 MB. The parts sent so far are kept.")
        content = {"sealed": tx.runtime.sealer.seal(plain, session_id.bytes), "bytes": len(plain), **kept}
        new = insert(parts).values(**tx.caller.mine.columns, session_id=session_id, part=number, **content)
        replacing = new.on_conflict_do_update(
            index_elements=["session_id", "part"],
            set_={"sealed": new.excluded.sealed, "bytes": new.excluded.bytes, "updated_at": func.now()},
            where=parts.c.sealed.is_not(None),
        )
        if (row := await tx.first(replacing.returning(*_ABOUT))) is None:
            raise Gone(f"Part {number} was forgotten, and is not stored again. Send new text as a later part.")
        tx.audit(TranscriptEvent.STORED, session_id, part=number)
        return to_struct(row, Part)

    # A part grows, so a write that is repeated late would cut it short. An import's key covers more than one part.
    part = await (ctx.run(write) if kept else ctx.once(write, Part, "transcript", session_id, number, sent))
    return WholePart(**asdict(part), text=text)


def _said_since(text: str, since: datetime, began: datetime, stored: str) -> str:
    """Leave out the entries from before `since`. Those already `stored` stay, as a part is sent again while it grows.

    An entry with no time takes that of the one before, or else the time when the session `began`.
    """
    (before, *entries), held = _ENTRY.split(text), set(_ENTRY.split(stored))
    kept, at = [before], began
    for entry in entries:
        at = parse_time(entry.partition("\n")[0].rpartition(" at ")[2]) or at
        if at > since or entry in held:
            kept.append(entry)
    return "".join(kept)


async def overview(ctx: Context, session_id: UUID) -> Transcript:
    async with ctx.transaction() as tx:
        session = await service.find(tx, session_id)
        enabled = await _enabled(tx, session)
        on_since = await settings.transcripts_on_since(tx, session.scope_space_id) if enabled else None
        query = select(*_ABOUT, parts.c.sealed.is_not(None).label("kept")).where(parts.c.session_id == session_id)
        rows = await tx.all(query.order_by(parts.c.part))
    kept = [to_struct(row, Part) for row in rows if row.kept]
    return Transcript(enabled, kept, rows[-1].part + 1 if rows else 0, on_since)


def with_id(part_id: UUID) -> ColumnElement[bool]:
    return parts.c.id == part_id


def numbered(session_id: UUID, number: int) -> ColumnElement[bool]:
    return (parts.c.session_id == session_id) & (parts.c.part == min(max(number, -1), MAX_PARTS))


async def read(ctx: Context, which: ColumnElement[bool]) -> WholePart:
    async with ctx.transaction() as tx:
        if (row := await tx.first(select(parts).where(which, parts.c.sealed.is_not(None)))) is None:
            raise NotFound(_NO_SUCH_PART)
        ctx.audit_later(TranscriptEvent.READ, row.session_id, part=row.part)
        return to_struct(row, WholePart, text=unseal(tx, row.session_id, row.sealed) or "")


async def remove(tx: Tx, which: ColumnElement[bool]) -> list[UUID]:
    """Forget these parts for good; returns their ids."""
    emptied = update(parts).where(which, parts.c.sealed.is_not(None)).values(sealed=None, bytes=0)
    ids: list[UUID] = await tx.scalars(emptied.returning(parts.c.id))
    for part_id in ids:
        tx.audit(TranscriptEvent.FORGOTTEN, part_id)
    return ids


async def forget(ctx: Context, session_id: UUID, number: int) -> UUID:
    async with ctx.transaction() as tx:
        if not (ids := await remove(tx, numbered(session_id, number))):
            raise NotFound(_NO_SUCH_PART)
    return ids[0]


async def newest(ctx: Context) -> list[Session]:
    """The caller's latest sessions that have a transcript."""
    kept = select(parts.c.session_id).where(parts.c.space_id == ctx.caller.mine.id, parts.c.sealed.is_not(None))
    query = select(sessions).where(sessions.c.id.in_(kept)).order_by(sessions.c.started_at.desc()).limit(_LISTED)
    ctx.audit_later(TranscriptEvent.READ)
    async with ctx.transaction() as tx:
        return [queries.view(tx, to_struct(row, SessionRow)) for row in await tx.all(query)]


async def _enabled(tx: Tx, session: SessionRow) -> bool:
    return (await settings.in_force(tx, session.scope_space_id)).transcripts
