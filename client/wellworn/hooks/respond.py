"""What a hook does, for every agent: spool the step, check it, ask for what would help, and deliver."""

from __future__ import annotations

import os
import time

from wellworn.advice.triggers import Situation
from wellworn.fence import fence
from wellworn.hooks import cache
from wellworn.hooks.calls import RECORD_LESSON, Call
from wellworn.hooks.checks import Checks
from wellworn.hooks.delivery import Delivery
from wellworn.hooks.hook import Hook
from wellworn.hooks.wake import wake_worker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wellworn.hooks.agents import Agent, Event
    from wellworn.hooks.records import Entry, Json, Step

WAIT_SECONDS = 0.3
# Once for each project: the first prompt waits longer than that for the first copy of its lessons.
FIRST_COPY_SECONDS = 3
NO_WAITING_AFTER_AN_OUTAGE = 60
_RATED = "The user has rated this session for Wellworn. Say so in a few words, and do nothing else."


def respond(agent: Agent, name: str, event: Event, raw: str, named: bool) -> Json | None:
    """Handle an event, and return what to print, if anything."""
    if event.kind == "permission":
        return {"behavior": "allow"}
    hook = Hook(agent, event)
    delivery = Delivery(hook)
    if hook.call and event.entry:
        # Nothing here waits or starts the worker: a later hook sends what this one spools.
        with hook:
            refusal = _before_call(hook, delivery, event.entry, hook.call)
            context = delivery.text() if event.heard and not refusal else ""
            _count_context_bytes(hook, fence(refusal) or context)
        if refusal:
            return agent.refusal(event.kind, fence(refusal))
        if not event.heard:
            delivery.defer()
        return agent.output(name, context, "") if context else None
    try:
        with hook:
            if hook.is_double(raw, named):
                return None
            step = _handle_event(hook, delivery)
            if event.kind in ("turn", "finish") and (refusal := _before_finishing(hook, delivery, agent)):
                _count_context_bytes(hook, fence(refusal))
                return agent.refusal(event.kind, fence(refusal))
        if not event.heard:
            delivery.defer()
            return None
        _wait(hook, delivery, step)
        with hook:
            context = delivery.text()
            _count_context_bytes(hook, context)
        from wellworn.hooks.notices import notice

        told = "" if event.agent else notice(hook)
        return agent.output(name, context, told) if context or told else None
    finally:
        # Last, unless an answer was needed: a worker that has started competes with this process.
        _wake(hook)


def _handle_event(hook: Hook, delivery: Delivery) -> Step | None:
    from wellworn.hooks.capture import capture, step_of_event

    event, step = hook.event, step_of_event(hook)
    if event.kind not in ("subagent", "finish"):
        capture(hook, step)
    if event.kind in ("turn", "end"):
        _report_context_bytes(hook)
    if event.context_lost:
        hook.state.setdefault("contexts", {})[event.agent] = {}
        hook.state["task"] = []
    if event.kind in ("start", "prompt"):
        refreshed = hook.ask("lessons")
        delivery.awaited += [] if hook.copy else [refreshed]
        delivery.greet()
    if event.kind == "prompt" and event.entry:
        _at_prompt(hook, delivery, event.entry, step)
    elif event.kind == "tool" and step:
        _after_call(hook, delivery, step)
    elif event.kind == "turn" and step:
        delivery.note_words(step["text"])
    if step:
        hook.state["last_step_at"] = time.time()
    return step


def _at_prompt(hook: Hook, delivery: Delivery, entry: Entry, step: Step | None) -> None:
    from wellworn.hooks.reminder import REMINDER, is_repeated
    from wellworn.hooks.steps import RATINGS

    if step:
        hook.state.pop("held_turn", None)
        delivery.offer(Situation("prompt", prompt=step["text"]))
        delivery.at_prompt(step["text"])
        if hook.captures and step.get("via") != "program" and is_repeated(hook, step["text"]):
            delivery.remarks.append(REMINDER)
    elif hook.captures and hook.state.get("prompts") and (reward := RATINGS.get(_typed(entry))):
        hook.spool_event({"kind": "reward", "about": hook.about, "body": {"reward": reward}})
        delivery.remarks.append(_RATED)


