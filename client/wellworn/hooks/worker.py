"""The one background process of a spool. It answers questions first, then uploads, and ends when nothing is left."""

from __future__ import annotations

import os
import threading

from wellworn.hooks.answers import answer
from wellworn.hooks.refresh import refresh_once_learned
from wellworn.hooks.server import Server
from wellworn.hooks.spool import Lock, Spool
from wellworn.settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_QUESTIONS_AT_ONCE = 8
_REFRESH_SECONDS = 20


def work(spool: Spool, lock: Lock) -> None:
    server = Server(Settings(), spool)
    while True:
        _work_until_idle(spool, server)
        lock.release()
        # A hook that came just before the release found the lock taken, and left its work to us.
        if not os.path.exists(spool.file("wake")) or not lock.acquire():
            break
    # Under a lock of its own, so that neither a hook nor a command waits while the server learns.
    if server.taught and not server.is_down and (refreshing := Lock(spool, "refresh.lock")).acquire(_REFRESH_SECONDS):
        _start(server, refresh_once_learned).join(_REFRESH_SECONDS)
        refreshing.release()


def _work_until_idle(spool: Spool, server: Server) -> None:
    answering: list[threading.Thread] = []
    uploading: list[threading.Thread] = []
    due = False
    while not server.is_stalled():
        due = spool.remove("wake") or due
        answering = [thread for thread in answering if thread.is_alive()]
        uploading = [thread for thread in uploading if thread.is_alive()]
        for name in spool.questions.names()[: _QUESTIONS_AT_ONCE - len(answering)]:
            question = spool.questions.read(name)
            spool.questions.remove(name)
            answering.append(_start(server, answer, name, question))
        if not answering and not uploading:
            if not due:
                return
            due, uploading = False, [_start(server, _upload)]
        (answering or uploading)[0].join(0.005)
    server.report("Unreachable", f"{server.settings.url} began an answer and never finished it.")
    os._exit(0)


def _upload(server: Server) -> None:
    from wellworn.hooks.upload import upload

    upload(server)


def _start(server: Server, job: Callable[..., None], *arguments: object) -> threading.Thread:
    def guarded() -> None:
        try:
            job(server, *arguments)
        except Exception as error:
            # Nobody reads this process's stderr.
            server.report("fault", f"The hooks' worker failed ({type(error).__name__}: {error}).")

    thread = threading.Thread(target=guarded, daemon=True)
    thread.start()
    return thread


if __name__ == "__main__":
    _spool = Spool(Settings())
    if (_lock := _spool.worker_lock()).acquire():
        work(_spool, _lock)
