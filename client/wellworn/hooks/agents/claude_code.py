from __future__ import annotations

import json
import os
import re

from wellworn.hooks.agents import Agent, Event, Reader
from wellworn.hooks.steps import called, said, text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator

    from wellworn.hooks.steps import Json

# Filed as user turns, but written by Claude Code.
_NOT_THE_PERSON = (
    *("<task-notification>", "<local-command-", "<command-name>", "<bash-", "<system-reminder>", "<ide_"),
    "[Request interrupted by user",
)
# Filed as errors, but the call was declined or interrupted, and teaches nothing.
_NEVER_RAN = ("The user doesn't want", "[Request interrupted", "Permission to use", "Claude requested permissions")


class ClaudeCodeReader(Reader):
    def read(self, row: Json) -> Iterator[Json]:
        if row["type"] not in ("user", "assistant"):
            return
        self.session, self.cwd = row.get("sessionId", ""), self.cwd or row.get("cwd", "")
        if any(row.get(mark) for mark in ("isMeta", "isCompactSummary", "isSidechain", "isApiErrorMessage")):
            return
        content = row["message"]["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        texts = [block["text"] for block in blocks if block["type"] == "text"]
        if row["type"] == "assistant":
            if texts and row["message"].get("model") != "<synthetic>":
                yield said("answer", texts)
            self.pending |= {block["id"]: block for block in blocks if block["type"] == "tool_use"}
        elif results := [block for block in blocks if block["type"] == "tool_result"]:
            for result in results:
                call = self.pending.pop(result["tool_use_id"], None)
                output = _without_exit_code(text_of(result.get("content")))
                if call and not (result.get("is_error") and output.startswith(_NEVER_RAN)):
                    entry = called(call["name"], call.get("input"), output, not result.get("is_error"), call["id"])
                    yield entry | {"cwd": row.get("cwd")}
        elif (row.get("origin") or {}).get("kind") != "task-notification" and (prompt := _prompt(texts)):
            self.pending.clear()
            yield prompt


class ClaudeCode(Agent):
    name, title = "claude-code", "Claude Code"
    events = (
        ("SessionStart", "start"),
        ("UserPromptSubmit", "prompt"),
        ("PostToolUse", "tool"),
        ("PostToolUseFailure", "tool"),
        ("Stop", "turn"),
        ("PreCompact", "compact"),
        ("SessionEnd", "end"),
    )
    loads = ("CLAUDE.md", ".claude/", "~/.claude/")
    home_variable, home_name = "CLAUDE_CONFIG_DIR", ".claude"
    history = "projects/*/*.jsonl"
    reader = ClaudeCodeReader

    def event(self, kind: str, payload: Json) -> Event | None:
        if "timestamp" in payload and "transcript_path" not in payload:
            return None  # Copilot, which runs a repository's Claude Code hooks beside its own.
        event = Event(kind, payload.get("session_id"), payload.get("cwd"), payload.get("transcript_path"))
        event.in_subagent = "agent_id" in payload
        if kind == "start":
            event.source = payload.get("source", "")
            event.context_lost = event.source == "compact"
        elif kind == "prompt":
            event.entry = _prompt([text_of(payload.get("prompt"))])
            return event if event.entry else None
        elif kind == "tool":
            failed = "error" in payload
            output = _without_exit_code(text_of(payload["error"])) if failed else _output(payload.get("tool_response"))
            ok = None if payload.get("is_interrupt") else not failed
            event.entry = called(
                payload["tool_name"], payload.get("tool_input"), output, ok, payload.get("tool_use_id")
            )
        elif kind == "turn":
            event.entry = said("answer", payload.get("last_assistant_message"))
        return event

    def loads_itself(self, name: str, present: Collection[str]) -> bool:
        has_its_own = "CLAUDE.md" in present or ".claude/CLAUDE.md" in present
        return super().loads_itself(name, present) or (name == "AGENTS.md" and not has_its_own)

    def origin(self, path: str, reader: Reader) -> tuple[str, str]:
        return reader.session or os.path.basename(path).removesuffix(".jsonl"), reader.cwd


def _prompt(texts: list[str]) -> Json | None:
    text = "\n".join(text for text in texts if not text.lstrip().startswith(_NOT_THE_PERSON))
    if text.startswith("<command-message>"):
        text = " ".join(re.findall(r"(?s)<command-(?:name|args)>(.*?)(?:</command-|\Z)", text))
    return said("command" if text.startswith("/wellworn:") else "prompt", text) if text else None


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
