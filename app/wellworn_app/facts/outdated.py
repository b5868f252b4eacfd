"""Finding the values in a note that no longer hold.

Notes give no facts, so nothing supersedes their sentences when they are stored. A note is instead checked as it is
read, against the facts and other notes that the reader may see.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import select

from wellworn_app.context import Reader, Tx
from wellworn_app.episodes.schemas import Result
from wellworn_app.episodes.tables import episodes
from wellworn_app.facts import patterns, wording
from wellworn_app.facts.schemas import Claim

_PROSE = re.compile(r"^(?:Outcome|Done|Decided|Found): (.*)", re.MULTILINE)
_HOLDING = """
SELECT c.* FROM unnest($2::text[], $3::text[]) AS said (subject_key, attribute_key), LATERAL (
    SELECT subject_key, attribute_key, valid_from, value, episode_id, project, space_id FROM claims
    WHERE space_id = ANY($1) AND subject_key = said.subject_key AND attribute_key = said.attribute_key AND fact_id = id
    AND end_user IS NULL AND valid_from <= $4 AND (valid_to > $4) IS NOT FALSE OFFSET 0) c"""


class Outdated(NamedTuple):
    quote: str
    remark: str
    newer_episode: UUID


class _Value(NamedTuple):
    since: datetime
    value: str
    episode_id: UUID
    project: str | None
    space_id: UUID | None = None
    """Of a fact. A note's value has none."""


async def of_episodes(tx: Tx, episode_ids: Iterable[UUID]) -> dict[UUID, list[Outdated]]:
    """Find the outdated values in those of the episodes that are notes."""
    said = select(episodes.c.id, episodes.c.text, episodes.c.occurred_at, episodes.c.project)
    notes = await tx.all(said.where(episodes.c.id.in_(set(episode_ids)), episodes.c.kind == "note"))
    return await _judged(tx, [each for note in notes for each in _stated(*note)], datetime.now(UTC))


async def of_results(reader: Reader, results: Iterable[Result], now: datetime) -> dict[UUID, list[Outdated]]:
    """Find the outdated values in those of a search's results that are notes."""
    notes = [each for each in results if each.kind == "note"]
    stated = [each for note in notes for each in _stated(note.episode_id, note.text, note.occurred_at, note.project)]
    return await _judged(reader, stated, now)


# The same notes are found again and again, and reading ten costs more than the rest of a search.
@lru_cache(maxsize=1000)
def _stated(episode_id: UUID, text: str, at: datetime, project: str | None) -> list[tuple[Claim, _Value]]:
    return [
        (claim, _Value(claim.since or at, claim.value, episode_id, project))
        for line in _PROSE.findall(text)
        for claim in patterns.claims_in(line, at, project)
        if claim.exclusive and not (claim.adds or claim.denies or wording.takes_many(claim.attribute))
    ]


async def _judged(reader: Reader, stated: Sequence[tuple[Claim, _Value]], now: datetime) -> dict[UUID, list[Outdated]]:
    if not stated:
        return {}
    values = defaultdict(list)
    for claim, said in stated:
        values[_key(claim)].append(said)
    spaces = [space.id for space in reader.caller.spaces]
    for subject, attribute, *fact in await reader.fetch(_HOLDING, spaces, *zip(*values, strict=True), now):
        values[subject, attribute].append(_Value(*fact))
    outdated = defaultdict(list)
    for claim, said in stated:
        if newer := _successor(said, values[_key(claim)]):
            was = wording.statement(claim.subject, claim.attribute, claim.value)
            remark = f"{was} held until {newer.since.date()}; now {newer.value}."
            outdated[said.episode_id].append(Outdated(claim.quote, remark, newer.episode_id))
    return outdated


def _successor(said: _Value, others: Sequence[_Value]) -> _Value | None:
    others = [each for each in others if each.project == said.project or (each.space_id and not each.project)]
    newest = max(others, key=lambda each: each.since)
    # Where a person has undone a supersession, both values hold.
    holding = [newest, *(each for each in others if each.space_id and each.space_id == newest.space_id)]
    differs = all(wording.value_key(each.value) != wording.value_key(said.value) for each in holding)
    return newest if differs and newest.since > said.since and newest.episode_id != said.episode_id else None


def _key(claim: Claim) -> tuple[str, str]:
    return wording.name_key(claim.subject), wording.attribute_key(claim.attribute)
