"""The files that hooks and the worker share. Everything in them is already redacted.

hooks/last/HARNESS.json      how each agent's last hook went
hooks/SERVER/                one spool for each server and org, so that nothing is sent to another
    events/, questions/      from hooks to the worker, oldest first
    lessons/                 the local copy of each project's lessons
    sessions/KEY/            hook.json (the hooks' state), trace.json (the worker's, with what is unsent), answers/
    waiting/KEY              sessions that have something to send
    acknowledged/DATABASE/   what the server took in the last hour, in case of a failover
    outcomes/                the last answer of each session that is open, for as long
    rejected/                what the server refused
"""

from __future__ import annotations

import json
import os
import sys
import time
from zlib import crc32

from wellworn.settings import Settings, home_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, Literal, overload

    from wellworn.hooks.records import Caller, OpenedSession, State, TraceState


class Folder:
    """A folder of JSON files, each written atomically and readable only by its owner."""

    def __init__(self, path: str) -> None:
        self.path = path

    def __truediv__(self, name: str) -> Folder:
        return Folder(self.file(name))

    def file(self, name: str) -> str:
        return os.path.join(self.path, name)

    def names(self) -> list[str]:
        try:
            return sorted(name for name in os.listdir(self.path) if not name.startswith("."))
        except FileNotFoundError:
            return []

    if TYPE_CHECKING:

        @overload
        def read(self, name: Literal["hook.json"]) -> State: ...
        @overload
        def read(self, name: Literal["trace.json"]) -> TraceState: ...
        @overload
        def read(self, name: Literal["opened.json"]) -> OpenedSession: ...
        @overload
        def read(self, name: Literal["prompted.json", "started.json"]) -> Caller: ...
        @overload
        def read(self, name: str) -> Any: ...

    def read(self, name: str) -> Any:
        """A file's JSON object, which is empty if the file is missing or damaged."""
        try:
            with open(self.file(name), "rb") as file:
                return json.load(file)
        except (FileNotFoundError, ValueError):
            return {}

    def write(self, name: str, content: Mapping[str, object]) -> None:
        self.write_text(name, json.dumps(content, separators=(",", ":")))

    def write_text(self, name: str, text: str) -> None:
        draft = f".{os.urandom(6).hex()}"
        with open(self.open(draft), "wb") as file:
            file.write(text.encode())
        os.replace(self.file(draft), self.file(name))

    def add(self, content: Mapping[str, object]) -> str:
        """Write under a new name that sorts last."""
        self.write(name := self.next_name(), content)
        return name

    def next_name(self) -> str:
        return f"{time.time_ns()}-{os.urandom(3).hex()}.json"

    def remove(self, name: str) -> bool:
        try:
            os.remove(self.file(name))
        except FileNotFoundError:
            return False
        return True

    def age(self, name: str) -> float:
        """Seconds since the file was written; infinite if there is none."""
        try:
            return abs(time.time() - os.stat(self.file(name)).st_mtime)
        except FileNotFoundError:
            return float("inf")

    def open(self, name: str) -> int:
        if not os.path.isdir(self.path):
            _make_private(self.path)
        return os.open(self.file(name), os.O_RDWR | os.O_CREAT, 0o600)


class Lock:
    """A file lock, held until released or all who inherited it have ended. (filelock takes too long to import.)"""

    def __init__(self, folder: Folder, name: str) -> None:
        self.folder, self.name = folder, name
        self.descriptor: int | None = None

    def acquire(self, patience: float = 0) -> bool:
        descriptor, deadline = self.folder.open(self.name), time.monotonic() + patience
        while not _try_lock(descriptor):
            if time.monotonic() >= deadline:
                os.close(descriptor)
                return False
            time.sleep(0.002)
        self.descriptor = descriptor
        return True

    def release(self) -> None:
        if self.descriptor is not None:
            os.close(self.descriptor)
            self.descriptor = None


class Spool(Folder):
    def __init__(self, settings: Settings) -> None:
        # The local server may come back on another port, and is still the same memory.
        super().__init__(hooks_folder().file(spool_name(str(settings.url)) if settings.url_is_named else "local"))
        # What was captured before any sign-in belongs to the first org signed in to. Other orgs have their own spools.
        if settings.org and not (first := self.read("org.json")):
            self.write("org.json", {"org": settings.org})
        elif settings.org and first["org"] != settings.org:
            self.path += f"-{_file_name(settings.org)}"
        self.events, self.questions = self / "events", self / "questions"
        self.lessons, self.acknowledged = self / "lessons", self / "acknowledged"
        self.outcomes = self / "outcomes"
        self.sessions, self.waiting, self.rejected = self / "sessions", self / "waiting", self / "rejected"

    def worker_lock(self) -> Lock:
        return Lock(self, "worker.lock")


def now() -> str:
    seconds, nanoseconds = divmod(time.time_ns(), 10**9)
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{nanoseconds // 1000:06}Z"


def hooks_folder() -> Folder:
    return Folder(home_folder()) / "hooks"


def spool_name(url: str) -> str:
    return _file_name(url.partition("://")[2])


def session_key(harness: str, external_id: str) -> str:
    return _file_name(f"{harness}-{external_id}")


def _file_name(text: str) -> str:
    plain = "".join(char if char.isascii() and char.isalnum() else "-" for char in text[:80])
    return f"{plain}-{crc32(text.encode(errors='replace')):08x}"


def _make_private(path: str) -> None:
    # os.makedirs gives its mode to the last folder alone.
    if not os.path.isdir(parent := os.path.dirname(path)):
        _make_private(parent)
    os.makedirs(path, mode=0o700, exist_ok=True)


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True
