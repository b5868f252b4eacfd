"""Writes that the server has acknowledged, kept for an hour: a standby that takes over may never have had them.

They are filed under the database server that took them, which each answer names. When an answer names another, they
are sent again as they were. Each has its Idempotency-Key or its number, so what did arrive is not stored twice.
"""

from __future__ import annotations

import os
from contextlib import suppress

from wellworn.hooks.spool import session_key

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wellworn.hooks.records import Json, Request
    from wellworn.hooks.spool import Folder, Spool

KEPT_SECONDS = 3600


def keep(
    spool: Spool, database: str, request: Request, session_id: str | None, answer: Json, name: str | None = None
) -> None:
    if database:
        folder, about = spool.acknowledged / database, request["about"]
        ids = [answer.get("id"), session_id, about and session_key(about["harness"], about["external_id"])]
        folder.write(name or folder.next_name(), {"request": request, "ids": ids})


def drop(spool: Spool, *ids: str) -> None:
    """Delete the writes that made, or belong to, what has been forgotten. A session also goes by its key."""
    for name, folder in files(spool) if ids else ():
        if any(each in ids for each in folder.read(name).get("ids", ())):
            folder.remove(name)


def expire(spool: Spool, database: str) -> None:
    """Delete old writes. Call it after an answer: only that shows that no failover came while this machine was idle."""
    for name, folder in files(spool, {database} if database else None):
        if folder.age(name) <= KEPT_SECONDS:
            break
        folder.remove(name)


def trim(spool: Spool, room: int) -> None:
    """Delete the oldest writes until the rest fit into `room` bytes."""
    for name, folder in reversed(files(spool)):
        with suppress(FileNotFoundError):
            room -= os.path.getsize(folder.file(name))
        if room < 0:
            folder.remove(name)


def files(spool: Spool, databases: set[str] | None = None) -> list[tuple[str, Folder]]:
    """The name and folder of each kept write, oldest first."""
    folders = [spool.acknowledged / each for each in (spool.acknowledged.names() if databases is None else databases)]
    return sorted(((name, folder) for folder in folders for name in folder.names()), key=lambda file: file[0])
