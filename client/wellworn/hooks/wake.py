"""Starts the worker, unless it is running, detached so that no agent waits for it."""

from __future__ import annotations

import gc
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wellworn.hooks.spool import Spool


def wake_worker(spool: Spool) -> None:
    os.close(spool.open("wake"))
    lock = spool.worker_lock()
    if not lock.acquire():
        return
    # A fork costs a millisecond where a new interpreter costs twenty, but macOS's own libraries do not survive one.
    if sys.platform != "linux":
        from wellworn.background import start_detached

        lock.release()
        start_detached("wellworn.hooks.worker")
    elif os.fork():
        lock.release()
    else:
        try:
            gc.enable()
            os.setsid()
            for stream in range(3):
                os.dup2(os.open(os.devnull, os.O_RDWR), stream)
            # Whoever reads a pipe that the agent left open waits for all its holders.
            assert lock.descriptor is not None
            os.closerange(3, lock.descriptor)
            os.closerange(lock.descriptor + 1, 1024)
            from wellworn.hooks.worker import work

            work(spool, lock)
        finally:
            os._exit(0)
