"""Writes that the server has acknowledged, kept for an hour: a standby that takes over may never have had them.

They are filed under the database server that took them, which each answer names. When an answer names another, they
are sent again as they were. Each has its Idempotency-Key or its number, so what did arrive is not stored twice.
"""

from __future__ import annotations

import os
from contextlib import suppress

from wellworn.errors import Refused
from wellworn.hooks.spool import session_key

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wellworn.hooks.records import Json, Request
    from wellworn.hooks.server import Server
    from wellworn.hooks.spool import Folder, Spool

KEPT_SECONDS = 3600


def keep(server: Server, request: Request, session_id: str | None, answer: Json, name: str | None = None) -> None:
    if server.database:
        folder, about = server.spool.acknowledged / server.database, request["about"]
        ids = [answer.get("id"), session_id, about and session_key(about["harness"], about["external_id"])]
        folder.write(name or folder.next_name(), {"request": request, "ids": ids})


def resend(server: Server) -> None:
    """Send again, in order, what other database servers took."""
    spool, others = server.spool, set(server.spool.acknowledged.names()) - {server.database}
    session_ids: dict[str, str] = {}
    for name, folder in _files(spool, others):
        # What is refused now has been forgotten, or is no longer allowed.
        with suppress(Refused):
            if request := folder.read(name).get("request"):
                session_id = None
                if about := request["about"]:
                    key = session_key(about["harness"], about["external_id"])
                    session_id = session_ids[key] = session_ids.get(key) or server.reopen(about)
                keep(server, request, session_id, server.send(request, session_id), name)
        if folder.path != spool.acknowledged.file(server.database):
            folder.remove(name)
    for database in others:
        with suppress(OSError):
            os.rmdir(spool.acknowledged.file(database))


def drop(spool: Spool, *ids: str) -> None:
    """Delete the writes that made, or belong to, what has been forgotten. A session also goes by its key."""
    for name, folder in _files(spool) if ids else ():
        if any(each in ids for each in folder.read(name).get("ids", ())):
            folder.remove(name)


def expire(server: Server) -> None:
    """Call this after an answer: only that shows that no failover came while this machine was idle."""
    for name, folder in _files(server.spool, {server.database} if server.database else None):
        if folder.age(name) <= KEPT_SECONDS:
            break
        folder.remove(name)


def trim(spool: Spool, room: int) -> None:
    """Delete the oldest writes until the rest fit into `room` bytes."""
    for name, folder in reversed(_files(spool)):
        with suppress(FileNotFoundError):
            room -= os.path.getsize(folder.file(name))
        if room < 0:
            folder.remove(name)


def _files(spool: Spool, databases: set[str] | None = None) -> list[tuple[str, Folder]]:
    """Oldest first."""
    folders = [spool.acknowledged / each for each in (spool.acknowledged.names() if databases is None else databases)]
    return sorted(((name, folder) for folder in folders for name in folder.names()), key=lambda file: file[0])
