"""`record_lesson` through the bridge. It knows the session, sends the quoted step first, and needs no server."""

from __future__ import annotations

import json
import os
import re
import time
from contextlib import suppress

from wellworn.errors import Refused, WellwornError
from wellworn.hooks import cache
from wellworn.hooks.agents import agent_named
from wellworn.hooks.entries import read_entries
from wellworn.hooks.flush import flush
from wellworn.hooks.refresh import refresh_copies
from wellworn.hooks.server import Unavailable, without_nulls
from wellworn.hooks.spool import Spool, now, session_key
from wellworn.hooks.steps import public, step_of
from wellworn.redaction import redact, redact_values
from wellworn.trace.own_words import own_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wellworn.advice.cards import Card, Trigger
    from wellworn.hooks.records import Caller, Entry, Json, Record, Step
    from wellworn.settings import Settings

_AROUND, _BETWEEN = 200, r"\W{1,20}"
# For a worker that is still sending. After that the lesson waits behind it.
_PATIENCE = 3
_NESTED = ("on", "check", "paths", "everywhere")


def record_lesson(settings: Settings, caller: Caller, arguments: Json) -> str:
    """Record a lesson, and return what to tell the agent. Raises with the reason if the lesson is refused."""
    spool, about, lesson = Spool(settings), caller["about"], _lesson(arguments)
    key = session_key(about["harness"], about["external_id"])
    state = (spool.sessions / key).read("hook.json")
    if not caller["captures"] or settings.switched_off(about["project"]) or state.get("paused"):
        raise WellwornError("Capture is off here, so nothing is recorded. The user can run `wellworn lesson add`.")
    # The transcript also holds what was said while capture was off.
    is_quoted = _spool_quote(spool, caller | {"transcript": ""} if state.get("uncaptured") else caller, lesson)
    server = flush(settings, patience=_PATIENCE)
    try:
        if key in spool.waiting.names() or (not server.has_answered and spool.events.names()):
            raise Unavailable("The session's steps have not been sent.")
        made = server.write("POST", "/lessons", lesson, about)
    except Unavailable:
        spool.events.add({"kind": "lessons", "about": about, "body": lesson | {"late": True}})
        if is_quoted or _is_quote_in_spool(spool, key, lesson):
            _add_to_copy(spool, key, about["project"], lesson)
        # A worker that is running looks for this before it ends.
        os.close(spool.open("wake"))
        return "Kept on this machine. The server will check the lesson when it has the session."
    except Refused as error:
        raise WellwornError(f"Not recorded. {error}") from error
    (spool.sessions / key / "answers").add({"recorded": made["id"]})
    refresh_copies(settings)
    whose = "the user" if made["scope"] == "mine" else f"the {made['scope']}"
    return f"Recorded as {made['id']}, for {whose} ({made['state']}). Carry on with the task."


def _lesson(arguments: Json) -> Json:
    """Validate and redact the tool's arguments.

    Clients send null for what they leave out, and some send nested values as JSON text.
    """
    lesson = without_nulls({name: value for name, value in arguments.items() if name != "session_id" and value != ""})
    for name in _NESTED:
        with suppress(ValueError, TypeError, KeyError):
            lesson[name] = json.loads(lesson[name])
    if not all(isinstance(lesson.get(name), str) and lesson[name].strip() for name in ("kind", "text", "quote")):
        raise WellwornError("Give `kind`, `text` and `quote`, each as text.")
    return {
        name: redact_values(without_nulls(each) if isinstance(each, dict) else each) for name, each in lesson.items()
    }


def _spool_quote(spool: Spool, caller: Caller, lesson: Json) -> bool:
    """Have the worker read what no hook has seen yet, and add the quoted part of a step that was shortened.

    Answers whether the quote was found.
    """
    about, path = caller["about"], caller["transcript"]
    quote, is_found = _pattern(lesson["quote"]), False
    if not os.path.isfile(path):
        return False
    record: Record = {"kind": "quote", "about": about | {"at": now()}}
    record["transcript"] = {"path": path, "size": os.path.getsize(path)}
    for entry in read_entries(agent_named(about["harness"]).reader(), path, {}):
        part = _part(entry, quote, lesson["kind"])
        if part and (step := step_of(entry, about["root"])) and step.get("via") != "program":
            is_found, field = True, "result" if step["kind"] == "tool" else "text"
            if re.search(quote, str(step.get(field))):
                record["step"] = None
                break
            record["step"] = _as_step(step, part)
    spool.events.add(record)
    return is_found


def _is_quote_in_spool(spool: Spool, key: str, lesson: Json) -> bool:
    """Whether the quote is in a prompt that is still in the spool.

    Some agents write their transcript late, or keep none.
    """
    unsent = (spool.sessions / key).read("trace.json").get("outbox", ())
    steps = [step for kind, step in unsent if kind == "step"]
    steps += filter(None, (spool.events.read(name).get("step") for name in spool.events.names()))
    prompts = (step["text"] for step in steps if step["kind"] == "prompt")
    return any(re.search(_pattern(lesson["quote"]), own_words(text)) for text in prompts)


def _pattern(quote: str) -> str:
    """A regex that finds a quote by its words. Models copy neither case, spacing nor punctuation faithfully."""
    return "(?i)" + (_BETWEEN.join(re.findall(r"\w+", quote[:2000])) or re.escape(quote))


def _part(entry: Entry, quote: str, kind: str) -> str:
    """Cut the quote and what surrounds it out of an entry. A rule's must be the person's own words."""
    if entry["kind"] != "prompt" and (kind == "rule" or entry["kind"] == "command"):
        return ""
    text = public(entry.get("text") or entry.get("output", ""))
    if not re.search(quote.partition(_BETWEEN)[0], text):
        return ""
    text = redact(own_words(text) if kind == "rule" else text)
    found = re.search(quote, text)
    return text[max(0, found.start() - _AROUND) : found.end() + _AROUND] if found else ""


def _as_step(step: Step, part: str) -> Step:
    """Make an extra step of a quoted part.

    It opens no turn and is no run, but keeps its tool, which tells its source.
    """
    if step["kind"] == "tool":
        return {"kind": "tool", "tool": step["tool"], "action": "other", "args": step["args"], "result": part}
    return {"kind": "prompt", "via": "queued", "text": part} if step["kind"] == "prompt" else step | {"text": part}


def _add_to_copy(spool: Spool, key: str, project: str | None, lesson: Json) -> None:
    """Add an unsent lesson to the local copy.

    Until the server has judged it, only a rule is served, in the person's own words and with no check.
    """
    if lesson["kind"] != "rule" or not (copy := cache.read(spool, project)):
        return
    asked = lesson["on"] if isinstance(lesson.get("on"), dict) else {}
    on: Trigger = {"finish": True} if asked.get("finish") else {}
    for name in ("prompt", "command", "path", "error"):
        if isinstance(asked.get(name), str) and asked[name].strip():
            on[name] = asked[name][:200]
    quote = " ".join(lesson["quote"].split())[:600]
    line = f"- The user said: “{quote}” ({time.strftime('%Y-%m-%d')})"
    card: Card = {
        "id": cache.unsent_id(key, lesson["quote"]),
        "revision": 1,
        "kind": "rule",
        "scope": "mine",
        "text": quote,
        "line": line,
        "on": on,
        "strength": 1,
        "start": not on,
    }
    cache.write(spool, project, copy | {"lessons": [card, *copy["lessons"]]})
