"""The episodes that repeat others. A search shows them as one result, so forgetting that result must reach them."""

from collections import defaultdict
from collections.abc import Sequence
from uuid import UUID

from msgspec import Struct

from wellworn_app.context import Tx
from wellworn_app.episodes.queries import find_all
from wellworn_app.facts import wording
from wellworn_app.search.terms import terms

# A longer text says more than its facts.
_LONGEST_REWORDING = 2_000

_SAME_WORDS = """
WITH said AS (SELECT DISTINCT wording FROM passages WHERE episode_id = ANY($1) AND replaced_at IS NULL)
SELECT episode_id, bool_and(wording IN (SELECT wording FROM said)) AS whole FROM passages WHERE episode_id IN (
    SELECT episode_id FROM passages JOIN said USING (wording) WHERE replaced_at IS NULL
) GROUP BY episode_id"""
_SAME_FACTS = f"""
SELECT c.episode_id, c.fact_id, c.subject, c.attribute, c.value, e.text
FROM claims c JOIN episodes e ON e.id = c.episode_id
WHERE e.replaced_at IS NULL AND octet_length(e.text) <= {_LONGEST_REWORDING} AND c.fact_id IS NOT NULL AND e.id IN (
    SELECT other.episode_id FROM claims own JOIN claims other USING (slot, fact_id) WHERE own.episode_id = ANY($1))"""


class Copies(Struct):
    going: list[UUID]
    staying: list[UUID]
    """They say more besides, or are not the caller's to forget along with these."""


async def find(tx: Tx, episode_ids: Sequence[UUID]) -> Copies:
    chosen = await find_all(tx, episode_ids, max_chars=1)
    whole: dict[UUID, bool] = dict(map(tuple, await tx.raw.fetch(_SAME_WORDS, episode_ids)))
    whole |= dict.fromkeys(await _rewordings(tx, episode_ids), True)
    spaces, end_users = {row.space_id for row in chosen}, {row.end_user for row in chosen}
    copies = Copies([], [])
    for row in await find_all(tx, sorted(whole.keys() - set(episode_ids)), max_chars=1):
        # An admin who forgets a note of their own does not mean to delete a colleague's in a team.
        allowed = row.author_id == tx.caller.member_id or (row.space_id in spaces and tx.caller.governs(row.space_id))
        goes = allowed and whole[row.id] and row.kind in ("text", "fact") and row.end_user in end_users
        (copies.going if goes else copies.staying).append(row.id)
    return copies


async def _rewordings(tx: Tx, episode_ids: Sequence[UUID]) -> list[UUID]:
    """Find the episodes that state the same facts as these and nothing else, give or take a verb."""
    stated = defaultdict(list)
    for claim in await tx.raw.fetch(_SAME_FACTS, episode_ids):
        stated[claim["episode_id"]].append(claim)
    facts_of = {}
    for episode_id, claims in stated.items():
        statements = [terms(wording.statement(each["subject"], each["attribute"], each["value"])) for each in claims]
        if len(set(terms(claims[0]["text"])).difference(*statements)) <= len(claims):
            facts_of[episode_id] = frozenset(each["fact_id"] for each in claims)
    wanted = {facts_of[each] for each in episode_ids if each in facts_of}
    return [episode_id for episode_id, facts in facts_of.items() if facts in wanted]
