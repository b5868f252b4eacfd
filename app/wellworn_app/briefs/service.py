"""Assembles a brief for one reader, from each space that they may read."""

import asyncio
import time
from datetime import UTC, datetime, timedelta
from uuid import UUID

import msgspec
from sqlalchemy import exists, func, select
from sqlalchemy.dialects.postgresql import insert

from wellworn.projects import normalise
from wellworn.redaction import redact
from wellworn_app import limits
from wellworn_app.access.caller import Caller, Scope, Space
from wellworn_app.accounts.model_use import has_model
from wellworn_app.briefs import evidence
from wellworn_app.briefs.jobs import record_sources, write_brief
from wellworn_app.briefs.models import BriefRow
from wellworn_app.briefs.schemas import TITLES, Brief, BriefEvent, Line, Section
from wellworn_app.briefs.tables import briefs
from wellworn_app.context import Context, Tx
from wellworn_app.db.rows import Row, to_struct
from wellworn_app.errors import Invalid, NotFound
from wellworn_app.facts import outdated, wording
from wellworn_app.jobs.tables import jobs

REFRESH_SECONDS = 20


async def get(
    ctx: Context, subject: str, *, scope: Scope | None = None, project: str | None = None, refresh: bool = False
) -> Brief:
    """Assemble the brief on a subject. It waits for a model only with `refresh`, and then for a bounded time."""
    subject, project = " ".join(redact(subject).split()), normalise(project) if project else None
    if not 0 < len(key := wording.name_key(subject)) <= 200:
        raise Invalid("A subject is a name of 1 to 200 characters, such as a service, file, ticket or person.")
    async with ctx.transaction() as tx:
        spaces = ctx.caller.readable(scope, project)
        found = {space: lines for space in spaces if (lines := await evidence.gather(tx, space, subject, project))}
        named = select(briefs).where(briefs.c.subject_key == key, briefs.c.project == project)
        rows = await tx.all(named.where(briefs.c.space_id.in_([space.id for space in found])))
        stored = {row.space_id: _typed(row) for row in rows}
        await _mark_outdated(tx, [line for lines in found.values() for line in lines])
    if not found:
        raise NotFound(f"Nothing that you may read mentions {subject!r}. Try a search, or another spelling.")
    if has_model(ctx.runtime):
        due = [space for space, lines in found.items() if refresh or _is_due(stored.get(space.id), lines)]
        asked = [await _queue_rewrite(ctx, space, subject, project, found[space], refresh) for space in due]
        if refresh:
            await _wait_until_written(ctx, asked)
            return await get(ctx, subject, scope=scope, project=project)
    ctx.audit_later(BriefEvent.READ)
    by_model = {space: row for space in found if (row := stored.get(space.id)) and row.lines}
    written = [line for space, row in by_model.items() for line in _written_lines(row, found[space])]
    extracted = [line for space, lines in found.items() for line in lines if _is_uncovered(line, by_model.get(space))]
    out_of_date = any(_has_news(row, found[space]) for space, row in by_model.items())
    written_at = min((row.written_at for row in by_model.values() if row.written_at), default=None)
    lines = [*written, *evidence.trimmed(extracted)]
    # Values of different projects hold side by side, and would seem to contradict each other with no name.
    if len({line.project for line in lines}) == 1:
        lines = [msgspec.structs.replace(line, project=None) for line in lines]
    return _brief(subject, lines, written_at, out_of_date)


def _typed(row: Row) -> BriefRow:
    return to_struct(row, BriefRow, lines=msgspec.convert(row.lines, list[Line]))


async def _mark_outdated(tx: Tx, lines: list[Line]) -> None:
    """Mark the quoted lines whose values are outdated.

    It is done per reader, since the newer fact may be in any space.
    """
    said = [line for line in lines if line.part == "said"]
    stale = await outdated.of_episodes(tx, [line.episode_ids[0] for line in said]) if said else {}
    for line in said:
        for each in stale.get(line.episode_ids[0], []):
            if each.quote in line.text:
                line.part, line.text = "changed", f"{evidence.NO_LONGER}: {each.remark}"


