"""For commands: send the spool now, and find the session that the hooks opened."""

import os

from wellworn.background import start_detached
from wellworn.errors import Unreachable
from wellworn.hooks.server import Server, Unavailable
from wellworn.hooks.spool import Spool
from wellworn.hooks.spool_limits import requeue_rejected
from wellworn.hooks.upload import upload
from wellworn.settings import Settings

_WORKER_PATIENCE = 15


def flush(settings: Settings, *, rejected_too: bool = False, patience: float = _WORKER_PATIENCE) -> Server:
    """Send what is spooled, in this process."""
    spool = Spool(settings)
    server, lock = Server(settings, spool), spool.worker_lock()
    if lock.acquire(patience):
        try:
            if rejected_too:
                requeue_rejected(spool, settings.scope)
            upload(server)
        finally:
            lock.release()
        # A hook that came meanwhile left its work to the lock's holder.
        if os.path.exists(spool.file("wake")):
            start_detached("wellworn.hooks.worker")
    return server


def latest_session(settings: Settings, key: str | None = None) -> str | None:
    """The server's id of the session with this key or, with none, of the one that last had a prompt."""
    server = flush(settings)
    spool = server.spool
    key = key or (spool.read("prompted.json") or spool.read("started.json")).get("key")
    about = (spool.sessions / key).read("trace.json").get("about") if key else None
    try:
        return str(server.session(about)["id"]) if about else None
    except Unavailable as error:
        raise Unreachable(spool.read("problem.json").get("message", str(error))) from error
