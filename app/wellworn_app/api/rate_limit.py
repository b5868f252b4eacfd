"""A token bucket for each caller. Each replica counts for itself, so the limit costs no round trip."""

import math
import time
from uuid import UUID

from wellworn_app.context import Runtime
from wellworn_app.errors import Throttled


class RateLimit:
    def __init__(self, runtime: Runtime) -> None:
        self._per_minute = 0 if runtime.local else runtime.config.rate_limit
        self._full_at: dict[UUID | None, float] = {}

    def spend(self, member_id: UUID | None) -> None:
        if not self._per_minute:
            return
        now = time.monotonic()
        full_at = max(self._full_at.get(member_id, now), now) + 60 / self._per_minute
        if (wait := full_at - now - 60) > 1e-6:
            limit = f"{self._per_minute:,} requests a minute"
            raise Throttled(f"The limit is {limit}. Wait, or send episodes in batches.", math.ceil(wait))
        self._full_at[member_id] = full_at
