"""OAuth grants: what a member has let an app do, with its codes and tokens, which end together."""

from datetime import UTC, datetime, timedelta
from typing import Any, Literal
from uuid import UUID

from msgspec import Struct
from sqlalchemy import ColumnElement, delete, func, insert, select, update

from wellworn_app.access.caller import Ability
from wellworn_app.accounts import callers
from wellworn_app.accounts.signin import clients
from wellworn_app.accounts.signin.cookies import SignIn
from wellworn_app.accounts.signin.events import SignInEvent
from wellworn_app.accounts.signin.tables import grant_secrets, grants
from wellworn_app.accounts.signin.visit import Visit, delete_expired, new_secret
from wellworn_app.accounts.tables import credentials, members, orgs
from wellworn_app.context import Context, Tx, idempotent
from wellworn_app.db.database import Db
from wellworn_app.db.rows import to_struct
from wellworn_app.db.schema import new_id
from wellworn_app.errors import NotFound, Unauthenticated

Kind = Literal["code", "refresh_token", "access_token"]
LIFETIMES: dict[Kind, timedelta] = {
    "code": timedelta(minutes=5),
    "access_token": timedelta(hours=1),
    "refresh_token": timedelta(days=90),
}
GRACE = timedelta(seconds=60)
"""Sessions that run side by side renew with the same refresh token."""

# A member who was removed and came back starts afresh.
_LIVE = (
    (grants.c.expires_at > func.now()) & members.c.removed_at.is_(None) & (grants.c.created_at >= members.c.joined_at)
)


class Request(Struct):
    """What a client asks a member for."""

    client: clients.Client
    abilities: list[str]
    resource: str


class Grant(Struct):
    id: UUID
    org_id: UUID
    org: str
    member_id: UUID
    client_id: str
    name: str
    abilities: list[str]
    resource: str


class Secret(Struct):
    grant: Grant
    digest: bytes
    kind: Kind
    redirect_uri: str | None
    code_challenge: str | None
    spent_for: timedelta | None
    attempt: bytes | None

    def replayed_by(self, attempt: bytes | None) -> bool:
        if self.spent_for is None:
            return False
        return self.kind == "code" or (self.spent_for > GRACE and not (attempt and attempt == self.attempt))


class ConnectedApp(Struct):
    id: UUID
    name: str
    client_id: str
    abilities: list[str]
    resource: str
    created_at: datetime
    last_used_at: datetime
    """When it last got a token, which one in use does every hour."""


async def approve(visit: Visit, db: Db, who: SignIn, asked: Request) -> UUID:
    """Create a grant. It expires soon unless its client collects tokens."""
    # The lock makes a reset or a removal that comes meanwhile either refuse this grant or see it.
    signed_in = select(credentials.c.id).where(credentials.c.digest == callers.digest(who.secret))
    if not await db.first(signed_in.with_for_update(read=True)):
        raise Unauthenticated("You were signed out. Sign in, and start again from the app.")
    await delete_expired(db, grants)
    await clients.make_permanent(db, asked.client)
    grant_id = new_id()
    given = {"client_id": asked.client.id, "abilities": asked.abilities, "resource": asked.resource}
    row = {"id": grant_id, "member_id": who.member_id, "name": asked.client.name}
    await db.execute(insert(grants).values(**row, **given, expires_at=func.now() + timedelta(minutes=15)))
    await visit.audit(
        db, who.org_id, who.member_id, SignInEvent.APP_CONNECTED, grant_id, app=asked.client.name, **given
    )
    return grant_id


async def deny(visit: Visit, db: Db, who: SignIn, asked: Request) -> None:
    await visit.audit(
        db, who.org_id, who.member_id, SignInEvent.APP_DENIED, app=asked.client.name, client_id=asked.client.id
    )


async def add_secret(db: Db, grant_id: UUID, kind: Kind, secret: str, **columns: object) -> None:
    row = {"digest": callers.digest(secret), "grant_id": grant_id, "kind": kind}
    await db.execute(insert(grant_secrets).values(**row, expires_at=func.now() + LIFETIMES[kind], **columns))


async def locked(db: Db, grant_id: object) -> Grant | None:
    """Lock and return a grant. Whatever issues or revokes its tokens holds this lock, so none outlives it."""
    live = select(grants, members.c.org_id, orgs.c.name.label("org")).select_from(grants.join(members).join(orgs))
    row = await db.first(live.where(grants.c.id == grant_id, _LIVE).with_for_update(of=grants))
    return to_struct(row, Grant) if row else None


