"""Teams, who is in them, and the projects that they share."""

import re
from collections import defaultdict
from datetime import datetime
from uuid import UUID

from msgspec import Struct
from sqlalchemy import delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from wellworn.projects import normalise
from wellworn_app.accounts import names, orgs
from wellworn_app.accounts.events import AccountEvent
from wellworn_app.accounts.members import find
from wellworn_app.accounts.tables import credentials, members, shares, team_members, teams
from wellworn_app.context import Context, Tx, idempotent
from wellworn_app.db.schema import new_id
from wellworn_app.errors import Conflict, Forbidden, Invalid, NotFound
from wellworn_app.limits import Input, Label


class TeamName(Input):
    name: Label


class Joining(Input):
    admin: bool = False


class NewShare(Input):
    project: Label
    """A project, or a pattern such as `github.com/acme/*`."""


class SharedProject(Struct):
    id: UUID
    project: str
    shared_at: datetime


class TeamMember(Struct):
    id: UUID
    email: str
    admin: bool
    accepted: bool
    """Until then, the team's shared projects take none of their writes."""


class TeamRef(Struct):
    id: UUID
    name: str


class TeamView(TeamRef):
    members: list[TeamMember]
    projects: list[SharedProject]
    """Empty unless the caller is in the team or is an admin of the org."""


async def list_teams(ctx: Context) -> list[TeamView]:
    ours = teams.c.org_id == ctx.caller.org_id
    people_in, shared_by = defaultdict(list), defaultdict(list)
    async with ctx.transaction() as tx:
        rows = await tx.all(select(teams.c.id, teams.c.name).where(ours).order_by(teams.c.name))
        joined = select(team_members, members.c.name).join(members).where(members.c.person_id.is_not(None))
        for row in await tx.all(joined.where(members.c.org_id == ctx.caller.org_id).order_by(members.c.name)):
            people_in[row.team_id].append(TeamMember(row.member_id, row.name, row.admin, bool(row.accepted_at)))
        for row in await tx.all(select(shares).join(teams).where(ours).order_by(shares.c.pattern)):
            if ctx.caller.is_admin or any(team.id == row.team_id for team in ctx.caller.teams):
                shared_by[row.team_id].append(SharedProject(row.id, row.pattern, row.shared_at))
    return [TeamView(row.id, row.name, people_in[row.id], shared_by[row.id]) for row in rows]


@idempotent
async def create(tx: Tx, draft: TeamName) -> TeamRef:
    if not tx.caller.is_admin:
        raise Forbidden("Only the org's admins may create teams. Ask one of them.")
    name = await _require_unused(tx, draft.name)
    return TeamRef(await orgs.ensure_team(tx, name), name)


@idempotent
async def rename(tx: Tx, team: str, draft: TeamName) -> TeamRef:
    team_id, name = await require_admin(tx, team), await _require_unused(tx, draft.name)
    await tx.execute(update(teams).where(teams.c.id == team_id).values(name=name))
    tx.audit(AccountEvent.TEAM_RENAMED, team_id, name=name, was=team)
    return TeamRef(team_id, name)


@idempotent
async def add_member(tx: Tx, team: str, member: str, joining: Joining) -> None:
    """Add a member to a team. Only they can accept that their writes go to it."""
    team_id, member_id = await require_admin(tx, team), (await find(tx, member)).id
    await orgs.join_team(tx, member_id, team_id, admin=joining.admin, accepted=member_id == tx.caller.member_id)


@idempotent
async def accept(tx: Tx, team: str) -> None:
    """Accept a team: from now on, its shared projects take the caller's writes that name no scope."""
    team_id = await orgs.team_named(tx, team)
    own = update(team_members).where(team_members.c.team_id == team_id, team_members.c.member_id == tx.caller.member_id)
    if not (await tx.execute(own.values(accepted_at=func.coalesce(team_members.c.accepted_at, func.now())))).rowcount:
        raise NotFound(f"You are not in team {team!r}. Ask one of its admins.")
    tx.audit(AccountEvent.TEAM_ACCEPTED, tx.caller.member_id, team_id=team_id)


@idempotent
async def remove_member(tx: Tx, team: str, member: str) -> None:
    """Remove a member from a team. Anyone may leave a team."""
    leaver = await find(tx, member)
    member_id = leaver.id
    team_id = await (orgs.team_named if member_id == tx.caller.member_id else require_admin)(tx, team)
    theirs = (team_members.c.team_id == team_id) & (team_members.c.member_id == member_id)
    if not (await tx.execute(delete(team_members).where(theirs))).rowcount:
        raise NotFound(f"{member!r} is not in team {team!r}.")
    if leaver.role == "member":  # The org's admins govern every team's keys, from outside it too.
        await orgs.revoke_service_keys(tx, (credentials.c.made_by == member_id) & (credentials.c.space_id == team_id))
    tx.audit(AccountEvent.TEAM_LEFT, member_id, team_id=team_id)


@idempotent
async def share(tx: Tx, team: str, draft: NewShare) -> SharedProject:
    return await add_share(tx, team, draft)


async def add_share(tx: Tx, team: str, draft: NewShare) -> SharedProject:
    team_id = await require_admin(tx, team)
    row = insert(shares).values(id=new_id(), team_id=team_id, pattern=_pattern(draft.project))
    row = row.on_conflict_do_update(index_elements=["team_id", "pattern"], set_={"pattern": row.excluded.pattern})
    shared = SharedProject(*await tx.one(row.returning(shares.c.id, shares.c.pattern, shares.c.shared_at)))
    tx.audit(AccountEvent.PROJECT_SHARED, team_id, project=shared.project)
    return shared


@idempotent
async def unshare(tx: Tx, team: str, project: str) -> None:
    """Stop sharing a project. New writes become private again. What the team has already stays."""
    team_id, pattern = await require_admin(tx, team), normalise(project)
    if not (await tx.execute(delete(shares).where(shares.c.team_id == team_id, shares.c.pattern == pattern))).rowcount:
        raise NotFound(f"Team {team!r} does not share {pattern!r}. `wellworn team list` shows what it shares.")
    tx.audit(AccountEvent.PROJECT_UNSHARED, team_id, project=pattern)


def _pattern(project: str) -> str:
    """Normalise a shared project's pattern, which must name a host and an owner.

    A wider pattern would take in members' own repositories, and those of their other employers.
    """
    pattern = normalise(project)
    fixed, *wild = re.split(r"[*?\[]", pattern, maxsplit=1)
    if wild and fixed.count("/") < 2:
        raise Invalid(f"{pattern!r} is too wide. Name the host and the owner in full, as in github.com/acme/*.")
    return pattern


async def require_admin(tx: Tx, team: str) -> UUID:
    """Return a team's id, after checking that the caller may manage it."""
    team_id = await orgs.team_named(tx, team)
    if not tx.caller.is_admin and not any(mine.admin and mine.id == team_id for mine in tx.caller.teams):
        raise Forbidden(f"Only the admins of the org, or of team {team!r}, may do this. Ask one of them.")
    return team_id


async def _require_unused(tx: Tx, name: str) -> str:
    name = names.slug(name)
    if await tx.scalar(select(teams.c.id).where(teams.c.org_id == tx.caller.org_id, teams.c.name == name)):
        raise Conflict(f"The team {name!r} exists already. Choose another name.")
    return name
