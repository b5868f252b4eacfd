"""Issuing links: an admin's invitations, and the operator's sign-in links. Each works once."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any
from uuid import UUID

from msgspec import Meta, Struct
from sqlalchemy import Select, delete, func, insert, select

from wellworn_app.access.caller import Role
from wellworn_app.access.policy import Policy
from wellworn_app.accounts import names, orgs
from wellworn_app.accounts.callers import digest
from wellworn_app.accounts.members import find
from wellworn_app.accounts.models import MemberRow
from wellworn_app.accounts.signin.events import SignInEvent
from wellworn_app.accounts.signin.tables import identities, links, passwords
from wellworn_app.accounts.signin.visit import delete_expired, new_secret
from wellworn_app.accounts.tables import members, teams
from wellworn_app.accounts.tables import orgs as orgs_table
from wellworn_app.context import Context, Tx, idempotent
from wellworn_app.db.database import Db, Reach
from wellworn_app.db.rows import to_struct
from wellworn_app.db.schema import new_id
from wellworn_app.errors import Conflict, Forbidden, NotFound
from wellworn_app.limits import Input, Label

LIFETIME = timedelta(days=7)


class NewInvitation(Input):
    email: Annotated[str, Meta(max_length=300)]
    role: Role = "member"
    team: Label | None = None
    """By default `general`."""


class IssuedInvitation(Struct):
    id: UUID
    email: str
    link: str
    """Shown once. Wellworn sends no mail: pass it on yourself."""
    expires_at: datetime


class Invitation(Struct):
    id: UUID
    email: str
    role: Role
    team: str | None
    expires_at: datetime


async def create(ctx: Context, draft: NewInvitation, base_url: str) -> IssuedInvitation:
    """Invite an address, in place of any earlier invitation of it."""
    Policy.ADMIN.enforce(ctx.caller)
    if draft.role == "owner" and ctx.caller.role != "owner":
        raise Forbidden("Only an owner may invite an owner.")
    email = names.email(draft.email)
    async with ctx.transaction() as tx:
        former = await membership(tx, email)
        if former and not former.removed_at:
            raise Conflict(
                f"{email} is a member already. If they cannot sign in, the server's operator gives them a link with "
                f"`wellworn operator sign-in-link {tx.caller.org} {email}`."
            )
        if former and not await can_sign_in(tx, former.id) and not await is_unclaimed(tx, former):
            raise Conflict(
                f"{email} has private memory here and never set a password, so no invitation can tell them from "
                "someone else. Forget them and invite them afresh, or have the server's operator bring them back with "
                f"`wellworn operator add-member {tx.caller.org} {email}`."
            )
        columns = {"role": draft.role, "team_id": await team_to_join(tx, draft.team), "member_id": former and former.id}
        issued = await _issue(tx, base_url, email, inviter_id=ctx.caller.member_id, **columns)
        tx.audit(SignInEvent.INVITED, issued.id, email=email, role=draft.role)
    return issued


async def list_invitations(ctx: Context) -> list[Invitation]:
    Policy.ADMIN.enforce(ctx.caller)
    async with ctx.transaction() as tx:
        ours = usable_links().where(links.c.org_id == ctx.caller.org_id, links.c.inviter_id.is_not(None))
        return [to_struct(row, Invitation) for row in await tx.all(ours.order_by(links.c.email))]


@idempotent
async def revoke(tx: Tx, invitation_id: UUID) -> None:
    Policy.ADMIN.enforce(tx.caller)
    ours = delete(links).where(links.c.org_id == tx.caller.org_id, links.c.inviter_id.is_not(None))
    if not (email := await tx.scalar(ours.where(links.c.id == invitation_id).returning(links.c.email))):
        raise NotFound("There is no such invitation. `wellworn invite --list` shows those that are open.")
    tx.audit(SignInEvent.INVITATION_REVOKED, invitation_id, email=email)


async def sign_in_link(operator: Context, member: str, base_url: str) -> str:
    """Issue a sign-in link. For the operator alone: whoever opens it takes over the membership."""
    async with operator.transaction() as tx:
        row = await find(tx, member)
        tx.audit(SignInEvent.LINK_ISSUED, row.id)
        return (await _issue(tx, base_url, row.name, role=row.role, member_id=row.id)).link


async def first_link(operator: Context, member: str, base_url: str) -> str | None:
    """A sign-in link for a member who has no way to sign in yet."""
    async with operator.transaction() as tx:
        if await can_sign_in(tx, (await find(tx, member)).id):
            return None
    return await sign_in_link(operator, member, base_url)


def usable_links() -> Select[*tuple[Any, ...]]:
    """A query for the links that still work.

    An invitation lapses when its inviter could no longer issue it, or a removed admin could let themselves back.
    """
    inviter = members.alias()
    may_invite = (inviter.c.role == "owner") | ((inviter.c.role == "admin") & (links.c.role != "owner"))
    invited = select(inviter).where(inviter.c.id == links.c.inviter_id, may_invite).exists()
    current = select(members).where(members.c.id == links.c.member_id, members.c.removed_at.is_(None)).exists()
    return (
        select(links, orgs_table.c.name.label("org"), teams.c.name.label("team"))
        .select_from(links.join(orgs_table).outerjoin(teams, teams.c.id == links.c.team_id))
        .where(links.c.expires_at > func.now(), invited | (links.c.inviter_id.is_(None) & current))
    )


async def membership(tx: Tx, email: str) -> MemberRow | None:
    """The address's membership of this org, even if it was removed."""
    ours = select(members).where(members.c.org_id == tx.caller.org_id, members.c.person_id.is_not(None))
    row = await tx.first(ours.where(members.c.name == email))
    return to_struct(row, MemberRow) if row else None


