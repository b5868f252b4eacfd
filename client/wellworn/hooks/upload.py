"""Moves the spool to the server, a session at a time. What is refused is set aside, and blocks nothing."""

from __future__ import annotations

from contextlib import suppress
from itertools import takewhile

from wellworn.errors import NotFound, Refused
from wellworn.hooks import acknowledged
from wellworn.hooks.agent_memories import send_memories
from wellworn.hooks.cache import unsent_id
from wellworn.hooks.entries import is_after
from wellworn.hooks.refresh import fetch
from wellworn.hooks.server import Unavailable
from wellworn.hooks.spool import session_key
from wellworn.hooks.spool_limits import enforce_size_limit, prune, reject
from wellworn.hooks.starter import send_starter
from wellworn.hooks.trace import Trace, last_answer
from wellworn.hooks.transcript import begin_turn, send_transcript

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wellworn.hooks.records import Record, Unsent
    from wellworn.hooks.server import Server
    from wellworn.hooks.spool import Spool

_STEPS_A_REQUEST = 200
_TRIES_AT_A_FAULT = 3
_GONE = 410


def upload(server: Server) -> None:
    spool = server.spool
    _fold_events(spool)
    with suppress(Unavailable):
        for key in spool.waiting.names():
            Upload(server, key).run()
    enforce_size_limit(spool)
    if server.has_answered and not server.is_down:
        spool.remove("problem.json")
        spool.remove("told.json")
        acknowledged.expire(spool, server.database)
    prune(spool)


def _fold_events(spool: Spool) -> None:
    by_session: dict[str, list[tuple[str, Record]]] = {}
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
                reject(spool, record["about"], [("event", dict(record))], f"it cannot be read: {error!r}")
        trace.make_room()
        trace.state["folded"] = [name for name, _ in records]
        spool.waiting.write(key, {})
        folder.write("trace.json", trace.state)
        for name, _ in records:
            spool.events.remove(name)


class Upload:
    def __init__(self, server: Server, key: str) -> None:
        self.server, self.key, self.folder = server, key, server.spool.sessions / key
        self.state = self.folder.read("trace.json")
        self.outbox = self.state.get("outbox", [])
        self.at_once, self.has_reopened = _STEPS_A_REQUEST, False

    def run(self) -> None:
        while self.outbox:
            items = list(takewhile(lambda item: item[0] == "step", self.outbox[: self.at_once])) or self.outbox[:1]
            try:
                self._send(items)
                done = len(items)
            except Refused as error:
                if error.status == 500 and self._may_pass(items):
                    return
                done = self._give_up(items, error)
            if done:
                del self.outbox[:done]
                self.state["faults"] = 0
                self.folder.write("trace.json", self.state)
        self.server.spool.waiting.remove(self.key)

    def _give_up(self, items: list[Unsent], error: Refused) -> int:
        """Handle a refusal, and return how many items to drop: none if another try may do better."""
        needs_session = items[0][0] != "starter"
        if isinstance(error, NotFound) and not self.has_reopened:
            # The store was replaced, or the session forgotten; opening it again tells which.
            self.folder.remove("opened.json")
            self.has_reopened = True
            return 0
        if needs_session and error.status == _GONE:
            acknowledged.drop(self.server.spool, self.key)
            return len(self.outbox)
        if needs_session and not self.folder.read("opened.json"):
            items = self.outbox
        elif len(items) > 1:
            self.at_once = len(items) // 2
            return 0
        reject(self.server.spool, self.state["about"], items, str(error))
        self.at_once = _STEPS_A_REQUEST
        return len(items)

    def _send(self, items: list[Unsent]) -> None:
        kind, body = items[0]
        if kind == "starter":
            if send_memories(self.server, body["root"], body["project"]):
                fetch(self.server, self.state["about"])
            send_starter(self.server, body)
            return
        opened = self.server.session(about := self.state["about"])
        # The server may know the session from an import; numbers go on from there, and no step comes twice.
        first_seq = opened["next_seq"] or 0
        if kind == "step":
            new = [step for _, step in items if is_after(step["at"], opened["last_step_at"])]
            if steps := [step | {"seq": first_seq + step["seq"]} for step in new]:
                self.server.write("POST", "/steps", {"steps": steps, "make_room": True}, about)
                if outcome := last_answer(new):
                    self.server.spool.outcomes.write(self.key, {"outcome": outcome, "ids": [opened["id"], self.key]})
                    self.server.taught.add(about["project"])
        elif kind == "turn":
            begin_turn(self.server, about, body["began"])
        elif kind == "transcript":
            send_transcript(self.server, self.folder, about, body)
        elif kind == "end":
            outcomes = self.server.spool.outcomes
            self.server.write("POST", "/end", {"outcome": outcomes.read(self.key).get("outcome")} | body, about)
            outcomes.remove(self.key)
            self.server.taught.add(about["project"])
        else:
            answer = self.server.write("POST", f"/{kind}", body, about)
            if kind == "lessons":
                if answer.get("state") == "review":
                    self.server.spool.write("untold-review.json", {})
                fetch(self.server, about, unsent_id(self.key, body["quote"]))

    def _may_pass(self, items: list[Unsent]) -> bool:
        """Whether to try again later after a 500. It counts against the item only if it repeats on a healthy server."""
        try:
            self.server.request("GET", "/ready")
        except Refused as error:
            self.server.report("Unreachable", f"The server answers with errors ({error}).")
            raise Unavailable(str(error)) from error
        if len(items) > 1 and self.folder.read("opened.json"):
            return False  # First find which of them it is.
        self.state["faults"] = self.state.get("faults", 0) + 1
        self.folder.write("trace.json", self.state)
        return self.state["faults"] < _TRIES_AT_A_FAULT
