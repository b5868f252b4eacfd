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
from pathlib import Path
from zlib import crc32

from wellworn.hooks.agents import agent_named
from wellworn.hooks.reading import entries, is_after, moment
from wellworn.hooks.steps import EDIT, SHELL, folder_of, moved, step_of
from wellworn.projects import project_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wellworn.hooks.steps import Json

TRACE_BYTES = 1_900_000
_UNMATCHED_KEYS = 500
# A turn that has ended has an answer; a session may end without one.
_FLUSH_SECONDS = {"turn": 5, "end": 1}
PAYLOAD, TRANSCRIPT = 1, -1


class Trace:
    """`state` is plain JSON. Its `outbox` holds `[kind, body]` pairs in the order in which they are to be sent."""

    def __init__(self, state: Json) -> None:
        self.state = state
        self.outbox: list[tuple[str, Json]] = state.setdefault("outbox", [])

    def fold(self, record: Json) -> None:
        """Take in what one hook spooled."""
        state, kind, at = self.state, record["kind"], record["about"]["at"]
        state.setdefault("about", record["about"])
        if kind == "delivered":
            self.outbox.append(("delivered", {"lessons": record["lessons"], "at": at}))
            return
        if record["skip_earlier"]:
            state["since"] = at
        if record["starter"]:
            self.outbox.append(("starter", record["about"]))
        if source := record.get("transcript"):
            with suppress(OSError):
                self.read(source["path"], source["size"], at)
            if kind == "end" or (kind == "turn" and not record["step"]):
                self._await_answer(source, at, _FLUSH_SECONDS[kind])
        if step := record["step"]:
            if step["kind"] == "prompt":
                state.update(has_answered=False, prompted_at=at)
            if not self._is_told_better(step, record["call_id"], has_transcript=bool(source and source["size"])):
                here = record["about"]["root"]
                away = here if record["about"]["project"] != state["about"]["project"] else ""
                elsewhere = self._elsewhere(step, record.get("folder", ""), here) or away
                self._add(step | {"at": at}, record["call_id"], PAYLOAD, elsewhere)
        elif record.get("is_command"):
            state["muted"] = True
        if kind == "start":
            state.setdefault("seq", -1)
        if "seq" not in state:
            return  # Codex also ends threads that never began.
        if kind in ("turn", "compact", "end") and "end" in state.get("cursor", ()):
            read = {"path": state["cursor"]["path"], "size": state["cursor"]["end"], "since": state.get("since")}
            self._replace("transcript", read)
        if kind == "compact" or record.get("note"):
            self._replace("note", {})
        if kind == "end" and state.get("ended_seq") != state["seq"]:
            state["ended_seq"] = state["seq"]
            self._replace("end", {"outcome": state.get("answer"), "ended_at": at})

    def read(self, path: str, size: int, until: str | None, *, without_results: bool = False) -> None:
        """Add the transcript's new steps. Those with no time of their own get the file's."""
        state, about = self.state, self.state["about"]
        cursor = state.get("cursor", {"path": path})
        if os.path.getsize(path) < cursor.get("end", 0) or cursor["path"] != path:
            # Moved or rewritten: its times tell what is new.
            cursor, state["read_since"] = {"path": path}, state.get("last_at")
        state["cursor"] = cursor
        written = datetime.fromtimestamp(os.path.getmtime(path), UTC).isoformat()
        floors = [state.get("since"), state.get("read_since")]
        for entry in entries(agent_named(about["harness"]).reader(), path, cursor, size, until):
            is_earlier_turn = moment(entry["at"]) and is_after(state.get("prompted_at"), entry["at"])
            state["has_answered"] = entry["kind"] == "answer" and not is_earlier_turn
            if not all(is_after(entry["at"], floor) for floor in floors):
                continue
            if entry["kind"] == "command":
                state["muted"] = True
            elif (without_results or entry.get("ok", True) is not None) and (step := step_of(entry, about["root"])):
                step["at"] = entry["at"] if moment(entry["at"]) else written
                self._add(step, entry.get("id"), TRANSCRIPT, self._elsewhere(step, folder_of(entry), about["root"]))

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

    def _await_answer(self, source: Json, at: str, seconds: int) -> None:
        """The last answer may still be in the agent's buffer, and no later hook may come to fetch it."""
        deadline = datetime.fromisoformat(at).timestamp() + seconds
        while not self.state.get("has_answered") and 0 < deadline - time.time() <= seconds:
            time.sleep(0.05)
            with suppress(OSError):
                self.read(source["path"], source["size"], at)

    def _is_told_better(self, step: Json, call_id: str | None, has_transcript: bool) -> bool:
        """The transcript has a turn's answer unjoined to earlier ones, and is about to tell how a call went."""
        if step["kind"] == "answer" and self.state.get("last") == ["answer", TRANSCRIPT]:
            return True
        return bool(call_id and "ok" not in step and has_transcript)

    def _elsewhere(self, step: Json, folder: str, seen_from: str) -> str:
        """The folder of a command that ran outside the session's project, or nothing."""
        about = self.state["about"]
        if not folder or step.get("tool") != SHELL:
            return ""
        if folder.startswith("file://"):
            from urllib.request import url2pathname

            folder = url2pathname(folder.removeprefix("file://"))
        folder = os.path.normpath(os.path.join(seen_from, folder))
        return "" if Path(folder).is_relative_to(about["root"]) or project_of(folder) == about["project"] else folder

    def _add(self, step: Json, call_id: str | None, account: int, elsewhere: str) -> None:
        """`elsewhere` is the folder of a step that was taken outside the session's project."""
        state = self.state
        # For each step, by how many one account is ahead of the other.
        lead: dict[str, int] = state.setdefault("lead", {})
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
        if elsewhere and state["about"]["project"]:
            step = moved(step, elsewhere, state["about"]["root"])
        state.update(seq=state.get("seq", -1) + 1, last=[step["kind"], account], last_at=step["at"])
        if step["kind"] == "answer":
            state["answer"] = step["text"]
        self.outbox.append(("step", step | {"seq": state["seq"]}))

    def _replace(self, kind: str, body: Json) -> None:
        self.outbox[:] = [*(item for item in self.outbox if item[0] != kind), (kind, body)]


def _key(step: Json) -> str:
    # A transcript may add to a prompt what was attached to it, so only its beginning is compared.
    told = f"{step['tool']} {step['args']}" if step["kind"] == "tool" else " ".join(step["text"].split())[:40]
    return f"{step['kind']}-{crc32(told.encode()):x}"


def _is_eventful(step: Json) -> bool:
    return step["kind"] == "prompt" or step.get("ok") is False or step.get("tool") == EDIT
