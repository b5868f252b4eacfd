"""A browser's sign-ins. Its cookie holds one credential for each membership that it has proved."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from uuid import UUID

from msgspec import Struct
from sqlalchemy import delete, func, select

from wellworn_app.access.caller import Caller
from wellworn_app.accounts import callers
from wellworn_app.accounts.signin.events import SignInEvent
from wellworn_app.accounts.signin.visit import Visit, delete_expired
from wellworn_app.accounts.tables import credentials, members, orgs
from wellworn_app.db.database import Db
from wellworn_app.errors import Unauthenticated

LIFETIME = timedelta(days=14)
_COOKIE: list[callers.Kind] = ["cookie"]


class SignIn(Struct, frozen=True):
    secret: str
    member_id: UUID
    org_id: UUID
    org: str
    email: str


def cookie_of(sign_ins: Sequence[SignIn]) -> str:
    return ".".join(each.secret for each in sign_ins)


async def sign_ins(visit: Visit, cookie: str) -> list[SignIn]:
    """The cookie's valid sign-ins, the org in use first."""
    async with visit.runtime.database.connect() as db:
        return await _sign_ins(db, cookie)


async def caller(visit: Visit, cookie: str, org: str | None, team: str | None) -> Caller:
    async with visit.runtime.database.connect() as db:
        for each in await _sign_ins(db, cookie):
            if not org or each.org == org.lower():
                return await callers.by_secret(db, each.secret, kinds=_COOKIE, team=team)
    raise Unauthenticated("Sign in first.")


async def begin(visit: Visit, db: Db, cookie: str, member_ids: Sequence[UUID], method: str) -> str:
    """Sign a browser in and return its new cookie. Sign-ins to the address's other orgs stay; any others end."""
    rows = await db.all(select(members).where(members.c.id.in_(member_ids)))
    proved = sorted(rows, key=lambda row: member_ids.index(row.id))
    before = await _sign_ins(db, cookie)
    kept = [each for each in before if each.email == proved[0].name and each.member_id not in member_ids]
    await _drop(db, [each for each in before if each not in kept])
    secrets = []
    for member in proved:
        await delete_expired(db, credentials, credentials.c.member_id == member.id, credentials.c.kind == "cookie")
        expires_at = datetime.now(UTC) + LIFETIME
        credential_id, secret = await callers.issue(db, "cookie", method, expires_at=expires_at, member_id=member.id)
        await visit.audit(db, member.org_id, member.id, SignInEvent.SIGNED_IN, credential_id, method=method)
        secrets.append(secret)
    return ".".join([*secrets, *(each.secret for each in kept)])


async def end(visit: Visit, cookie: str) -> None:
    async with visit.runtime.database.transaction() as db:
        sign_ins = await _sign_ins(db, cookie)
        await _drop(db, sign_ins)
        for each in sign_ins:
            await visit.audit(db, each.org_id, each.member_id, SignInEvent.SIGNED_OUT)


async def _sign_ins(db: Db, cookie: str) -> list[SignIn]:
    secrets = {callers.digest(secret): secret for secret in cookie.split(".")}
    rows = await db.all(
        select(credentials.c.digest, members.c.id, members.c.org_id, orgs.c.name, members.c.name)
        .select_from(credentials.join(members, members.c.id == credentials.c.member_id).join(orgs))
        .where(credentials.c.digest.in_(secrets), credentials.c.kind == "cookie", credentials.c.expires_at > func.now())
        .where(members.c.removed_at.is_(None))
    )
    found = {digest: SignIn(secrets[digest], *rest) for digest, *rest in rows}
    return [found[digest] for digest in secrets if digest in found]


async def _drop(db: Db, sign_ins: Sequence[SignIn]) -> None:
    await db.execute(delete(credentials).where(credentials.c.digest.in_([callers.digest(s.secret) for s in sign_ins])))
