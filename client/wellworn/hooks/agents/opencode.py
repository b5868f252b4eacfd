from __future__ import annotations

import os

from wellworn.hooks.agents import Agent, Event, Reader
from wellworn.hooks.calls import message_entry, tool_entry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wellworn.hooks.records import Json


class OpenCode(Agent):
    """It has plugins in place of hooks. Ours, `installers/opencode.js`, writes these payloads and reads the output."""

    name, title = "opencode", "OpenCode"
    events = tuple((kind, kind) for kind in ("start", "prompt", "before", "tool", "turn", "compact", "end"))
    home_name = ".config/opencode"
    # Its sessions are in a database of its own.
    history = ""
    reader = Reader

    def home(self) -> str:
        return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "opencode")

    def event(self, kind: str, payload: Json) -> Event | None:
        event = Event(kind, payload.get("session_id"), payload.get("cwd"), "")
        event.agent = payload.get("agent_id", "")
        event.context_lost = kind == "compact"
        if kind in ("before", "tool"):
            result = payload.get("output"), payload.get("ok")
            event.entry = tool_entry(payload["tool_name"], payload.get("tool_input"), *result, payload["tool_use_id"])
            # A call that ended in an error is heard of only once the model has its result.
            event.heard = not payload.get("late")
        elif event.agent:
            return None
        elif kind in ("prompt", "turn"):
            event.entry = message_entry("prompt" if kind == "prompt" else "answer", payload.get("text"))
        return event

    def output(self, name: str, context: str, notice: str) -> Json:
        return {"context": context, "notice": notice}

    def refusal(self, kind: str, reason: str) -> Json:
        return {"refusal": reason}


AGENT = OpenCode()
