"""Editing and moving. An episode is kept as written, so each makes a new one."""

from datetime import UTC, datetime
from uuid import UUID

import msgspec
from sqlalchemy import update

from wellworn.projects import normalise
from wellworn_app.context import Tx
from wellworn_app.db.rows import to_struct
from wellworn_app.episodes import documents, removing, writing
from wellworn_app.episodes.reading import find, local, said_at
from wellworn_app.episodes.schemas import EpisodeRef, NewEpisode, Revision
from wellworn_app.episodes.tables import episodes
from wellworn_app.errors import Conflict, Invalid


async def revise(tx: Tx, episode_id: UUID, revision: Revision) -> tuple[EpisodeRef, list[UUID]]:
    """The episode that holds it now, and those that a move has left to be removed."""
    await documents.lock(tx, tx.caller.space((await find(tx, episode_id)).space_id))
    old = await find(tx, episode_id)
    versions = await removing.with_versions(tx, episode_id)
    if old.kind != "text":
        raise Invalid(f"This episode is a {old.kind}, which Wellworn keeps up itself. Forget it, or write a new one.")
    if old.replaced_at:
        raise Conflict("This episode has a newer version. Read that one, and change it instead.")
    changes = {name: value for name, value in msgspec.structs.asdict(revision).items() if value is not msgspec.UNSET}
    draft = to_struct(old, NewEpisode, **changes, occurred_at=said_at(old))
    project = draft.project and normalise(draft.project)
    here = tx.caller.space(old.space_id)
    space = tx.caller.writable(draft.scope, project) if draft.scope else here
    moved = (space.id, project) != (here.id, old.project)
    if not moved:
        if all(getattr(draft, name) == getattr(old, name) for name in ("text", "tags", "importance")):
            return EpisodeRef(old.id, here.scope, here.team), []
        draft.document = old.document or f"episode:{old.id}"
        await tx.execute(update(episodes).where(episodes.c.id == old.id).values(document=draft.document))
    if draft.text != old.text:
        draft.occurred_at = local(max(datetime.now(UTC), old.occurred_at), old.utc_offset)
    [ref] = await writing.add(tx, [draft], space=space, even_if_known=True)
    # Forgetting a person must find their words in what another has edited or moved.
    author_id = old.author_id if (draft.text, draft.tags) == (old.text, old.tags) else tx.caller.member_id
    coauthor_ids = sorted({old.author_id, *(old.coauthor_ids or ())} - {author_id, None}) or None
    await tx.execute(
        update(episodes).where(episodes.c.id == ref.id).values(author_id=author_id, coauthor_ids=coauthor_ids)
    )
    return ref, versions if moved else []
