"""An org's members and their roles."""

from collections import defaultdict
from datetime import datetime
from typing import Any, get_args
from uuid import UUID

from msgspec import Struct
from sqlalchemy import Text, cast, delete, func, select, update

from wellworn_app.access.caller import Ability, Role
from wellworn_app.accounts import orgs
from wellworn_app.accounts.events import AccountEvent
from wellworn_app.accounts.models import MemberRow
from wellworn_app.accounts.signin.tables import links
from wellworn_app.accounts.tables import credentials, members, team_members, teams
from wellworn_app.context import Context, Tx, idempotent
from wellworn_app.db.rows import to_struct
from wellworn_app.errors import Conflict, Forbidden, NotFound
from wellworn_app.limits import Input


class Member(Struct):
    id: UUID
    email: str
    role: Role
    teams: list[str]
    joined_at: datetime


class RemovedMember(Struct):
    id: UUID
    email: str
    removed_at: datetime


class RoleChange(Input):
    role: Role


class MyTeam(Struct):
    name: str
    admin: bool
    projects: list[str]
    """What is captured in these goes to the team."""
    accepted: bool
    """False if another member added you and you have not accepted. Until you do, `projects` is empty."""


class Me(Struct):
    member_id: UUID | None
    name: str
    org: str
    role: Role
    service: bool
    abilities: list[Ability]
    teams: list[MyTeam]
    local: bool


def me(ctx: Context) -> Me:
    who = ctx.caller
    joined = [
        MyTeam(team.name, team.admin, sorted(share.pattern for share in team.shares), team.accepted)
        for team in who.teams
    ]
    abilities, local = sorted(who.abilities), ctx.runtime.local
    return Me(who.member_id, who.name, who.org, who.role, who.is_service, abilities, joined, local)


async def list_members(ctx: Context) -> list[Member]:
    async with ctx.transaction() as tx:
        rows = await tx.all(_current(tx).order_by(members.c.name))
        joined = select(team_members.c.member_id, teams.c.name).join(teams).where(teams.c.org_id == ctx.caller.org_id)
        teams_of = defaultdict(list)
        for member_id, team in await tx.all(joined.order_by(team_members.c.joined_at)):
            teams_of[member_id].append(team)
    return [Member(row.id, row.name, row.role, teams_of[row.id], row.joined_at) for row in rows]


async def list_removed(ctx: Context) -> list[RemovedMember]:
    """List the members who were removed and not yet forgotten, the latest first."""
    async with ctx.transaction() as tx:
        rows = await tx.all(_people(tx).where(members.c.removed_at.is_not(None)).order_by(members.c.removed_at.desc()))
    return [RemovedMember(row.id, row.name, row.removed_at) for row in rows]


async def enrol(ctx: Context, address: str, team: str = orgs.FIRST_TEAM) -> UUID:
    """Add a member directly, for the operator. Admins invite instead, because an address alone proves nothing."""
    async with ctx.transaction() as tx:
        member_id = await orgs.add_member(tx, await orgs.ensure_person(tx, address))
        await orgs.join_team(tx, member_id, await orgs.ensure_team(tx, team))
    return member_id


@idempotent
async def change_role(tx: Tx, member: str, change: RoleChange) -> None:
    row = await find_for_change(tx, member, change.role)
    await tx.execute(update(members).where(members.c.id == row.id).values(role=change.role))
    # Deleted, or the invitations that they may no longer issue would work again with their old role.
    beyond_them = {"member": get_args(Role), "admin": ["owner"], "owner": []}[change.role]
    await tx.execute(delete(links).where(links.c.inviter_id == row.id, links.c.role.in_(beyond_them)))
    if change.role == "member":
        joined = select(team_members.c.team_id).where(team_members.c.member_id == row.id)
        beyond_reach = (credentials.c.space_id != row.org_id) & credentials.c.space_id.not_in(joined)
        await orgs.revoke_service_keys(tx, (credentials.c.made_by == row.id) & beyond_reach)
    tx.audit(AccountEvent.MEMBER_CHANGED, row.id, role=change.role, was=row.role)


@idempotent
async def remove(tx: Tx, member: str) -> None:
    """Remove a member, and revoke their credentials and the service keys that they made. Their own space stays."""
    row = await find_for_change(tx, member, None)
    await tx.execute(update(members).where(members.c.id == row.id).values(removed_at=func.now(), role="member"))
    await tx.execute(delete(team_members).where(team_members.c.member_id == row.id))
    await tx.execute(delete(credentials).where(credentials.c.member_id == row.id))
    await orgs.revoke_service_keys(tx, credentials.c.made_by == row.id)
    by_or_for_them = (links.c.inviter_id == row.id) | (links.c.email == row.name)
    await tx.execute(delete(links).where(links.c.org_id == row.org_id, by_or_for_them))
    tx.audit(AccountEvent.MEMBER_REMOVED, row.id)


async def find(tx: Tx, member: str, *, removed_too: bool = False) -> MemberRow:
    """Find a member, by id or by email address."""
    wanted = member.strip().lower()
    row = await tx.first(
        (_people if removed_too else _current)(tx).where(
            (members.c.name == wanted) | (cast(members.c.id, Text) == wanted)
        )
    )
    if row is None:
        raise NotFound(f"{member!r} is not a member of this org. `wellworn member list` shows who is.")
    return to_struct(row, MemberRow)


def _people(tx: Tx) -> Any:
    return select(members).where(members.c.org_id == tx.caller.org_id, members.c.person_id.is_not(None))


def _current(tx: Tx) -> Any:
    return _people(tx).where(members.c.removed_at.is_(None))


async def find_for_change(tx: Tx, member: str, new_role: Role | None, *, removed_too: bool = False) -> MemberRow:
    """Find a member, and check that the caller may give them `new_role` or, with None, remove them."""
    # The lock keeps two owners from removing each other at once.
    owners = await tx.all(_current(tx).where(members.c.role == "owner").order_by(members.c.id).with_for_update())
    row = await find(tx, member, removed_too=removed_too)
    if not tx.caller.is_admin:
        raise Forbidden("Only the org's admins may change members. Ask one of them.")
    if "owner" in (row.role, new_role) and tx.caller.role != "owner":
        raise Forbidden("Only an owner may make, change or remove an owner.")
    if new_role != "owner" and [owner.id for owner in owners] == [row.id]:
        raise Conflict("This is the org's last owner. Make someone else an owner first.")
    return row
