"""Accepting an invitation or a sign-in link.

An admin can open any invitation of theirs, so none opens a membership that is someone's.
"""

from uuid import UUID

from msgspec import Struct
from sqlalchemy import delete, exists, select

from wellworn_app.access.caller import Role
from wellworn_app.accounts import orgs
from wellworn_app.accounts.callers import digest
from wellworn_app.accounts.signin import cookies, grants, invitations, passwords, tables
from wellworn_app.accounts.signin.events import SignInEvent
from wellworn_app.accounts.signin.tables import links, providers
from wellworn_app.accounts.signin.visit import Visit
from wellworn_app.accounts.tables import credentials, members
from wellworn_app.context import Tx
from wellworn_app.db.rows import to_struct
from wellworn_app.errors import Forbidden, Gone

_GONE = "This link has been used, has expired or was withdrawn. Sign in, or ask whoever sent it for a new one."


class Link(Struct):
    id: UUID
    org_id: UUID
    org: str
    email: str
    role: Role
    team_id: UUID | None
    inviter_id: UUID | None
    member_id: UUID | None
    can_sign_in: bool = False
    """Whether its member has a password or an identity already."""
    has_password: bool = False
    issuer: str | None = None
    """Of the org's provider."""

    @property
    def returning(self) -> bool:
        return bool(self.inviter_id and self.can_sign_in)


async def look_up(visit: Visit, secret: str) -> Link:
    """Find a link by its secret, without using it up: chat programs open links to preview them."""
    issuer = select(providers.c.issuer).where(providers.c.org_id == links.c.org_id).label("issuer")
    has_password = exists().where(tables.passwords.c.member_id == links.c.member_id).label("has_password")
    async with visit.runtime.database.connect() as db:
        row = await db.first(
            invitations.usable_links().add_columns(issuer, has_password).where(links.c.digest == digest(secret))
        )
        if row is None:
            raise Gone(_GONE)
        return to_struct(
            row, Link, can_sign_in=bool(row.member_id) and await invitations.can_sign_in(db, row.member_id)
        )


async def with_password(visit: Visit, cookie: str, link: Link, password: str) -> str:
    """Accept a link and return the new cookie. A former member gives their old password; anyone else chooses one."""
    if link.returning:
        proved = await passwords.verify(visit, link.email, password, members.c.id == link.member_id)
    else:
        hashed = await passwords.hash_new(link.email, password)
    async with visit.in_org(link.org_id).transaction() as tx:
        if link.returning:
            member_id = await redeem(tx, link, *await passwords.lock_unchanged(tx, proved))
        else:
            member_id = await redeem(tx, link)
            await passwords.store(visit, tx, link.org_id, member_id, hashed)
        return await cookies.begin(visit, tx, cookie, [member_id], "link")


async def redeem(tx: Tx, link: Link, proved: UUID | None = None) -> UUID:
    """Use a link up and return its holder's member id. `proved` is the membership that they have signed in to."""
    still_usable = invitations.usable_links().where(links.c.id == link.id)
    if not await tx.first(still_usable.with_for_update(of=links)):
        raise Gone(_GONE)
    await tx.execute(delete(links).where(links.c.id == link.id))
    if link.inviter_id is None:
        assert link.member_id
        await _clear_credentials(tx, link.member_id)
        return link.member_id
    former = await invitations.membership(tx, link.email)
    if former and former.id == link.member_id and await invitations.is_unclaimed(tx, former):
        proved = former.id
    member_id = await admit(tx, link.email, link.role, link.team_id, proved)
    tx.audit(SignInEvent.INVITATION_ACCEPTED, link.id, member_id=member_id, inviter_id=link.inviter_id)
    return member_id


async def admit(tx: Tx, email: str, role: Role, team_id: UUID | None, proved: UUID | None = None) -> UUID:
    # This locks the address, so no membership appears between the check and the insert.
    person_id = await orgs.ensure_person(tx, email)
    existing = await invitations.membership(tx, email)
    if (existing and existing.id) != proved:
        raise Forbidden(
            f"{email} has an account here that this does not open. Sign in as you did before; you can then link "
            "single sign-on on your account page. If you cannot, ask the server's operator for a link."
        )
    member_id = await orgs.add_member(tx, person_id, role)
    if team_id:
        await orgs.join_team(tx, member_id, team_id)
    return member_id


async def _clear_credentials(tx: Tx, member_id: UUID) -> None:
    """Delete a member's password, identities, grants and credentials.

    Whoever held the membership may have been someone else, so nothing that they set up may outlast them.
    """
    if not await invitations.can_sign_in(tx, member_id):
        return
    for table in (tables.passwords, tables.identities):
        await tx.execute(delete(table).where(table.c.member_id == member_id))
    await grants.remove(tx, tables.grants.c.member_id == member_id)
    await tx.execute(delete(credentials).where(credentials.c.member_id == member_id))
