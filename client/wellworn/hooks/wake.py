"""Starts the worker, unless it is running, detached so that no agent waits for it."""

from __future__ import annotations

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
    if sys.platform == "win32":
        lock.release()
        start_detached("wellworn.hooks.worker")
    # A fork costs a millisecond where a new interpreter costs twenty, and it inherits the lock.
    elif os.fork():
        lock.release()
    else:
        try:
            os.setsid()
            for stream in range(3):
                os.dup2(os.open(os.devnull, os.O_RDWR), stream)
            from wellworn.hooks.worker import work

            work(spool, lock)
        finally:
            os._exit(0)


def start_detached(module: str, given: str = "") -> None:
    """Run one of our modules in a process that outlives this one, with `given` on its stdin."""
    import subprocess

    hidden = getattr(subprocess, "CREATE_NO_WINDOW", 0) | getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
    # -P: a folder named wellworn in the person's repository must not be imported.
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", module],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=hidden,
    )
    assert process.stdin
    with process.stdin:
        process.stdin.write(given.encode())
