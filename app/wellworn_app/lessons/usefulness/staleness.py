"""Notice advice whose command has begun to fail. This needs no ratings."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable

# How often the advised command fails while the lesson holds, and once it has gone stale.
_SOUND, _STALE = 0.02, 0.3
_FAILED = math.log(_STALE / _SOUND)
_WORKED = math.log((1 - _STALE) / (1 - _SOUND))
_ALARM = 8.0  # three failures in a row
_RECOVERED = 5  # times in a row that it worked again, as after an outage


def is_stale(tries: Iterable[tuple[Hashable, bool]], *, shared: bool) -> bool:
    """Whether a lesson's command has begun to fail, by a cumulative-sum test over (person, failed), oldest first.

    Where several people get the lesson, each further failure of one person counts less: it may be their machine.
    """
    doubt, stale, streak = 0.0, False, 0
    failures: Counter[Hashable] = Counter()
    for person, failed in tries:
        failures[person] += failed
        doubt = max(0.0, doubt + (_FAILED / (failures[person] if shared else 1) if failed else _WORKED))
        streak = 0 if failed else streak + 1
        stale |= doubt >= _ALARM
        if not doubt or (stale and streak >= _RECOVERED):
            doubt, stale = 0.0, False
            failures.clear()
    return stale
