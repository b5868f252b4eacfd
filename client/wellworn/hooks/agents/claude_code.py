from __future__ import annotations

import json
import os
import re

from wellworn.hooks.agents import Agent, Event, Reader
from wellworn.hooks.calls import message_entry, text_of, tool_entry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from wellworn.hooks.records import Entry, Json

# Filed as user turns, but written by Claude Code.
_NOT_THE_PERSON = ("<task-notification>", "<command-name>", "[Request interrupted by user")
# An app that wraps Claude Code passes on what its user typed through the SDK.
_TYPED = ("user", "typed", "queued", "sdk")
_DECLINED, _REASON, _NOTE = "The user doesn't want", "the user said:", "\n\nNote: The user's next message"


class ClaudeCodeReader(Reader):
    """`pending` holds calls by their ids, and under `queue` what was typed while the agent worked."""

    def read(self, row: Json) -> Iterator[Entry]:
        if row["type"] in ("queue-operation", "attachment"):
            yield from self._queued(row)
        if row["type"] not in ("user", "assistant"):
            return
        self.session, self.cwd = self.session or row.get("sessionId", ""), self.cwd or row.get("cwd", "")
        self.opening = self.opening or str(row.get("uuid") or "")
        self.sessions |= {row.get("sessionId"), (row.get("forkedFrom") or {}).get("sessionId")}
        content = row["message"]["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        texts = [block["text"] for block in blocks if block["type"] == "text"]
        self.left_out = True
        if any(row.get(mark) for mark in ("isMeta", "isCompactSummary", "isSidechain", "isApiErrorMessage")):
            return
        if row["type"] == "assistant":
            self.pending.pop("passed on", None)
            if texts and row["message"].get("model") != "<synthetic>":
                yield message_entry("answer", texts)
            calls = (block for block in blocks if block["type"] == "tool_use")
            self.pending |= {call["id"]: call | {"cwd": row.get("cwd")} for call in calls}
        elif results := [block for block in blocks if block["type"] == "tool_result"]:
            yield from self._results(results)
        elif (row.get("origin") or {}).get("kind") != "task-notification" and (prompt := _prompt(texts)):
            waiting = [text for text in self.pending.get("queue", ()) if text not in "\n".join(texts)]
            self.pending.clear()
            self._keep_queue(waiting)
            yield prompt

    def _results(self, results: list[Json]) -> Iterator[Entry]:
        for result in results:
            output = _without_exit_code(text_of(result.get("content")))
            if not (call := self.pending.pop(result["tool_use_id"], None)):
                continue
            entry = tool_entry(call["name"], call.get("input"), output, not result.get("is_error"), call["id"])
            yield entry | {"cwd": call["cwd"]}
            if result.get("is_error") and text_of(result.get("content")).startswith(_DECLINED) and _REASON in output:
                yield message_entry("prompt", output.partition(_REASON)[2].partition(_NOTE)[0]) | {"via": "declined"}

    def _queued(self, row: Json) -> Iterator[Entry]:
        """Read a message that was queued within a turn, and so has no user row.

        It is removed from the queue and, in later versions, also attached.
        """
        queue, attached = self.pending.get("queue", []), row.get("attachment", {})
        is_attached = attached.get("type") == "queued_command" and attached.get("commandMode", "prompt") == "prompt"
        text = text_of(attached.get("prompt") or row.get("content")).strip()
        is_typed = not text.startswith("/") and not attached.get("isMeta") and bool(_prompt([text]))
        if row.get("operation") == "enqueue" and is_typed:
            self._keep_queue([*queue, text])
        elif row.get("operation") == "popAll":
            self._keep_queue([])
        elif (row.get("operation") == "remove" or is_attached) and (is_typed or (queue and not text)):
            text = text or queue[0]
            self._keep_queue([each for each in queue if each != text])
            if text not in self.pending.setdefault("passed on", []):
                self.pending["passed on"].append(text)
                yield message_entry("prompt", text) | {"via": "queued"}

    def _keep_queue(self, queue: list[str]) -> None:
        self.pending["queue"] = queue
        if not queue:
            del self.pending["queue"]


class ClaudeCode(Agent):
    name, title = "claude-code", "Claude Code"
    events = (
        ("SessionStart", "start"),
        ("UserPromptSubmit", "prompt"),
        ("SubagentStart", "subagent"),
        ("PreToolUse", "before"),
        ("PostToolUse", "tool"),
        ("PostToolUseFailure", "tool"),
        ("Stop", "turn"),
        ("PreCompact", "compact"),
        ("SessionEnd", "end"),
    )
    home_variable, home_name = "CLAUDE_CONFIG_DIR", ".claude"
    history = "projects/*/*.jsonl"
    reader = ClaudeCodeReader

    def event(self, kind: str, payload: Json) -> Event | None:
        if "timestamp" in payload and "transcript_path" not in payload:
            return None  # Copilot, which runs a repository's Claude Code hooks beside its own.
        event = Event(kind, payload.get("session_id"), payload.get("cwd"), payload.get("transcript_path"))
        event.agent = str(payload.get("agent_id") or "")
        if kind == "start":
            event.source = payload.get("source", "")
            event.context_lost = event.source == "compact"
        elif kind == "prompt":
            event.entry = _prompt([text_of(payload.get("prompt"))])
            if event.entry and payload.get("source", "user") not in _TYPED:
                event.entry["via"] = "program"
            return event if event.entry else None
        elif kind == "before":
            event.entry = tool_entry(payload["tool_name"], payload.get("tool_input"), "", None)
        elif kind == "tool":
            failed = "error" in payload
            output = _without_exit_code(text_of(payload["error"])) if failed else _output(payload.get("tool_response"))
            ok = None if payload.get("is_interrupt") else not failed
            event.entry = tool_entry(
                payload["tool_name"], payload.get("tool_input"), output, ok, payload.get("tool_use_id")
            )
        elif kind == "turn":
            event.entry = message_entry("answer", payload.get("last_assistant_message"))
            event.can_continue = not payload.get("stop_hook_active")
        return event

    def origin(self, path: str, reader: Reader) -> tuple[str, str]:
        # The rows that a fork copied may still name their first session.
        return os.path.basename(path).removesuffix(".jsonl"), reader.cwd


def _prompt(texts: list[str]) -> Entry | None:
    from wellworn.trace.own_words import unwrapped

    text = "\n".join(text for text in texts if not text.lstrip().startswith(_NOT_THE_PERSON))
    if text.startswith("<command-message>"):
        text = " ".join(re.findall(r"(?s)<command-(?:name|args)>(.*?)(?:</command-|\Z)", text))
    text = unwrapped(text)
    return message_entry("command" if text.startswith("/wellworn:") else "prompt", text) if text else None


def _output(response: object) -> str:
    if not isinstance(response, dict):
        return text_of(response)
    if "stdout" in response:
        return text_of([response["stdout"], response.get("stderr")])
    if "filePath" in response:
        return ""  # An edit's response repeats the whole file.
    return text_of(response.get("file", response)) or json.dumps(response, ensure_ascii=False)


def _without_exit_code(error: str) -> str:
    return error.partition("\n")[2] if error.startswith("Exit code ") else error


AGENT = ClaudeCode()
