"""Projects' former names. A tombstone's digest includes the project, so it is looked up under these too."""

from collections import defaultdict
from collections.abc import Mapping

from sqlalchemy import delete, select, update
from sqlalchemy.dialects.postgresql import insert

from wellworn_app.access.caller import Space
from wellworn_app.access.tables import former_projects
from wellworn_app.db.database import Db


async def add(db: Db, space: Space, old: str, new: str) -> None:
    here = former_projects.c.space_id == space.id
    await db.execute(delete(former_projects).where(here, former_projects.c.name.in_((old, new))))
    await db.execute(update(former_projects).where(here, former_projects.c.now == old).values(now=new))
    await db.execute(insert(former_projects).values(**space.columns, name=old, now=new))


async def add_missing(db: Db, space: Space, renamed: Mapping[str, str]) -> None:
    """Add former names from an export, except those that a rename here has settled."""
    settled = {name for now, former in (await names(db, space)).items() for name in (now, *former)}
    if rows := [{**space.columns, "name": name, "now": now} for name, now in renamed.items() if name not in settled]:
        await db.execute(insert(former_projects).on_conflict_do_nothing(), rows)


async def names(db: Db, space: Space) -> dict[str | None, list[str]]:
    """The former names of each project."""
    found: dict[str | None, list[str]] = defaultdict(list)
    for row in await db.all(select(former_projects).where(former_projects.c.space_id == space.id)):
        found[row.now].append(row.name)
    return found


async def present_names(db: Db) -> dict[str, str]:
    """Map each former project name to its present one, in every space that the transaction can read."""
    return {row.name: row.now for row in await db.all(select(former_projects))}
