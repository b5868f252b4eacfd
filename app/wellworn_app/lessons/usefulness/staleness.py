"""Notice advice whose command has begun to fail. This needs no ratings."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable

# How often the advised command fails while the lesson holds, and once it has gone stale.
_SOUND, _STALE = 0.02, 0.3
_FAILED = math.log(_STALE / _SOUND)
_WORKED = math.log((1 - _STALE) / (1 - _SOUND))
_ALARM = 8.0  # three failures in a row


def is_stale(tries: Iterable[tuple[Hashable, bool]], *, shared: bool) -> bool:
    """A cumulative-sum test over (person, failed), oldest first.

    Where several people get the lesson, each further failure of one person counts less: it may be their machine.
    """
    doubt = 0.0
    failures: Counter[Hashable] = Counter()
    for person, failed in tries:
        failures[person] += failed
        doubt = max(0.0, doubt + (_FAILED / (failures[person] if shared else 1) if failed else _WORKED))
        if not doubt:
            failures.clear()
    return doubt >= _ALARM
