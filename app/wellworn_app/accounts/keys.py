"""API keys: a person's own, or a service's for one space."""

from datetime import UTC, datetime
from typing import Annotated, Literal
from uuid import UUID

from msgspec import Meta, Struct
from sqlalchemy import ColumnElement, delete, select, update

from wellworn.redaction import without_private
from wellworn_app.access.caller import Ability
from wellworn_app.accounts import callers, orgs
from wellworn_app.accounts.events import AccountEvent
from wellworn_app.accounts.members import find
from wellworn_app.accounts.tables import credentials, members, teams
from wellworn_app.context import Context, Tx, idempotent
from wellworn_app.errors import Forbidden, Invalid, NotFound
from wellworn_app.limits import Input, Label, Time


class NewKey(Input):
    name: Label
    abilities: Annotated[list[Ability], Meta(min_length=1)] | None = None
    """By default read, write and record."""
    expires_at: Time | None = None


class NewServiceKey(NewKey, kw_only=True):
    scope: Literal["org", "team"] = "team"
    team: Label | None = None
    agent: Label | None = None
    """The agent that the key speaks for in the AMP cell protocol; by default its name."""


class IssuedKey(Struct):
    id: UUID
    key: str
    """Shown once."""


class Key(Struct):
    id: UUID
    name: str
    member: str
    service: bool
    scope: Literal["org", "team"] | None
    team: str | None
    abilities: list[str]
    created_at: datetime
    expires_at: datetime | None
    last_used_at: datetime | None
    made_by: str | None
    """Of a service key: the member who made it or last kept it. It ends when they leave the org or its team."""


async def create_personal(ctx: Context, draft: NewKey) -> IssuedKey:
    """Create an API key for the caller. A key for someone else would open their private memory."""
    abilities = _abilities(draft)
    if beyond := abilities - ctx.caller.abilities:
        raise Forbidden(f"A key cannot have abilities that yours lacks: {', '.join(sorted(beyond))}.")
    async with ctx.transaction() as tx:
        return await _issue(tx, draft, abilities, member_id=ctx.caller.member_id)


async def create_for(operator: Context, member: str, name: str) -> IssuedKey:
    """Create a member's key. For the operator alone, who can read the database anyway."""
    async with operator.transaction() as tx:
        return await _issue(tx, NewKey(name), set(Ability), member_id=(await find(tx, member)).id)


async def create_service(ctx: Context, draft: NewServiceKey) -> IssuedKey:
    async with ctx.transaction() as tx:
        return await add_service_key(tx, draft)


async def add_service_key(tx: Tx, draft: NewServiceKey) -> IssuedKey:
    abilities = _abilities(draft)
    if Ability.MANAGE in abilities:
        raise Invalid("A service key may read, write and record, but not manage.")
    if draft.scope == "org" and draft.team:
        raise Invalid("A service key names one space: scope 'org' or a team, not both.")
    space_id = tx.caller.org_id if draft.scope == "org" else await orgs.team_named(tx, draft.team or orgs.FIRST_TEAM)
    if not tx.caller.is_admin and space_id not in _administered(tx):
        raise Forbidden("Only the admins of the org, or of that team, may create its service keys.")
    # An agent's name opens its memory cells throughout the org.
    if draft.agent and not tx.caller.is_admin:
        raise Forbidden("Only the org's admins may name a key's agent.")
    agent = draft.agent or (draft.name if tx.caller.is_admin else f"{draft.team or orgs.FIRST_TEAM}/{draft.name}")
    if "@" in agent and tx.caller.member_id:
        raise Invalid("A service's agent cannot hold @: a person's cells go by their address. Choose another name.")
    member_id = await orgs.add_service(tx, draft.name)
    if draft.scope == "team":
        await orgs.join_team(tx, member_id, space_id)
    service = {"member_id": member_id, "space_id": space_id, "agent": agent, "made_by": tx.caller.member_id}
    return await _issue(tx, draft, abilities, **service)


