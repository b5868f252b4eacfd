"""How well the topics of lessons apply to what an agent is doing, by their words and their meaning."""

import math
from array import array
from collections import defaultdict
from typing import NamedTuple
from uuid import UUID

import numpy as np

from wellworn_app.lessons.kinds.written import GENERAL
from wellworn_app.llm.embed import Vectors
from wellworn_app.search.matrix import Matrix, best, grown
from wellworn_app.search.terms import terms

_SHORTLIST = 12
_SHORT_QUESTION = 16  # terms
_MOMENTS = {
    "stuck": frozenset(terms("stuck error fail failure")),
    "done": frozenset(terms("done finish complete ending wrap hand commit")),
}
# Cosines below the first say nothing, and those above the second say enough.
_UNRELATED, _RELATED = 0.15, 0.45


class Match(NamedTuple):
    lesson_id: UUID
    relevance: float
    why: str


class Matcher:
    """An append-only index. A lesson whose words change gets a new row, and its old one is switched off."""

    def __init__(self) -> None:
        self._ids: list[UUID] = []
        self._rows: dict[UUID, tuple[int, int]] = {}
        self._live = np.zeros(0, np.bool_)
        self._when_terms = np.zeros(0, np.float32)
        self._in_when: dict[str, array[int]] = defaultdict(lambda: array("i"))
        self._in_text: dict[str, array[int]] = defaultdict(lambda: array("i"))
        self._matrix = Matrix()

    @property
    def has_vectors(self) -> bool:
        return self._matrix.width > 0

    def put(self, lesson_id: UUID, when: str, text: str, vector: bytes | None) -> None:
        wording = hash((when, text))
        row, known = self._rows.get(lesson_id, (-1, None))
        if known != wording:
            self._live[row : row + 1] = False
            row = len(self._ids)
            self._ids.append(lesson_id)
            self._rows[lesson_id] = row, wording
            self._live, self._when_terms = grown(self._live, row + 1), grown(self._when_terms, row + 1)
            self._matrix.reserve(row + 1)
            situation = set(terms(when)) - GENERAL
            self._when_terms[row] = len(situation)
            for term in situation:
                self._in_when[term].append(row)
            for term in set(terms(text)) - GENERAL - situation:
                self._in_text[term].append(row)
        self._live[row] = True
        if vector:
            self._matrix.put(np.array([row]), np.frombuffer(vector, np.float16).astype(np.float32)[None])

    def drop(self, lesson_id: UUID) -> None:
        self._live[self._rows.pop(lesson_id)[0]] = False

    def match(self, asked: set[str], vector: Vectors | None, moment: str) -> list[Match]:
        size = len(self._ids)
        live, when_terms = self._live[:size], self._when_terms[:size]
        in_when = self._overlap(self._in_when, asked | _MOMENTS.get(moment, frozenset()))
        covered = in_when / np.maximum(when_terms, 1)
        # A long `when` is seldom repeated whole, so each shared word also counts for itself.
        shared = in_when + 0.7 * self._overlap(self._in_text, asked)
        words = 1 - (1 - 0.6 * covered**1.5) * (0.3 + 0.7 * 0.65**shared)
        # The longer the question, the more words it shares with anything by chance.
        words = np.where(live, words * min(1.0, _SHORT_QUESTION / max(1, len(asked))) ** 0.4, 0)
        rows = best(words, 2 * _SHORTLIST)
        if vector is not None and self.has_vectors:
            rows = np.union1d(rows, self._matrix.nearest(live, vector, _SHORTLIST))
        meaning = np.clip((self._matrix.cosines(rows, vector) - _UNRELATED) / (_RELATED - _UNRELATED), 0, 1) * 0.75
        matches = []
        for row, by_words, by_meaning in zip(rows.tolist(), words[rows].tolist(), meaning.tolist(), strict=True):
            relevance = 1 - (1 - by_words) * (1 - by_meaning)
            why = "its words match" if by_words >= by_meaning else "its meaning matches"
            if live[row] and relevance > 0:
                matches.append(Match(self._ids[row], relevance, why))
        return sorted(matches, key=lambda match: -match.relevance)[:_SHORTLIST]

    def _overlap(self, postings: dict[str, "array[int]"], asked: set[str]) -> Vectors:
        """How many of the terms each lesson has. A term that hundreds of lessons share counts for less."""
        counts = np.zeros(len(self._ids), np.float32)
        for term in asked:
            if rows := postings.get(term):
                counts[np.frombuffer(rows, np.intc)] += 1 / (1 + 0.3 * math.log(1 + len(rows) / 30))
        return counts
