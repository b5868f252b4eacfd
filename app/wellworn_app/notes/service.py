"""A person's view of their session's notes, and their say over the team's."""

from typing import Annotated
from uuid import UUID

from msgspec import Meta, Struct
from sqlalchemy import delete, insert, select

from wellworn_app.access.audit import Event
from wellworn_app.context import Context, Tx, idempotent
from wellworn_app.episodes.tables import episodes
from wellworn_app.errors import Conflict
from wellworn_app.facts import outdated
from wellworn_app.notes.jobs import write_note
from wellworn_app.notes.tables import notes
from wellworn_app.sessions import service
from wellworn_app.sessions.schemas import SessionEvent, SessionRef


class NoteEvent(Event):
    WITHDRAWN = "note.withdrawn"


class Note(Struct):
    episode_id: UUID
    text: str
    version: int
    outdated: Annotated[str | None, Meta(description="What in the text no longer holds, and what does.")]


class Notes(Struct):
    own: Note | None
    team: Note | None
    team_withdrawn: bool


async def of_session(ctx: Context, session_id: UUID) -> Notes:
    async with ctx.transaction() as tx:
        await service.find(tx, session_id)
        both = select(notes, episodes.c.text, episodes.c.version).outerjoin(episodes)
        rows = await tx.all(both.where(notes.c.session_id == session_id))
        stale = await outdated.of_episodes(tx, [row.episode_id for row in rows if row.text])
    ctx.audit_later(SessionEvent.READ, session_id)
    remarks = {note: " ".join(each.remark for each in found) for note, found in stale.items()}
    written = {r.shared: Note(r.episode_id, r.text, r.version, remarks.get(r.episode_id)) for r in rows if r.text}
    return Notes(written.get(False), written.get(True), any(row.shared and not row.episode_id for row in rows))


async def ask_for_note(ctx: Context, session_id: UUID) -> SessionRef:
    async with ctx.transaction() as tx:
        tx.enqueue(write_note, (await service.find(tx, session_id)).space_id, session_id)
    return SessionRef(session_id)


@idempotent
async def withdraw(tx: Tx, session_id: UUID) -> SessionRef:
    """Delete the team's note with all its versions and facts, and stop the session from writing another."""
    session = await service.find(tx, session_id, lock=True)
    if session.scope_space_id == session.space_id:
        raise Conflict("This session is private, so it has no team note.")
    key = {"session_id": session_id, "shared": True}
    await tx.execute(delete(notes).filter_by(**key))
    await tx.execute(insert(notes).values(**key, space_id=session.space_id, note_space_id=session.scope_space_id))
    tx.audit(NoteEvent.WITHDRAWN, session_id)
    return SessionRef(session_id)