async def find(db: Db, secret: str, kind: Kind) -> Secret | None:
    """Look up a code or token, even a spent one."""
    this = (grant_secrets.c.digest == callers.digest(secret)) & (grant_secrets.c.kind == kind)
    grant = await locked(db, select(grant_secrets.c.grant_id).where(this).scalar_subquery())
    spent_for = (func.now() - grant_secrets.c.spent_at).label("spent_for")
    row = await db.first(select(grant_secrets, spent_for).where(this, grant_secrets.c.expires_at > func.now()))
    return to_struct(row, Secret, grant=grant) if grant and row else None


async def spend(visit: Visit, db: Db, secret: Secret, attempt: str | None) -> bool:
    """Mark a code or refresh token as used.

    A replay means that two parties hold the secret. We cannot tell which is the thief, so the grant ends.

    A client that never got our answer may repeat its `attempt` at any time: an earlier copy of the token lacks it.
    """
    marked = callers.digest(attempt) if attempt else None
    if secret.replayed_by(marked):
        await end(visit, db, secret.grant, f"{secret.kind} replayed")
        return False
    unspent = (grant_secrets.c.digest == secret.digest) & grant_secrets.c.spent_at.is_(None)
    await db.execute(update(grant_secrets).where(unspent).values(spent_at=func.now(), attempt=marked))
    return True


async def issue(db: Db, grant: Grant, abilities: list[str], resource: str, *, renewable: bool) -> dict[str, Any]:
    """Issue a grant's tokens, as the token endpoint's response."""
    await delete_expired(db, grant_secrets, grant_secrets.c.grant_id == grant.id)
    await delete_expired(db, credentials, credentials.c.member_id == grant.member_id, credentials.c.kind == "token")
    lifetime, bound = LIFETIMES["access_token"], {"member_id": grant.member_id, "resource": resource}
    _, token = await callers.issue(
        db, "token", grant.name, map(Ability, abilities), datetime.now(UTC) + lifetime, **bound
    )
    await add_secret(db, grant.id, "access_token", token)
    answer = {
        "access_token": token,
        "token_type": "Bearer",
        "expires_in": lifetime.seconds,
        "scope": " ".join(abilities),
    }
    if renewable:
        lifetime, answer["refresh_token"] = LIFETIMES["refresh_token"], (refresh_token := new_secret())
        await add_secret(db, grant.id, "refresh_token", refresh_token)
    renewed = update(grants).values(renewed_at=func.now(), expires_at=func.now() + lifetime)
    await db.execute(renewed.where(grants.c.id == grant.id))
    return answer | {"org": grant.org}


async def end(visit: Visit, db: Db, grant: Grant, reason: str) -> None:
    await remove(db, grants.c.id == grant.id)
    await visit.audit(
        db, grant.org_id, grant.member_id, SignInEvent.APP_DISCONNECTED, grant.id, app=grant.name, reason=reason
    )


async def remove(db: Db, which: ColumnElement[bool]) -> list[str]:
    """Delete grants, and return the names of the apps that were disconnected."""
    ids = await db.scalars(select(grants.c.id).where(which).order_by(grants.c.id).with_for_update())
    tokens = select(grant_secrets.c.digest).where(grant_secrets.c.grant_id.in_(ids))
    await db.execute(delete(credentials).where(credentials.c.digest.in_(tokens)))
    return await db.scalars(delete(grants).where(grants.c.id.in_(ids)).returning(grants.c.name))


async def list_apps(ctx: Context) -> list[ConnectedApp]:
    theirs = select(grants).join(members).where(members.c.id == ctx.caller.member_id, _LIVE)
    async with ctx.transaction() as tx:
        rows = await tx.all(theirs.where(grants.c.renewed_at.is_not(None)).order_by(grants.c.renewed_at.desc()))
    return [to_struct(row, ConnectedApp, last_used_at=row.renewed_at) for row in rows]


@idempotent
async def disconnect(tx: Tx, grant_id: UUID) -> None:
    if not (names := await remove(tx, (grants.c.id == grant_id) & (grants.c.member_id == tx.caller.member_id))):
        raise NotFound("You have no such connected app. `wellworn app list` shows yours.")
    tx.audit(SignInEvent.APP_DISCONNECTED, grant_id, app=names[0], reason="by its member")
