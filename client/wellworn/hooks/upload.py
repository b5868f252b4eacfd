"""Moves the spool to the server, a session at a time. What is refused is set aside, and blocks nothing."""

from __future__ import annotations

import os
import shutil
import time
from itertools import takewhile

from wellworn.errors import NotFound, Refused
from wellworn.hooks.reading import is_after
from wellworn.hooks.server import Unavailable
from wellworn.hooks.spool import session_key
from wellworn.hooks.starter import send_starter
from wellworn.hooks.steps import now
from wellworn.hooks.trace import Trace
from wellworn.hooks.transcript import send_transcript

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wellworn.hooks.server import Server
    from wellworn.hooks.spool import Spool
    from wellworn.hooks.steps import Json

SPOOL_BYTES = 64 * 1024 * 1024
_STEPS_A_REQUEST = 200
_REJECTED_KEPT = 100
_TRIES_AT_A_FAULT = 3
_DAY = 86_400
_STATE_KEPT = 30 * _DAY
_GONE = 410


def upload(server: Server) -> None:
    spool = server.spool
    _fold_events(server)
    try:
        for key in spool.waiting.names():
            Upload(server, key).run()
    except Unavailable:
        keep_within_bounds(spool)
    if server.has_answered and not server.is_down:
        spool.remove("problem.json")
        spool.remove("told.json")
    _prune(spool)


def _fold_events(server: Server) -> None:
    spool = server.spool
    by_session: dict[str, list[tuple[str, Json]]] = {}
    for name in spool.events.names():
        if record := spool.events.read(name):
            key = session_key(record["about"]["harness"], record["about"]["external_id"])
            by_session.setdefault(key, []).append((name, record))
        else:
            spool.events.remove(name)
    for key, records in by_session.items():
        folder = spool.sessions / key
        trace = Trace(folder.read("trace.json"))
        for name, record in records:
            # A worker that was killed after saving leaves events that are already in.
            if name in trace.state.get("folded", ()):
                continue
            try:
                trace.fold(record)
            except Exception as error:
                # Whatever an agent wrote, it must not stop the events behind it.
                set_aside(spool, record["about"], [("event", record)], f"it cannot be read: {error!r}")
        trace.make_room()
        trace.state["folded"] = [name for name, _ in records]
        spool.waiting.write(key, {})
        folder.write("trace.json", trace.state)
        for name, _ in records:
            spool.events.remove(name)
        server.active_at = time.monotonic()


class Upload:
    def __init__(self, server: Server, key: str) -> None:
        self.server, self.key, self.folder = server, key, server.spool.sessions / key
        self.state = self.folder.read("trace.json")
        self.outbox: list[tuple[str, Json]] = self.state.get("outbox", [])

    def run(self) -> None:
        at_once, reopened = _STEPS_A_REQUEST, False
        while self.outbox:
            items = list(takewhile(lambda item: item[0] == "step", self.outbox[:at_once])) or self.outbox[:1]
            try:
                self._send(items)
            except Refused as error:
                if isinstance(error, NotFound) and not reopened:
                    # The store was replaced, or the session forgotten; opening it again tells which.
                    reopened = self.folder.remove("opened.json") or True
                    continue
                if error.status == 500 and self._may_pass(items):
                    return
                if error.status == _GONE:
                    items = self.outbox[:1] if items[0][0] == "starter" else self.outbox[:]
                elif items[0][0] != "starter" and not self.folder.read("opened.json"):
                    items = self.outbox[:]
                    set_aside(self.server.spool, self.state["about"], items, f"the session was refused: {error}")
                elif len(items) > 1:
                    at_once = len(items) // 2
                    continue
                else:
                    set_aside(self.server.spool, self.state["about"], items, str(error))
                    at_once = _STEPS_A_REQUEST
            del self.outbox[: len(items)]
            self.state["faults"] = 0
            self.folder.write("trace.json", self.state)
        self.server.spool.waiting.remove(self.key)

    def _send(self, items: list[tuple[str, Json]]) -> None:
        kind, body = items[0]
        if kind == "starter":
            send_starter(self.server, body)
            return
        opened = self.server.session(self.state["about"])
        # The server may know the session from an import; numbers go on from there, and no step comes twice.
        path, first_seq = f"/v1/sessions/{opened['id']}", opened["next_seq"] or 0
        if kind == "step":
            new = [step for _, step in items if is_after(step["at"], opened["last_step_at"])]
            if steps := [step | {"seq": first_seq + step["seq"]} for step in new]:
                self.server.request("POST", f"{path}/steps", {"steps": steps, "make_room": True})
        elif kind == "transcript":
            send_transcript(self.server, self.folder, path, self.state["about"]["harness"], body)
        elif kind == "delivered":
            self.server.request("POST", f"{path}/delivered", body | {"after_seq": first_seq + body["after_seq"]})
        else:
            self.server.request("POST", f"{path}/{kind}", body)

    def _may_pass(self, items: list[tuple[str, Json]]) -> bool:
        """A server's fault counts against the item only when it repeats while the server is otherwise well."""
        try:
            self.server.request("GET", "/ready")
        except Refused as error:
            self.server.report("Unreachable", f"The server answers with errors ({error}).")
            raise Unavailable(str(error)) from error
        if len(items) > 1 and self.folder.read("opened.json"):
            return False  # First find which of them it is.
        self.state["faults"] = self.state.get("faults", 0) + 1
        self.folder.write("trace.json", self.state)
        return bool(self.state["faults"] < _TRIES_AT_A_FAULT)


def set_aside(spool: Spool, about: Json, items: list[tuple[str, Json]], reason: str) -> None:
    what = items[0][0] if len(items) == 1 else f"{len(items)} items"
    if not spool.rejected.names():
        spool.write("untold-rejection.json", {})
    spool.rejected.add({"at": now(), "about": about, "what": what, "reason": reason[:500], "items": items})
    for name in spool.rejected.names()[:-_REJECTED_KEPT]:
        spool.rejected.remove(name)


def put_back(spool: Spool, scope: str | None) -> None:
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


def keep_within_bounds(spool: Spool) -> None:
    """Past the bound, the sessions that have waited longest give way; their transcripts can still be imported."""
    room = SPOOL_BYTES
    for key in sorted(spool.waiting.names(), key=spool.waiting.age):
        folder = spool.sessions / key
        room -= os.path.getsize(folder.file("trace.json")) if "trace.json" in folder.names() else 0
        if room < 0:
            reason = "the spool was full, so this session was dropped; `wellworn import --history` brings it back"
            set_aside(spool, folder.read("trace.json").get("about", {}), [("session", {})], reason)
            _drop(spool, key)


def _prune(spool: Spool) -> None:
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
