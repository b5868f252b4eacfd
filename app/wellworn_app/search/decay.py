"""The forgetting curve, shared by ranking and by cells."""

from typing import overload

import numpy as np
from numpy.typing import NDArray

# A day. At this rate a memory that nobody uses loses half its strength in ten weeks.
DEFAULT_RATE = 0.01
DEFAULT_IMPORTANCE = 0.5

Numbers = NDArray[np.floating]


@overload
def strength(importance: float, idle_days: float, rate: float = ...) -> float: ...
@overload
def strength(importance: Numbers, idle_days: Numbers, rate: Numbers | float = ...) -> Numbers: ...
def strength(
    importance: Numbers | float, idle_days: Numbers | float, rate: Numbers | float = DEFAULT_RATE
) -> Numbers | float:
    """What is left of `importance` after so many days without use. A last use in the future counts as now."""
    left = importance * np.exp(-rate * np.maximum(idle_days, 0))
    return left if isinstance(left, np.ndarray) else float(left)
