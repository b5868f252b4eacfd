"""Bounds what one caller has in flight. A request waits here with its body unread, so waiting costs no memory."""

import asyncio
import gc
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from uuid import UUID
from weakref import WeakValueDictionary

from wellworn_app import limits
from wellworn_app.context import Runtime
from wellworn_app.errors import Throttled

IN_FLIGHT = 200
LARGE_BYTES = 256 * 1024
LARGE_AT_ONCE = 3
# Reading and parsing a body cannot leave the event loop, so a caller's large ones are spaced out.
BYTES_A_SECOND = 8 * limits.MB
WAIT_SECONDS = 30
COLLECT_BYTES = 3 * limits.REQUEST_BYTES


class Admission:
    def __init__(self, runtime: Runtime) -> None:
        self._paced = not runtime.local
        self._uncollected = 0
        self._in_flight = Counter[UUID | None]()
        self._large = asyncio.Semaphore(LARGE_AT_ONCE)
        self._large_by_member = WeakValueDictionary[UUID | None, asyncio.Lock]()

    @asynccontextmanager
    async def admit(self, member_id: UUID | None, headers: Mapping[str, str]) -> AsyncIterator[None]:
        if self._in_flight[member_id] >= IN_FLIGHT:
            raise Throttled(f"You have {IN_FLIGHT} requests under way. Wait for their answers.", 1)
        # A body that does not state its length may be of any.
        size = LARGE_BYTES if "transfer-encoding" in headers else int(headers.get("content-length", 0))
        self._in_flight[member_id] += 1
        try:
            if size < LARGE_BYTES:
                yield
            else:
                async with self._large_turn(member_id, min(size, limits.REQUEST_BYTES)):
                    yield
        finally:
            self._in_flight[member_id] -= 1

    @asynccontextmanager
    async def _large_turn(self, member_id: UUID | None, size: int) -> AsyncIterator[None]:
        loop, own = asyncio.get_running_loop(), self._large_by_member.setdefault(member_id, asyncio.Lock())
        async with AsyncExitStack() as turn:
            try:
                async with asyncio.timeout(WAIT_SECONDS):
                    await own.acquire()
                    turn.callback(loop.call_at, loop.time() + self._paced * size / BYTES_A_SECOND, own.release)
                    await turn.enter_async_context(self._large)
            except TimeoutError:
                raise Throttled("Other large requests are under way. Send them one at a time.", 5) from None
            self._collect(size)
            yield

    def _collect(self, size: int) -> None:
        """Run the garbage collector.

        A refusal's traceback keeps its body in a cycle, and the collector counts objects, not bytes.
        """
        self._uncollected += size
        if self._uncollected > COLLECT_BYTES:
            self._uncollected = size
            gc.collect()
