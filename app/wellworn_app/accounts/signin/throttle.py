"""Rate limits on sign-in attempts. The counts are in the database, so they hold across replicas and restarts."""

import ipaddress
import math
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import case, func, update
from sqlalchemy.dialects.postgresql import insert

from wellworn_app.accounts.signin.tables import attempts
from wellworn_app.accounts.signin.visit import Visit, delete_expired
from wellworn_app.errors import Throttled

WINDOW = timedelta(minutes=15)


class Limit(NamedTuple):
    key: str
    most: int


def network(ip: str) -> str:
    """The key under which an IP address is counted. One IPv6 subscriber has a whole /64."""
    try:
        address = ipaddress.IPv6Address(ip)
    except ValueError:
        return ip
    return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))


async def spend(visit: Visit, *limits: Limit) -> None:
    """Count an attempt before it is judged, so that many at once get no further than many in a row.

    List the narrowest limit first: an attempt that one refuses does not count against the next.
    """
    lapsed = attempts.c.expires_at < func.now()
    async with visit.runtime.database.connect() as db:
        await delete_expired(db, attempts)
        for limit in limits:
            first = insert(attempts).values(key=_stored(visit, limit), count=1, expires_at=func.now() + WINDOW)
            again = {
                "count": case((lapsed, 1), else_=attempts.c.count + 1),
                "expires_at": case((lapsed, first.excluded.expires_at), else_=attempts.c.expires_at),
            }
            counted = first.on_conflict_do_update(index_elements=["key"], set_=again)
            count, left = await db.one(counted.returning(attempts.c.count, attempts.c.expires_at - func.now()))
            if count > limit.most:
                seconds = math.ceil(left.total_seconds())
                raise Throttled(f"Too many attempts. Try again in {math.ceil(seconds / 60)} min.", seconds)


async def refund(visit: Visit, *limits: Limit) -> None:
    """Take a successful attempt off the counts."""
    async with visit.runtime.database.connect() as db:
        for limit in limits:
            counted = update(attempts).where(attempts.c.key == _stored(visit, limit), attempts.c.count > 0)
            await db.execute(counted.values(count=attempts.c.count - 1))


def _stored(visit: Visit, limit: Limit) -> str:
    # People type their password into the address field.
    return visit.runtime.sealer.sign("attempts", limit.key)
