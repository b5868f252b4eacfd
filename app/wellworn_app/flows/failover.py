"""Changes that this process makes again after a failover, since a standby that lagged may never have had them."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable

import structlog

from wellworn_app.context import Runtime
from wellworn_app.db.database import is_outage

log = structlog.get_logger()

Change = Callable[[], Awaitable[None]]
KEPT_SECONDS = 86_400


class AfterFailover:
    def __init__(self, runtime: Runtime) -> None:
        self._recent = deque[tuple[float, Change]](maxlen=10_000)
        self._due = asyncio.Event()
        runtime.database.on_new_server.append(self._due.set)
        runtime.spawn(self._run())

    def add(self, change: Change) -> None:
        """Keep a change, to make it again after a failover. It must do no harm where it has been made already."""
        self._recent.append((time.monotonic() + KEPT_SECONDS, change))

    async def _run(self) -> None:
        while await self._due.wait():
            self._due.clear()
            for change in [change for until, change in self._recent if time.monotonic() < until]:
                try:
                    await change()
                except Exception as error:
                    log.warning("change not repeated after a failover", error=type(error).__name__)
                    if is_outage(error):
                        await asyncio.sleep(1)
                        self._due.set()
                        break
