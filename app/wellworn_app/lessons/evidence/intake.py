"""Files evidence under the key of the lesson that it bears on, in its person's space and perhaps their team's."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from sqlalchemy import case, delete, literal_column, select
from sqlalchemy.dialects.postgresql import insert

from wellworn.advice.words import content_words
from wellworn_app.access.caller import Space
from wellworn_app.context import Tx
from wellworn_app.lessons import store
from wellworn_app.lessons.advice.cards import CachedLesson
from wellworn_app.lessons.advice.visible import Visible
from wellworn_app.lessons.evidence import consolidation
from wellworn_app.lessons.kinds.base import Kind, Source, Statement
from wellworn_app.lessons.models import EvidenceRow, LessonRow
from wellworn_app.lessons.tables import evidence
from wellworn_app.sessions.models import SessionRow

# Of the newest evidence, what shares most cues. Lessons are compared too, so only what is no lesson yet ages out.
_ALIKE = f"""
SELECT {", ".join(EvidenceRow.__struct_fields__)} FROM (
    SELECT * FROM lesson_evidence
    WHERE space_id = $1 AND kind = $2 AND project IS NOT DISTINCT FROM $3 AND cues <> '{{}}' ORDER BY at DESC LIMIT 1500
) recent WHERE cues && $4
ORDER BY (SELECT count(*) FROM unnest(cues) cue WHERE cue = ANY($4)) DESC, at DESC LIMIT 25"""


@dataclass(frozen=True)
class Piece:
    """One thing that a session or a document shows."""

    kind: Kind[Any]
    payload: Any
    source: Source
    at: datetime
    team_payload: Any = None
    """What of it may count towards a lesson of the session's scope."""
    catching_up: bool = False
    """It counts there only towards a lesson that the scope has already."""
    event: int | None = None
    former_keys: Sequence[str] = ()
    replaces: str | None = None
    doubt: str | None = None


@dataclass(frozen=True)
class Witness:
    """The source of some evidence: a session or a document."""

    project: str | None
    session_id: UUID | None = None
    origin: str | None = None
    scope: Space | None = None
    told: Sequence[LessonRow] = ()
    """The lessons that the session was given."""


@dataclass(frozen=True)
class Filing:
    project: str | None
    key: str
    known: CachedLesson | None
    """The lesson that said the same already."""
    is_new: bool
    """The witness had not shown it before."""


async def file(tx: Tx, witness: Witness, pieces: Sequence[Piece], visible: Visible) -> list[Filing | None]:
    """File each piece under its lesson's key.

    A piece that was forgotten before gives None. The caller has locked the spaces.
    """
    mine, scope = tx.caller.mine, witness.scope
    known = [visible.lesson_for(piece.kind, piece.payload, piece.former_keys) for piece in pieces]

    def for_scope(piece: Piece, lesson: CachedLesson | None) -> bool:
        is_there = lesson is not None and visible.has(scope, lesson.row.key)
        return bool(scope and piece.team_payload and not piece.doubt and (is_there or not piece.catching_up))

    filings: list[Filing | None] = []
    async with store.comparing(tx, mine):
        for piece, lesson in zip(pieces, known, strict=True):
            # To say the team's rule again is to confirm it, not to have one of one's own.
            if lesson and lesson.space == scope and piece.kind.from_people and for_scope(piece, lesson):
                filings.append(Filing(lesson.row.project, lesson.row.key, lesson, False))
            else:
                filings.append(await _put(tx, mine, witness, piece, piece.payload, lesson))
        stale = await _drop_reworded(tx, witness, pieces, filings, visible)
        await _consolidate(tx, mine, [*filings, *stale])
    sharing = [at for at, piece in enumerate(pieces) if filings[at] and for_scope(piece, known[at])]
    if scope and sharing:
        async with store.comparing(tx, scope):
            shared = {}
            for at in sharing:
                lesson = there if (there := known[at]) and visible.has(scope, there.row.key) else None
                own = filings[at]
                shared[at] = await _put(tx, scope, witness, pieces[at], pieces[at].team_payload, lesson, own)
                filings[at] = shared[at] if lesson and lesson.space == scope and shared[at] else own
            await _consolidate(tx, scope, list(shared.values()))
    return filings


def cues_of(space: Space, kind: Kind[Any], payload: object) -> list[int]:
    return [number(f"{space.id} {cue}") for cue in sorted(kind.cues(payload))[:60]]


