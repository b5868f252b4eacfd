"""One session's trace, merged from two accounts of it.

Payloads come at once and cover subagents; the transcript has what no hook saw, such as answers, interrupted turns and
the time before the hooks were installed. Whichever tells of a step first, it is recorded once.
"""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress
from datetime import UTC, datetime
from zlib import crc32

from wellworn.hooks import checkout
from wellworn.hooks.agents import agent_named
from wellworn.hooks.entries import is_after, parse_time, read_entries
from wellworn.hooks.origin import Origin
from wellworn.hooks.steps import MOST_PATHS, PATH_CHARS, beginning, rebased, step_of
from wellworn.trace.shell import parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wellworn.hooks.records import Cursor, Json, Record, Step, TraceState, TranscriptFile, TranscriptRange

TRACE_BYTES = 1_900_000
_UNMATCHED_KEYS = 500
_HEAD_STAYS_SECONDS = 60
# A turn that has ended has an answer; a session may end without one.
_FLUSH_SECONDS = {"turn": 5, "end": 1}
PAYLOAD, TRANSCRIPT = 1, -1


class Trace:
    """Adds steps to the outbox of `state`, which is plain JSON."""

    def __init__(self, state: TraceState) -> None:
        self.state = state
        self.outbox = state.setdefault("outbox", [])

    def fold(self, record: Record) -> None:
        """Take in what one hook spooled."""
        state, kind, at = self.state, record["kind"], record["about"]["at"]
        state.setdefault("about", record["about"])
        if kind in ("delivered", "reward", "lessons"):
            # Spools of release 0.1 name the lessons beside `about`.
            self.outbox.append((kind, record.get("body") or {"lessons": record.get("lessons"), "at": at}))
            return
        if record.get("skip_earlier"):
            state["since"] = at
        if record.get("starter"):
            self.outbox.append(("starter", dict(record["about"])))
        step = record.get("step")
        if source := record.get("transcript"):
            state.setdefault("first_size", source["size"])
            with suppress(OSError):
                self.read(source["path"], source["size"], at)
            if kind == "end" or (kind == "turn" and not step):
                self._await_answer(source, at, _FLUSH_SECONDS[kind])
        if kind == "quote":
            if step:
                self._add(step | {"at": at}, f"quote-{at}", PAYLOAD)
            return
        if kind == "prompt" and step:
            state.update({"has_answered": False, "prompted_at": at})
            self.outbox.append(("turn", {"began": at}))
        if step and not self._is_told_better(step, record.get("call_id"), bool(source and source["size"])):
            step = rebased(step, record["about"]["root"], state["about"]["root"]) | {"at": at}
            if kind in ("prompt", "turn") and state["about"]["project"] and (commit := self._head(record)):
                step["commit"] = commit
            self._add(step, record.get("call_id"), PAYLOAD)
        elif record.get("is_command"):
            state["muted"] = True
        if kind == "start":
            state.setdefault("seq", -1)
        if "seq" not in state:
            return  # Codex also ends threads that never began.
        if kind in ("turn", "compact", "end") and "end" in state.get("cursor", ()):
            read: TranscriptRange = {
                "path": state["cursor"]["path"],
                "size": state["cursor"]["end"],
                "since": state.get("since"),
                "began": state.get("prompted_at") or state["about"]["at"],
                "first_size": state.get("first_size", 0),
            }
            self.outbox.append(("transcript", read))
        if kind == "compact" or record.get("note"):
            self._replace("note", {})
        if kind == "end" and state.get("ended_seq") != state["seq"]:
            state["ended_seq"] = state["seq"]
            self._replace("end", {"ended_at": at})

    def read(self, path: str, size: int, until: str | None, *, without_results: bool = False) -> None:
        """Add the transcript's new steps. Those with no time of their own get the file's."""
        state, about = self.state, self.state["about"]
        cursor: Cursor = state.get("cursor") or {"path": path}
        if os.path.getsize(path) < cursor.get("end", 0) or cursor["path"] != path:
            # Moved or rewritten: its times tell what is new.
            cursor, state["read_since"] = {"path": path}, state.get("last_at")
        state["cursor"] = cursor
        written = datetime.fromtimestamp(os.path.getmtime(path), UTC).isoformat()
        floors = [state.get("since"), state.get("read_since")]
        for entry in read_entries(agent_named(about["harness"]).reader(), path, cursor, size, until):
            is_earlier_turn = parse_time(entry["at"]) and is_after(state.get("prompted_at"), entry["at"])
            state["has_answered"] = entry["kind"] == "answer" and not is_earlier_turn
            if not all(is_after(entry["at"], floor) for floor in floors):
                continue
            if entry["kind"] == "command":
                state["muted"] = True
            elif (without_results or entry.get("ok", True) is not None) and (step := step_of(entry, about["root"])):
                step["at"] = str(entry["at"]) if parse_time(entry["at"]) else written
                self._add(step, entry.get("id"), TRANSCRIPT)

    def make_room(self) -> None:
        """Keep what is unsent within a trace's limit: the oldest uneventful steps give way, then the oldest."""
        excess = len(json.dumps(self.outbox)) - TRACE_BYTES
        dropped = set()
        steps = [item for item in self.outbox if item[0] == "step"] if excess > 0 else []
        for item in sorted(steps, key=lambda item: _is_eventful(item[1])):
            if excess > 0:
                excess -= len(json.dumps(item))
                dropped.add(id(item))
        self.outbox[:] = [item for item in self.outbox if id(item) not in dropped]

    def _await_answer(self, source: TranscriptFile, at: str, seconds: int) -> None:
        """Wait for the last answer to reach the transcript.

        It may still be in the agent's buffer, with no later hook to come.
        """
        deadline = datetime.fromisoformat(at).timestamp() + seconds
        while not self.state.get("has_answered") and 0 < deadline - time.time() <= seconds:
            time.sleep(0.05)
            with suppress(OSError):
                self.read(source["path"], source["size"], at)

    def _is_told_better(self, step: Step, call_id: str | None, has_transcript: bool) -> bool:
        """Whether to skip a hook's step for the transcript's version, which has the bare answer or a call's result."""
        if step["kind"] == "answer" and self.state.get("last") == ["answer", TRANSCRIPT]:
            return True
        return bool(call_id and "ok" not in step and has_transcript)

    def _head(self, record: Record) -> str | None:
        """The checkout's commit, if the event is recent enough for it to be the same."""
        is_recent = time.time() - datetime.fromisoformat(record["about"]["at"]).timestamp() < _HEAD_STAYS_SECONDS
        is_here = record["about"]["project"] == self.state["about"]["project"]
        return checkout.head(record["about"]["root"]) if is_recent and is_here else None

    def _find_commit(self, step: Step) -> None:
        """Add to a step the commit that it made. Only a commit that the session's own repository has counts."""
        is_commit = "commit" in step["args"] and any(each.begins_with("git commit") for each in parse(step["args"]))
        repository = is_commit and Origin(self.state["about"]["root"]).checkout
        made = repository and (at := parse_time(step["at"])) and checkout.commit_made_by(step, repository, at)
        step.pop("commit", None)
        if made and made[0] != self.state.get("commit"):
            self.state["commit"] = step["commit"] = made[0]
            step["paths"] = [beginning(path, PATH_CHARS) for path in made[1][:MOST_PATHS]]

    def _add(self, step: Step, call_id: str | None, account: int) -> None:
        state = self.state
        lead = state.setdefault("lead", {})
        key = call_id or _key(step)
        before = lead.pop(key, 0)
        if before + account:
            lead[key] = before + account
        if len(lead) > _UNMATCHED_KEYS:
            del lead[next(iter(lead))]
        if step["kind"] == "prompt":
            state["muted"] = False
        if before * account < 0 or state.get("muted"):
            return
        if step.get("action") == "shell":
            self._find_commit(step)
        state.update({"seq": state.get("seq", -1) + 1, "last": [step["kind"], account], "last_at": step["at"]})
        self.outbox.append(("step", {**step, "seq": state["seq"]}))

    def _replace(self, kind: str, body: Json) -> None:
        self.outbox[:] = [*(item for item in self.outbox if item[0] != kind), (kind, body)]


def _key(step: Step) -> str:
    # A transcript may add to a prompt what was attached to it, so only its beginning is compared.
    told = f"{step['tool']} {step['args']}" if step["kind"] == "tool" else " ".join(step["text"].split())[:40]
    return f"{step['kind']}-{crc32(told.encode()):x}"


def _is_eventful(step: Step) -> bool:
    return step["kind"] == "prompt" or step.get("ok") is False or step.get("tool") == "Edit" or "commit" in step


def last_answer(steps: list[Step]) -> str | None:
    return next((step["text"] for step in reversed(steps) if step["kind"] == "answer"), None)
