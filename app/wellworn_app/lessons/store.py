"""Reading and changing lessons' rows. Writers lock a space first, and mark what they change with its generation."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Any
from uuid import UUID

import msgspec
from sqlalchemy import ColumnElement, Select, Table, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from wellworn_app.access import former_projects, tombstones
from wellworn_app.access.caller import Space
from wellworn_app.accounts.tables import members
from wellworn_app.context import Tx
from wellworn_app.db.database import Reach
from wellworn_app.db.rows import Row, to_struct
from wellworn_app.errors import NotFound
from wellworn_app.lessons.commands import danger
from wellworn_app.lessons.kinds.base import Statement
from wellworn_app.lessons.models import EvidenceRow, LessonRow, Revision, columns_of
from wellworn_app.lessons.tables import generations, lessons

_MOST_REVISIONS = 10
_AUTHOR = select(members.c.name).where(members.c.id == lessons.c.author_id).scalar_subquery().label("author")
ROWS = select(*(lessons.c[name] for name in LessonRow.__struct_fields__ if name != "author"), _AUTHOR)


async def read(tx: Tx, query: Select[*tuple[Any, ...]]) -> list[LessonRow]:
    """Fetch lessons. `query` is `ROWS` with conditions added."""
    return list(map(to_lesson_row, await tx.all(query)))


def to_lesson_row(row: Row) -> LessonRow:
    return msgspec.convert(row, LessonRow, from_attributes=True)


async def read_evidence(tx: Tx, query: Select[*tuple[Any, ...]]) -> list[EvidenceRow]:
    return [to_struct(row, EvidenceRow) for row in await tx.all(query)]


async def find(tx: Tx, lesson_id: UUID) -> LessonRow:
    for lesson in await read(tx, ROWS.where(lessons.c.id == lesson_id)):
        return lesson
    raise NotFound("There is no such lesson. List them to see their ids.")


async def lock_spaces(tx: Tx, spaces: Iterable[Space]) -> None:
    """Lock the spaces' lessons in one order. A writer in several spaces locks them all first, to avoid deadlocks."""
    for space in sorted(set(spaces), key=lambda space: space.id):
        await tx.lock(f"lessons of {space.id}")


async def next_generation(tx: Tx, space: Space, *, removing: bool = False) -> int:
    """Lock the space, and get the generation that changed rows must carry."""
    await lock_spaces(tx, [space])
    raised = generations.c.generation + 1
    first = insert(generations).values(**space.columns, generation=1, cleared=0)
    changes = {"generation": raised} | ({"cleared": raised} if removing else {})
    again = first.on_conflict_do_update(index_elements=["space_id"], set_=changes)
    generation: int = await tx.scalar(again.returning(generations.c.generation))
    return generation


@asynccontextmanager
async def comparing(tx: Tx, space: Space) -> AsyncIterator[None]:
    """Lock one space, narrow the transaction to it, and let it see everyone's evidence there.

    Nothing read inside may reach the caller, but for the lessons that come of it.
    """
    await lock_spaces(tx, [space])
    alone = Reach(space.org_id, [space.id], [space.id])
    await tx.raw.execute(f"{alone.sql()};SET LOCAL wellworn.comparing='{space.id.hex}'")
    yield
    await tx.raw.execute(f"{tx.caller.reach.sql()};SET LOCAL wellworn.comparing=''")


async def change(tx: Tx, space: Space, which: ColumnElement[bool], **values: object) -> None:
    generation = await next_generation(tx, space)
    await tx.execute(
        update(lessons).where(lessons.c.space_id == space.id, which).values(generation=generation, **values)
    )
    if "embedded_by" in values:
        tx.enqueue("embed_lessons", space.id)


async def remove(tx: Tx, space: Space, which: ColumnElement[bool]) -> int:
    await next_generation(tx, space, removing=True)
    return (await tx.execute(delete(lessons).where(lessons.c.space_id == space.id, which))).rowcount


def first_state(statement: Statement) -> dict[str, Any]:
    """The state columns for new words: `review` if their command is dangerous, else `active`."""
    reason = danger(f"{statement.when}\n{statement.text}")
    return {"state": "review", "reason": f"Its command {reason}."} if reason else {"state": "active", "reason": None}


def revised(lesson: LessonRow, statement: Statement) -> dict[str, Any]:
    """The columns that change with a lesson's words or triggers. New words are reviewed anew, and a pause holds."""
    values = columns_of(statement)
    if values == columns_of(lesson.statement):
        return {}
    earlier = [*lesson.earlier, Revision(lesson.revision, lesson.when, lesson.text)][-_MOST_REVISIONS:]
    is_reworded = (statement.when, statement.text) != (lesson.when, lesson.text)
    state = first_state(statement) if is_reworded and lesson.state != "paused" else {}
    stale = {"vector": None, "embedded_by": None}
    return values | state | stale | {"revision": lesson.revision + 1, "earlier": msgspec.to_builtins(earlier)}


def measured_afresh() -> dict[str, Any]:
    return {"measured_since": func.now(), "effect": None, "chances": 0, "delivered": 0, "followed": 0, "failed": 0}


def tombstone(space: Space, project: str | None, key: str) -> bytes:
    return tombstones.digest(space, "lesson", project, key)


async def is_buried(tx: Tx, space: Space, project: str | None, keys: Iterable[str]) -> bool:
    """Whether a lesson with any of these keys was forgotten, under any name that the project has had."""
    names = [project, *(await former_projects.names(tx, space)).get(project, ())]
    return bool(await tombstones.buried(tx, [tombstone(space, name, key) for key in keys for name in names]))


def with_key(table: Table, space_id: UUID, project: str | None, key: str) -> ColumnElement[bool]:
    """A condition for one lesson's rows in `table`, which holds lessons or evidence."""
    found: ColumnElement[bool] = (table.c.space_id == space_id) & (table.c.key == key) & (table.c.project == project)
    return found