async def list_keys(ctx: Context) -> list[Key]:
    """The caller's own keys, and those of the services that they govern."""
    makers = members.alias()
    async with ctx.transaction() as tx:
        rows = await tx.all(
            select(
                credentials, members.c.name.label("member"), teams.c.name.label("team"), makers.c.name.label("maker")
            )
            .join(members, members.c.id == credentials.c.member_id)
            .outerjoin(teams, teams.c.id == credentials.c.space_id)
            .outerjoin(makers, makers.c.id == credentials.c.made_by)
            .where(_governed(tx))
            .order_by(credentials.c.id)
        )
    return [
        Key(
            *(row.id, row.name, row.member, row.space_id is not None),
            scope=None if row.space_id is None else "team" if row.team else "org",
            team=row.team,
            abilities=row.abilities,
            created_at=row.created_at,
            expires_at=row.expires_at,
            last_used_at=row.last_used_at,
            made_by=row.maker,
        )
        for row in rows
    ]


@idempotent
async def revoke(tx: Tx, key_id: UUID) -> None:
    theirs = (credentials.c.id == key_id) & (members.c.id == credentials.c.member_id) & _governed(tx)
    row = await tx.first(select(credentials).where(theirs).with_for_update(of=credentials))
    if row is None:
        raise NotFound("You have no such key. `wellworn key list` shows yours.")
    if row.space_id:
        await orgs.revoke_service_keys(tx, credentials.c.id == key_id)
    else:
        await tx.execute(delete(credentials).where(credentials.c.id == key_id))
        tx.audit(AccountEvent.KEY_REVOKED, key_id, member_id=row.member_id)


@idempotent
async def take_over(tx: Tx, key_id: UUID) -> None:
    """Make the caller a service key's maker, so that it outlasts the member who made it."""
    its = (credentials.c.id == key_id) & credentials.c.space_id.is_not(None) & (members.c.id == credentials.c.member_id)
    kept = update(credentials).where(its, _governed(tx)).values(made_by=tx.caller.member_id)
    if not (row := await tx.first(kept.returning(credentials.c.name, credentials.c.member_id))):
        raise NotFound("You govern no such service key. `wellworn key list` shows those that you do.")
    tx.audit(AccountEvent.KEY_KEPT, key_id, key=row.name, member_id=row.member_id)


def _abilities(draft: NewKey) -> set[Ability]:
    return set(draft.abilities or (Ability.READ, Ability.WRITE, Ability.RECORD))


def _administered(tx: Tx) -> list[UUID]:
    return [team.id for team in tx.caller.teams if team.admin]


def _governed(tx: Tx) -> ColumnElement[bool]:
    named = credentials.c.space_id
    services = named.is_not(None) if tx.caller.is_admin else named.in_(_administered(tx))
    in_org = (credentials.c.kind == "key") & (members.c.org_id == tx.caller.org_id)
    return in_org & ((members.c.id == tx.caller.member_id) | services)


async def _issue(tx: Tx, draft: NewKey, abilities: set[Ability], **columns: object) -> IssuedKey:
    # Cutting it could give two services one agent, and so each other's cells.
    if any(without_private(name) != name for name in (draft.name, str(columns.get("agent")))):
        raise Invalid("A key's name and agent are stored and shown as they are. Leave out the <private> text.")
    if draft.expires_at and draft.expires_at <= datetime.now(UTC):
        raise Invalid("`expires_at` is in the past. Give a later time, or leave it out.")
    used = select(credentials.c.expires_at).where(
        credentials.c.id == tx.caller.credential_id, credentials.c.kind == "key"
    )
    if (last_day := await tx.scalar(used)) and (draft.expires_at is None or draft.expires_at > last_day):
        raise Forbidden(
            f"A key cannot outlast the key that makes it, which ends on {last_day:%Y-%m-%d}. Set an earlier expiry."
        )
    key_id, secret = await callers.issue(tx, "key", draft.name, abilities, draft.expires_at, **columns)
    named = {"key": draft.name} if "space_id" in columns else {}  # A personal key's name is its person's own.
    tx.audit(AccountEvent.KEY_CREATED, key_id, **named, abilities=sorted(abilities), member_id=columns["member_id"])
    return IssuedKey(key_id, secret)