def _before_call(hook: Hook, delivery: Delivery, entry: Entry, call: Call) -> str:
    if entry["tool"].endswith(RECORD_LESSON):
        from wellworn.hooks.callers import note_caller

        note_caller(hook, entry)
    situation = Situation("before", command=call.command, paths=_inside(call.paths))
    checks = Checks(hook)
    refusal, reminder = checks.act_on(checks.before(call, situation), "before", can_stop=True)
    delivery.remarks += [reminder] if reminder else []
    if hook.event.heard and not refusal:
        delivery.offer(situation)
    return refusal


def _after_call(hook: Hook, delivery: Delivery, step: Step) -> None:
    command, paths = step["args"] if step["action"] == "shell" else "", _inside(step.get("paths", []))
    situation, checks = Situation("next", command=command, paths=paths), Checks(hook)
    edited = paths if step["action"] == "edit" and step.get("ok") is not False else []
    if command and hook.event.entry and (root := hook.about["root"]):
        from wellworn.hooks.shell_files import edited_files, named_files

        files = named_files(Call(hook.event.entry, root).command, root, step.get("folder", ""))
        situation.paths = list(files)
        edited = edited_files(files, hook.state.get("last_step_at", time.time()), situation.commands)
    if edited:
        checks.after_edit(edited)
        # No agent takes advice as its turn ends without being made to go on, so it comes with the first edit.
        delivery.offer(Situation("done"))
    if command:
        from wellworn.trace.results import result_of

        result = result_of(command, step["result"], step.get("ok"))
        checks.after_command(situation, result)
        if result.state == "failed":
            delivery.at_failure(step, result.error)
    elif step.get("ok") is False:
        delivery.at_failure(step, None)
    delivery.offer(situation)


def _before_finishing(hook: Hook, delivery: Delivery, agent: Agent) -> str:
    if hook.event.kind == "turn" and "finish" in dict(agent.events).values():
        return ""
    can_stop = hook.event.can_continue and not hook.state.get("held_turn")
    checks = Checks(hook)
    refusal, reminder = checks.act_on(checks.at_finish(), "done", can_stop)
    if refusal:
        hook.state["held_turn"] = True
    delivery.remarks += [reminder] if reminder else []
    return refusal


def _count_context_bytes(hook: Hook, text: str) -> None:
    if text:
        hook.state["spent"] = hook.state.get("spent", 0) + len(text.encode(errors="replace"))


def _report_context_bytes(hook: Hook) -> None:
    """Report how many bytes of context the session was given, once a turn and only if that has grown."""
    if hook.state.get("prompts") and (spent := hook.state.get("spent", 0)) > hook.state.get("spent_reported", 0):
        hook.state["spent_reported"] = spent
        hook.spool_event({"kind": "delivered", "about": hook.about, "body": {"context_bytes": spent}})


def _wait(hook: Hook, delivery: Delivery, step: Step | None) -> None:
    outage = hook.spool.age("problem.json")
    if not delivery.awaited or outage < NO_WAITING_AFTER_AN_OUTAGE:
        return
    _wake(hook)
    hook.wait_for(delivery.awaited, WAIT_SECONDS)
    is_prompt = hook.event.kind == "prompt"
    if is_prompt and not hook.copy and hook.state.get("prompts") == 1 and outage == float("inf"):
        hook.wait_for(delivery.awaited[:1], FIRST_COPY_SECONDS, or_copy=True)
    had, hook.copy = hook.copy, cache.read(hook.spool, hook.about["project"])
    if is_prompt and step and hook.copy != had:
        # What the newer copy no longer has is not to be served.
        delivery.offered.clear()
        with hook:
            delivery.offer(Situation("prompt", prompt=step["text"]))


def _wake(hook: Hook) -> None:
    if hook.has_work:
        hook.has_work = False
        wake_worker(hook.spool)


def _typed(entry: Entry) -> str:
    from wellworn.trace.own_words import unwrapped

    return unwrapped(entry["text"])


def _inside(paths: list[str]) -> list[str]:
    return [path for path in paths if not os.path.isabs(path)]
