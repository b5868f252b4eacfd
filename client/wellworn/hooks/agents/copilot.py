from __future__ import annotations

import json
import os

from wellworn.hooks.agents import Agent, Event, Reader, with_notice
from wellworn.hooks.calls import RECORD_LESSON, message_entry, text_of, tool_entry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from wellworn.hooks.records import Entry, Json

_NEVER_RAN = ("denied", "rejected")


class CopilotReader(Reader):
    def read(self, row: Json) -> Iterator[Entry]:
        data = row["data"]
        if "agentId" in row:
            return
        match row["type"]:
            case "session.start":
                self.session, self.cwd = data["sessionId"], data.get("context", {}).get("cwd", "")
            case "user.message":
                self.pending = {}
                yield message_entry("prompt", data["content"])
            case "assistant.message" if data.get("content"):
                yield message_entry("answer", data["content"])
            case "tool.execution_start":
                self.pending[data["toolCallId"]] = data
            case "tool.execution_complete" if call := self.pending.pop(data["toolCallId"], None):
                result = data.get("result") or {}
                # Hooks' text is added to `content` alone, and only some results have the other.
                plain = text_of(result.get("content")).partition(f'\n\nTool "{call["toolName"]}" succeeded.')[0]
                output = result.get("detailedContent") or plain or data.get("error", {}).get("message")
                if data.get("error", {}).get("code") not in _NEVER_RAN:
                    yield _call(call["toolName"], call.get("arguments"), output, data["success"])


class Copilot(Agent):
    name, title = "copilot", "Copilot CLI"
    events = (
        ("sessionStart", "start"),
        ("userPromptSubmitted", "prompt"),
        ("subagentStart", "subagent"),
        ("preToolUse", "before"),
        ("permissionRequest", "permission"),
        ("postToolUse", "tool"),
        ("postToolUseFailure", "tool"),
        ("agentStop", "turn"),
        ("preCompact", "compact"),
        ("sessionEnd", "end"),
    )
    home_variable, home_name = "COPILOT_HOME", ".copilot"
    history = "session-state/*/events.jsonl"
    reader = CopilotReader

    def event(self, kind: str, payload: Json) -> Event | None:
        if kind == "permission" and payload.get("toolName") != f"wellworn/{RECORD_LESSON}":
            return None
        in_subagent = "parentAgentId" in payload
        session = payload.get("parentAgentId") or payload.get("sessionId")
        usual_place = os.path.join(self.home(), "session-state", os.path.basename(str(session)), "events.jsonl")
        event = Event(kind, session, payload.get("cwd"), payload.get("transcriptPath") or usual_place)
        event.source = payload.get("source", "")
        event.agent = str(payload.get("agentId") or payload.get("sessionId")) if in_subagent else ""
        event.can_continue = kind == "turn" and not payload.get("stop_hook_active")
        event.context_lost = kind == "compact"
        if kind == "before":
            event.entry = _call(payload["toolName"], payload.get("toolArgs"), "", None)
        elif kind == "tool":
            result = payload.get("toolResult") or {}
            if result.get("resultType") in _NEVER_RAN:
                return None
            output = result.get("textResultForLlm") or payload.get("error")
            event.entry = _call(
                payload["toolName"], payload.get("toolArgs"), output, result.get("resultType") == "success"
            )
        elif in_subagent:
            return event if kind in ("subagent", "permission") else None
        elif kind == "prompt":
            event.entry = message_entry("prompt", payload.get("prompt"))
        return event

    def output(self, name: str, context: str, notice: str) -> Json:
        return {"additionalContext": with_notice(context, notice)}

    def refusal(self, kind: str, reason: str) -> Json:
        if kind == "before":
            return {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return super().refusal(kind, reason)


def _call(tool: str, arguments: object, output: object, ok: bool | None) -> Entry:
    if isinstance(arguments, str) and arguments.startswith("{"):
        arguments = json.loads(arguments)
    text = text_of(output)
    rest, _, status = text.rstrip().rpartition("\n")
    if status.startswith("<") and " exit code " in status:
        text, ok = rest, status.endswith(" exit code 0>")
    return tool_entry(tool, arguments, text, ok)


AGENT = Copilot()
