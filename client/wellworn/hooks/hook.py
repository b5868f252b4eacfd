"""One run of a hook: its event, the session's state, and its line to the worker."""

from __future__ import annotations

import os
import time
from zlib import crc32

from wellworn.hooks import cache
from wellworn.hooks.calls import Call
from wellworn.hooks.origin import Origin
from wellworn.hooks.spool import Lock, Spool, now, session_key
from wellworn.settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Unpack

    from wellworn.hooks.agents import Agent, Event
    from wellworn.hooks.records import About, Caller, Context, LogEntry, QuestionDetails, QuestionKind, Record, State

_LOCK_PATIENCE = 0.25
_DOUBLE_SECONDS = 5
_SUBAGENTS_KEPT = 30


class Hook:
    """One run of a hook. `with hook:` locks and loads the session's `state`, and saves what has changed."""

    def __init__(self, agent: Agent, event: Event) -> None:
        self.event, self.settings = event, Settings()
        self.spool = Spool(self.settings)
        self.key = session_key(agent.name, event.session)
        self.folder = self.spool.sessions / self.key
        self.answers = self.folder / "answers"
        self.state: State = {}
        origin = Origin(event.cwd or os.sep)
        entries = [event.entry | {"cwd": event.entry.get("cwd") or event.cwd}] if event.entry else []
        is_off = origin.is_switched_off(self.settings) or origin.strays(entries, self.settings)
        self.captures = self.settings.capture and not is_off
        self.about: About = {
            "harness": agent.name,
            "external_id": event.session,
            "project": origin.project,
            "root": origin.root,
            "cwd": event.cwd,
            "scope": self.settings.scope,
            "at": now(),
        }
        self.call = (
            Call(event.entry | {"cwd": event.cwd}, origin.root) if event.kind == "before" and event.entry else None
        )
        cues = " ".join([self.call.command, *self.call.paths]) if self.call else None
        self.copy = cache.read(self.spool, origin.project, cues)
        self.has_work = False
        self._lock, self._saved = Lock(self.folder, "hook.lock"), ""

    def __enter__(self) -> None:
        """Lock the state, if that is quick.

        Agents run hooks side by side. Past a short wait, a repeated piece of advice is the smaller harm.
        """
        self._lock.acquire(_LOCK_PATIENCE)
        self.state = self.folder.read("hook.json")
        self._saved = repr(self.state)

    def __exit__(self, *error: object) -> None:
        if repr(self.state) != self._saved:
            self.folder.write("hook.json", self.state)
        self._lock.release()

    @property
    def context(self) -> Context:
        """What the model at hand has been told. Each subagent has a context of its own."""
        contexts = self.state.setdefault("contexts", {"": {}})
        if self.event.agent not in contexts:
            for ended in [name for name in contexts if name][:-_SUBAGENTS_KEPT]:
                del contexts[ended]
        return contexts.setdefault(self.event.agent, {})

    @property
    def caller(self) -> Caller:
        return {"about": self.about, "captures": self.captures, "transcript": self.event.transcript}

    def is_double(self, raw: str, named: bool) -> bool:
        """Whether this event is a duplicate, from a second set of installed hooks."""
        digest, recent = crc32(f"{self.event.kind} {raw.strip()}".encode()), self.state.get("recent", [])
        just_now = self.folder.age("hook.json") < _DOUBLE_SECONDS
        if just_now and digest in (recent if named else recent[-1:]):
            return True
        self.state["recent"] = [*recent[-19:], digest]
        return False

    def spool_event(self, record: Record) -> None:
        if self.captures:
            self.spool.events.add(record)
            self.has_work = True

    def log(self, lessons: list[LogEntry]) -> None:
        """Tell the server what became of these lessons: delivered, withheld, reminded or stopped."""
        revisions = {card["id"]: card["revision"] for card in self.copy["lessons"]} if self.copy and lessons else {}
        sent = (lesson for lesson in lessons if not lesson["id"].startswith(cache.UNSENT))
        if known := [{**lesson, "revision": revisions.get(lesson["id"])} for lesson in sent]:
            self.spool_event({"kind": "delivered", "about": self.about, "body": {"lessons": known, "at": now()}})

    def ask(self, kind: QuestionKind, **details: Unpack[QuestionDetails]) -> str:
        """Put a question to the worker. The answer will have the same name."""
        self.has_work = True
        return self.spool.questions.add({"kind": kind, "about": self.about, "captures": self.captures, **details})

    def wait_for(self, names: list[str], seconds: float, *, or_copy: bool = False) -> None:
        """Wait for these answers or, with `or_copy`, for the local copy, which an earlier question may bring sooner."""
        deadline, copy = time.monotonic() + seconds, self.spool.lessons.file(cache.file_name(self.about["project"]))
        while not all(os.path.exists(self.answers.file(name)) for name in names) and time.monotonic() < deadline:
            if or_copy and os.path.exists(copy):
                return
            time.sleep(0.002)
