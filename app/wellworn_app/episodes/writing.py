"""Storing episodes."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec
from sqlalchemy import func, insert, select

from wellworn.projects import normalise
from wellworn.redaction import redact
from wellworn_app import limits
from wellworn_app.access import tombstones
from wellworn_app.access.caller import Space
from wellworn_app.context import Tx
from wellworn_app.db.schema import new_id
from wellworn_app.episodes.schemas import EpisodeEvent, EpisodeRef, Kind, NewEpisode
from wellworn_app.episodes.tables import episodes
from wellworn_app.errors import Invalid, TooLarge


async def add(
    tx: Tx, drafts: Sequence[NewEpisode], *, kind: Kind = "text", space: Space | None = None
) -> list[EpisodeRef]:
    """Store `drafts` in order, each where its scope and project say, or all in `space`."""
    if len(drafts) > limits.BATCH_EPISODES:
        raise TooLarge(f"A batch holds at most {limits.BATCH_EPISODES:,} episodes. Send it in parts.")
    refs: list[EpisodeRef] = []
    rows: list[dict[str, Any]] = []
    for draft in drafts:
        row = _row(draft)
        target = space or tx.caller.writable(draft.scope, row["project"], draft.captured_at)
        row |= target.columns | {"kind": kind, "author_id": tx.caller.member_id}
        if row["document"] and (known := await _known_version(tx, target, row)):
            refs.append(known)
            continue
        rows.append(row)
        refs.append(EpisodeRef(row["id"], target.scope, target.team))
        tx.audit(EpisodeEvent.ADDED, row["id"], scope=target.scope)
        if row["document"]:
            await tx.execute(insert(episodes), rows)
            rows = []
            await link_versions(tx, target, row["project"], row["document"])
    if rows:
        await tx.execute(insert(episodes), rows)
    return refs


def version_digest(space: Space, project: str | None, document: str, text: str) -> bytes:
    return tombstones.digest(space, "document", project, document, text)


async def link_versions(tx: Tx, space: Space, project: str | None, document: str) -> None:
    """Each version is replaced when the next one occurred, so an old version that arrives late replaces nothing."""
    await tx.raw.execute(
        """UPDATE episodes SET replaced_at = next.occurred_at FROM (
            SELECT id, lead(occurred_at) OVER (ORDER BY occurred_at, seq) AS occurred_at FROM episodes
            WHERE space_id = $1 AND project IS NOT DISTINCT FROM $2 AND document = $3
        ) next WHERE episodes.id = next.id AND replaced_at IS DISTINCT FROM next.occurred_at""",
        space.id,
        project,
        document,
    )


def _row(draft: NewEpisode) -> dict[str, Any]:
    if len(draft.text.encode(errors="replace")) > limits.EPISODE_BYTES:
        raise TooLarge("An episode holds at most 1 MB of text. Split it into several.")
    if not draft.text.strip():
        raise Invalid("The episode's text is empty. Say what to remember.")
    row = msgspec.structs.asdict(draft)
    del row["scope"], row["captured_at"]
    for field in ("text", "thread", "speaker", "source", "document", "agent", "end_user", "origin"):
        row[field] = row[field] and redact(row[field])
    occurred_at = draft.occurred_at or draft.captured_at or datetime.now(UTC)
    return row | {
        "id": new_id(),
        "project": draft.project and normalise(draft.project),
        "tags": [redact(tag) for tag in draft.tags],
        "occurred_at": occurred_at,
        "utc_offset": (occurred_at.utcoffset() or timedelta()) // timedelta(minutes=1),
        "version": 1,
    }


async def _known_version(tx: Tx, space: Space, row: dict[str, Any]) -> EpisodeRef | None:
    """The document's current or forgotten version with this very text. If there is none, `row` gets its number."""
    key = (row["project"], row["document"])
    await tx.execute(select(func.pg_advisory_xact_lock(func.hashtextextended(f"documents of {space.id}", 0))))
    for forgotten in (await tombstones.buried(tx, [version_digest(space, *key, row["text"])])).values():
        return EpisodeRef(forgotten, space.scope, space.team, forgotten=True)
    same = episodes.c.replaced_at.is_(None) & (episodes.c.text == row["text"])
    versions = await tx.all(
        select(episodes.c.id, episodes.c.version, same.label("same")).where(
            episodes.c.space_id == space.id, episodes.c.project == key[0], episodes.c.document == key[1]
        )
    )
    row["version"] = max((version.version for version in versions), default=0) + 1
    return next((EpisodeRef(version.id, space.scope, space.team) for version in versions if version.same), None)
