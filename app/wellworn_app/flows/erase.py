"""Bulk deletion: of a person, a team or an org, and of whatever is past the retention period."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from uuid import UUID

from sqlalchemy import ColumnElement, delete, exists, func, select, union

from wellworn_app.access import tombstones
from wellworn_app.access.caller import Caller, Space
from wellworn_app.access.policy import Policy
from wellworn_app.access.tables import tombstones as tombstones_table
from wellworn_app.accounts import callers, orgs, settings
from wellworn_app.accounts import members as membership
from wellworn_app.accounts.events import AccountEvent
from wellworn_app.accounts.signin import former_members
from wellworn_app.accounts.signin.tables import links
from wellworn_app.accounts.tables import credentials, members, people, spaces, team_members, teams
from wellworn_app.accounts.tables import orgs as orgs_table
from wellworn_app.cells import deletion
from wellworn_app.context import Context, Tx, idempotent
from wellworn_app.db.database import Reach
from wellworn_app.db.rows import Row
from wellworn_app.episodes import documents
from wellworn_app.episodes.tables import episodes
from wellworn_app.facts import store, versions
from wellworn_app.flows import forget
from wellworn_app.jobs.job import job
from wellworn_app.lessons import store as lesson_store
from wellworn_app.lessons.evidence import deletion as lesson_forgetting
from wellworn_app.lessons.tables import lessons
from wellworn_app.registry.tables import pack_creators
from wellworn_app.sessions.service import lock_person
from wellworn_app.sessions.tables import sessions

_AT_ONCE = 500


async def forget_person(ctx: Context, member: str) -> forget.Removed:
    """Delete a person's own space, all that they wrote in shared ones, and their account if no other org has them."""
    Policy.ADMIN.enforce(ctx.caller)
    async with ctx.transaction() as tx:
        row = await membership.find_for_change(tx, member, None, removed_too=True)
        everywhere = await callers.spaces_of(tx, ctx.caller.org_id)
    await ctx.runtime.audit_batch.flush()
    # The admin is told numbers and nothing else of what this reaches.
    eraser = ctx.acting_as(Caller(org_id=ctx.caller.org_id, role=ctx.caller.role, spaces=tuple(everywhere)))
    theirs = (episodes.c.author_id == row.id) | episodes.c.coauthor_ids.contains([row.id])
    async with eraser.transaction() as tx, forget.count_deletions(tx) as removed:
        # In the order in which learning takes them: the person, then the spaces' lessons, then their facts.
        await lock_person(tx, row.id)
        await lesson_store.lock_spaces(tx, [each for each in everywhere if each.scope != "mine" or each.id == row.id])
        await membership.find_for_change(tx, member, None, removed_too=True)
        await orgs.revoke_service_keys(tx, credentials.c.made_by == row.id)
        ended = [ctx.audit_entry(AccountEvent.KEY_REVOKED, each.target, each.details) for each in tx.entries]
        while await _remove_some_sessions(tx, sessions.c.space_id == row.id):
            pass
        await lesson_forgetting.forget_person(tx, row.id, row.name)
        await deletion.forget_person(tx, row.id, row.name)
        superseded = await _documents_losing_a_version(tx, theirs)
        while await _remove_some_episodes(tx, theirs):
            pass
        await _reinstate(tx, superseded)
        creator = select(pack_creators.c.creator).where(pack_creators.c.member_id == row.id).scalar_subquery()
        await tx.execute(select(func.forget_in_audit_log(row.id, creator)))
        await tx.execute(select(func.forget_names_in_audit_log(row.id, row.name)))
        await former_members.add(tx, row)
        await tx.execute(delete(links).where(links.c.org_id == row.org_id, links.c.email == row.name))
        await tx.execute(delete(spaces).where(spaces.c.id == row.id))
        await tx.execute(delete(members).where(members.c.id == row.id))
        await _drop_people_with_no_org(tx, [row.person_id])
        tx.jobs = {work: delay for work, delay in tx.jobs.items() if work.space_id != row.id}
        tx.entries = [*ended, ctx.audit_entry(AccountEvent.MEMBER_FORGOTTEN, row.id, {})]
    return forget.Removed(removed)


