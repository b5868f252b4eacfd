"""What one space knows of a subject, as cited lines. With no model, these are the brief."""

import hashlib
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from uuid import UUID

from asyncpg import Record

from wellworn_app.access.caller import Space
from wellworn_app.briefs.schemas import Line, Part
from wellworn_app.context import Tx
from wellworn_app.episodes.models import local
from wellworn_app.episodes.schemas import SearchQuery
from wellworn_app.episodes.search import by_keyword
from wellworn_app.facts import queries, wording
from wellworn_app.facts.schemas import Fact
from wellworn_app.facts.sentences import sentences
from wellworn_app.facts.subjects import is_visited_web_page, name_pattern
from wellworn_app.facts.tables import claims

MOST: dict[Part, int] = {"stands": 30, "changed": 10, "open": 6, "said": 10}
NO_LONGER = "No longer so"
_EPISODES, _AN_EPISODE, _LONGEST = 30, 3, 300
_OPEN = re.compile(
    r"^open:|\b(?:blocked|pending|unresolved|waiting (?:for|on)|not yet|still (?:fail|broken|open))", re.I
)
_CHANGE = re.compile(r"(?:Changed|Committed): ")

_PASSAGES = """
SELECT e.id, e.kind, e.document, e.occurred_at, e.utc_offset, e.origin, e.tags, e.project, p.text,
    coalesce(e.speaker, (SELECT name FROM members WHERE id = e.author_id)) AS author,
    ARRAY(SELECT quote FROM claims WHERE episode_id = e.id AND $2 IN (subject_key, value_key)) AS quotes
FROM (
    (SELECT episode_id FROM mentions WHERE space_id = $1 AND subject_key = $2 AND (project = $3) IS NOT FALSE
        ORDER BY occurred_at DESC LIMIT $4)
    UNION SELECT episode_id FROM passages WHERE id = ANY($5)
) found,
    LATERAL (SELECT * FROM episodes WHERE id = found.episode_id AND replaced_at IS NULL AND kind IN ('text', 'note')
        OFFSET 0) e,
    LATERAL (SELECT id, text FROM passages WHERE episode_id = e.id
        ORDER BY id = ANY($5) DESC, strpos(lower(text), $6) = 0, id LIMIT 3) p
ORDER BY e.occurred_at DESC, e.seq DESC, p.id"""


async def gather(tx: Tx, space: Space, subject: str, project: str | None) -> list[Line]:
    """Collect a space's lines on a subject.

    Newest first within each part. The transaction must not have written anything.
    """
    lines = [*await _facts(tx, space, subject, project), *await _sentences(tx, space, subject, project)]
    return trimmed(lines)


def trimmed(lines: list[Line]) -> list[Line]:
    once: dict[tuple[str, str | None], Line] = {}
    for line in sorted(lines, key=lambda line: line.date, reverse=True):
        once.setdefault((wording.fold(line.text), line.project), line)
    return [
        line for part, most in MOST.items() for line in [each for each in once.values() if each.part == part][:most]
    ]


async def _facts(tx: Tx, space: Space, subject: str, project: str | None) -> list[Line]:
    key, now = wording.name_key(subject), datetime.now(UTC)
    ours = queries.of_project(project).where(claims.c.space_id == space.id, claims.c.valid_from <= now)
    about = ours.where(claims.c.subject_key == key).order_by(claims.c.valid_from.desc(), claims.c.id.desc())
    linking = ours.where(claims.c.org_id == space.org_id, claims.c.links, claims.c.value_key == key)
    rows = [
        *await tx.all(about.where(queries.valid_at(now)).limit(MOST["stands"])),
        *await tx.all(about.where(claims.c.valid_to <= now).limit(MOST["changed"])),
        *await tx.all(linking.where(queries.valid_at(now)).order_by(claims.c.subject_key).limit(MOST["changed"])),
    ]
    return [_fact_line(fact, now) for fact in await queries.with_sources(tx, rows)]


def _fact_line(fact: Fact, now: datetime) -> Line:
    part: Part = "changed" if fact.attribute == wording.EVENT else "stands"
    text, when = fact.statement, fact.valid_from
    if fact.valid_to and fact.valid_to <= now:
        part, text, when = "changed", f"{NO_LONGER} (it held from {when.date()}): {text}", fact.valid_to
    cited = [source.episode_id for source in fact.sources[-3:]]
    return Line(
        part, text, when.date(), fact.sources[-1].author, fact.scope, cited, [_key(fact.id, part)], fact.project
    )


async def _sentences(tx: Tx, space: Space, subject: str, project: str | None) -> list[Line]:
    """Find sentences that name the subject, in the newest episodes that mention it and the best by keyword."""
    hits = await by_keyword(tx, [space], SearchQuery(subject, _EPISODES, project=project))
    key, pattern = wording.name_key(subject), name_pattern(subject)
    found = [hit.passage for hit in hits]
    rows = await tx.raw.fetch(_PASSAGES, space.id, key, project, _EPISODES, found, max(key.split(), key=len))
    rows = [row for row in rows if not is_visited_web_page(row["origin"], row["tags"])]
    return [line for row in rows for line in islice(_naming(row, pattern, space), _AN_EPISODE)]


def _naming(row: Record, pattern: re.Pattern[str], space: Space) -> Iterator[Line]:
    day = local(row["occurred_at"], row["utc_offset"]).date()
    for sentence, intent in sentences(row["text"]):
        named = pattern.search(sentence)
        if not named or any(quote in sentence or sentence in quote for quote in row["quotes"]):
            continue
        part: Part = "open" if _OPEN.search(sentence) or (intent and row["kind"] != "note") else "said"
        # A commit's subject sounds like a request, and is the thing done.
        if _CHANGE.match(sentence) or (row["document"] or "").startswith("commit:"):
            part = "changed"
        start = max(0, min(named.start() - _LONGEST // 2, len(sentence) - _LONGEST))
        text = f"{'…' * (start > 0)}{sentence[start : start + _LONGEST]}{'…' * (start + _LONGEST < len(sentence))}"
        key = _key(row["document"] or row["id"], text)
        yield Line(part, text, day, row["author"], space.scope, [row["id"]], [key], row["project"])


def _key(source: UUID | str, said: str) -> str:
    return hashlib.sha256(f"{source} {said}".encode()).hexdigest()[:12]
