"""Passwords. One password opens each of an address's memberships in which it was set, and no other."""

import asyncio
import unicodedata
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from uuid import UUID

import argon2
from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.dialects.postgresql import insert

from wellworn_app.accounts.signin import cookies, throttle
from wellworn_app.accounts.signin.events import SignInEvent
from wellworn_app.accounts.signin.models import ProvedMember
from wellworn_app.accounts.signin.tables import passwords
from wellworn_app.accounts.signin.throttle import Limit
from wellworn_app.accounts.signin.visit import Visit
from wellworn_app.accounts.tables import credentials, members, people
from wellworn_app.db.database import Db
from wellworn_app.db.rows import to_struct
from wellworn_app.errors import Forbidden, Invalid

SHORTEST, LONGEST = 12, 1000
_WRONG = "The address or the password is wrong. If you have forgotten it, ask the server's operator for a link."
_HASHER = argon2.PasswordHasher(time_cost=3, memory_cost=32 * 1024, parallelism=1)
# A flood of sign-ins gets one core and 32 MB, and the rest of the server keeps answering.
_HASHING = ThreadPoolExecutor(1)


async def sign_in(visit: Visit, cookie: str, address: str, password: str) -> str:
    """Sign in with a password, and return the browser's new cookie."""
    proved = await verify(visit, address, password, members.c.removed_at.is_(None))
    async with visit.runtime.database.transaction() as db:
        return await cookies.begin(visit, db, cookie, await lock_unchanged(db, proved), "password")


async def change(visit: Visit, cookie: str, who: cookies.SignIn, current: str, new: str) -> str:
    """Change a password in each org that it opens, and sign other browsers out of those."""
    proved = await verify(visit, who.email, current)
    if who.member_id not in [row.id for row in proved]:
        raise Forbidden(_WRONG)
    hashed = await hash_new(who.email, new)
    async with visit.runtime.database.transaction() as db:
        member_ids = await lock_unchanged(db, proved)
        theirs = credentials.c.member_id.in_(member_ids) & (credentials.c.kind == "cookie")
        await db.execute(delete(credentials).where(theirs))
        for member in proved:
            await store(visit, db, member.org_id, member.id, hashed)
        others = [row.id for row in proved if not row.removed_at and row.id != who.member_id]
        return await cookies.begin(visit, db, cookie, [who.member_id, *others], "password")


async def is_set(visit: Visit, who: cookies.SignIn) -> bool:
    async with visit.runtime.database.connect() as db:
        return bool(await db.first(select(passwords).where(passwords.c.member_id == who.member_id)))


async def verify(visit: Visit, address: str, password: str, *conditions: ColumnElement[bool]) -> list[ProvedMember]:
    """Check a password, and return the memberships that it opens. An unknown address costs a hash too."""
    address, source = address.strip().lower()[:300], throttle.network(visit.ip)
    # The low limit is for one source, so that a stranger's guesses do not lock the person out.
    limits = Limit(f"guess {source} {address}", 10), Limit(f"guess {source}", 200), Limit(f"guessed {address}", 100)
    await throttle.spend(visit, *limits)
    async with visit.runtime.database.connect() as db:
        joined = select(members, passwords.c.hash).select_from(members.join(people).outerjoin(passwords))
        rows = await db.all(joined.where(people.c.email == address, *conditions).order_by(members.c.joined_at))
    hashes = {row.hash for row in rows if row.hash}
    right = await asyncio.wrap_future(_HASHING.submit(_matching, hashes, _normal(password)))
    if not right:
        for row in rows:
            visit.in_org(row.org_id, row.id).audit_later(SignInEvent.REFUSED, method="password", ip=visit.ip)
        raise Forbidden(_WRONG)
    # Being right for one org is still a guess at the rest: its member could change their password before each try.
    if right == hashes:
        await throttle.refund(visit, *limits)
    return [to_struct(row, ProvedMember) for row in rows if row.hash in right]


async def lock_unchanged(db: Db, proved: Sequence[ProvedMember]) -> list[UUID]:
    """Lock the passwords and check that they are unchanged: a reset that came during the hashing must win."""
    member_ids = [row.id for row in proved]
    stored = select(passwords).where(passwords.c.member_id.in_(member_ids)).order_by(passwords.c.member_id)
    if {tuple(row) for row in await db.all(stored.with_for_update())} != {(row.id, row.hash) for row in proved}:
        raise Forbidden(_WRONG)
    return member_ids


async def hash_new(address: str, password: str) -> str:
    password = _normal(password)
    if not SHORTEST <= len(password) <= LONGEST:
        raise Invalid(f"A password has {SHORTEST} to {LONGEST:,} characters. A few words make a good one.")
    if len(set(password)) < 5 or password.lower() == address:
        raise Invalid("This password is too easy to guess. A few words make a good one.")
    return await asyncio.wrap_future(_HASHING.submit(_HASHER.hash, password))


async def store(visit: Visit, db: Db, org_id: UUID, member_id: UUID, hashed: str) -> None:
    row = insert(passwords).values(member_id=member_id, hash=hashed)
    await db.execute(row.on_conflict_do_update(index_elements=["member_id"], set_={"hash": hashed}))
    await visit.audit(db, org_id, member_id, SignInEvent.PASSWORD_SET)


def _normal(password: str) -> str:
    """Normalise a password's Unicode, since keyboards differ in how they spell an accented letter."""
    return unicodedata.normalize("NFKC", password[: LONGEST + 1])


def _matching(hashes: set[str], password: str) -> set[str]:
    if not hashes:
        _HASHER.hash(password)
    return {hashed for hashed in hashes if _verifies(hashed, password)}


def _verifies(hashed: str, password: str) -> bool:
    try:
        return _HASHER.verify(hashed, password)
    except argon2.exceptions.VerifyMismatchError:
        return False