async def can_sign_in(db: Db, member_id: UUID) -> bool:
    ways = [select(table).where(table.c.member_id == member_id).exists() for table in (passwords, identities)]
    return bool(await db.scalar(select(ways[0] | ways[1])))


async def is_unclaimed(tx: Tx, member: MemberRow) -> bool:
    """Whether an invitation may take over this membership: it was removed, cannot sign in and has nothing private."""
    if not member.removed_at or await can_sign_in(tx, member.id):
        return False
    await tx.raw.execute(Reach(member.org_id, [member.id], []).sql())
    held = await tx.raw.fetchval(
        "SELECT 1 FROM episodes UNION ALL SELECT 1 FROM sessions UNION ALL SELECT 1 FROM lessons LIMIT 1"
    )
    await tx.raw.execute(tx.caller.reach.sql())
    return not held


async def team_to_join(tx: Tx, name: str | None) -> UUID | None:
    """The id of the named team, or of the org's first. None if no team is named and the org no longer has its first."""
    if name:
        return await orgs.team_named(tx, name)
    first = select(teams.c.id).where(teams.c.org_id == tx.caller.org_id, teams.c.name == orgs.FIRST_TEAM)
    team_id: UUID | None = await tx.scalar(first)
    return team_id


async def _issue(
    tx: Tx, base_url: str, email: str, inviter_id: UUID | None = None, **columns: object
) -> IssuedInvitation:
    same_kind = links.c.inviter_id.is_not(None) if inviter_id else links.c.inviter_id.is_(None)
    await delete_expired(tx, links)
    await tx.execute(delete(links).where(links.c.org_id == tx.caller.org_id, links.c.email == email, same_kind))
    link_id, secret, expires_at = new_id(), new_secret(), datetime.now(UTC) + LIFETIME
    row = {"id": link_id, "digest": digest(secret), "org_id": tx.caller.org_id, "email": email}
    await tx.execute(insert(links).values(**row, inviter_id=inviter_id, expires_at=expires_at, **columns))
    return IssuedInvitation(link_id, email, f"{base_url}/join/{secret}", expires_at)
