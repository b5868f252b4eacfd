"""Making orgs, teams and members. These check no rights: their callers have."""

from uuid import UUID, uuid5

from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from wellworn_app.access.caller import Caller, Role, Space
from wellworn_app.accounts import names
from wellworn_app.accounts.callers import LOCAL_ORG
from wellworn_app.accounts.events import AccountEvent
from wellworn_app.accounts.tables import credentials, members, orgs, people, spaces, team_members, teams
from wellworn_app.context import Context, Runtime, Tx
from wellworn_app.db.schema import new_id
from wellworn_app.errors import Conflict, NotFound

FIRST_TEAM = "general"


def cells_space(org_id: UUID) -> Space:
    """The org's space for memory cells. They have access rules of their own, so it is no caller's."""
    return Space(uuid5(org_id, "cells"), org_id, "org")


async def as_operator(runtime: Runtime, org: str) -> Context:
    """A context for the operator: an owner's rights over an org's accounts, and no access to its memory."""
    async with runtime.database.connect() as db:
        org_id = await db.scalar(select(orgs.c.id).where(orgs.c.name == org.lower()))
    if org_id is None:
        raise NotFound(f"There is no org {org!r}. Create it with `wellworn operator create-org`.")
    return _operator(runtime, org_id, org.lower())


async def create_org(runtime: Runtime, name: str, owner: str) -> Context:
    ctx = _operator(runtime, new_id(), names.slug(name))
    org_id = ctx.caller.org_id
    async with ctx.transaction() as tx:
        new_org = insert(orgs).values(id=org_id, name=ctx.caller.org).on_conflict_do_nothing()
        if not await tx.scalar(new_org.returning(orgs.c.id)):
            raise Conflict(f"The org {ctx.caller.org!r} exists already. Choose another name.")
        for space_id in (org_id, cells_space(org_id).id):
            await tx.execute(insert(spaces).values(id=space_id, org_id=org_id, scope="org"))
        tx.audit(AccountEvent.ORG_CREATED, org_id, name=ctx.caller.org)
        member_id = await add_member(tx, await ensure_person(tx, owner), "owner")
        await join_team(tx, member_id, await ensure_team(tx, FIRST_TEAM), admin=True)
    return ctx


async def any_exists(runtime: Runtime) -> bool:
    async with runtime.database.connect() as db:
        return bool(await db.first(select(orgs.c.id).limit(1)))


async def ensure_local_org(runtime: Runtime) -> None:
    """Create the one org and person of local mode, unless they exist."""
    try:
        await as_operator(runtime, LOCAL_ORG)
    except NotFound:
        await create_org(runtime, LOCAL_ORG, "me@localhost")


async def ensure_person(tx: Tx, address: str) -> UUID:
    """Get or create the person with this email address."""
    person = insert(people).values(id=new_id(), email=names.email(address))
    person = person.on_conflict_do_update(index_elements=["email"], set_={"email": person.excluded.email})
    person_id: UUID = await tx.scalar(person.returning(people.c.id))
    return person_id


async def add_member(tx: Tx, person_id: UUID, role: Role = "member") -> UUID:
    """Add a person to the org.

    A current member keeps their role. A removed one comes back to their own space, with the new role.
    """
    org_id = tx.caller.org_id
    theirs = (members.c.person_id == person_id) & (members.c.org_id == org_id)
    address = select(people.c.email).where(people.c.id == person_id).scalar_subquery()
    member_id: UUID | None = await tx.scalar(
        insert(members)
        .values(id=new_id(), org_id=org_id, person_id=person_id, name=address, role=role)
        .on_conflict_do_update(
            index_elements=["person_id", "org_id"],
            set_={"role": role, "removed_at": None, "joined_at": func.now()},
            where=members.c.removed_at.is_not(None),
        )
        .returning(members.c.id)
    )
    if member_id is None:
        return (await tx.one(select(members.c.id).where(theirs))).id  # type: ignore[no-any-return]
    await tx.execute(insert(spaces).values(id=member_id, org_id=org_id, scope="mine").on_conflict_do_nothing())
    tx.audit(AccountEvent.MEMBER_ADDED, member_id, role=role)
    return member_id


async def add_service(tx: Tx, name: str) -> UUID:
    member_id, org_id = new_id(), tx.caller.org_id
    await tx.execute(insert(members).values(id=member_id, org_id=org_id, name=name, role="member"))
    await tx.execute(insert(spaces).values(id=member_id, org_id=org_id, scope="mine"))
    return member_id


async def revoke_service_keys(tx: Tx, which: ColumnElement[bool]) -> None:
    """Revoke service keys. Whoever made a key has seen it, so it must not open what they no longer may."""
    for key in await tx.all(
        delete(credentials).where(which, credentials.c.space_id.is_not(None)).returning(credentials)
    ):
        await tx.execute(update(members).where(members.c.id == key.member_id).values(removed_at=func.now()))
        tx.audit(AccountEvent.KEY_REVOKED, key.id, key=key.name, member_id=key.member_id)


async def ensure_team(tx: Tx, name: str) -> UUID:
    name, org_id = names.slug(name), tx.caller.org_id
    new_team = insert(teams).values(id=new_id(), org_id=org_id, name=name).on_conflict_do_nothing()
    team_id: UUID | None = await tx.scalar(new_team.returning(teams.c.id))
    if team_id is None:
        return await team_named(tx, name)
    await tx.execute(insert(spaces).values(id=team_id, org_id=org_id, scope="team"))
    tx.audit(AccountEvent.TEAM_CREATED, team_id, name=name)
    return team_id


async def team_named(tx: Tx, name: str) -> UUID:
    ours = select(teams.c.id).where(teams.c.org_id == tx.caller.org_id)
    team_id: UUID | None = await tx.scalar(ours.where(teams.c.name == name.lower()))
    if team_id is None:
        raise NotFound(f"There is no team {name!r}. `wellworn team list` shows the teams.")
    return team_id


async def join_team(
    tx: Tx, member_id: UUID, team_id: UUID, *, admin: bool | None = None, accepted: bool = True
) -> None:
    """Add a member to a team.

    With no `admin`, someone who is in the team already stays as they are. What they accepted stays accepted.
    """
    row = insert(team_members).values(org_id=tx.caller.org_id, member_id=member_id, team_id=team_id, admin=bool(admin))
    row = row.values(accepted_at=func.now() if accepted else None)
    again = {
        "admin": team_members.c.admin if admin is None else admin,
        "accepted_at": func.coalesce(team_members.c.accepted_at, row.excluded.accepted_at),
    }
    row = row.on_conflict_do_update(index_elements=["member_id", "team_id"], set_=again)
    is_admin = await tx.scalar(row.returning(team_members.c.admin))
    tx.audit(AccountEvent.TEAM_JOINED, member_id, team_id=team_id, admin=is_admin)


def _operator(runtime: Runtime, org_id: UUID, org: str) -> Context:
    return Context(runtime, Caller(org_id=org_id, org=org, name="operator", role="owner"))
