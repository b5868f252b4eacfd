"""Moving a project's memory to its new name, as when its repository gains a remote or moves."""

from uuid import UUID

from msgspec import Struct
from sqlalchemy import ColumnElement, Table, UniqueConstraint, delete, exists, select, update

from wellworn.projects import normalise
from wellworn_app.access import former_projects
from wellworn_app.access.caller import Scope, Space
from wellworn_app.accounts import teams
from wellworn_app.accounts.tables import shares
from wellworn_app.context import Context, Tx
from wellworn_app.db.rows import to_struct
from wellworn_app.db.schema import metadata
from wellworn_app.episodes import documents
from wellworn_app.episodes.models import EpisodeFields
from wellworn_app.episodes.schemas import EpisodeEvent
from wellworn_app.episodes.search import source_of
from wellworn_app.episodes.tables import episodes
from wellworn_app.errors import Invalid, NotFound
from wellworn_app.facts import store, versions
from wellworn_app.facts.tables import claims
from wellworn_app.flows.projects import known
from wellworn_app.lessons.store import comparing, next_generation
from wellworn_app.lessons.tables import lessons
from wellworn_app.limits import Input, Label
from wellworn_app.search import indexing

_BATCH = 50


class Projects(Struct):
    projects: list[str]
    renamed: dict[str, str]
    """Each former name, with the name that its memory was moved to."""


class Rename(Input):
    old: Label
    new: Label


class Place(Struct):
    scope: Scope
    team: str | None


class Renamed(Struct):
    project: str
    moved: list[Place]
    left: list[Place]
    """Shared memory under the old name, which only an admin may move."""


async def list_projects(ctx: Context) -> Projects:
    projects = await known(ctx)
    async with ctx.transaction() as tx:
        return Projects(projects, await former_projects.present_names(tx))


async def rename(ctx: Context, given: Rename) -> Renamed:
    """Move a project's memory to a new name.

    Where the new name has memory already, the two are joined. A rename that was cut short goes on when repeated.
    """
    # A name that an earlier release stored may not be in today's form.
    old = given.old if given.old in await known(ctx) else normalise(given.old)
    new = normalise(given.new)
    if old == new or not new or "*" in new:
        raise Invalid(f"{given.new!r} is no new name for {old!r}. Give the repository's new address.")
    async with ctx.transaction() as tx:
        holding = [space for space in ctx.caller.readable() if await _holds(tx, space, old)]
    if not holding:
        raise NotFound(f"No memory is kept under {old!r}. `wellworn project list` shows the names in use.")
    done = Renamed(new, [], [])
    for space in holding:
        may = ctx.caller.governs(space.id)
        (done.moved if may else done.left).append(Place(space.scope, space.team))
        if may:
            while await _move_episodes(ctx, space, old, new):
                pass
            async with ctx.transaction() as tx:
                await _move_the_rest(tx, space, old, new)
    return done


async def _holds(tx: Tx, space: Space, project: str) -> bool:
    if any(team.space == space and share.pattern == project for team in tx.caller.teams for share in team.shares):
        return True
    return any([await tx.scalar(select(exists().where(_of(table, space, project)))) for table in _tables()])


async def _move_episodes(ctx: Context, space: Space, old: str, new: str) -> bool:
    """Move one batch of episodes, and return whether there was one.

    The index knows a passage's project, so their text is cut again, with no connection held.
    """
    async with ctx.transaction() as tx:
        rows = await tx.all(select(episodes).where(_of(episodes, space, old)).order_by(episodes.c.seq).limit(_BATCH))
    if not rows:
        return False
    sources = [source_of(to_struct(row, EpisodeFields, project=new)) for row in rows]
    cut = await indexing.cut(sources)
    async with ctx.transaction() as tx:
        await store.lock(tx, [space.id])
        await documents.lock(tx, space)
        # Some may have been forgotten meanwhile.
        moving = update(episodes).where(_of(episodes, space, old), episodes.c.id.in_(row.id for row in rows))
        moved = {row.id for row in await tx.all(moving.values(project=new).returning(episodes.c.id))}
        if moved:
            await indexing.refile(tx, space, [each for each in cut if each[0].id in moved])
        await documents.link(tx, space, [row.document for row in rows])
        await versions.follow(tx, space, rows)
    return True


async def _move_the_rest(tx: Tx, space: Space, old: str, new: str) -> None:
    # So that everyone's evidence moves with its lessons, and servers read those again.
    async with comparing(tx, space):
        generation = await next_generation(tx, space, removing=True)
        await tx.execute(update(lessons).where(_of(lessons, space, old)).values(generation=generation))
        await store.lock(tx, [space.id])
        await _move_slots(tx, space, old, new)
        for table in _tables():
            if table is not episodes:
                await _drop_newer_duplicates(tx, table, space, old, new)
                await tx.execute(update(table).where(_of(table, space, old)).values(project=new))
    await store.settle(tx, space.id)
    await former_projects.add(tx, space, old, new)
    for team in tx.caller.teams:
        ours = shares.c.team_id == team.id, shares.c.pattern == old
        if team.space == space and (await tx.execute(delete(shares).where(*ours))).rowcount:
            await teams.add_share(tx, team.name, teams.NewShare(new))
    tx.audit(EpisodeEvent.PROJECT_RENAMED, space.id, scope=space.scope)


async def _move_slots(tx: Tx, space: Space, old: str, new: str) -> None:
    """Recompute the claims' slots, which are made from the project's name.

    Values supersede one another within a slot.
    """
    keys = select(*claims.c["slot", "space_id", "project", "end_user", "subject_key", "attribute_key", "value_key"])
    slots: dict[UUID, UUID] = {}
    for row in await tx.all(keys.where(_of(claims, space, old)).distinct()):
        for parts in ([row.attribute_key], [row.attribute_key, row.value_key]):
            if store.slot_of(row._mapping, *parts) == row.slot:
                slots[row.slot] = store.slot_of(row._asdict() | {"project": new}, *parts)
    await tx.raw.execute(
        """UPDATE claims SET slot = given.new, settled = false FROM unnest($1::uuid[], $2::uuid[]) AS given (old, new)
        WHERE slot = given.old""",
        list(slots),
        list(slots.values()),
    )


async def _drop_newer_duplicates(tx: Tx, table: Table, space: Space, old: str, new: str) -> None:
    """Where both names have the same lesson or brief, delete the newer, which has less history."""
    for key in table.constraints:
        if isinstance(key, UniqueConstraint) and "project" in key.columns:
            twin = table.alias()
            same = [twin.c[name].is_not_distinct_from(table.c[name]) for name in set(key.columns.keys()) - {"project"}]
            elder = exists().where(*same, twin.c.project.in_((old, new)), twin.c.id < table.c.id)
            await tx.execute(delete(table).where(table.c.space_id == space.id, table.c.project.in_((old, new)), elder))


def _tables() -> list[Table]:
    return [table for table in metadata.sorted_tables if "project" in table.c and "space_id" in table.c]


def _of(table: Table, space: Space, project: str) -> ColumnElement[bool]:
    return (table.c.space_id == space.id) & (table.c.project == project)
