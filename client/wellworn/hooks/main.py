"""`wellworn-hook HARNESS EVENT`. Whatever happens it exits 0, since other codes block the person's prompt."""

from __future__ import annotations

import gc
import json
import os
import sys

from wellworn.hooks.agents import HARNESSES, agent_named
from wellworn.hooks.spool import hooks_folder, now

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wellworn.hooks.records import Json

_STDIN_PATIENCE = 0.5
_USAGE = f"Usage: wellworn-hook {'|'.join(HARNESSES)} EVENT < PAYLOAD\nAgents run this. See `wellworn hooks --help`.\n"


def main() -> None:
    # The process is over in milliseconds.
    gc.disable()
    try:
        harness, name = [*sys.argv[1:], "", ""][:2]
        if harness in HARNESSES:
            run(harness, name)
        else:
            sys.stderr.write(_USAGE)
    finally:
        # Also skips the interpreter's clean-up, a tenth of a hook's time.
        os._exit(0)


def run(harness: str, name: str) -> None:
    last: Json = {"event": name, "at": now()}
    try:
        if shown := _handle(harness, name, _read_payload()):
            sys.stdout.buffer.write(json.dumps(shown, ensure_ascii=False).encode(errors="replace"))
            sys.stdout.buffer.flush()
    except Exception as error:
        from wellworn.redaction import redact

        last["error"] = redact(f"{type(error).__name__}: {error}")[:500]
    (hooks_folder() / "last").write(f"{harness}.json", last)


def _handle(harness: str, name: str, raw: str) -> Json | None:
    from wellworn.hooks.respond import respond

    payload = json.loads(raw)
    if not isinstance(payload, dict):
        raise ValueError("the payload is not a JSON object")
    if harness == "claude-code" and ("cursor_version" in payload or "CURSOR_VERSION" in os.environ):
        # Cursor also runs Claude Code's hooks. As Cursor's own, the second copy of an event is recognised.
        harness, name = "cursor", payload.get("hook_event_name", "")
    elif harness in ("claude-code", "copilot") and _is_from_vscode(payload):
        harness, name = "vscode", payload.get("hook_event_name") or payload["hookEventName"]
    agent = agent_named(harness)
    if name == "UserPromptExpansion":
        from wellworn.hooks.slash_commands import answer

        context = answer(payload)
        return agent.output(name, context, "") if context else None
    kind = dict(agent.events).get(name)
    event = agent.event(kind, payload) if kind else None
    if event is None:
        return None
    if not event.session:
        raise ValueError("the payload names no session")
    # A payload that names its call or its moment cannot rightly come twice.
    return respond(agent, name, event, raw, named="tool_use_id" in payload or "timestamp" in payload)


def _is_from_vscode(payload: Json) -> bool:
    """Whether VS Code sent this.

    It runs Claude Code's and Copilot's hooks, with payloads that name their time and event.
    """
    is_named = "timestamp" in payload and ("hook_event_name" in payload or "hookEventName" in payload)
    # Copilot CLI sends the same to hooks in Claude Code's format, but for the result.
    return is_named and "tool_result" not in payload and "COPILOT_CLI" not in os.environ


def _read_payload() -> str:
    """Read to the end of stdin or, since some agents leave it open, to the end of the object."""
    received = bytearray()
    while _is_readable(0) or (not _is_whole(received) and _is_readable(_STDIN_PATIENCE)):
        if not (chunk := os.read(0, 1 << 20)):
            break
        received += chunk
    if not received.strip():
        raise ValueError("nothing came on stdin")
    return _decoded(received)


def _is_whole(received: bytearray) -> bool:
    try:
        return received[-8:].rstrip().endswith(b"}") and isinstance(json.loads(_decoded(received)), dict)
    except ValueError:
        return False


def _decoded(received: bytearray) -> str:
    return received.decode(errors="replace").lstrip("\ufeff")


def _is_readable(patience: float) -> bool:
    if sys.platform == "win32":
        return patience > 0  # Its pipes cannot be polled.
    import select

    return bool(select.select([0], [], [], patience)[0])
