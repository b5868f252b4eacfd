"""Whether a passage is worth saying unasked. A score is only relative to the query's best; this is absolute."""

import math
from typing import NamedTuple

import numpy as np

from wellworn_app.llm.embed import DEFAULT_MODEL, Embedder
from wellworn_app.search.languages import language, share_words
from wellworn_app.search.ranking import Hit
from wellworn_app.search.terms import terms

# `python -m benchmarks.floor` shows the silence that this buys, and the recall that it costs.
FLOOR = 0.48
SHARE_WEIGHT = 0.5
# With no vector to go by, the floor is met by three tenths of the query.
SHARE_WEIGHT_ALONE = 1.6
# The more passages there are, the better the best of them fits by luck alone.
LUCK, USUAL, FEWEST = 0.025, 600, 100

_CHATTER = frozenset(
    terms(
        "ok okay k yes yeah yep no nope not sure thanks thank thx please hi hello hey good great nice cool fine perfect"
        " right go ahead continue proceed carry keep going done next now try sounds looks lgtm let"
    )
)
_UNRELATED = (
    "The ferry leaves the harbour at dawn.",
    "Add an index to the orders table.",
    "Who won the chess final?",
    "Bake the loaf for forty minutes.",
    "The button should be wider on phones.",
    "Her violin lesson was cancelled.",
)


# The first of those in two other scripts.
_TRANSLATED = ("Паром отходит из гавани на рассвете.", "渡轮在黎明时分离开港口。")


class Calibration(NamedTuple):
    """An embedding model's cosine for unrelated texts, and whether it is multilingual."""

    chance: float = 0
    """The cosine that it gives to texts that have nothing in common."""
    is_multilingual: bool = False


def is_chatter(query: str) -> bool:
    return _CHATTER.issuperset(terms(query))


def relevance(hit: Hit, chance: float = 0) -> float:
    pool, share = hit.pool, hit.pool.share(hit.slot)
    luck = LUCK * math.log(max(pool.statistics.passages, FEWEST) / USUAL)
    if not pool.embedded[hit.slot]:
        return SHARE_WEIGHT_ALONE * share - luck
    return (float(pool.cosine[hit.slot]) - chance) / (1 - chance) + SHARE_WEIGHT * share - luck


def is_trustworthy_match(prompt: str, passage: str) -> bool:
    """Whether a match by meaning can be trusted.

    To a model of English, any two texts in another language are alike, so such a passage must share words as well.
    """
    spoken = language(passage) or language(prompt)
    return spoken in ("en", None) or share_words(prompt, passage)


async def calibrate(embedder: Embedder) -> Calibration | None:
    """Measure how alike an embedder calls unrelated texts.

    Some models call any two texts 0.7 alike. The floor was set with the default one, which calls them 0.
    """
    if embedder.model == DEFAULT_MODEL:
        return Calibration()
    vectors = []
    for text in _UNRELATED + _TRANSLATED:
        if (vector := await embedder.embed_query(text)) is None:
            return None
        vectors.append(vector)
    cosines = np.inner(vectors, vectors)
    chance = float(np.clip(cosines[np.triu_indices(len(_UNRELATED), 1)].mean(), 0, 0.95))
    return Calibration(chance, bool(cosines[0, len(_UNRELATED) :].min() > (1 + chance) / 2))
