"""Device codes (RFC 8628): a program with no browser waits while its person approves it in one."""

import re
from datetime import timedelta

from msgspec import Struct
from sqlalchemy import func, insert, select, update

from wellworn_app.accounts.callers import digest
from wellworn_app.accounts.signin import clients, grants, throttle
from wellworn_app.accounts.signin.cookies import SignIn
from wellworn_app.accounts.signin.models import DeviceCodeRow
from wellworn_app.accounts.signin.tables import device_codes
from wellworn_app.accounts.signin.throttle import Limit
from wellworn_app.accounts.signin.visit import Visit, delete_expired
from wellworn_app.db.database import Db
from wellworn_app.db.rows import to_struct
from wellworn_app.errors import NotFound

LIFETIME = timedelta(minutes=15)
INTERVAL = timedelta(seconds=2)
_UNKNOWN = "No device is waiting with this code. Check it, or start again on the device for a new one."
_WAITING = ~device_codes.c.decided & (device_codes.c.expires_at > func.now())


class Waiting(Struct):
    user_code: str
    asked: grants.Request
    org: str | None


async def add(db: Db, device_code: str, waiting: Waiting) -> None:
    # An expired code stays a while, so that its device is told why it failed.
    await delete_expired(db, device_codes, device_codes.c.expires_at < func.now() - LIFETIME)
    asked = waiting.asked
    row = {"digest": digest(device_code), "user_code": waiting.user_code, "org": waiting.org}
    wanted = {"client_id": asked.client.id, "abilities": asked.abilities, "resource": asked.resource}
    await db.execute(insert(device_codes).values(**row, **wanted, expires_at=func.now() + LIFETIME))


async def poll(db: Db, device_code: str) -> DeviceCodeRow | None:
    this = (device_codes.c.digest == digest(device_code)) & ~device_codes.c.collected
    expired = (device_codes.c.expires_at < func.now()).label("expired")
    hasty = (device_codes.c.polled_at > func.now() - INTERVAL / 2).label("hasty")
    row = await db.first(select(device_codes, expired, hasty).where(this).with_for_update())
    await db.execute(update(device_codes).where(this).values(polled_at=func.now()))
    return to_struct(row, DeviceCodeRow, hasty=bool(row.hasty)) if row else None


async def collected(db: Db, row: DeviceCodeRow) -> None:
    await db.execute(update(device_codes).where(device_codes.c.digest == row.digest).values(collected=True))


async def look_up(visit: Visit, who: SignIn, typed: str) -> Waiting:
    """Find a waiting device by its code.

    This is throttled: whoever guessed a code could connect a stranger's device to their own memory.
    """
    limits = Limit(f"device {who.member_id}", 10), Limit(f"device {throttle.network(visit.ip)}", 100)
    await throttle.spend(visit, *limits)
    async with visit.runtime.database.connect() as db:
        row = await db.first(select(device_codes).filter_by(user_code=_user_code(typed)).where(_WAITING))
        client = await clients.find(db, row.client_id) if row else None
    if not row or not client:
        raise NotFound(_UNKNOWN)
    await throttle.refund(visit, *limits)
    return Waiting(row.user_code, grants.Request(client, row.abilities, row.resource), row.org)


async def decide(visit: Visit, who: SignIn, waiting: Waiting, *, allow: bool) -> None:
    async with visit.runtime.database.transaction() as db:
        grant_id = await (grants.approve if allow else grants.deny)(visit, db, who, waiting.asked)
        this = update(device_codes).where(device_codes.c.user_code == waiting.user_code, _WAITING)
        if not (await db.execute(this.values(decided=True, decided_by=who.member_id, grant_id=grant_id))).rowcount:
            raise NotFound(_UNKNOWN)


async def decision(visit: Visit, who: SignIn, typed: str) -> bool | None:
    """Whether this member allowed the code, if they have decided on it."""
    theirs = select(device_codes.c.grant_id).filter_by(user_code=_user_code(typed), decided_by=who.member_id)
    async with visit.runtime.database.connect() as db:
        row = await db.first(theirs)
    return None if row is None else row.grant_id is not None


def _user_code(typed: str) -> str:
    letters = re.sub("[^A-Z]", "", typed.upper())
    return f"{letters[:4]}-{letters[4:]}"