@idempotent
async def delete_team(tx: Tx, name: str) -> forget.Removed:
    """Delete a team, its memory and its services. Its members keep their own."""
    Policy.ADMIN.enforce(tx.caller)
    team_id = await orgs.team_named(tx, name)
    # Not by their keys: a service whose key was revoked still has its traces.
    joined = select(team_members.c.member_id).where(team_members.c.team_id == team_id)
    services = members.c.id.in_(joined) & members.c.person_id.is_(None)
    async with forget.count_deletions(tx) as removed:
        await deletion.forget_home(tx, team_id)
        await _bury_team(tx, team_id, name.lower())
        gone = await tx.scalars(delete(members).where(services).returning(members.c.id))
        await tx.execute(delete(spaces).where(spaces.c.id.in_([team_id, *gone])))
        await tx.execute(delete(teams).where(teams.c.id == team_id))
    tx.audit(AccountEvent.TEAM_DELETED, team_id, name=name)
    return forget.Removed(removed)


async def delete_org(operator: Context) -> forget.Removed:
    org_id = operator.caller.org_id
    async with operator.transaction() as tx, forget.count_deletions(tx) as removed:
        theirs = await tx.scalars(select(members.c.person_id).where(members.c.org_id == org_id))
        await tx.execute(delete(spaces).where(spaces.c.org_id == org_id))
        await tx.execute(delete(orgs_table).where(orgs_table.c.id == org_id))
        await _drop_people_with_no_org(tx, theirs)
    return forget.Removed(removed)


@job(every=timedelta(hours=6), with_setting="retention_days")
async def apply_retention(ctx: Context, space_id: UUID) -> None:
    """Delete what is past the retention period.

    Age counts from when a thing was stored or last active, so an import of old history is not lost at once.
    """
    while True:
        async with ctx.transaction() as tx:
            days = (await settings.in_force(tx)).retention_days
            if days is None:
                return
            cutoff = datetime.now(UTC) - timedelta(days=days)
            await tombstones.expire_new(tx)
            if not (
                await _remove_some_sessions(tx, sessions.c.active_at < cutoff)
                or await _remove_some_episodes(tx, episodes.c.created_at < cutoff)
            ):
                await _remove_lessons(tx, ctx.caller.space(space_id), lessons.c.seen_at < cutoff)
                return


async def _bury_team(tx: Tx, team_id: UUID, name: str) -> None:
    """Write tombstones in the org's space for a team and all that it ever held, since its own are deleted with it."""
    org = tx.caller.space(tx.caller.org_id)
    await tx.raw.execute(Reach(org.id, [team_id], []).sql())
    held = await tx.scalars(union(select(episodes.c.id), select(lessons.c.id), select(tombstones_table.c.target_id)))
    await tx.raw.execute(tx.caller.reach.sql())
    await tombstones.bury_ids(tx, org, held)
    await tombstones.bury(tx, org, {tombstones.digest(org, "team", name): team_id})


async def _remove_some_sessions(tx: Tx, which: ColumnElement[bool]) -> bool:
    if ids := await tx.scalars(select(sessions.c.id).where(which).limit(_AT_ONCE)):
        await forget.remove_sessions(tx, ids)
    return bool(ids)


async def _remove_lessons(tx: Tx, space: Space, which: ColumnElement[bool]) -> None:
    if await tx.scalar(select(exists().where(lessons.c.space_id == space.id, which))):
        await lesson_store.remove(tx, space, which)


async def _remove_some_episodes(tx: Tx, which: ColumnElement[bool]) -> bool:
    if ids := await tx.scalars(select(episodes.c.id).where(which).limit(_AT_ONCE)):
        await forget.remove_episodes(tx, ids)
    return bool(ids)


async def _documents_losing_a_version(tx: Tx, going: ColumnElement[bool]) -> Sequence[Row]:
    """Find the documents that lose a version to `going`, and keep one that was replaced."""
    key = episodes.c.space_id, episodes.c.document
    theirs = select(*key).where(going, episodes.c.document.is_not(None))
    replaced = going.is_not(True), episodes.c.replaced_at.is_not(None)
    return await tx.all(theirs.intersect(select(*key).where(*replaced)))


async def _reinstate(tx: Tx, changed: Sequence[Row]) -> None:
    """Make each document's newest remaining version current again, with its facts."""
    for space_id in sorted({row.space_id for row in changed}):
        space, rows = tx.caller.space(space_id), [row for row in changed if row.space_id == space_id]
        await documents.lock(tx, space)
        await documents.link(tx, space, [row.document for row in rows])
        await versions.follow(tx, space, rows)
        await store.settle(tx, space_id)


async def _drop_people_with_no_org(tx: Tx, person_ids: list[UUID]) -> None:
    homeless = ~exists().where(members.c.person_id == people.c.id)
    await tx.execute(delete(people).where(people.c.id.in_(person_ids), homeless))
