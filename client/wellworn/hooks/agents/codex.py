from __future__ import annotations

import json
import os
import re

from wellworn.hooks.agents import Agent, Event, Reader
from wellworn.hooks.calls import message_entry, text_of, tool_entry
from wellworn.trace.tools import action_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from wellworn.hooks.records import Entry, Json

_TAIL_BYTES = 512 * 1024


class CodexReader(Reader):
    def read(self, row: Json) -> Iterator[Entry]:
        payload = row.get("payload", {})
        if not payload:
            yield from self._bare_row(row)
        elif row["type"] == "session_meta":
            self.left_out = bool(payload.get("parent_thread_id")) or "subagent" in str(payload.get("source"))
            self.sessions |= {payload.get("id"), payload.get("forked_from_id")}
            if not self.left_out and not self.session:
                self.session, self.cwd = payload["id"], payload.get("cwd", "")
        elif row["type"] == "event_msg" and payload["type"] == "item_completed":
            yield from self._item(payload["item"])
        elif row["type"] == "event_msg" and payload["type"] == "user_message":
            self.pending = {"earlier format": True}
            yield message_entry("prompt", payload["message"])
        elif "earlier format" in self.pending:
            yield from self._earlier_row(row["type"], payload)

    def _bare_row(self, row: Json) -> Iterator[Entry]:
        """Read a row of the first rollouts: a heading with the session's id and time, then the model's own items."""
        if "type" not in row and not self.session:
            self.session, self.pending["began"] = row["id"], row["timestamp"]
            return
        began = self.pending["began"]
        found = self._bare_message(row) if row["type"] == "message" else self._earlier_row("response_item", row)
        yield from (entry | {"at": began} for entry in found)

    def _bare_message(self, row: Json) -> Iterator[Entry]:
        text = text_of(row["content"])
        if row["role"] == "assistant":
            yield message_entry("answer", text)
        elif row["role"] == "user" and not text.startswith(("<environment_context>", "<user_instructions>")):
            yield message_entry("prompt", text)
        elif folder := re.search(r"(?:<cwd>|Current working directory: )([^<\n]+)", text):
            self.cwd = self.cwd or folder[1]

    def _earlier_row(self, kind: str, payload: Json) -> Iterator[Entry]:
        """Read a row of a rollout before about 0.147, which has no items.

        Later ones repeat theirs here, among injected text.
        """
        match kind, payload.get("type"):
            case "event_msg", "agent_message":
                yield message_entry("answer", payload["message"])
            case "response_item", "function_call" | "custom_tool_call" | "local_shell_call":
                self.pending[payload["call_id"]] = payload
            case "response_item", "function_call_output" | "custom_tool_call_output":
                call = self.pending.pop(payload["call_id"])
                tool, given = call.get("name", "shell"), call.get("action") or call.get("input")
                given = given or json.loads(call["arguments"])
                if action_of(tool) == "shell" and isinstance(given, dict):
                    words = given.get("command") or given["cmd"]
                    tool, line = words if words[0] == "apply_patch" else (tool, _line(words))
                    given["command"] = line
                yield tool_entry(tool, given, *_earlier_result(text_of(payload["output"])), payload["call_id"])

    def _item(self, item: Json) -> Iterator[Entry]:
        if item.get("status") == "declined":
            return
        ok = item.get("status") == "completed"
        match item["type"]:
            case "UserMessage":
                yield message_entry("prompt", item["content"])
            case "AgentMessage":
                yield message_entry("answer", item["content"])
            case "CommandExecution":
                command, ok = _line(item["command"]), item.get("exit_code") == 0
                entry = tool_entry("Bash", {"command": command}, item.get("aggregated_output"), ok, item["id"])
                yield entry | {"cwd": item.get("cwd")}
            case "FileChange":
                printed = [item.get("stdout"), item.get("stderr")]
                yield tool_entry("apply_patch", {"changes": item["changes"]}, printed, ok, item["id"])
            case "McpToolCall":
                output = item.get("result") or (item.get("error") or {}).get("message")
                yield tool_entry(
                    f"mcp__{item['server']}__{item['tool']}", item.get("arguments"), output, ok, item["id"]
                )


class Codex(Agent):
    name, title = "codex", "Codex"
    events = (
        ("SessionStart", "start"),
        ("UserPromptSubmit", "prompt"),
        ("SubagentStart", "subagent"),
        ("PreToolUse", "before"),
        ("PostToolUse", "tool"),
        ("Stop", "turn"),
        ("PreCompact", "compact"),
        ("SessionEnd", "end"),
    )
    home_variable, home_name = "CODEX_HOME", ".codex"
    history = "*sessions/**/rollout-*.jsonl"  # Also `archived_sessions`.
    reader = CodexReader

    def event(self, kind: str, payload: Json) -> Event | None:
        in_subagent = "agent_id" in payload
        transcript = payload.get("transcript_path") or ""
        # A subagent has the session's id, but a transcript of its own.
        event = Event(kind, payload.get("session_id"), payload.get("cwd"), "" if in_subagent else transcript)
        event.agent = str(payload.get("agent_id") or "")
        if kind == "before":
            event.entry = tool_entry(payload["tool_name"], payload.get("tool_input"), "", None)
        elif kind == "tool":
            tool, call_id = payload["tool_name"], payload.get("tool_use_id")
            ran: Json = _execution(transcript, call_id or "") if tool == "Bash" else {"exit_code": 0}
            ok = ran["exit_code"] == 0 if "exit_code" in ran else None
            event.entry = tool_entry(tool, payload.get("tool_input"), payload.get("tool_response"), ok, call_id)
            event.entry["cwd"] = ran.get("cwd")
        elif in_subagent:
            return event if kind == "subagent" else None
        elif kind == "start":
            event.source = payload.get("source", "")
            event.context_lost = event.source == "compact"
        elif kind == "prompt":
            event.entry = message_entry("prompt", payload.get("prompt"))
        elif kind == "turn":
            event.entry = message_entry("answer", text_of(payload.get("last_assistant_message")))
            event.can_continue = not payload.get("stop_hook_active")
        return event


def _line(words: list[str] | str) -> str:
    if isinstance(words, str):
        return words
    return words[-1] if len(words) > 2 and words[-2] in ("-lc", "-c", "-Command") else " ".join(words)


def _earlier_result(output: str) -> tuple[str, bool | None]:
    """Parse a command's result in an older rollout. The exit code is in JSON, or in a heading above the output."""
    if output.startswith('{"output"'):
        fields = json.loads(output)
        return fields["output"], fields["metadata"]["exit_code"] == 0
    heading, is_split, rest = output.partition("Output:\n")
    if code := is_split and re.search(r"(?:Exit code:|exited with code) (-?\d+)", heading):
        return rest, code[1] == "0"
    return output, False if re.match(r"[\w ]{0,30}(?:rejected|aborted|failed)", output) else None


def _execution(transcript: str, call_id: str) -> Json:
    """Find a command's exit code and folder at the transcript's end, unless Codex has yet to write them there."""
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
