"""Which of the lessons that apply are served, and which are withheld so that their effect can be measured."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic

from wellworn_app.lessons.usefulness.effects import PRIOR_MEAN, Effect, Id

MOST_SERVED = 3
THRESHOLD = 0.4
FREE_CHANCES = 5
_DRAW_SPREAD = 0.22  # of the effect's own
_MOST_DOUBT = 0.05
_RELEVANCE_PRIOR = 0.1  # how much effect a whole point of relevance is expected to bring


@dataclass(frozen=True)
class Option(Generic[Id]):
    id: Id
    relevance: float
    effect: Effect
    chances: int  # sessions in which it has been eligible
    urgent: bool = False  # pinned, or the fix for the very error at hand
    support: float = 0  # how many sessions have shown it to work

    @property
    def benefit_of_doubt(self) -> float:
        """A few unlucky ratings should not silence what many traces bear out."""
        return _MOST_DOUBT * self.support / (self.support + 5)

    @property
    def score(self) -> float:
        """Usefulness now, from 0 to 1: how well it applies, moved by what it has been measured to do."""
        return min(1.0, max(0.0, self.relevance + self.effect.mean - PRIOR_MEAN))

    @property
    def protected(self) -> bool:
        return self.urgent or self.chances < FREE_CHANCES


def rank(options: Sequence[Option[Id]], session: str | None, *, held_out: bool = False) -> list[Option[Id]]:
    """The options worth serving, best first: those whose effect, drawn from what is known of it, is positive.

    A draw depends on the session and the lesson alone, so asking again within a session changes nothing.
    """

    def draw(option: Option[Id]) -> float:
        effect = option.effect
        # Where nobody rates sessions, withholding would measure nothing.
        measuring = session is not None and effect.served + effect.withheld > 0
        luck = random.Random(f"{session} {option.id}").gauss() if measuring else 0.0
        return effect.mean + _RELEVANCE_PRIOR * (option.relevance - THRESHOLD) + _DRAW_SPREAD * effect.spread * luck

    draws = {option.id: draw(option) for option in options}
    kept = [
        o for o in options if o.protected or (not held_out and (draws[o.id] > -o.benefit_of_doubt or session is None))
    ]
    return sorted(kept, key=lambda option: (option.urgent, draws[option.id]), reverse=True)


def is_held_out(session: str, share: float) -> bool:
    return random.Random(f"holdout {session}").random() < share
