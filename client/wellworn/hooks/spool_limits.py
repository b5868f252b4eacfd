"""Keeps the spool bounded, and holds what the server refused."""

from __future__ import annotations

import os
import shutil

from wellworn.hooks import acknowledged
from wellworn.hooks.spool import Spool, now, session_key

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wellworn.hooks.records import About, Unsent

SPOOL_BYTES = 64 * 1024 * 1024
_REJECTED_KEPT = 100
_DAY = 86_400
_STATE_KEPT = 30 * _DAY


def reject(spool: Spool, about: About | None, items: list[Unsent], reason: str) -> None:
    what = items[0][0] if len(items) == 1 else f"{len(items)} items"
    if not spool.rejected.names():
        spool.write("untold-rejection.json", {})
    spool.rejected.add({"at": now(), "about": about, "what": what, "reason": reason[:500], "items": items})
    for name in spool.rejected.names()[:-_REJECTED_KEPT]:
        spool.rejected.remove(name)


def requeue_rejected(spool: Spool, scope: str | None) -> None:
    """Queue what was set aside again. A session that never opened takes `scope`, which may have been its fault."""
    for name in spool.rejected.names():
        rejected = spool.rejected.read(name)
        items = [item for item in rejected["items"] if item[0] not in ("event", "session")]
        key = items and session_key(rejected["about"]["harness"], rejected["about"]["external_id"])
        if key and (state := (spool.sessions / key).read("trace.json")):
            state["outbox"] += items
            state["about"]["scope"] = scope
            spool.waiting.write(key, {})
            (spool.sessions / key).write("trace.json", state)
        spool.rejected.remove(name)


def enforce_size_limit(spool: Spool) -> None:
    """If the spool is too large, drop acknowledged writes, and then the sessions that have waited longest.

    Their transcripts can still be imported.
    """
    room = SPOOL_BYTES
    for key in sorted(spool.waiting.names(), key=spool.waiting.age):
        folder = spool.sessions / key
        room -= os.path.getsize(folder.file("trace.json")) if "trace.json" in folder.names() else 0
        if room < 0:
            reason = "the spool was full, so this session was dropped; `wellworn import --history` brings it back"
            reject(spool, folder.read("trace.json").get("about"), [("session", {})], reason)
            _drop(spool, key)
    acknowledged.trim(spool, room)


def prune(spool: Spool) -> None:
    if spool.age("pruned.json") < _DAY:
        return
    spool.write("pruned.json", {})
    for key in set(spool.sessions.names()) - set(spool.waiting.names()):
        if _STATE_KEPT < (spool.sessions / key).age("hook.json") < float("inf"):
            _drop(spool, key)


def _drop(spool: Spool, key: str) -> None:
    folder = spool.sessions / key
    uncaptured = folder.read("hook.json").get("uncaptured")
    shutil.rmtree(folder.path, ignore_errors=True)
    spool.waiting.remove(key)
    if uncaptured:
        folder.write("hook.json", {"uncaptured": True, "paused": True})