def number(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


async def _put(
    tx: Tx,
    space: Space,
    witness: Witness,
    piece: Piece,
    payload: object,
    lesson: CachedLesson | None,
    own: Filing | None = None,
) -> Filing | None:
    kind, cues = piece.kind, cues_of(space, piece.kind, payload)
    project = (
        None if space.scope == "mine" and isinstance(payload, Statement) and payload.everywhere else witness.project
    )
    if lesson and (lesson.space == space or own):
        project = lesson.row.project
    alike = [] if lesson else await _like(tx, space, project, kind, cues)
    key = (
        lesson.row.key if lesson else next((row.key for row in alike if _is_same(tx, witness, piece, payload, row)), "")
    )
    key = key or (own.key if own else kind.key(payload))
    keys = {key, kind.key(payload), *piece.former_keys}
    # A person may write anew what was forgotten, and evidence for that counts.
    if not (lesson and lesson.row.source == "person") and await store.is_buried(tx, space, project, keys):
        return None
    new = insert(evidence).values(
        **space.columns,
        member_id=tx.caller.mine.id,
        session_id=witness.session_id,
        origin=witness.origin,
        project=project,
        key=key,
        kind=kind.name,
        source=piece.source,
        sealed=consolidation.seal(tx, witness.session_id or tx.caller.mine.id, payload),
        echo=not kind.from_people and any(each.key == key or kind.follows(payload, each.text) for each in witness.told),
        at=piece.at,
        event=piece.event,
        cues=cues,
        replaces=piece.replaces if space.scope == "mine" else None,
        doubt=piece.doubt,
    )
    # Within one session, words that an agent or a model chose outrank those that were mined.
    stays = (new.excluded.source == "mined") & (evidence.c.source != "mined") & evidence.c.doubt.is_(None)
    stays |= (new.excluded.source == "mined") & evidence.c.kind.is_not(None) & kind.is_tentative(payload)
    words = ("kind", "source", "sealed", "cues", "replaces", "doubt")
    again = {name: case((stays, evidence.c[name]), else_=new.excluded[name]) for name in words}
    again |= {"echo": evidence.c.echo & new.excluded.echo, "at": new.excluded.at}  # type: ignore[dict-item]
    upsert = new.on_conflict_do_update(constraint="lesson_evidence_once", set_=again)
    return Filing(project, key, lesson, await tx.scalar(upsert.returning(literal_column("xmax = 0"))))


async def _like(tx: Tx, space: Space, project: str | None, kind: Kind[Any], cues: list[int]) -> list[EvidenceRow]:
    return [EvidenceRow(*row) for row in await tx.raw.fetch(_ALIKE, space.id, kind.name, project, cues)] if cues else []


def _is_same(tx: Tx, witness: Witness, piece: Piece, payload: object, row: EvidenceRow) -> bool:
    """Whether a piece is for the same lesson as earlier evidence."""
    earlier = consolidation.unseal(tx, row)
    mined, worded = (payload, earlier) if piece.source == "mined" else (earlier, payload)
    is_pair = (
        row.session_id and row.session_id == witness.session_id and (row.source == "mined") != (piece.source == "mined")
    )
    return bool(is_pair and _share_reworded(mined, worded)) or piece.kind.same(payload, earlier)


def _share_reworded(mined: object, worded: object) -> float:
    """How much of a mined sentence an agent or a model kept in its own wording. Nothing, unless it quoted all of it."""
    if not (isinstance(mined, Statement) and isinstance(worded, Statement)):
        return 0
    said = content_words(mined.text)
    return len(said & content_words(worded.text)) / len(said) if said and said <= content_words(worded.quote) else 0


async def _drop_reworded(
    tx: Tx, witness: Witness, pieces: Sequence[Piece], filings: Sequence[Filing | None], visible: Visible
) -> list[Filing]:
    """Delete what was mined from a sentence that now confirms another lesson, or it would be a second one.

    A lesson that its person has had a hand in stays. Returns the lessons that lost evidence.
    """
    worded = [(p, f) for p, f in zip(pieces, filings, strict=True) if f and p.source != "mined" and not p.doubt]
    if not worded or not witness.session_id:
        return []
    rows = (each.row for each in visible.lessons.values())
    kept = {row.key for row in rows if row.confirmed or row.curated or row.pinned or row.state == "paused"}
    mined = select(*(evidence.c[name] for name in EvidenceRow.__struct_fields__)).where(
        evidence.c.session_id == witness.session_id,
        evidence.c.space_id == tx.caller.mine.id,
        evidence.c.source == "mined",
        evidence.c.kind.in_({piece.kind.name for piece, _ in worded}),
        evidence.c.key.not_in(kept | {filing.key for _, filing in worded}),
    )
    dropped = []
    for row in [EvidenceRow(*row) for row in await tx.all(mined)]:
        if any(
            p.kind.name == row.kind and _share_reworded(consolidation.unseal(tx, row), p.payload) > 0.5
            for p, _ in worded
        ):
            await tx.execute(delete(evidence).where(evidence.c.id == row.id))
            dropped.append(Filing(row.project, row.key, None, False))
    return dropped


async def _consolidate(tx: Tx, space: Space, filings: Sequence[Filing | None]) -> None:
    for project in {each.project for each in filings if each}:
        keys = [each.key for each in filings if each and each.project == project]
        await consolidation.consolidate(tx, space, project, keys)


def witness_of(tx: Tx, session: SessionRow, told: Sequence[LessonRow] = ()) -> Witness:
    """Make a witness of a session. A service is no person, so its sessions teach only itself."""
    scope = session.scope_space(tx.caller)
    is_shared = scope.scope != "mine" and not tx.caller.is_service
    return Witness(session.project, session.id, scope=scope if is_shared else None, told=told)
