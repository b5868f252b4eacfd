"""Authentication: turns a credential into a `Caller`.

It is one query with no cache, so that a removal holds on the next request.
"""

import hashlib
import secrets
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any, Literal
from uuid import UUID

import msgspec
from sqlalchemy import insert, select

from wellworn_app.access.caller import Ability, Caller, Share, Space, Team
from wellworn_app.accounts.tables import credentials, spaces, teams
from wellworn_app.db.database import Db
from wellworn_app.db.schema import new_id
from wellworn_app.errors import NotFound, Unauthenticated

Kind = Literal["key", "token", "cookie"]
LOCAL_ORG = "local"

_SPACES = select(*spaces.c["id", "org_id", "scope"], teams.c.name).outerjoin(teams, teams.c.id == spaces.c.id)
_MEMBER = """
    m.id AS member_id, m.org_id, m.person_id, m.name, m.role, (SELECT name FROM orgs WHERE id = m.org_id) AS org,
    ARRAY(
        SELECT (t.id, t.name, tm.admin, tm.accepted_at,
            ARRAY(SELECT (pattern, shared_at) FROM shares WHERE team_id = t.id))
        FROM team_members tm JOIN teams t ON t.id = tm.team_id WHERE tm.member_id = m.id ORDER BY tm.joined_at
    ) AS teams"""
_BY_CREDENTIAL = f"""
    SELECT {_MEMBER}, c.id AS credential_id, c.kind, c.name AS credential_name,
        c.abilities, c.space_id, c.agent, c.resource,
        coalesce(c.last_used_at < now() - interval '1 minute', true) AS use_is_news
    FROM credentials c JOIN members m ON m.id = c.member_id
    WHERE c.digest = $1 AND c.kind = ANY($2) AND coalesce(c.expires_at > now(), true) AND m.removed_at IS NULL"""


def digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()


async def issue(
    db: Db,
    kind: Kind,
    name: str,
    abilities: Iterable[Ability] = Ability,
    expires_at: datetime | None = None,
    **columns: object,
) -> tuple[UUID, str]:
    """Create a credential, and return its id and its secret, which is not stored. `columns` are its other columns."""
    credential_id, secret = new_id(), f"ww_{secrets.token_urlsafe(32)}"
    row = {"id": credential_id, "digest": digest(secret), "kind": kind, "name": name, "expires_at": expires_at}
    await db.execute(insert(credentials).values(**row, abilities=sorted(abilities), **columns))
    return credential_id, secret


async def by_secret(
    db: Db,
    secret: str,
    *,
    url: str = "",
    kinds: Collection[Kind] = ("key", "token"),
    org: str | None = None,
    team: str | None = None,
) -> Caller:
    """Authenticate a key, token or cookie.

    A token that is bound to a resource works only for a `url` at or under it.
    """
    row = await db.raw.fetchrow(_BY_CREDENTIAL, digest(secret), list(kinds))
    if row is None:
        raise Unauthenticated("This key or token is unknown, expired or revoked. Run `wellworn login`.")
    if row["resource"] and not f"{url}/".startswith(row["resource"].rstrip("/") + "/"):
        raise Unauthenticated(f"This token was issued for {row['resource']}. Sign in again for this address.")
    if row["use_is_news"]:
        await db.raw.execute("UPDATE credentials SET last_used_at = now() WHERE id = $1", row["credential_id"])
    caller = msgspec.structs.replace(
        _caller(row, org, team),
        abilities=frozenset(map(Ability, row["abilities"])),
        credential_id=row["credential_id"],
        credential={"token": row["credential_name"], "key": "a key", "cookie": "the console"}[row["kind"]],
        agent=row["agent"],
    )
    if row["space_id"] is None:
        return caller
    named = next((space for space in caller.spaces if space.id == row["space_id"]), None)
    if named is None:
        raise Unauthenticated("This key's team is gone. Ask an admin for a new key.")
    return msgspec.structs.replace(caller, spaces=(caller.mine, named), fixed_space=named)


async def local_person(db: Db, *, org: str | None = None, team: str | None = None) -> Caller:
    row = await db.raw.fetchrow(f"SELECT {_MEMBER} FROM members m WHERE m.role = 'owner' ORDER BY m.joined_at LIMIT 1")
    return _caller(row, org, team)


async def by_member(db: Db, member_id: UUID) -> Caller:
    """Build the caller as whom a job runs. A removed member has only their own space, and a service also its key's."""
    row = await db.raw.fetchrow(
        f"""SELECT {_MEMBER}, m.removed_at, ARRAY(SELECT space_id FROM credentials WHERE member_id = m.id) AS named
        FROM members m WHERE m.id = $1""",
        member_id,
    )
    if row is None:
        raise NotFound("There is no such member.")
    caller = _caller(row)
    if row["removed_at"] or caller.is_service:
        kept = tuple(space for space in caller.spaces if space.id in (member_id, *row["named"]))
        return msgspec.structs.replace(caller, spaces=kept)
    return caller


async def space_by_id(db: Db, space_id: UUID) -> Space:
    return Space(*await db.one(_SPACES.where(spaces.c.id == space_id)))


async def spaces_of(db: Db, org_id: UUID) -> list[Space]:
    return [Space(*row) for row in await db.all(_SPACES.where(spaces.c.org_id == org_id).order_by(spaces.c.id))]


def _team(org_id: UUID, team_id: UUID, name: str, admin: bool, accepted_at: datetime | None, shared: Any) -> Team:
    """Build the caller's view of a team.

    A team's projects take a member's writes only from when that member accepted the team.
    """
    shares = tuple(Share(pattern, max(at, accepted_at)) for pattern, at in shared) if accepted_at else ()
    return Team(team_id, name, Space(team_id, org_id, "team", name), admin, shares, accepted_at is not None)


def _caller(row: Any, org: str | None = None, team: str | None = None) -> Caller:
    if org and org.lower() != row["org"]:
        raise NotFound(f"This sign-in is not for org {org!r}. Sign in to that org, or leave out ?org=.")
    org_id = row["org_id"]
    joined = tuple(_team(org_id, *each) for each in row["teams"])
    chosen = next((each for each in joined if each.name == team.lower()), None) if team else None
    if team and not chosen:
        raise NotFound(f"You are not in team {team!r}. Ask one of its admins, or leave out ?team=.")
    return Caller(
        org_id=org_id,
        org=row["org"],
        member_id=row["member_id"],
        person_id=row["person_id"],
        name=row["name"],
        role=row["role"],
        spaces=(
            Space(row["member_id"], org_id, "mine"),
            *(each.space for each in joined),
            Space(org_id, org_id, "org"),
        ),
        teams=joined,
        chosen_team=chosen,
    )
