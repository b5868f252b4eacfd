"""The working tier: a session's scratchpad. Its items are private, expire, and are never searched or learned from."""

import re
from datetime import datetime, timedelta
from typing import Annotated, Protocol
from uuid import UUID

from msgspec import Meta, Struct
from sqlalchemy import ColumnElement, Uuid, any_, delete, func, literal, select, update
from sqlalchemy.dialects.postgresql import ARRAY, insert

from wellworn.redaction import redact
from wellworn_app import limits
from wellworn_app.access.audit import Event
from wellworn_app.context import Context, Tx, idempotent
from wellworn_app.episodes.tables import episodes
from wellworn_app.errors import Invalid, NotFound, TooLarge
from wellworn_app.jobs.job import job
from wellworn_app.limits import Input
from wellworn_app.sessions import service
from wellworn_app.sessions.tables import working_items as items

MOST_ITEMS = 100
MOST_BYTES = limits.MB
DAY = 24 * 3600
LONGEST = 7 * DAY
PREVIEW_CHARS = 80

_KEY = re.compile(r"\w[\w .:-]{0,99}")
_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class WorkingEvent(Event):
    WRITTEN = "working.written"
    READ = "working.read"
    DISCARDED = "working.discarded"


class NewItem(Input):
    text: str
    ttl_seconds: Annotated[int, Meta(ge=1, le=LONGEST)] = DAY
    """A day by default, and seven at most."""


class ItemRef(Struct):
    key: str
    bytes: int
    expires_at: datetime


class Item(ItemRef):
    text: str


class ListedItem(ItemRef):
    preview: str


@idempotent
async def put(tx: Tx, session_id: UUID, key: str, draft: NewItem) -> ItemRef:
    return await store(tx, session_id, key, draft)


async def store(tx: Tx, session_id: UUID, key: str, draft: NewItem) -> ItemRef:
    """Store an item. A full scratchpad refuses, because the item that it would drop may be the only copy."""
    if not _KEY.fullmatch(key) or redact(key) != key:
        raise Invalid("A key is up to 100 letters, digits, spaces and _ . : - such as `build-log`, and no secret.")
    if not draft.text.strip():
        raise Invalid("The item's text is empty. Give it some, or discard it.")
    session = await service.find(tx, session_id, lock=True)
    await _delete_expired(tx, session_id)
    others = (items.c.session_id == session_id) & (items.c.key != key)
    count, used = await tx.one(select(func.count(), func.coalesce(func.sum(items.c.bytes), 0)).where(others))
    if count >= MOST_ITEMS or used + len(draft.text.encode()) > MOST_BYTES:
        raise TooLarge(f"A session's working memory holds at most {MOST_ITEMS} items and 1 MB. Discard some items.")
    text = (await tx.compute(redact, draft.text, chars=len(draft.text))).encode()
    ttl = timedelta(seconds=draft.ttl_seconds)
    cited = await _held(tx, set(map(UUID, _ID.findall(draft.text))))
    sealed = tx.runtime.sealer.seal(text, _owner(session_id, key))
    values = {"sealed": sealed, "bytes": len(text), "expires_at": func.now() + ttl, "episode_ids": cited}
    new = insert(items).values(**tx.caller.mine.columns, session_id=session_id, key=key, **values)
    written = new.on_conflict_do_update(index_elements=["session_id", "key"], set_=values).returning(items.c.expires_at)
    tx.audit(WorkingEvent.WRITTEN, session_id)
    tx.enqueue(expire_working_items, session.space_id, session_id, delay=ttl)
    return ItemRef(key, len(text), await tx.scalar(written))


async def get(ctx: Context, session_id: UUID, key: str) -> Item:
    async with ctx.transaction() as tx:
        row = await tx.first(select(items).where(_live(session_id), items.c.key == key))
    if row is None:
        raise _missing()
    ctx.audit_later(WorkingEvent.READ, session_id)
    return Item(row.key, row.bytes, row.expires_at, text_of(ctx, row))


async def list_items(ctx: Context, session_id: UUID) -> list[ListedItem]:
    async with ctx.transaction() as tx:
        await service.find(tx, session_id)
        rows = await tx.all(select(items).where(_live(session_id)).order_by(items.c.key))
    ctx.audit_later(WorkingEvent.READ, session_id)
    return [ListedItem(row.key, row.bytes, row.expires_at, text_of(ctx, row)[:PREVIEW_CHARS]) for row in rows]


@idempotent
async def discard(tx: Tx, session_id: UUID, key: str) -> None:
    if not (await tx.execute(delete(items).where(_live(session_id), items.c.key == key))).rowcount:
        raise _missing()
    tx.audit(WorkingEvent.DISCARDED, session_id)


async def link_episode(tx: Tx, session_id: UUID, key: str, episode_id: UUID) -> None:
    """Link an item to an episode whose text it holds, so that it goes when the episode does."""
    untied = items.c.session_id == session_id, items.c.key == key, ~items.c.episode_ids.contains([episode_id])
    await tx.execute(update(items).where(*untied).values(episode_ids=items.c.episode_ids + [episode_id]))  # noqa: RUF005


@job(periodic=True)
async def expire_working_items(ctx: Context, session_id: UUID) -> None:
    """Delete what has expired, and come back for the next."""
    async with ctx.finishing() as tx:
        await _delete_expired(tx, session_id)
        soonest = select(items.c.space_id, items.c.expires_at - func.now()).where(_live(session_id))
        if upcoming := await tx.first(soonest.order_by(items.c.expires_at).limit(1)):
            tx.enqueue(expire_working_items, upcoming[0], session_id, delay=upcoming[1])


async def _held(tx: Tx, ids: set[UUID]) -> list[UUID]:
    """Lock those of the ids that are episodes, so that a forget under way either finishes first or finds this item."""
    if not ids:
        return []
    named = select(episodes.c.id).where(episodes.c.id == any_(literal(list(ids), ARRAY(Uuid))))
    return await tx.scalars(named.order_by(episodes.c.id).with_for_update(read=True, key_share=True))


async def _delete_expired(tx: Tx, session_id: UUID) -> None:
    await tx.execute(delete(items).where(items.c.session_id == session_id, items.c.expires_at <= func.now()))


def _live(session_id: UUID) -> ColumnElement[bool]:
    return (items.c.session_id == session_id) & (items.c.expires_at > func.now())


class SealedItem(Protocol):
    """A row of `working_items`."""

    session_id: UUID
    key: str
    sealed: bytes


def text_of(ctx: Context, row: SealedItem) -> str:
    """Decrypt an item's text."""
    return ctx.runtime.sealer.open(row.sealed, _owner(row.session_id, row.key)).decode()


def _owner(session_id: UUID, key: str) -> bytes:
    return session_id.bytes + b"working:" + key.encode()


def _missing() -> NotFound:
    return NotFound("The session has no such item, or it has expired. List its working memory to see the keys.")
