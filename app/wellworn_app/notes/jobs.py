"""A session's two notes: its person's, and in scope `team` the little that the team may read."""

import asyncio
from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import delete, select
from sqlalchemy.dialects.postgresql import insert

from wellworn_app.access import tombstones
from wellworn_app.access.caller import Space
from wellworn_app.context import Context, Tx
from wellworn_app.episodes import store as episode_store
from wellworn_app.episodes.schemas import NewEpisode, Result
from wellworn_app.episodes.tables import episodes
from wellworn_app.facts import store
from wellworn_app.jobs.job import job
from wellworn_app.lessons.evidence import deletion, provenance
from wellworn_app.lessons.store import lock_spaces
from wellworn_app.lessons.tables import evidence
from wellworn_app.notes import summaries
from wellworn_app.notes.conclusions import conclusion
from wellworn_app.notes.summaries import Summary
from wellworn_app.notes.tables import borrowings, notes
from wellworn_app.sessions import digest, queries, service, traces
from wellworn_app.sessions.analysis import analyse
from wellworn_app.sessions.digest import Digest, shortened
from wellworn_app.sessions.models import SessionRow
from wellworn_app.sessions.schemas import Session

SESSION_NOTE = "session note"
_LONGEST_TASK, _RECENT_STEPS = 300, 100


@job(as_member=True)
async def write_note(ctx: Context, session_id: UUID) -> None:
    """Write a session's notes. It calls no model, so a note is there whatever becomes of the endpoint."""
    async with ctx.transaction() as tx:
        if not (row := await service.get(tx, session_id)):
            return
        session, shown, (summary, _) = queries.view(tx, row), digest.stored(tx, row), await summaries.stored(tx, row.id)
        recent = await traces.read(tx, row.id, last=_RECENT_STEPS)
        open_turn, _ = await traces.new_turns(tx, row, unfinished=True)
    if open_turn:
        analysis = await asyncio.to_thread(analyse, open_turn, row.analysed_seq)
        shown, _ = digest.extend(shown, analysis, row.project, row.started_at)
    # Searching needs a transaction that has locked and written nothing.
    async with ctx.transaction() as tx:
        own = _own_lines(session, shown, summary, await conclusion(tx, row, session.outcome or ""))
        proposed = await deletion.proposed(tx, session_id)
        written = [*own, *proposed.values()]
        sources = await provenance.sources_of_names(
            tx, row, "\n".join(written), f"{session.task} {traces.seen(recent)}"
        )
    private = {name for name, found in sources.items() if found and all(each.scope == "mine" for each in found)}
    async with ctx.finishing() as tx:
        mine, scope = ctx.caller.mine, row.scope_space(ctx.caller)
        if not await service.get(tx, session_id, lock=True):
            return
        await lock_spaces(tx, [mine, scope] if proposed else [])
        await store.lock(tx, [mine.id])
        gone = await _link_borrowed_names(tx, row, sources, written)
        if tainted := [key for key, words in proposed.items() if gone & provenance.code_names(words)]:
            await deletion.withdraw(tx, evidence.c.id.in_(tainted))
        await _store(tx, row, mine, _without(own, gone))
        if scope.scope == "team":
            await _store(tx, row, scope, _without(_team_lines(shown, summary), gone | private))


def _own_lines(session: Session, shown: Digest, summary: Summary, outcome: str) -> list[str]:
    lines = [f"{line.kind.capitalize()}: {line.text}" for line in summary.lines]
    lines += [f"Changed: {path}" for path in shown.changed] + [f"Committed: {each.subject}" for each in shown.commits]
    lines += [f"Outcome: {outcome}"] if outcome else []
    if not lines:
        return []
    if session.reward is not None:
        verdict = "went well" if session.reward > 0 else "went badly" if session.reward < 0 else "neither good nor bad"
        lines.append(f"Rated: {verdict}. {shortened(session.reason or '', _LONGEST_TASK)}".strip())
    untouched = "" if shown.changed or shown.commits else " (no file changes were recorded)"
    return [f"Asked: {shortened(session.task, _LONGEST_TASK)}{untouched}", *lines] if session.task else lines


def _team_lines(shown: Digest, summary: Summary) -> list[str]:
    """The lines of the team's note. They cover only what was committed, since its person chose to show that."""
    commits = [each for each in shown.commits if each.in_project]
    lines = [f"{line.kind.capitalize()}: {line.text}" for line in summary.lines if line.shareable]
    lines += [f"Changed: {path}" for path in list({path: 0 for each in commits for path in each.paths})[-60:]]
    return lines + [f"Committed: {each.subject}" for each in commits]


def _without(lines: Sequence[str], names: set[str]) -> str:
    return "\n".join(line for line in lines if names.isdisjoint(provenance.code_names(line)))


async def _link_borrowed_names(
    tx: Tx, session: SessionRow, sources: dict[str, list[Result]], lines: Sequence[str]
) -> set[str]:
    """Tie notes and proposed lessons to the episodes whose names they use. Returns the names that were forgotten."""
    mine = tx.caller.mine
    digests = {
        name: tombstones.digest(mine, "name", session.id, name) for name in provenance.code_names("\n".join(lines))
    }
    rows = [
        {**mine.columns, "session_id": session.id, "digest": digests[name], "episode_id": each.episode_id}
        for name, found in sources.items()
        for each in found
    ]
    if rows:
        await tx.execute(insert(borrowings).on_conflict_do_nothing(), rows)
    # The lock makes a forget that is under way finish first, or find these notes.
    held = await tx.all(select(borrowings).where(borrowings.c.session_id == session.id).with_for_update())
    forgotten = {each.digest for each in held if each.episode_id is None}
    return {name for name, each in digests.items() if each in forgotten}


async def _store(tx: Tx, session: SessionRow, space: Space, text: str) -> None:
    """Store a note as a new version, if the text is new and the note was not withdrawn."""
    key = {"session_id": session.id, "shared": space.scope != "mine"}
    before = await tx.first(select(notes).filter_by(**key).with_for_update())
    last = before and await tx.first(
        select(episodes.c.text, episodes.c.occurred_at).where(episodes.c.id == before.episode_id)
    )
    if before and not last:
        return
    if last and key["shared"] and not set(last.text.splitlines()) <= set(text.splitlines()):
        # A line that the team may no longer read must not stay in an earlier version.
        await tx.execute(delete(notes).filter_by(**key))
        before = None
    if not text:
        return
    # Steps that were sent late with no time of their own are no later than the session's end.
    worked_at = min(filter(None, [session.last_step_at, session.ended_at]), default=session.started_at)
    draft = NewEpisode(
        text,
        project=session.project,
        occurred_at=max(worked_at, last.occurred_at if last else worked_at),
        source=SESSION_NOTE,
        document=f"note:{session.id}",
        agent=session.harness,
        session_id=session.id,
    )
    [ref] = await episode_store.add(tx, [draft], kind="note", space=space)
    if not ref.forgotten and not (before and before.episode_id == ref.id):
        new = insert(notes).values(**key, space_id=session.space_id, note_space_id=space.id, episode_id=ref.id)
        # With no row before, a withdrawal that got in first makes this fail, and the job's next attempt sees it.
        await tx.execute(new.on_conflict_do_update(index_elements=key, set_={"episode_id": ref.id}) if before else new)
