"""What an agent only repeats from memory. Learned back, it would outlive its source and pass for a second witness.

These search, so the transaction must not have written anything.
"""

import re
from collections.abc import Sequence

from wellworn_app.access.caller import Space
from wellworn_app.context import Tx
from wellworn_app.episodes import search as episode_search
from wellworn_app.episodes.schemas import Result, SearchQuery
from wellworn_app.episodes.search import by_keyword
from wellworn_app.facts import patterns, service
from wellworn_app.facts.sentences import sentences
from wellworn_app.search.terms import terms
from wellworn_app.sessions.models import SessionRow

# The share of a sentence's terms that one stored sentence must hold. Privacy errs on the side of saying less.
_REPEATS, _HINTS_AT = 0.7, 0.5
_FEWEST_TERMS, _MOST_NAMES = 3, 20
_CODE_NAME = re.compile(r"(?<![\w-])(?=[\w-]{0,60}\d)(?=[\w-]{0,60}[^\W\d]{3})[\w-]{6,60}(?![\w-])")


async def without_repeats_of_memory(tx: Tx, session: SessionRow, said: Sequence[str]) -> list[str]:
    """Drop the sentences that only repeat what is stored."""
    stored, new = await _stored_like(tx, session, " ".join(said), tx.caller.spaces), []
    for sentence in said:
        stated = list(patterns.claims_in(sentence, session.started_at, session.project))
        is_known = stated and not await service.without_known(tx, stated, session.project, None)
        if not is_known and not _is_among(sentence, stored, _REPEATS):
            new.append(sentence)
    return new


async def resembles_private_memory(tx: Tx, session: SessionRow, text: str) -> bool:
    stored = await _stored_like(tx, session, text, [tx.caller.mine])
    names = {term for name in code_names(text) for term in terms(name) if not term.isalpha()}
    return any(names & each for each in stored) or any(
        _is_among(each, stored, _HINTS_AT) for each, _ in sentences(text)
    )


def code_names(text: str) -> set[str]:
    """Find the names, such as `orion-7`, that nobody makes up twice."""
    return set(_CODE_NAME.findall(text.casefold()))


async def sources_of_names(tx: Tx, session: SessionRow, text: str, seen: str) -> dict[str, list[Result]]:
    """For each code name in `text` that is not among what the agent has `seen`, the memories that hold it."""
    found = {}
    for name in sorted(name for name in code_names(text) if name not in seen.casefold())[:_MOST_NAMES]:
        results = await _like(tx, session, name, tx.caller.spaces)
        found[name] = [each for each in results if each.kind != "note" and name in code_names(each.text)]
    return found


def _is_among(sentence: str, stored: Sequence[set[str]], share: float) -> bool:
    said = set(terms(sentence))
    return len(said) >= _FEWEST_TERMS and any(
        len(said & each) >= share * len(said) or (len(each) > _FEWEST_TERMS and each <= said) for each in stored
    )


async def _stored_like(tx: Tx, session: SessionRow, text: str, spaces: Sequence[Space]) -> list[set[str]]:
    """The terms of each stored sentence that resembles `text`.

    Requests are skipped, since a report that one was carried out does not repeat it.
    """
    results = await _like(tx, session, text, spaces) if text.strip() else []
    asks = ("Asked: ", "Open: ", "Changed: ", "Committed: ")
    lines = (line for each in results for line in each.text.splitlines() if not line.startswith(asks))
    return [set(terms(each)) for line in lines for each, intent in sentences(line) if not intent]


async def _like(tx: Tx, session: SessionRow, text: str, spaces: Sequence[Space]) -> list[Result]:
    hits = await by_keyword(tx, spaces, SearchQuery(text, 10, exclude_session=session.id))
    return await episode_search.results_of(tx, hits, False)
