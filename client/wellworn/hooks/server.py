"""The worker's connection to the server. It tells a refused item from an outage, and records why."""

from __future__ import annotations

import os
import threading
import time
from contextlib import suppress
from functools import cached_property

from wellworn.errors import NotSignedIn, Refused, Unreachable, WellwornError
from wellworn.hooks import acknowledged, cache
from wellworn.hooks.spool import Lock, session_key
from wellworn.redaction import redact
from wellworn.sdk.client import Client
from wellworn.version import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wellworn.hooks.records import About, Json, OpenedSession, Request
    from wellworn.hooks.spool import Folder, Spool
    from wellworn.settings import Settings

_TIMEOUT = 5
_RESEND_PATIENCE = 10


class Unavailable(WellwornError):
    """No request can succeed for now, whatever it holds, so nothing is set aside."""


class Server:
    def __init__(self, settings: Settings, spool: Spool) -> None:
        self.settings, self.spool = settings, spool
        # When each thread's request in flight began.
        self._asked_at: dict[int, float] = {}
        self.is_down = self.has_answered = False
        # The projects of which a turn's or a session's end has been sent.
        self.taught: set[str | None] = set()
        self._opening = threading.Lock()

    @cached_property
    def client(self) -> Client:
        return Client(self.settings.url, timeout=_TIMEOUT, retries=0)

    @property
    def database(self) -> str:
        """The database server behind the last answer, as a folder's name. Empty for one that has no standby."""
        return "".join(filter(str.isalnum, self.client.server_database or ""))[:64]

    def request(
        self, method: str, path: str, body: Json | None = None, about: About | None = None, **query: str | None
    ) -> Json:
        """Send a request, within the session `about` if one is given.

        Raises `Refused` for what is wrong with this request, and `Unavailable` for anything else.
        """
        return self._exchange({"method": method, "path": path, "body": body, "about": about, "query": query})

    def write(self, method: str, path: str, body: Json, about: About | None = None) -> Json:
        """Like `request`, for what a failover must not lose."""
        return self._exchange({"method": method, "path": path, "body": body, "about": about, "query": {}}, keep=True)

    def send(self, request: Request, session_id: str | None = None) -> Json:
        """Send a request once, with no regard to failovers."""
        if self.is_down:
            raise Unavailable("The server is down.")
        self._asked_at[threading.get_ident()] = time.monotonic()
        try:
            return self._send(request, f"/v1/sessions/{session_id}" if session_id else "")
        except WellwornError as error:
            if isinstance(error, Refused) and not isinstance(error, NotSignedIn):
                raise
            if isinstance(error, NotSignedIn):
                cache.drop(self.spool)
            self.report(type(error).__name__, str(error))
            raise Unavailable(str(error)) from error
        finally:
            del self._asked_at[threading.get_ident()]

    def session(self, about: About) -> OpenedSession:
        """The server's session for an agent's, opened at the first need."""
        folder = self.spool.sessions / session_key(about["harness"], about["external_id"])
        with self._opening:
            if not (opened := folder.read("opened.json")):
                found = self._exchange(_opening(folder, about))
                opened = {
                    "id": found["id"],
                    "next_seq": found.get("next_seq"),
                    "last_step_at": found.get("last_step_at"),
                }
                folder.write("opened.json", opened)
                if about["project"] and not about["scope"]:
                    self._note_sharing(about["project"], found.get("scope") == "team")
                if found.get("scope") == "team" and not self.spool.read("findings.json"):
                    self.spool.write("findings.json", {"reach_the_team": True})
                    self.spool.write("untold-findings.json", {})
        return opened

    def reopen(self, about: About) -> str:
        """The id of a session after a failover. One that was lost gets a new id, and its steps keep their numbers."""
        folder = self.spool.sessions / session_key(about["harness"], about["external_id"])
        session_id: str = self.send(_opening(folder, about))["id"]
        if (opened := folder.read("opened.json")) and opened["id"] != session_id:
            folder.write("opened.json", {"first_id": opened["id"], **opened, "id": session_id})
        return session_id

    def is_stalled(self) -> bool:
        """Whether a request has hung. A trickling answer or a hung name lookup outlasts the timeout of a socket."""
        return any(time.monotonic() - began > 3 * _TIMEOUT for began in list(self._asked_at.values()))

    def report(self, kind: str, message: str) -> None:
        """Record an outage, and stop asking for the rest of this worker's life. The next hook's worker tries again."""
        self.is_down = True
        self.spool.write("problem.json", {"kind": kind, "message": redact(message)[:400]})

    def _note_sharing(self, project: str, is_shared: bool) -> None:
        """Record whether a project is shared. An admin can share one at any time, and its members are told once."""
        known = self.spool.read("shared.json")
        if is_shared != known.get(project, False):
            self.spool.write("shared.json", known | {project: is_shared})
            if is_shared:
                self.spool.write("untold-sharing.json", self.spool.read("untold-sharing.json") | {project: True})

    def _exchange(self, request: Request, *, keep: bool = False, may_repeat: bool = True) -> Json:
        """Send a request.

        If the answer tells of a failover, resend what may be lost and ask again, so that order holds.
        """
        databases = self.spool.acknowledged.names() if may_repeat else []
        session_id = self.session(request["about"])["id"] if request["about"] else None
        request["key"] = os.urandom(16).hex()
        try:
            answer = self.send(request, session_id)
        except Refused:
            if not self._has_failed_over(databases):
                raise
        else:
            if not self._has_failed_over(databases):
                if keep:
                    acknowledged.keep(self.spool, self.database, request, session_id, answer)
                self.has_answered = True
                return answer
        if not (lock := Lock(self.spool, "resend.lock")).acquire(_RESEND_PATIENCE):
            raise Unavailable("Earlier writes are still being sent again.")
        try:
            self._resend()
        finally:
            lock.release()
        return self._exchange(request, keep=keep, may_repeat=False)

    def _resend(self) -> None:
        """Send again, in order, what other database servers took."""
        spool, others = self.spool, set(self.spool.acknowledged.names()) - {self.database}
        session_ids: dict[str, str] = {}
        for name, folder in acknowledged.files(spool, others):
            # What is refused now has been forgotten, or is no longer allowed.
            with suppress(Refused):
                if request := folder.read(name).get("request"):
                    session_id = None
                    if about := request["about"]:
                        key = session_key(about["harness"], about["external_id"])
                        session_id = session_ids[key] = session_ids.get(key) or self.reopen(about)
                    answer = self.send(request, session_id)
                    acknowledged.keep(spool, self.database, request, session_id, answer, name)
            if folder.path != spool.acknowledged.file(self.database):
                folder.remove(name)
        for database in others:
            with suppress(OSError):
                os.rmdir(spool.acknowledged.file(database))

    def _has_failed_over(self, databases: list[str]) -> bool:
        return bool(self.database and set(databases) - {self.database})

    def _send(self, request: Request, prefix: str) -> Json:
        body = request["body"] and without_nulls(request["body"])
        path, key = prefix + request["path"], request.get("key")
        try:
            answer = self.client.request(
                request["method"], path, json=body, params=request["query"], idempotency_key=key
            )
        except Refused as error:
            version = self.client.server_version
            if error.status in (400, 404, 405, 422, 426) and (advice := which_to_upgrade(version)):
                raise Unreachable(f"{advice} It answered: {error}") from error
            is_foreign = not version and (error.status in (404, 405) or not error.problem)
            if error.status in (408, 429) or error.status > 500 or (is_foreign and error.status not in (401, 413)):
                raise Unreachable(str(error)) from error
            raise
        return answer if isinstance(answer, dict) else {}


def _opening(folder: Folder, about: About) -> Request:
    body = new_session_body(about, folder.read("hook.json").get("started_at") or about["at"])
    return {"method": "POST", "path": "/v1/sessions", "body": body, "about": None, "query": {}}


def new_session_body(about: About, started_at: str) -> Json:
    named = {key: about.get(key) for key in ("harness", "external_id", "project", "scope")}
    return without_nulls(named | {"started_at": started_at, "quiet": True})


def without_nulls(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value is not None}


def which_to_upgrade(server_version: str | None) -> str:
    """Say which side to upgrade, if the versions do not match.

    Releases that differ only in their last number speak the same interface.
    """

    def release(version: str) -> list[int]:
        return [int(part) for part in version.split(".")[:2] if part.isdecimal()]

    if not server_version or release(server_version) == release(VERSION):
        return ""
    older = "this client" if release(VERSION) < release(server_version) else "the server"
    return f"This client is {VERSION} and the server is {server_version}: upgrade {older}."
