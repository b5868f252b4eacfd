"""Each lesson's effect on the chance that a session goes well, by Bayesian linear regression:

    success = baseline for the kind of task + Σ effect·served + Σ bias·eligible

A lesson tends to be eligible on tasks that are easier or harder than most. The bias terms soak that up, so an effect
rests on comparing sessions where the lesson was served with sessions where it could have been and was not.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, Literal, TypeVar

import numpy as np

Id = TypeVar("Id", bound=Hashable)
Verdict = Literal["helps", "harms", "not enough evidence yet"]

PRIOR_MEAN, PRIOR_SPREAD = 0.02, 0.1
_BIAS_SPREAD, _KIND_SPREAD, _BASELINE_SPREAD = 0.15, 0.15, 0.5
_NOISE_VARIANCE = 0.22
_Z90 = 1.645
_HALF_LIFE = 2000  # rated sessions, so that a lesson whose effect changes is noticed
_MOST_LESSONS = 300
_LEAST_PERSON_CAP = 6.0
_LEAST_COMPARED = 5


@dataclass(frozen=True)
class Rated(Generic[Id]):
    person: Hashable
    kind: Hashable
    reward: float  # -1 to 1
    served: set[Id]
    eligible: set[Id]  # the served ones too
    weight: float = 1.0

    def without_recoveries(self, failed: set[Id]) -> "Rated[Id]":
        """A session that went well although a lesson's command `failed` in it says nothing for that lesson."""
        recovered_from = failed & self.served if self.reward > 0 else set()
        return replace(self, served=self.served - recovered_from, eligible=self.eligible - recovered_from)


@dataclass(frozen=True)
class Effect:
    mean: float = PRIOR_MEAN
    spread: float = PRIOR_SPREAD
    served: int = 0  # rated sessions with the lesson
    withheld: int = 0  # and without it, though it was eligible

    @property
    def interval(self) -> tuple[float, float]:
        """The 90% credible interval."""
        return self.mean - _Z90 * self.spread, self.mean + _Z90 * self.spread

    @property
    def verdict(self) -> Verdict:
        low, high = self.interval
        if min(self.served, self.withheld) < _LEAST_COMPARED or low <= 0 <= high:
            return "not enough evidence yet"
        return "helps" if low > 0 else "harms"


def estimate(sessions: Sequence[Rated[Id]], *, shared: bool) -> dict[Id, Effect]:
    """Estimate each lesson's effect from sessions, given oldest first.

    `shared` says that several people get these lessons, so no one may dominate.
    """
    chances = Counter(lesson for session in sessions for lesson in session.eligible)
    lessons = {lesson: at for at, (lesson, _) in enumerate(chances.most_common(_MOST_LESSONS))}
    count = len(lessons)
    kinds = {kind: 2 * count + 1 + at for at, kind in enumerate({session.kind: 0 for session in sessions})}
    terms = np.zeros((len(sessions), 2 * count + 1 + len(kinds)))
    terms[:, 2 * count] = 1
    for row, session in zip(terms, sessions, strict=True):
        row[kinds[session.kind]] = 1
        for lesson in session.eligible & lessons.keys():
            row[lessons[lesson]] = lesson in session.served
            row[count + lessons[lesson]] = 1
    success = np.array([(session.reward + 1) / 2 for session in sessions])
    weights = np.array(_weights(sessions, shared)) / _NOISE_VARIANCE
    sizes = [count, count, 1, len(kinds)]
    precision = np.repeat([PRIOR_SPREAD, _BIAS_SPREAD, _BASELINE_SPREAD, _KIND_SPREAD], sizes) ** -2.0
    prior = np.repeat([PRIOR_MEAN, 0.0, 0.5, 0.0], sizes)
    covariance = np.linalg.inv((terms.T * weights) @ terms + np.diag(precision))
    means = covariance @ (terms.T @ (weights * success) + precision * prior)
    served = terms[:, :count].sum(axis=0).astype(int).tolist()
    return {
        lesson: Effect(float(means[at]), float(covariance[at, at] ** 0.5), served[at], chances[lesson] - served[at])
        for lesson, at in lessons.items()
    }


def _weights(sessions: Sequence[Rated[Id]], shared: bool) -> list[float]:
    """Weigh sessions by age. One person weighs no more than everyone else together, or than six sessions."""
    weights = [session.weight * 0.5 ** ((len(sessions) - at) / _HALF_LIFE) for at, session in enumerate(sessions, 1)]
    if not shared:
        return weights
    totals: dict[Hashable, float] = defaultdict(float)
    for session, weight in zip(sessions, weights, strict=True):
        totals[session.person] += weight
    everyone = sum(weights)
    scale = {person: min(1.0, max(_LEAST_PERSON_CAP, everyone - own) / own) for person, own in totals.items()}
    return [weight * scale[session.person] for session, weight in zip(sessions, weights, strict=True)]
