"""Facts in search results. A fact is never a result of its own: it marks, merges and brings in its sources."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from wellworn.projects import normalise
from wellworn_app.context import Reader
from wellworn_app.episodes.models import local
from wellworn_app.episodes.schemas import LABELS, Result, SearchQuery, Stated
from wellworn_app.episodes.search import MAX_DUPLICATES, results_with
from wellworn_app.facts import markdown, outdated, wording
from wellworn_app.search.query import Query
from wellworn_app.search.ranking import Hit
from wellworn_app.search.service import Search
from wellworn_app.search.terms import terms

# Links are followed from this many of the best results, this far, and add this many results a hop.
_STARTS, _HOPS, _A_HOP = 10, 2, 3
_LONGEST_QUESTION = wording.MOST_KEY_CHARS
_PUNCTUATION = re.compile(r"['’]s\b|[,;:?!()]|\.(?!\w)")

# "Superseded by [ADR 5](0005-queue.md)" names a file, and "superseded by ADR-5" a number.
_LINK = re.compile(r"\]\(<?([^)#>\s]+)")
_NUMBER = re.compile(r"\bby\b\D{0,20}0*(\d+)", re.IGNORECASE)


class _Claim(NamedTuple):
    episode_id: UUID
    fact_id: UUID
    slot: UUID
    subject: str
    attribute: str
    value: str
    quote: str
    subject_key: str
    value_key: str
    links: bool
    valid_from: datetime
    valid_to: datetime | None
    utc_offset: int
    sources: list[UUID] | None = None

    @property
    def statement(self) -> str:
        return wording.statement(self.subject, self.attribute, self.value)

    def ended_by(self, moment: datetime) -> bool:
        return self.valid_to is not None and self.valid_to <= moment


class _Change(NamedTuple):
    """Something in a result that no longer holds."""

    result: Result
    remark: str
    successor: Result | None


_FIELDS = ", ".join(_Claim._fields[:-1])
_CLAIMS = f"""ARRAY(
    SELECT ({_FIELDS}, CASE WHEN support > 1 THEN ARRAY(
        SELECT episode_id FROM claims other WHERE slot = claims.slot AND fact_id = claims.fact_id LIMIT 20
    ) END)
    FROM claims WHERE episode_id = e.id AND (fact_id IS NOT NULL OR attribute = '{wording.RETIRED}'))"""
_HOLDS = "valid_from <= $2 AND (valid_to > $2) IS NOT FALSE"
# The same value if it has become true again, or else the newest.
_SUCCESSORS = f"""SELECT old.value, c.* FROM unnest($1::uuid[], $3::text[]) AS old (slot, value), LATERAL (
    SELECT {_FIELDS} FROM claims WHERE slot = old.slot AND fact_id IS NOT NULL AND {_HOLDS} AND stated_from <= $2
    AND (stated_until > $2) IS NOT FALSE ORDER BY value_key = old.value DESC, stated_from DESC LIMIT 1) c"""
_SEEN = f"fact_id = id AND {_HOLDS} AND space_id = ANY($3) AND (project = $4) IS NOT FALSE LIMIT 200"
_ABOUT = f"""SELECT c.* FROM unnest($1::text[]) AS bridge (key), LATERAL (
    (SELECT {_FIELDS} FROM claims WHERE subject_key = bridge.key AND {_SEEN}) UNION ALL
    (SELECT {_FIELDS} FROM claims WHERE org_id = $5 AND links AND value_key = bridge.key AND {_SEEN})) c"""
_PASSAGE = "SELECT id FROM passages WHERE episode_id = $1 ORDER BY strpos(text, $2) = 0, id LIMIT 1"
_SIBLING = """
SELECT other.id FROM episodes e, episodes other WHERE e.id = $1 AND other.space_id = e.space_id AND other.id <> e.id
AND other.project IS NOT DISTINCT FROM e.project AND other.document ~* $2
AND other.occurred_at <= $3 AND (other.replaced_at > $3) IS NOT FALSE LIMIT 2"""


async def page_of(reader: Reader, query: SearchQuery, search: Search, hits: Sequence[Hit]) -> tuple[list[Result], int]:
    """The hits as results, with their facts and what is outdated, and how many gave way and belong on the next page.

    It costs one indexed statement, unless a result is outdated or the question follows a link.
    """
    found = [each for each in await results_with(reader, hits, query.explain, _CLAIMS) if search.admits(each[0].text)]
    results = [result for result, _ in found]
    if not any(claims or result.kind == "note" for result, claims in found):
        return results, 0
    page = _Page(reader, query, search.query, hits[0], results)
    for result, claims in found:
        page.note(result, claims)
    await page.mark_outdated()
    if not query.cursor and len(query.query) <= _LONGEST_QUESTION:
        await page.follow_links()
    kept = page.without_repeats()
    return kept[: query.k], min(sum(each in results for each in kept[query.k :]), len(results) - 1)


class _Page:
    def __init__(self, reader: Reader, query: SearchQuery, parsed: Query, any_hit: Hit, results: list[Result]) -> None:
        self._reader, self._query, self._hit, self._results = reader, query, any_hit, list(results)
        self._claims: dict[UUID, list[_Claim]] = defaultdict(list)
        self._known = {result.episode_id: result for result in results}
        self._retired: dict[UUID, str] = {}
        # A question about last April is answered as of then. A prompt that mentions April is still about now.
        self._now = parsed.now
        self._at = parsed.now if query.relevant_only else parsed.about

    def note(self, result: Result, rows: Sequence[Sequence[Any]]) -> None:
        """Add to a result those of its episode's claims that its passage makes."""
        passage = " ".join(result.text.split()) if rows and result.partial else ""
        for claim in map(_Claim._make, rows):
            if not claim.fact_id:
                self._retired[result.episode_id] = claim.value
            elif not result.partial or " ".join(claim.quote.split()) in passage:
                self._claims[result.episode_id].append(claim)
                said, since = (claim.subject, claim.attribute, claim.value), local(claim.valid_from, claim.utc_offset)
                result.facts.append(Stated(claim.fact_id, *said, since, claim.valid_to))

    async def mark_outdated(self) -> None:
        """Say what no longer holds in each result, and put its successor first."""
        changes = [*await self._in_documents(), *await self._in_facts(), *await self._in_notes()]
        for result, remark, successor in changes:
            if remark not in (result.outdated or ""):
                result.outdated = f"{result.outdated or ''} {remark}".strip()
            if successor and successor is not result:
                self._place(successor, self._results.index(result), result.score)
            elif result.episode_id in self._retired and self._at == self._now:
                result.score /= 2
                self._results.sort(key=lambda each: -each.score)
        if changes:
            self._results = [each for each in self._results if not self._is_left_out(each)]

    async def _in_documents(self) -> list[_Change]:
        changes = []
        retired = [each for each in self._results if each.episode_id in self._retired]
        for result in retired:
            status = self._retired[result.episode_id]
            pattern = _successor_pattern(result.document or "", status) if self._at == self._now else None
            named = await self._reader.fetch(_SIBLING, result.episode_id, pattern, self._now) if pattern else []
            successor = await self._source(named[0]["id"], "") if len(named) == 1 else None
            changes.append(_Change(result, f"This document's status is: {markdown.plain(status)}", successor))
            # It may have been superseded in its turn.
            if successor and successor.episode_id in self._retired and successor not in retired:
                retired.append(successor)
        return changes

    async def _in_facts(self) -> list[_Change]:
        ended = [(r, c) for r in self._results for c in self._claims[r.episode_id] if c.ended_by(self._now)]
        if not ended:
            return []
        slots, values = zip(*{(claim.slot, claim.value_key) for _, claim in ended}, strict=True)
        rows = await self._reader.fetch(_SUCCESSORS, slots, self._now, values)
        successors = {(row["slot"], row[0]): _Claim(*row[1:]) for row in rows}
        changes = []
        for result, claim in ended:
            newer = successors.get((claim.slot, claim.value_key))
            if newer and newer.value_key == claim.value_key:
                continue
            assert claim.valid_to
            remark = f"{claim.statement} held until {local(claim.valid_to, claim.utc_offset).date()}"
            successor = (
                await self._source(newer.episode_id, newer.quote) if newer and claim.ended_by(self._at) else None
            )
            changes.append(_Change(result, remark + (f"; now {newer.value}." if newer else "."), successor))
        return changes

    async def _in_notes(self) -> list[_Change]:
        found = await outdated.of_results(self._reader, self._results, self._now)
        on_page = {each.episode_id: each for each in self._results}
        return [
            _Change(on_page[note], each.remark, on_page.get(each.newer_episode) if self._at == self._now else None)
            for note, remarks in found.items()
            for each in remarks
        ]

    def _is_left_out(self, result: Result) -> bool:
        """Whether to drop a wholly outdated result.

        It is dropped from unasked recall, and a stated fact from any search.
        """
        if result.episode_id in self._retired:
            return self._query.relevant_only
        return (
            bool(result.outdated)
            and (self._query.relevant_only or result.kind == "fact")
            and self._only_facts(result)
            and all(claim.ended_by(self._at) for claim in self._claims[result.episode_id])
        )

    async def follow_links(self) -> None:
        """Add results that lie a link away: from "Billing is owned by Payments" to what is asked of Payments."""
        question = f" {wording.name_key(re.sub(_PUNCTUATION, ' ', self._query.query))} "
        starts = [(r, c) for r in self._results[:_STARTS] for c in self._claims[r.episode_id] if c.links]
        reached = {key for _, c in starts for key in (c.subject_key, c.value_key) if f" {key} " in question}
        asked = wording.attribute_terms(self._query.query) if reached else set()
        for _ in range(_HOPS):
            bridges: dict[str, Result] = {}
            for result, claim in starts:
                ends = {claim.subject_key, claim.value_key}
                if claim.links and len(ends - reached) == 1 and not claim.ended_by(self._at):
                    [far] = ends - reached
                    bridges |= dict.fromkeys([far, f"{far} team", far.removesuffix(" team")], result)
                    asked -= wording.attribute_terms(" ".join([claim.attribute, *ends]))
            if not bridges or not asked:
                return
            reached |= bridges.keys()
            starts = []
            for claim in await self._about(list(bridges)):
                wanted = len(starts) < _A_HOP and asked & wording.attribute_terms(claim.attribute)
                if wanted and (source := await self._source(claim.episode_id, claim.quote)):
                    origin = bridges.get(claim.subject_key) or bridges[claim.value_key]
                    # A chain from the question's own subject must not fall off the page.
                    if self._results.index(origin) >= max(self._query.k - 1, 1):
                        self._place(origin, 0, self._results[0].score)
                    self._place(source, self._results.index(origin) + 1, origin.score)
                    starts.append((source, claim))

    def without_repeats(self) -> list[Result]:
        """Fold each result that only rewords the facts of a better one into that one's duplicates."""
        kept: list[Result] = []
        first: dict[frozenset[UUID], Result] = {}
        for result in self._results:
            if self._only_facts(result):
                claims = self._claims[result.episode_id]
                better = first.setdefault(frozenset(claim.fact_id for claim in claims), result)
                others = [
                    result.episode_id,
                    *result.duplicates,
                    *(claims[0].sources or [] if len(claims) == 1 else []),
                ]
                merged = dict.fromkeys([*better.duplicates, *others]).keys() - {better.episode_id}
                better.duplicates = sorted(merged)[:MAX_DUPLICATES]
                if better is not result:
                    continue
            kept.append(result)
        return kept

    def _only_facts(self, result: Result) -> bool:
        """Whether the text says nothing beyond its facts, give or take a verb."""
        claims = self._claims[result.episode_id]
        if not claims or result.partial:
            return False
        return len(set(terms(result.text)).difference(*(terms(claim.statement) for claim in claims))) <= len(claims)

    async def _about(self, keys: list[str]) -> list[_Claim]:
        project = self._query.project and normalise(self._query.project)
        spaces = [space.id for space in self._reader.caller.readable(self._query.scope, project)]
        rows = await self._reader.fetch(_ABOUT, keys, self._at, spaces, project, self._reader.caller.org_id)
        return [_Claim(*row) for row in rows]

    async def _source(self, episode_id: UUID, quote: str) -> Result | None:
        """The episode as a result: one that was found, or a new one if the query's filters let it through."""
        if episode_id not in self._known and not self._query.cursor:
            passages = await self._reader.fetch(_PASSAGE, episode_id, quote)
            hits = [replace(self._hit, passage=passage, repeats=[]) for (passage,) in passages]
            for result, claims in await results_with(self._reader, hits, False, _CLAIMS):
                if _passes(result, self._query):
                    # No signal ranked it: it takes the score of the result that brought it in.
                    result.explain = {} if self._query.explain else None
                    self._known[episode_id] = result
                    self.note(result, claims)
        return self._known.get(episode_id)

    def _place(self, result: Result, at: int, score: float) -> None:
        """Move a result up to position `at`, unless it ranks higher already."""
        if result not in self._results[:at]:
            result.score = score
            self._results[at:] = [result, *(each for each in self._results[at:] if each is not result)]


def _successor_pattern(document: str, status: str) -> str | None:
    """A pattern for the key of the document that a status names, in the same folder unless it says otherwise."""
    folder = re.sub(r"[^/:]*$", "", document)
    if link := _LINK.search(status):
        scheme, colon, path = folder.rpartition(":")
        return f"^{re.escape(scheme + colon + posixpath.normpath(path + link[1]))}$"
    number = _NUMBER.search(status)
    return rf"^{re.escape(folder)}\D*0*{number[1]}(?!\d)" if number else None


def _passes(result: Result, query: SearchQuery) -> bool:
    return (
        all(getattr(query, name) in (None, getattr(result, name)) for name in LABELS)
        and set(query.tags) <= set(result.tags)
        and (query.since or result.occurred_at) <= result.occurred_at
        and (query.until is None or result.occurred_at < query.until)
        and result.document not in query.exclude_documents
        and result.episode_id not in query.exclude_episodes
        and (query.exclude_session is None or result.session_id != query.exclude_session)
    )
