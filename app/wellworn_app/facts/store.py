"""Storing claims, and working out the facts that they make. Callers hold the space's `lock`."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any
from uuid import UUID

import msgspec
from sqlalchemy import delete, select

from wellworn_app.access import tombstones
from wellworn_app.access.caller import Space
from wellworn_app.context import Tx
from wellworn_app.db.schema import new_id
from wellworn_app.facts import wording
from wellworn_app.facts.models import Episode, Mention, SourcedClaim
from wellworn_app.facts.schemas import Claim, FoundBy
from wellworn_app.facts.subjects import kind_of
from wellworn_app.facts.supersession import Standing, Stated, standings
from wellworn_app.facts.tables import claims

Fields = dict[str, Any]

_COLUMNS = claims.c.keys()
_INSERT = f"INSERT INTO claims ({', '.join(_COLUMNS)}) VALUES (${', $'.join(map(str, range(1, len(_COLUMNS) + 1)))})"
_SAME_VALUE = """
SELECT c.* FROM unnest($2::text[], $3::text[]) AS new (subject_key, value_key), LATERAL (
    SELECT DISTINCT project, end_user, subject_key, value_key, attribute_key, slot, valid_to FROM claims
    WHERE space_id = $1 AND subject_key = new.subject_key AND value_key = new.value_key) c"""
_alike = itemgetter("project", "end_user", "subject_key", "value_key")


async def lock(tx: Tx, space_ids: Iterable[UUID]) -> None:
    """Lock the spaces' facts for one writer. Take it before any lock on the spaces' episodes."""
    for space_id in sorted(set(space_ids)):
        await tx.lock(f"facts of {space_id}")


def tombstone(space: Space, value_key: str, quote: str) -> bytes:
    return tombstones.digest(space, "claim", value_key, wording.fold(quote))


def slot_of(claim: Any, *parts: str) -> UUID:
    """The id of a claim's slot: the group within which one value supersedes another.

    Facts of different projects, or about different end users, never share one.
    """
    key = [claim["space_id"], claim["project"], claim["end_user"], claim["subject_key"], *parts]
    return UUID(bytes=hashlib.sha256(msgspec.json.encode(key)).digest()[:16])


async def record(tx: Tx, space: Space, found: Sequence[SourcedClaim], found_by: FoundBy) -> list[Fields]:
    """Store what each episode claims. Returns the new rows; their facts exist once `settle` has run."""
    rows = [_row(space, episode, claim, found_by) for episode, claim in found]
    rows = list({(row["episode_id"], row["attribute_key"], *_alike(row)): row for row in rows}.values())
    if found_by != "person":
        buried = await tombstones.buried(tx, {tombstone(space, row["value_key"], row["quote"]) for row in rows})
        rows = [row for row in rows if tombstone(space, row["value_key"], row["quote"]) not in buried]
    if not rows:
        return []
    await _assign_slots(tx, space, rows)
    await _settle_new_slots(tx, rows)
    await tx.raw.executemany(_INSERT, map(itemgetter(*_COLUMNS), rows))
    about = [row for row in rows if row["attribute_key"] != wording.RETIRED]
    named = [(row, part) for row in about for part in ("subject", "value") if part == "subject" or row["links"]]
    await mention(tx, space, [Mention(row["episode"], row[part], kind_of(row[part])) for row, part in named])
    return rows


async def revise(tx: Tx, space: Space, episode_ids: Collection[UUID], found: Sequence[SourcedClaim]) -> None:
    """Replace what patterns once found in these episodes with what they find now in the same sentences.

    No other sentence gives a new fact, so what was forgotten stays so. A fact that a person restored is left alone.
    """
    ours = claims.c.episode_id.in_(episode_ids) & (claims.c.found_by == "rule") & claims.c.kept_until.is_(None)
    stored = await tx.all(select(claims).where(ours))
    sentences = {(row.episode_id, wording.fold(row.quote)) for row in stored}
    ids = {(row.episode_id, row.subject, row.attribute, row.value): row.id for row in stored}
    again = [
        SourcedClaim(
            episode, replace(claim, id=ids.pop((episode.id, claim.subject, claim.attribute, claim.value), None))
        )
        for episode, claim in found
        if claim.attribute == wording.RETIRED or (episode.id, wording.fold(claim.quote)) in sentences
    ]
    await tx.execute(delete(claims).where(ours))
    await record(tx, space, again, "rule")


async def mention(tx: Tx, space: Space, named: Collection[Mention]) -> None:
    rows = [(e.id, wording.name_key(name), name, kind, e.project, e.occurred_at) for e, name, kind in named]
    if rows:
        await tx.raw.execute(
            """INSERT INTO mentions (org_id, space_id, episode_id, subject_key, subject, kind, project, occurred_at)
            SELECT $1, $2, * FROM unnest($3::uuid[], $4::text[], $5::text[], $6::text[], $7::text[], $8::timestamptz[])
            ON CONFLICT DO NOTHING""",
            *(space.org_id, space.id, *zip(*rows, strict=True)),
        )


async def settle(tx: Tx, space_id: UUID) -> None:
    """Recompute the facts of each slot whose claims have changed."""
    rows = await tx.raw.fetch(
        f"""SELECT c.* FROM (SELECT DISTINCT slot FROM claims WHERE space_id = $1 AND NOT settled) changed, LATERAL (
            SELECT slot, settled, {", ".join(Stated._fields + Standing._fields)} FROM claims
            WHERE slot = changed.slot OFFSET 0) c""",
        space_id,
    )
    now = _standings(rows)
    before = itemgetter(*Standing._fields)
    changed = [(row["id"], *now[row["id"]]) for row in rows if not row["settled"] or before(row) != now[row["id"]]]
    if changed:
        await tx.raw.executemany(
            """UPDATE claims SET settled = true, fact_id = $2, valid_from = $3, valid_to = $4, superseded_by = $5,
            support = $6 WHERE id = $1""",
            changed,
        )


def _standings(rows: Iterable[Any]) -> dict[UUID, Standing]:
    slots, stated = defaultdict(list), itemgetter(*Stated._fields)
    for row in rows:
        slots[row["slot"]].append(Stated(*stated(row)))
    return {claim_id: standing for slot in slots.values() for claim_id, standing in standings(slot).items()}


async def _settle_new_slots(tx: Tx, rows: Sequence[Fields]) -> None:
    """Compute the facts of slots that have no stored claim, before the insert.

    That is most, and saves a second write.
    """
    taken = await tx.raw.fetch(
        "SELECT new AS slot FROM unnest($1::uuid[]) new, LATERAL (SELECT FROM claims WHERE slot = new LIMIT 1) c",
        list({row["slot"] for row in rows}),
    )
    slots = {each["slot"] for each in taken}
    alone = {row["id"]: row for row in rows if row["slot"] not in slots}
    for claim_id, standing in _standings(alone.values()).items():
        alone[claim_id] |= standing._asdict() | {"settled": True}


def _row(space: Space, episode: Episode, claim: Claim, found_by: FoundBy) -> Fields:
    since = claim.since or episode.occurred_at
    return {
        **space.columns,
        **vars(claim),
        **Standing(None, since, None, None, 0)._asdict(),
        "id": claim.id or new_id(),
        "episode": episode,
        "episode_id": episode.id,
        "project": episode.project,
        "end_user": episode.end_user,
        "subject_key": wording.name_key(claim.subject),
        "attribute_key": wording.attribute_key(claim.attribute),
        "value_key": wording.value_key(claim.value),
        "links": wording.links(claim.attribute, claim.value),
        "found_by": found_by,
        "stated_from": since,
        # A session's note is rewritten as it goes on, which takes back nothing that happened.
        "stated_until": None if episode.kind == "note" else episode.replaced_at,
        "utc_offset": episode.utc_offset,
        "settled": False,
    }


async def _assign_slots(tx: Tx, space: Space, rows: Sequence[Fields]) -> None:
    """Give each new claim its slot.

    An exclusive value shares its attribute's slot; any other has its own. A repeat joins what it repeats.
    """
    pairs = {(row["subject_key"], row["value_key"]) for row in rows}
    known: dict[object, list[Fields]] = defaultdict(list)
    for stored in await tx.raw.fetch(_SAME_VALUE, space.id, *zip(*pairs, strict=True)):
        known[_alike(stored)].append(dict(stored.items()))
    values, newest = Counter(map(_at_once, rows)), dict[UUID, str]()
    for row in rows:
        attribute, value, alike = row["attribute_key"], row["value_key"], known[_alike(row)]
        repeated = [other["slot"] for other in alike if other["attribute_key"] == attribute]
        if attribute == wording.VAGUE:
            # It may join a fact that holds, and must not bring back one that was superseded.
            holding = [o for o in alike if not o["valid_to"] and newest.get(o["slot"], value) == value]
            repeated = [other["slot"] for other in holding if not wording.is_role(other["attribute_key"])]
        own = slot_of(row, attribute, value)
        # A text that gives two values at once shows that both can hold.
        alone = row["adds"] or values[_at_once(row)] == 1
        exclusive = row["exclusive"] and alone and not wording.takes_many(attribute)
        row["slot"] = slot_of(row, attribute) if exclusive else next(iter(repeated), own)
        row["adds"] = row["adds"] or not exclusive
        for other in alike:
            is_vague = other["slot"] == slot_of(row, wording.VAGUE, value) and not wording.is_role(attribute)
            if (is_vague or other["slot"] == own) and other["slot"] != row["slot"]:
                await _move(tx, other["slot"], row["slot"])
                other["slot"] = row["slot"]
        alike.append(row)
        newest[row["slot"]] = value


def _at_once(row: Fields) -> object:
    """A key for the claims made together about one attribute: in one episode or, by an agent, in one session."""
    said_in = (
        row["episode"].session_id if row["episode"].kind == "fact" and row["episode"].session_id else row["episode_id"]
    )
    return said_in, row["subject_key"], row["attribute_key"], row["stated_from"], row["denies"]


async def _move(tx: Tx, slot: UUID, to: UUID) -> None:
    await tx.raw.execute("UPDATE claims SET settled = false, adds = true, slot = $2 WHERE slot = $1", slot, to)
