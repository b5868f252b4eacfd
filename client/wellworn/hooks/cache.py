"""The local copy of each project's lessons, which lets a hook advise with no network."""

from __future__ import annotations

import json
import os
import re
import time
from zlib import crc32

from wellworn.advice.triggers import SAME_COMMANDS
from wellworn.hooks.spool import hooks_folder, spool_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from wellworn.advice.cards import Card, Trigger
    from wellworn.hooks.records import Json, LocalCopy
    from wellworn.hooks.spool import Folder, Spool

KEPT_SECONDS = 7 * 86_400
# How the id begins of a lesson that was recorded while the server was away.
UNSENT = "unsent-"
_CUE = '{"cue": '


def read(spool: Spool, project: str | None, call: str | None = None) -> LocalCopy | None:
    """Read a project's local copy, without the lessons whose note an agent has deleted since.

    With the text of a `call`, only the lessons that it might trigger. Parsing all would take longer than the rest of
    the hook, so the file has one lesson a line, and a line begins with a word that such a call must hold.
    """
    try:
        with open(spool.lessons.file(file_name(project)), "rb") as file:
            text = file.read().decode()
        if call is not None:
            head, *lines, end = text.split("\n")
            cued = (line for line in lines if line.startswith(_CUE) and line.split('"', 4)[3] in call)
            text = head + ",".join(line.removesuffix(",") for line in cued) + end
        copy: LocalCopy = json.loads(text)
    except (FileNotFoundError, ValueError):
        return None
    if abs(time.time() - copy["fetched"]) > KEPT_SECONDS:
        spool.lessons.remove(file_name(project))
        return None
    copy["lessons"] = [card for card in copy["lessons"] if "noted_in" not in card or os.path.exists(card["noted_in"])]
    return copy


def write(spool: Spool, project: str | None, copy: Mapping[str, Any]) -> None:
    head = json.dumps({name: value for name, value in copy.items() if name != "lessons"} | {"lessons": []})
    lines = ",\n".join(json.dumps(_cue(card["on"]) | card) for card in copy["lessons"])
    spool.lessons.write_text(file_name(project), f"{head.removesuffix(']}')}\n{lines}\n]}}")


def _cue(on: Trigger) -> Json:
    """The word that a call must hold to trigger a lesson. It is empty if any call may, and missing if none can."""
    triggers = [on["command"].split()[0 if on["command"] in SAME_COMMANDS else -1]] if "command" in on else []
    triggers += [re.sub(r"\{.*\}|\[.*\]", "*", on["path"])] if "path" in on else []
    words = re.findall(r"[A-Za-z0-9]+", triggers[0]) if len(triggers) == 1 else []
    return {"cue": max(words, key=len, default="")} if triggers else {}


def unsent_id(session_key: str, quote: str) -> str:
    return f"{UNSENT}{session_key}/{crc32(quote.encode(errors='replace')):08x}"


def still_unsent(spool: Spool, project: str | None) -> list[Card]:
    """The lessons of the copy that may yet wait in the spool, which the server's copy cannot have."""
    copy, waiting = read(spool, project), [f"{UNSENT}{key}/" for key in spool.waiting.names()]
    prefixes = UNSENT if spool.events.names() else tuple(waiting)
    return [card for card in copy["lessons"] if card["id"].startswith(prefixes)] if copy else []


def drop(spool: Folder) -> None:
    """Delete every project's copy, the answers that no hook has taken yet, and the writes that the server has."""
    sessions, acknowledged = spool / "sessions", spool / "acknowledged"
    answers = (sessions / key / "answers" for key in sessions.names())
    writes = (acknowledged / name for name in acknowledged.names())
    for folder in (spool / "lessons", spool / "outcomes", *answers, *writes):
        for name in folder.names():
            folder.remove(name)


def drop_copies(url: str) -> None:
    """Delete the local copies from a server. Call this when the sign-in to it ends or changes hands."""
    for name in hooks_folder().names():
        if name.startswith(spool_name(url)):
            drop(hooks_folder() / name)


def file_name(project: str | None) -> str:
    name = str(project).encode(errors="replace")
    return f"{crc32(name):08x}{crc32(name[::-1]):08x}.json"
