"""The team's lift: how much more often sessions with advice go well than those held out."""

import math
from collections.abc import Sequence

import msgspec

from wellworn_app.lessons.usefulness.effects import Verdict

_Z95 = 1.96
_LEAST_A_SIDE = 10


class Lift(msgspec.Struct, frozen=True):
    advised: int
    held_out: int
    verdict: Verdict
    estimate: float | None = None
    low: float | None = None  # 95%
    high: float | None = None


def lift(advised: Sequence[float], held_out: Sequence[float]) -> Lift:
    """Compare the two groups' rates of success. Newcombe's interval holds for small and lopsided groups."""
    if min(len(advised), len(held_out)) < _LEAST_A_SIDE:
        return Lift(len(advised), len(held_out), "not enough evidence yet")
    (rate, below, above), (base, base_below, base_above) = _wilson(advised), _wilson(held_out)
    low, high = rate - base - math.hypot(below, base_above), rate - base + math.hypot(above, base_below)
    verdict: Verdict = "helps" if low > 0 else "harms" if high < 0 else "not enough evidence yet"
    return Lift(len(advised), len(held_out), verdict, rate - base, low, high)


def _wilson(rewards: Sequence[float]) -> tuple[float, float, float]:
    """The rate of success, and how far its interval reaches below and above it."""
    count = len(rewards)
    rate = (sum(rewards) / count + 1) / 2
    shrink = 1 + _Z95**2 / count
    centre = (rate + _Z95**2 / (2 * count)) / shrink
    reach = _Z95 * math.sqrt(rate * (1 - rate) / count + _Z95**2 / (4 * count**2)) / shrink
    return rate, rate - centre + reach, centre + reach - rate
