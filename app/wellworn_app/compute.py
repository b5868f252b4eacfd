"""Runs pure functions over users' text without holding up other requests."""

import asyncio
import os
import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

INLINE_CHARS = 10_000
# A thread shares the interpreter's lock with the event loop, so more than this is worth starting a process for.
THREAD_CHARS = 250_000
PROCESSES = min(os.cpu_count() or 1, 3)
IDLE_SECONDS = 20

# A second would finish nothing sooner, and would leave the event loop a third of the lock.
_THREAD = ThreadPoolExecutor(1, "compute")


async def compute(function: Callable[[*Arguments], T], *arguments: *Arguments, chars: int) -> T:
    """Call `function` here, on a thread or in another process, by how many `chars` of text it works on.

    Its arguments and result must be picklable, and it gets copies of large ones. In a transaction, use `Tx.compute`.
    """
    if chars <= INLINE_CHARS:
        return function(*arguments)
    if chars <= THREAD_CHARS:
        return await asyncio.wrap_future(_THREAD.submit(function, *arguments))
    import loky

    pool = loky.get_reusable_executor(PROCESSES, timeout=IDLE_SECONDS, initializer=_prepare_process)
    result: T = await asyncio.wrap_future(pool.submit(function, *arguments))
    return result


def _prepare_process() -> None:
    os.nice(5)
    # Ctrl-C reaches the whole process group, and the server lets its requests finish.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
