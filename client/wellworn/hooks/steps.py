"""Steps are entries redacted and shortened for the trace."""

from __future__ import annotations

import json
import os
import re

from wellworn.fence import strip_served
from wellworn.hooks.calls import RECORD_LESSON, Call, project_path
from wellworn.redaction import redact, without_private

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wellworn.hooks.records import Entry, Step

PROMPT_CHARS, ANSWER_CHARS, COMMAND_CHARS = 4000, 2000, 2000
RESULT_CHARS, ERROR_CHARS = 200, 1000
MOST_PATHS, PATH_CHARS = 500, 1000
RATINGS = {"+": 1, "-": -1}
# Redaction reads this far past a cut, to recognise a secret that the cut would split. A private key is known only by
# its first line, which may be far above.
_AFTER, _BEFORE = 2000, 16_000
_OUTPUT_READ = 64_000

# One name for each kind of work, whichever agent did it.
_TOOLS = {"shell": "Bash", "edit": "Edit", "read": "Read"}
# Agents file these as errors, but the call was declined, cancelled or stopped by a hook, and teaches nothing.
_NEVER_RAN = (
    r"(?i)(?:<tool_use_error>)?(?:The user (?:doesn't want|rejected|declined)|\[Request interrupted|\[Operation Cancel"
    r"|Permission (?:to use|for this)|Claude requested permissions|This command requires approval|Sibling tool call"
    r"|Cancelled: |Blocked: |PreToolUse:|Denied by |(?:Tool execution|Command) (?:was )?(?:blocked|denied|cancelled)"
    r"|(?:exec command|patch) rejected by user|aborted by user|.{0,80}<wellworn-memory>)"
)
_COMMITTED = r"(?m)^\[[^\]\n]{1,300} ([0-9a-f]{7,64})\] "


def step_of(entry: Entry, root: str) -> Step | None:
    """The step for an entry; None if nothing is left of it."""
    if entry["kind"] == "tool":
        step = _call_step(entry, root)
    elif entry["kind"] == "prompt":
        step = _prompt_step(entry)
    else:
        text = shortened(entry["text"], ANSWER_CHARS)
        step = {"kind": entry["kind"], "text": text} if text else None
    if step and entry.get("agent"):
        step["agent"] = beginning(entry["agent"], 100)
    return step


def rebased(step: Step, taken_in: str, root: str) -> Step:
    """Rewrite a step's paths from the session's own root, or another repository's work would pass for the project's."""
    if taken_in == root or step["kind"] != "tool":
        return step
    if step["tool"] in (_TOOLS["edit"], _TOOLS["read"]):
        paths = _named([project_path(root, os.path.join(taken_in, path)) for path in step["args"].splitlines()])
        return step | {"args": "\n".join(paths), "paths": paths}
    (folder,) = _named([project_path(root, os.path.join(taken_in, step.get("folder", ""), ""))])
    return step | {"folder": folder} if folder else step


def beginning(text: str, chars: int) -> str:
    return redact(public(text)[: chars + _AFTER])[:chars]


def ending(text: str, chars: int) -> str:
    return redact(public(text)[-chars - _BEFORE :])[-chars:]


def shortened(text: str, chars: int) -> str:
    """Redact text, and cut out its middle if it is too long.

    A request often follows a pasted log, and a conclusion a long report.
    """
    text = public(text)
    if len(text) <= chars + _BEFORE:
        text = redact(text)
        return text if len(text) <= chars else f"{text[: chars // 2]} … {text[3 - chars // 2 :]}"
    return f"{beginning(text, chars // 2)} … {ending(text, chars // 2 - 3)}"


def public(text: str) -> str:
    return without_private(strip_served(text)).strip()


def _prompt_step(entry: Entry) -> Step | None:
    from wellworn.trace.own_words import is_by_a_program, own_words, unwrapped

    text = unwrapped(without_private(entry["text"]))
    if not text or text in RATINGS:
        return None
    step: Step = {"kind": "prompt"}
    if via := "program" if is_by_a_program(text) else entry.get("via"):
        step["via"] = via
    elif len(text) > PROMPT_CHARS:
        # What was pasted gives way first. A cut through it would also leave its end looking typed.
        text = own_words(shortened(text, _OUTPUT_READ)) or text
    return step | {"text": shortened(text, PROMPT_CHARS)}


def _call_step(entry: Entry, root: str) -> Step | None:
    output, ok = entry["output"], entry["ok"]
    # A lesson's own call would pass for the source of its quote.
    if entry["tool"].endswith(RECORD_LESSON) or (ok is False and re.match(_NEVER_RAN, output.lstrip())):
        return None
    call = Call(entry, root)
    step: Step = {"kind": "tool"}
    if call.action == "shell":
        from wellworn.trace.results import excerpt

        result = excerpt(shortened(output, _OUTPUT_READ), ok)
        step |= {"tool": _TOOLS["shell"], "action": "shell", "args": shortened(call.command, COMMAND_CHARS)}
        if folder := call.folder():
            step["folder"] = _named([folder])[0]
        if "commit" in call.command and (made := re.findall(_COMMITTED, output)):
            step["commit"] = made[-1]
    else:
        result = ending(output, ERROR_CHARS) if ok is False else beginning(output, RESULT_CHARS)
        if paths := _named(call.paths):
            step |= {"tool": _TOOLS[call.action], "action": call.action, "args": "\n".join(paths), "paths": paths}
        else:
            # Strings are redacted before they are quoted, since escapes would hide the shape of some secrets.
            arguments = json.dumps(_brief(entry["input"]), ensure_ascii=False, separators=(",", ":"))
            step |= {"tool": beginning(entry["tool"], 100), "action": "other"}
            step["args"] = shortened(arguments, COMMAND_CHARS)
    step["result"] = result
    return step if ok is None else step | {"ok": ok}


def _named(paths: list[str]) -> list[str]:
    return [beginning(path, PATH_CHARS) for path in paths[:MOST_PATHS]]


def _brief(value: object) -> object:
    if isinstance(value, dict):
        return {key: _brief(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_brief(item) for item in value[:20]]
    return shortened(value, COMMAND_CHARS // 2) if isinstance(value, str) else value
