"""How a lesson's measured effect moves its rank, and what `wellworn.advice.selection` draws from to measure it."""

from wellworn.advice.cards import Trial
from wellworn_app.lessons.usefulness.effects import PRIOR_MEAN, Effect

FREE_CHANCES = 5  # sessions in which a new lesson is never withheld
_DRAW_SPREAD = 0.22  # of the effect's own
_BENEFIT_OF_DOUBT = 0.05
_STRENGTH_A_POINT = 0.1


def strength(support: float, effect: Effect | None) -> float:
    """A lesson's strength from 0 to 1, by its effect and by `support`, the number of sessions behind it."""
    moved = 100 * _STRENGTH_A_POINT * (effect.mean - PRIOR_MEAN) if effect else 0
    return min(1.0, max(0.0, support / (support + 2) + moved))


def trial(effect: Effect | None, support: float) -> Trial:
    """A lesson's expected effect and its spread, for the draw.

    `support` is how many traces bear the lesson out, which a few unlucky ratings should not silence.
    """
    if effect is None:
        # Where nobody rates sessions, withholding would measure nothing.
        return Trial(effect=PRIOR_MEAN, doubt=0)
    expected = effect.mean + _BENEFIT_OF_DOUBT * support / (support + 5)
    return Trial(effect=round(expected, 4), doubt=round(_DRAW_SPREAD * effect.spread, 4))
