"""Writes a hook's event to the spool."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wellworn.hooks.hook import Hook
    from wellworn.hooks.records import Record, Step

PROMPTS_BETWEEN_NOTES = 5


def step_of_event(hook: Hook) -> Step | None:
    event, state = hook.event, hook.state
    began_in = event.cwd
    if not event.agent:
        # Claude Code names the folder in which a command ended.
        began_in, state["cwd"] = state.get("cwd", event.cwd), event.cwd
    if not event.entry or event.entry["kind"] == "command":
        return None
    from wellworn.hooks.steps import step_of

    may_have_moved = began_in != event.cwd and "cd " in str(event.entry.get("input"))
    cwd = event.entry.get("cwd") or (began_in if may_have_moved else event.cwd)
    return step_of(event.entry | {"cwd": cwd, "agent": event.agent}, hook.about["root"])


def capture(hook: Hook, step: Step | None) -> None:
    event, state = hook.event, hook.state
    is_prompt = event.kind == "prompt" and step is not None
    state["prompts"] = state.get("prompts", 0) + is_prompt
    if not hook.captures:
        # `uncaptured` stays, and keeps the session out of imported history.
        state.update({"paused": True, "uncaptured": True})
        return
    is_fork = _is_fork(hook)
    state.setdefault("started_at", hook.about["at"])
    record: Record = {"kind": event.kind, "about": hook.about, "step": step}
    if event.entry:
        record.update({"call_id": event.entry.get("id"), "is_command": event.entry["kind"] == "command"})
    # Copilot may create its transcript, which alone has the answer, only after its last hook.
    exists = os.path.isfile(event.transcript)
    if exists or (event.transcript and event.kind == "turn" and not step):
        size = os.path.getsize(event.transcript) if exists else 0
        record["transcript"] = {"path": os.path.abspath(event.transcript), "size": size}
    record["skip_earlier"] = state.pop("paused", False) or is_fork
    record["starter"] = hook.settings.starter and bool(hook.about["project"]) and not state.get("starter")
    state["starter"] = event.kind != "end"
    # A turn that was interrupted has no end, so the next prompt stands for it.
    answered = state["prompts"] - (event.kind != "turn")
    if answered - state.get("noted", 0) >= PROMPTS_BETWEEN_NOTES:
        record["note"], state["noted"] = True, answered
    hook.spool_event(record)
    if is_prompt or event.kind == "start":
        # A session that has only been launched is the latest only until one has had a prompt.
        hook.spool.write("prompted.json" if is_prompt else "started.json", {"key": hook.key, **hook.caller})


def _is_fork(hook: Hook) -> bool:
    """Whether a session starts as another's copy, whose past may have been forgotten or kept from us.

    An agent may call that a resume, and then only the copied rows tell.
    """
    event = hook.event
    if event.source != "resume" or "started_at" in hook.state or not os.path.isfile(event.transcript):
        return event.source == "fork"
    from wellworn.hooks.agents import agent_named
    from wellworn.hooks.entries import read_entries

    reader = agent_named(hook.about["harness"]).reader()
    next(read_entries(reader, event.transcript, {}), None)
    return reader.session not in ("", event.session)
