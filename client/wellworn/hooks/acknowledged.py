"""Writes that the server has acknowledged, kept for an hour: a standby that takes over may never have had them.

They are filed under the database server that took them, which each answer names. When an answer names another, they
are sent again as they were. Each has its Idempotency-Key or its number, so what did arrive is not stored twice.

An open session's last answer, which its end needs, is kept and deleted in the same way.
"""

from __future__ import annotations

import os
from contextlib import suppress

from wellworn.hooks.spool import hooks_folder, session_key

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
        body = request["body"] or {}
        document = body.get("document") and [body.get("project"), body["document"]]
        folder.write(name or folder.next_name(), {"request": request, "ids": ids, "document": document})


def drop(spool: Spool, *ids: str) -> None:
    """Delete what made, or belongs to, what has been forgotten. A session also goes by its key.

    A document goes with all its versions.
    """
    places = [*files(spool), *((name, spool.outcomes) for name in spool.outcomes.names())] if ids else []
    kept = [(name, folder, folder.read(name)) for name, folder in places]
    named = [each for _, _, each in kept if any(id in ids for id in each.get("ids", ()))]
    documents = [each["document"] for each in named if each.get("document")]
    for name, folder, each in kept:
        if each in named or each.get("document") in documents:
            folder.remove(name)


def expire(spool: Spool, database: str) -> None:
    """Delete old writes. Call it after an answer: only that shows that no failover came while this machine was idle.

    The spools of other servers and orgs may never get another answer, so theirs go too.
    """
    for other in (hooks_folder() / name for name in hooks_folder().names() if os.path.isdir(hooks_folder().file(name))):
        writes = other / "acknowledged"
        databases = [database] if database and other.path == spool.path else writes.names()
        for folder in (other / "outcomes", *(writes / each for each in databases)):
            for name in folder.names():
                if folder.age(name) > KEPT_SECONDS:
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
