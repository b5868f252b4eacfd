from __future__ import annotations

import os
import re
import sys

from wellworn.hooks.agents import Agent, Event, Reader
from wellworn.hooks.calls import message_entry, text_of, tool_entry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from wellworn.hooks.records import Entry, Json

# VS Code tells the model that a background command has finished as if the person had typed it.
_NOTIFICATION = r"\[Terminal \S+ notification"
_NEVER_RAN = r"The user (?:chose to skip|has cancelled|cancelled) the tool"
_OUTCOME_HIDDEN = r"running in terminal|still running|timed out|moved to the background|user manually edited"


class VsCodeReader(Reader):
    """Its transcripts call a command that failed a success, and keep no output."""

    def read(self, row: Json) -> Iterator[Entry]:
        data = row["data"]
        match row["type"]:
            case "session.start":
                self.session, self.cwd = data["sessionId"], data.get("context", {}).get("cwd", "")
            case "user.message" if not re.match(_NOTIFICATION, data["content"]):
                yield message_entry("prompt", data["content"])
            case "assistant.message" if data.get("content"):
                yield message_entry("answer", data["content"])
            case "tool.execution_start":
                yield tool_entry(data["toolName"], data.get("arguments"), "", None)


class VsCode(Agent):
    name, title = "vscode", "VS Code"
    events = (
        ("SessionStart", "start"),
        ("SubagentStart", "subagent"),
        ("UserPromptSubmit", "prompt"),
        ("PreToolUse", "before"),
        ("PostToolUse", "tool"),
        ("Stop", "turn"),
        ("PreCompact", "compact"),
    )
    history = "workspaceStorage/*/GitHub.copilot-chat/transcripts/*.jsonl"
    reader = VsCodeReader

    def home(self) -> str:
        variable, usual = {
            "darwin": ("", "~/Library/Application Support"),
            "win32": ("APPDATA", "~/AppData/Roaming"),
        }.get(sys.platform, ("XDG_CONFIG_HOME", "~/.config"))
        return os.path.join(os.environ.get(variable) or os.path.expanduser(usual), "Code", "User")

    def event(self, kind: str, payload: Json) -> Event | None:
        if "COPILOT_CLI" in os.environ:
            return None  # It reads the same folder of hooks, and has its own there.
        session = payload.get("session_id") or payload.get("sessionId")
        event = Event(kind, session, payload.get("cwd"), payload.get("transcript_path"))
        event.agent = str(payload.get("agent_id") or "")
        event.can_continue = kind == "turn" and not payload.get("stop_hook_active")
        event.context_lost = kind == "compact"
        if kind == "prompt":
            if re.match(_NOTIFICATION, text_of(payload.get("prompt"))):
                return None
            # What this hook prints is not documented to reach the model, so it waits for the next call.
            event.entry, event.heard = message_entry("prompt", payload.get("prompt")), False
        elif kind == "before":
            event.entry = tool_entry(payload["tool_name"], payload.get("tool_input"), "", None)
        elif kind == "tool":
            output = text_of(payload.get("tool_response"))
            if re.match(_NEVER_RAN, output):
                return None
            ok = _worked(payload["tool_input"], output) if payload["tool_name"] == "run_in_terminal" else True
            event.entry = tool_entry(payload["tool_name"], payload.get("tool_input"), output, ok)
        return event

    def refusal(self, kind: str, reason: str) -> Json:
        refusal = super().refusal(kind, reason)
        return refusal if kind == "before" else {"hookSpecificOutput": {"hookEventName": "Stop", **refusal}}


def _worked(arguments: Json, output: str) -> bool | None:
    """Whether a command worked.

    VS Code adds a line for a failing exit code, but only in a shell that tells it the code.
    """
    from wellworn.trace.results import result_of

    if re.search(r"(?m)^Command exited with code [1-9]\d*\r?$", output[-1000:]):
        return False
    in_background = arguments.get("isBackground") or arguments.get("mode") == "async"
    if in_background or re.search(_OUTCOME_HIDDEN, output[:1000] + output[-500:]):
        return None
    return None if result_of(text_of(arguments.get("command")), output, None).state == "failed" else True


AGENT = VsCode()
