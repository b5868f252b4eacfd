from __future__ import annotations

import json
import os
import re

from wellworn.hooks.agents import Agent, Event, Reader, with_notice
from wellworn.hooks.calls import message_entry, text_of, tool_entry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from wellworn.hooks.records import Entry, Json


class CursorReader(Reader):
    """Cursor's transcripts have neither times nor results."""

    def read(self, row: Json) -> Iterator[Entry]:
        blocks = row["message"]["content"]
        text = text_of([block for block in blocks if block["type"] == "text"])
        if row["role"] == "user":
            query = text.partition("<user_query>")[2].rpartition("</user_query>")[0]
            yield message_entry("prompt", query or text)
            return
        yield message_entry("answer", text)
        for block in blocks:
            if block["type"] == "tool_use":
                yield tool_entry(block["name"], block.get("input"), "", None)


class Cursor(Agent):
    name, title = "cursor", "Cursor"
    events = (
        ("sessionStart", "start"),
        ("beforeSubmitPrompt", "prompt"),
        ("preToolUse", "before"),
        ("postToolUse", "tool"),
        ("postToolUseFailure", "tool"),
        ("afterAgentResponse", "turn"),
        ("stop", "finish"),
        ("preCompact", "compact"),
        ("sessionEnd", "end"),
    )
    home_variable, home_name = "CURSOR_CONFIG_DIR", ".cursor"
    history = "projects/*/agent-transcripts/*/*.jsonl"
    reader = CursorReader

    def event(self, kind: str, payload: Json) -> Event | None:
        # User hooks run in ~/.cursor, and on Windows a root reads /c:/repo.
        root = re.sub(r"^/(?=\w:)", "", next(iter(payload.get("workspace_roots") or ()), ""))
        session = payload.get("conversation_id") or payload.get("session_id")
        event = Event(kind, session, root, payload.get("transcript_path"))
        event.context_lost = kind == "compact"
        if kind == "prompt":
            event.entry = message_entry("prompt", payload.get("prompt"))
        elif kind == "turn":
            event.entry = message_entry("answer", payload.get("text"))
        elif kind == "finish":
            event.can_continue = payload.get("status") == "completed" and not payload.get("loop_count")
        elif kind == "before":
            event.heard = False
            event.entry = tool_entry(payload["tool_name"], payload.get("tool_input"), "", None)
        elif payload.get("is_interrupt") or payload.get("failure_type") == "permission_denied":
            return None
        elif kind == "tool" and "error_message" in payload:
            event.heard = False
            event.entry = tool_entry(payload["tool_name"], payload.get("tool_input"), payload["error_message"], False)
        elif kind == "tool":
            event.entry = tool_entry(
                payload["tool_name"], payload.get("tool_input"), *_result(payload.get("tool_output"))
            )
        return event

    def origin(self, path: str, reader: Reader) -> tuple[str, str]:
        slug, _, session, _ = path.split(os.sep)[-4:]
        return session, _folder_with_slug(os.sep, slug.strip("-"))

    def output(self, name: str, context: str, notice: str) -> Json:
        shown: Json = {"additional_context": with_notice(context, notice)}
        return shown | {"continue": True} if name == "beforeSubmitPrompt" else shown

    def refusal(self, kind: str, reason: str) -> Json:
        return {"permission": "deny", "agent_message": reason} if kind == "before" else {"followup_message": reason}


def _folder_with_slug(parent: str, slug: str) -> str:
    """Find the folder that a slug names.

    A slug has dashes for all but letters and digits, so only the disk can tell.
    """
    if not slug:
        return parent
    try:
        names = os.listdir(parent)
    except OSError:
        return ""
    for name in names:
        part = re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")
        matches = part and f"{slug}-".startswith(f"{part}-")
        if matches and (found := _folder_with_slug(os.path.join(parent, name), slug[len(part) :].lstrip("-"))):
            return found
    return ""


def _result(output: object) -> tuple[object, bool]:
    try:
        fields = json.loads(output) if isinstance(output, str) else output
    except ValueError:
        return output, True
    if isinstance(fields, dict) and "exitCode" in fields:
        return [fields.get(key) for key in ("output", "stdout", "stderr")], fields["exitCode"] == 0
    return output, True


AGENT = Cursor()
