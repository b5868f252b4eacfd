from __future__ import annotations

import json
import os

from wellworn.hooks.agents import Agent, Event, Reader
from wellworn.hooks.steps import called, said, text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from wellworn.hooks.steps import Json

_TAIL_BYTES = 512 * 1024


class CodexReader(Reader):
    def read(self, row: Json) -> Iterator[Json]:
        payload = row["payload"]
        if row["type"] == "session_meta" and not payload.get("parent_thread_id"):
            self.session, self.cwd = payload["id"], payload.get("cwd", "")
        # Other rows repeat these, mixed with injected text.
        if row["type"] != "event_msg" or payload["type"] != "item_completed":
            return
        item = payload["item"]
        ok = item.get("status") == "completed"
        match item["type"]:
            case "UserMessage":
                yield said("prompt", item["content"])
            case "AgentMessage":
                yield said("answer", item["content"])
            case "CommandExecution":
                words = item["command"]
                command = words[-1] if len(words) > 2 and words[-2] in ("-lc", "-c", "-Command") else " ".join(words)
                ok = item.get("exit_code") == 0
                entry = called("Bash", {"command": command}, item.get("aggregated_output"), ok, item["id"])
                yield entry | {"cwd": item.get("cwd")}
            case "FileChange":
                printed = [item.get("stdout"), item.get("stderr")]
                yield called("apply_patch", {"changes": item["changes"]}, printed, ok, item["id"])
            case "McpToolCall":
                output = item.get("result") or (item.get("error") or {}).get("message")
                yield called(f"mcp__{item['server']}__{item['tool']}", item.get("arguments"), output, ok, item["id"])


class Codex(Agent):
    name, title = "codex", "Codex"
    events = (
        ("SessionStart", "start"),
        ("UserPromptSubmit", "prompt"),
        ("PostToolUse", "tool"),
        ("Stop", "turn"),
        ("PreCompact", "compact"),
        ("SessionEnd", "end"),
    )
    loads = ("AGENTS.md",)
    home_variable, home_name = "CODEX_HOME", ".codex"
    history = "sessions/*/*/*/rollout-*.jsonl"
    reader = CodexReader

    def event(self, kind: str, payload: Json) -> Event | None:
        in_subagent = "agent_id" in payload
        transcript = payload.get("transcript_path") or ""
        # A subagent has the session's id, but a transcript of its own.
        event = Event(kind, payload.get("session_id"), payload.get("cwd"), "" if in_subagent else transcript)
        event.in_subagent = in_subagent
        if kind == "tool":
            tool, call_id = payload["tool_name"], payload.get("tool_use_id")
            ran = _execution(transcript, call_id or "") if tool == "Bash" else {"exit_code": 0}
            ok = ran["exit_code"] == 0 if "exit_code" in ran else None
            event.entry = called(tool, payload.get("tool_input"), payload.get("tool_response"), ok, call_id)
            event.entry["cwd"] = ran.get("cwd")
        elif in_subagent:
            return None
        elif kind == "start":
            event.source = payload.get("source", "")
            event.context_lost = event.source == "compact"
        elif kind == "prompt":
            event.entry = said("prompt", payload.get("prompt"))
        elif kind == "turn":
            event.entry = said("answer", text_of(payload.get("last_assistant_message")))
        return event


def _execution(transcript: str, call_id: str) -> Json:
    """The payload has no exit code or folder; the end of the transcript has, unless Codex has yet to write it."""
    try:
        with open(transcript, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL_BYTES))
            lines = file.read().split(b"\n")
    except OSError:
        return {}
    for line in reversed(lines):
        if call_id and b'"CommandExecution"' in line and f'"{call_id}"'.encode() in line:
            try:
                return dict(json.loads(line)["payload"]["item"])
            except (ValueError, LookupError):
                break
    return {}


AGENT = Codex()
