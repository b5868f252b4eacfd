"""Which session is calling `record_lesson`. The bridge is not told, but the hook before the call is."""

from __future__ import annotations

from zlib import crc32

from wellworn.hooks.calls import Call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wellworn.hooks.hook import Hook
    from wellworn.hooks.records import Caller, Entry, Json
    from wellworn.hooks.spool import Spool

_KEPT, _AT_WORK_SECONDS = 20, 600


def note_caller(hook: Hook, entry: Entry) -> None:
    callers = hook.spool / "callers"
    callers.write(_file_name(Call(entry, "").fields.get("text")), hook.caller)
    for name in sorted(callers.names(), key=callers.age)[_KEPT:]:
        callers.remove(name)


def caller_of(spool: Spool, arguments: Json, project: str) -> Caller | None:
    """Find the session that calls `record_lesson`.

    Where no hook ran before the call, it is the one that last had a prompt, if nothing says otherwise.
    """
    callers, name = spool / "callers", _file_name(arguments.get("text"))
    caller: Caller = callers.read(name)
    if callers.remove(name) and caller:
        return caller
    if "about" not in (latest := spool.read("prompted.json")):
        return None
    folder = spool.sessions / latest.pop("key")
    is_at_work_here = latest["about"]["project"] == project and folder.age("hook.json") < _AT_WORK_SECONDS
    named, opened = arguments.get("session_id"), folder.read("opened.json")
    is_it = named in (opened.get("id"), opened.get("first_id")) if named else is_at_work_here
    return latest if is_it else None


def _file_name(text: object) -> str:
    return f"{crc32(str(text).encode(errors='replace')):08x}.json"