def _has_news(row: BriefRow, lines: list[Line]) -> bool:
    return set(row.basis) != {key for line in lines for key in line.evidence}


def _is_due(row: BriefRow | None, lines: list[Line]) -> bool:
    # Once a day the job runs anyway, with no call, so that a brief that is being read is kept fresh.
    return not row or _has_news(row, lines) or row.asked_at < datetime.now(UTC) - timedelta(days=1)


def _written_lines(row: BriefRow, found: list[Line]) -> list[Line]:
    current = {key for line in found if not line.text.startswith(evidence.NO_LONGER) for key in line.evidence}
    project_of = {key: line.project for line in found for key in line.evidence}
    lines = []
    for line in row.lines:
        doubt = " (may no longer hold)" if line.part == "stands" and not current.issuperset(line.evidence) else ""
        projects = {project_of[key] for key in line.evidence if key in project_of}
        project = projects.pop() if len(projects) == 1 else None
        lines.append(msgspec.structs.replace(line, text=line.text + doubt, project=project))
    return lines


def _is_uncovered(line: Line, row: BriefRow | None) -> bool:
    """Whether the model's summary lacks this line, which is then shown too: a poor summary never hides what holds."""
    if not row or line.evidence[0] not in row.basis:
        return True
    return line.part == "stands" and not any(line.evidence[0] in written.evidence for written in row.lines)


def _brief(subject: str, lines: list[Line], written_at: datetime | None, out_of_date: bool) -> Brief:
    text = [f"Brief on {subject}"]
    if out_of_date and written_at:
        text.append(f"Out of date: the summary is from {written_at:%Y-%m-%d}. What is newer is added as it was said.")
    room, sections = limits.CONTEXT_BYTES - 500, list[Section]()
    for part, title in TITLES.items():
        section = Section(title if sections or part != "said" else "What was said", [])
        # Facts may be many, and must leave room for the other parts.
        share = room * 2 // 3 if part == "stands" else room
        for line in (line for line in lines if line.part == part):
            if (size := len(_cited(line).encode()) + 1) <= share:
                section.lines.append(line)
                share, room = share - size, room - size
        if section.lines:
            sections.append(section)
            text += ["", f"{section.title}:", *map(_cited, section.lines)]
    return Brief(subject, "\n".join(text), sections, written_at, out_of_date)


def _cited(line: Line) -> str:
    about = ", ".join(filter(None, [line.date.isoformat(), line.author, line.scope, line.project]))
    return f"- {line.text} ({about}) {' '.join(f'[{episode_id}]' for episode_id in line.episode_ids)}"


async def _queue_rewrite(
    ctx: Context, space: Space, subject: str, project: str | None, found: list[Line], refresh: bool
) -> UUID:
    """Queue the job that writes a space's part.

    It acts as the space, so that a read-only key still gets a fresh brief.
    """
    async with ctx.acting_as(Caller.within(space)).transaction() as tx:
        asked = {"asked_at": func.now()} | ({"refresh_asked_at": func.now()} if refresh else {})
        key = {"space_id": space.id, "subject_key": wording.name_key(subject), "project": project}
        new = insert(briefs).values(org_id=space.org_id, subject=subject, **key, **asked)
        brief_id: UUID = await tx.scalar(
            new.on_conflict_do_update(index_elements=key, set_=asked).returning(briefs.c.id)
        )
        # Its subject's name is memory too, and must go with the episodes that hold it.
        await record_sources(tx, space.id, brief_id, {found[0].episode_ids[0]})
        tx.enqueue(write_brief, space.id, brief_id)
    return brief_id


async def _wait_until_written(ctx: Context, brief_ids: list[UUID]) -> None:
    """Wait until the briefs' jobs are done, or have stopped with an error."""
    ours = (jobs.c.org_id == ctx.caller.org_id) & (jobs.c.kind == write_brief.kind) & jobs.c.target.in_(brief_ids)
    deadline = time.monotonic() + REFRESH_SECONDS
    while time.monotonic() < deadline:
        async with ctx.transaction() as tx:
            if not await tx.scalar(select(exists().where(ours, jobs.c.error.is_(None)))):
                return
        await asyncio.sleep(0.1)
