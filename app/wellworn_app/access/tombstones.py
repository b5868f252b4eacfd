"""Tombstones: digests of what was forgotten, with no text, which stop replays and mining from restoring it."""

import hashlib
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from uuid import UUID

import msgspec
from sqlalchemy import ColumnElement, case, func, select, update
from sqlalchemy.dialects.postgresql import insert

from wellworn_app.access.caller import Space
from wellworn_app.access.tables import tombstones
from wellworn_app.db.database import Db

AGED_OUT_KEPT = timedelta(days=365)


def digest(space: Space, kind: str, *identity: object) -> bytes:
    """The hash by which a forgotten thing is recognised when it comes again."""
    return with_space(space, hashlib.sha256(msgspec.json.encode([kind, *identity])).digest())


def with_space(space: Space, bare: bytes) -> bytes:
    """Prefix a digest with a space's id, since a tombstone holds in one space."""
    return space.id.bytes + bare


def without_space(digest: bytes) -> bytes:
    """Strip the space's id from a digest, for an export."""
    return digest[16:]


async def bury(
    db: Db, space: Space, forgotten: Mapping[bytes, UUID], at: Mapping[bytes, datetime] | None = None
) -> None:
    """Write tombstones, dated now or `at`. One that exists keeps the later time."""
    rows: list[dict[str, object]] = [
        {**space.columns, "digest": key, "target_id": target} for key, target in forgotten.items()
    ]
    if at:
        rows = [row | {"created_at": at[key]} for row, key in zip(rows, forgotten, strict=True)]
    if rows:
        new = insert(tombstones)
        latest = {"created_at": func.greatest(tombstones.c.created_at, new.excluded.created_at)}
        # Null, which means never, if either is.
        lasting = {"expires_at": case((tombstones.c.expires_at.is_not(None), new.excluded.expires_at))}
        await db.execute(new.on_conflict_do_update(index_elements=["digest"], set_=latest | lasting), rows)


async def expire_new(db: Db) -> None:
    """Let the tombstones of this transaction expire. Otherwise retention would trade each row for one that stays."""
    await db.raw.execute("SELECT set_config('wellworn.tombstones_expire', (now() + $1)::text, true)", AGED_OUT_KEPT)


async def bury_ids(db: Db, space: Space, ids: Iterable[UUID]) -> None:
    """Write tombstones for ids, as a trigger does for each deleted episode and lesson."""
    await bury(db, space, {with_space(space, hashlib.sha256(each.bytes).digest()): each for each in ids})


async def link_episodes(db: Db, which: ColumnElement[bool], episode_ids: list[UUID]) -> None:
    """Link tombstones to the episodes that state the forgotten facts."""
    linked = tombstones.c.episode_ids
    unlinked = linked.is_(None) | ~linked.contains(episode_ids)
    await db.execute(update(tombstones).where(which, unlinked).values(episode_ids=linked + episode_ids))


async def buried(db: Db, digests: Iterable[bytes]) -> dict[bytes, UUID]:
    """Look up tombstones. Returns each digest that has one, with the id of what was forgotten."""
    if not (wanted := list(digests)):
        return {}
    rows = await db.all(select(tombstones.c.digest, tombstones.c.target_id).where(tombstones.c.digest.in_(wanted)))
    return {row.digest: row.target_id for row in rows}
