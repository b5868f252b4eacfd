"""Lessons that a client read out of a document, an agent's memory file or a repository's history."""

from msgspec.structs import replace
from sqlalchemy import ColumnElement, select

from wellworn.projects import normalise
from wellworn.redaction import redact
from wellworn_app.context import Tx, idempotent
from wellworn_app.lessons import service, store
from wellworn_app.lessons.advice.visible import visible_in
from wellworn_app.lessons.evidence import consolidation, deletion, intake, validation
from wellworn_app.lessons.evidence.intake import Piece, Witness
from wellworn_app.lessons.evidence.proposals import FORGOTTEN
from wellworn_app.lessons.kinds.registry import kind_named
from wellworn_app.lessons.schemas import Document, Documented, Filed, LessonEvent
from wellworn_app.lessons.tables import evidence
from wellworn_app.sessions.service import not_after_now


@idempotent
async def sync(tx: Tx, document: Document) -> Filed:
    return await replace_evidence(tx, document)


async def replace_evidence(tx: Tx, document: Document) -> Filed:
    """Replace the caller's evidence from a document's origin with its lessons. What it no longer says is withdrawn."""
    project, origin = document.project and normalise(document.project), redact(document.origin)
    witness, visible = Witness(project, origin=origin), await visible_in(tx, project)
    theirs = _from(tx, project, origin)
    verdicts, pieces = [], []
    for each in document.lessons:
        kind = kind_named(each.kind)
        statement = replace(service.statement_of(each), start=each.start, everywhere=project is None)
        verdicts.append(validation.too_broad(statement))
        if not verdicts[-1]:
            pieces.append(Piece(kind, service.payload_of(kind, statement), "document", not_after_now(each.at)))
    await store.lock_spaces(tx, tx.caller.spaces)
    filings = await intake.file(tx, witness, pieces, visible)
    await deletion.withdraw(tx, theirs & evidence.c.key.not_in([each.key for each in filings if each]))
    tx.audit(LessonEvent.ADDED, lessons=len(pieces))
    return Filed([verdict or ("kept" if filings.pop(0) else FORGOTTEN) for verdict in verdicts])


async def list_evidence(tx: Tx, project: str, origin: str) -> list[Documented]:
    """List the lessons that the caller has given from this origin, oldest first."""
    theirs = select(evidence).where(_from(tx, normalise(project), redact(origin))).order_by(evidence.c.id)
    said = [(row, consolidation.unseal(tx, row)) for row in await store.read_evidence(tx, theirs)]
    return [
        Documented(row.kind, each.text, each.quote, on=each.on, check=each.check, start=each.start, at=row.at)
        for row, each in said
        if row.kind
    ]


def _from(tx: Tx, project: str | None, origin: str) -> ColumnElement[bool]:
    return (evidence.c.member_id == tx.caller.mine.id) & (evidence.c.origin == origin) & (evidence.c.project == project)
