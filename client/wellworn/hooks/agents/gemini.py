from __future__ import annotations

import os

from wellworn.hooks.agents import Agent, Event, Reader
from wellworn.hooks.calls import message_entry, text_of, tool_entry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from wellworn.hooks.records import Entry, Json


class GeminiReader(Reader):
    """The file is a change log: a message is written again as it grows, and compaction copies old ones."""

    def read(self, row: Json) -> Iterator[Entry]:
        from wellworn.trace.own_words import unwrapped

        if "projectHash" in row and row.get("kind", "main") == "main":
            self.session = row["sessionId"]
        elif "projectHash" in row:
            self.left_out = True
        if "$patch" in row:
            self.pending.pop("prompt", None)
        elif row.get("type") == "user":
            if text := unwrapped(text_of(row["content"])):
                # Only the reply shows whether this is the person's prompt or part of a compaction.
                yield from self._held_prompt()
                self.pending = {"prompt": message_entry("prompt", text) | {"at": row.get("timestamp")}}
        elif row.get("type") == "gemini" and not isinstance(row["content"], str):
            self.pending.pop("prompt", None)
        elif row.get("type") == "gemini":
            yield from self._held_prompt()
            if row["content"] and self._is_new(row["id"]):
                yield message_entry("answer", row["content"])
            for call in row.get("toolCalls", ()):
                if call.get("result") and call["status"] != "cancelled" and self._is_new(call["id"]):
                    response = call["result"][0]["functionResponse"]["response"]
                    output = response.get("output") or response.get("error")
                    yield _call(call["name"], call["args"], output, call["status"] == "success")

    def _held_prompt(self) -> list[Entry]:
        return [self.pending.pop("prompt")] if "prompt" in self.pending else []

    def _is_new(self, key: str) -> bool:
        is_new = key not in self.pending
        self.pending[key] = True
        return is_new


class Gemini(Agent):
    name, title = "gemini", "Gemini CLI"
    events = (
        ("SessionStart", "start"),
        ("BeforeAgent", "prompt"),
        ("BeforeTool", "before"),
        ("AfterTool", "tool"),
        ("AfterAgent", "turn"),
        ("PreCompress", "compact"),
        ("SessionEnd", "end"),
    )
    home_variable, home_name = "GEMINI_CLI_HOME", ".gemini"
    history = "tmp/*/chats/session-*.jsonl"
    reader = GeminiReader

    def home(self) -> str:
        return os.path.join(os.environ.get(self.home_variable) or os.path.expanduser("~"), self.home_name)

    def origin(self, path: str, reader: Reader) -> tuple[str, str]:
        try:
            with open(os.path.join(os.path.dirname(os.path.dirname(path)), ".project_root"), encoding="utf-8") as file:
                return reader.session, file.read().strip()
        except OSError:
            return reader.session, ""

    def event(self, kind: str, payload: Json) -> Event | None:
        # On resume, the start names a stub that is then deleted.
        transcript = None if kind == "start" else payload.get("transcript_path")
        event = Event(kind, payload.get("session_id"), payload.get("cwd"), transcript)
        if kind == "start":
            event.heard = payload.get("source") != "clear"
            # A resumed conversation is rebuilt without what hooks added.
            event.context_lost = payload.get("source") == "resume"
        elif kind == "prompt":
            event.entry = message_entry("prompt", payload.get("prompt"))
        elif kind == "before":
            event.heard = False
            event.entry = tool_entry(payload["tool_name"], payload.get("tool_input"), "", None)
        elif kind == "tool":
            response = payload.get("tool_response") or {}
            ok = not response.get("error")
            event.entry = _call(payload["tool_name"], payload.get("tool_input"), response.get("llmContent"), ok)
        elif kind == "turn":
            event.entry = message_entry("answer", payload.get("prompt_response"))
            event.can_continue = not payload.get("stop_hook_active")
        elif kind == "compact":
            event.context_lost = True
            # "auto" is sent before every model call, whether or not anything is compressed.
            return event if payload.get("trigger") == "manual" else None
        return event

    def refusal(self, kind: str, reason: str) -> Json:
        return {"decision": "deny", "reason": reason}


def _call(tool: str, arguments: object, output: object, ok: bool) -> Entry:
    text = text_of(output).partition("<hook_context>")[0].strip()
    text = text.removeprefix("<untrusted_context>").removesuffix("</untrusted_context>").strip()
    if tool == "run_shell_command":
        lines = text.removeprefix("Output: ").removeprefix("(empty)").rsplit("\n", 4)
        while lines and lines[-1].startswith(("Process Group PGID:", "Background PIDs:", "Signal:", "Exit Code:")):
            status = lines.pop()
            ok = ok and (status == "Exit Code: 0" or not status.startswith(("Exit Code:", "Signal:")))
        text = "\n".join(lines)
    return tool_entry(tool, arguments, text, ok)


AGENT = Gemini()
