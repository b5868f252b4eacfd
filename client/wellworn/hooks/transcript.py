"""A session's whole text, sent in parts where the admins keep transcripts. It is read from the agent's own file."""

from __future__ import annotations

import json
import os
import time
from datetime import datetime

from wellworn.errors import Refused
from wellworn.fence import strip_served
from wellworn.hooks.agents import agent_named
from wellworn.hooks.entries import is_after, read_entries
from wellworn.hooks.spool import now
from wellworn.redaction import redact

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from wellworn.hooks.records import About, Cursor, Entry, Json, TranscriptRange
    from wellworn.hooks.server import Server
    from wellworn.hooks.spool import Folder

ENTRY_BYTES = 64 * 1024
PART_BYTES = 128 * 1024
_OFF, _FORGOTTEN, _FULL = 403, 410, 413
# For each project, since when transcripts are known to be on. The two extremes sort before and after every time.
_SWITCHES, _ALWAYS, _NOT_NOW = "transcripts.json", "", "never"
_TIMELY_SECONDS = 20


def begin_turn(server: Server, about: About, began: str) -> None:
    """Learn whether transcripts are on as a turn begins. One goes up only if they were on from then to its end."""
    switches, project = server.spool.read(_SWITCHES), str(about["project"])
    on_since = switches.get(project, _ALWAYS)
    if not server.request("GET", "/transcript", about=about)["enabled"]:
        on_since = _NOT_NOW
    elif on_since == _NOT_NOW:
        is_timely = time.time() - datetime.fromisoformat(began).timestamp() < _TIMELY_SECONDS
        on_since = began if is_timely else now()
    server.spool.write(_SWITCHES, switches | {project: on_since})


def send_transcript(server: Server, folder: Folder, about: About, source: TranscriptRange) -> None:
    """Send what is new. The last part is sent again as it grows, from `start`; the server has it as far as `sent`."""
    path, size, since, project = source["path"], source["size"], source["since"], str(about["project"])
    place = folder.read("transcript.json")
    if not os.path.isfile(path):
        return
    kept, began = server.request("GET", "/transcript", about=about), source.get("began", about["at"])
    # A machine that was offline may have missed a time when they were off, which only the server knows of.
    on_since = kept.get("on_since")
    if began < server.spool.read(_SWITCHES).get(project, _ALWAYS) or not is_after(began, on_since):
        # What is said while transcripts are off stays unsent, should they be turned on later.
        folder.write("transcript.json", place | _from(size) | {"path": path, "since": since})
        return
    if not place:
        # Of a session that the server knew before we did, the earlier turns were sent, forgotten or never to be sent.
        is_known = folder.read("opened.json").get("last_step_at") or kept["next_part"]
        place = _from((source.get("first_size") or 0) if is_known else 0)
    if place["part"] is None:
        place["part"] = kept["next_part"]
    if place.get("path", path) != path or size < place["sent"].get("end", 0):
        place |= {"start": {}, "sent": {}, "part": kept["next_part"], "moved_at": place.get("last_at")}
    is_forgotten = place["part"] < kept["next_part"] and all(part["part"] != place["part"] for part in kept["parts"])
    if is_forgotten or place.get("since") != since or place.get("on_since") != on_since:
        place |= {"start": dict(place["sent"]), "part": kept["next_part"]}
    place |= {"path": path, "since": since, "on_since": on_since}
    while kept["enabled"] and not place.get("full"):
        cursor: Cursor = place["start"].copy()
        found = read_entries(agent_named(about["harness"]).reader(), path, cursor, size)
        text, is_whole = _next_part(found, cursor, place)
        if not text or cursor.get("end", 0) <= place["sent"].get("end", 0):
            break
        try:
            server.write("PUT", f"/transcript/{place['part']}", {"text": text}, about)
            place["sent"] = cursor
        except Refused as error:
            if error.status not in (_OFF, _FORGOTTEN, _FULL):
                raise
            kept["enabled"], place["full"] = error.status != _OFF, error.status == _FULL
            # What a forgotten part held is never sent again; what is new goes into the next.
            is_whole = error.status == _FORGOTTEN
        if not is_whole:
            break
        place |= {"part": place["part"] + 1, "start": dict(place["sent"])}
        folder.write("transcript.json", place)
    if not kept["enabled"]:
        server.spool.write(_SWITCHES, server.spool.read(_SWITCHES) | {project: _NOT_NOW})
        place |= _from(size)
    folder.write("transcript.json", place)


def _from(offset: int) -> Json:
    """The upload position at which a new part begins."""
    return {"part": None, "start": {"open": offset, "end": offset}, "sent": {"open": offset, "end": offset}}


def _next_part(found: Iterator[Entry], cursor: Cursor, place: Json) -> tuple[str, bool]:
    """The text of a part, and whether it is whole. Parts end between rows, where a cursor can stand."""
    pieces: list[str] = []
    size, reached = 0, cursor.copy()
    for entry in found:
        if size >= PART_BYTES and cursor != reached:
            cursor.update(reached)
            return "".join(pieces), True
        reached = cursor.copy()
        # An interrupted turn has no end of its own, and is read along with the next.
        was_on = not entry["at"] or is_after(entry["at"], place["on_since"])
        if was_on and all(is_after(entry["at"], place.get(floor)) for floor in ("since", "moved_at")):
            pieces.append(rendered(entry))
            size += len(pieces[-1].encode())
            place["last_at"] = entry["at"]
    return "".join(pieces), False


def rendered(entry: Entry) -> str:
    if entry["kind"] != "tool":
        heading, text = "Answer" if entry["kind"] == "answer" else "Prompt", _safe(entry["text"])
    else:
        heading = f"Tool {redact(entry['tool'])}" + (" (failed)" if entry["ok"] is False else "")
        text = f"{_safe(_arguments(entry['input']))}\n\nResult:\n{_safe(entry['output'])}"
    return f"## {heading}{' at ' + str(entry['at']) if entry['at'] else ''}\n\n{_capped(text)}\n\n" if text else ""


def _arguments(arguments: object) -> str:
    fields = arguments if isinstance(arguments, dict) else {"input": arguments}
    return "\n".join(
        f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in fields.items()
    )


def _safe(text: str) -> str:
    return redact(strip_served(text)).strip()


def _capped(text: str) -> str:
    raw, half = text.encode(), ENTRY_BYTES // 2
    if len(raw) <= ENTRY_BYTES:
        return text
    first, last = raw[:half].decode(errors="ignore"), raw[-half:].decode(errors="ignore")
    return f"{first}\n[{len(raw) - ENTRY_BYTES:,} bytes left out]\n{last}"
