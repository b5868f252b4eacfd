"""The agents' earlier sessions, read from their transcripts and sent with their true dates."""

import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wellworn.errors import NotSignedIn, Refused, WellwornError
from wellworn.hooks.agents import Agent
from wellworn.hooks.entries import is_after, read_entries
from wellworn.hooks.origin import Origin
from wellworn.hooks.records import About, Step
from wellworn.hooks.server import new_session_body, without_nulls
from wellworn.hooks.spool import Spool, hooks_folder, now, session_key
from wellworn.hooks.trace import Trace, last_answer
from wellworn.sdk.client import Client
from wellworn.sdk.types import MyTeam
from wellworn.shared_projects import teams_sharing

_AT_ONCE = 4
_GONE = 410
_TALK = rb'"(?:role|type)": ?"(?:assistant|agent_message|model|gemini)|\A\s*[^{\s\xef]'


class UnknownFormat(WellwornError):
    """A file with no row of a known shape, or with a conversation of which nothing is understood."""


@dataclass
class Attempt:
    path: Path
    result: str
    """`imported`, `unchanged`, `skipped` (empty, forgotten or not to be captured) or `failed`."""
    reason: str = ""


def transcripts_of(agents: list[Agent]) -> list[tuple[Agent, Path]]:
    """The transcripts to import, oldest first, since later sessions build on them."""
    keepers = [agent for agent in agents if agent.history]
    found = [(agent, path) for agent in keepers for path in Path(agent.home()).glob(agent.history) if path.is_file()]
    return sorted(found, key=lambda pair: pair[1].stat().st_mtime)


def _sessions_by_opening(transcripts: list[tuple[Agent, Path]]) -> dict[str, set[str]]:
    """The sessions that begin with the same row. Nothing else shows a fork that renamed the rows that it copied."""
    found: dict[str, set[str]] = {}
    for agent, path in transcripts:
        with suppress(OSError):
            next(read_entries(reader := agent.reader(), str(path), {}), None)
            if reader.opening:
                found.setdefault(reader.opening, set()).add(agent.origin(str(path), reader)[0])
    return found


class History:
    def __init__(self, client: Client, to_teams: bool) -> None:
        self.client, self.spool = client, Spool(client.settings)
        self.teams: list[MyTeam] = client.request("GET", "/v1/me")["teams"] if to_teams else []
        self._by_opening: dict[str, set[str]] = {}

    def run(self, transcripts: list[tuple[Agent, Path]]) -> Iterator[Attempt]:
        self._by_opening = _sessions_by_opening(transcripts)
        pool = ThreadPoolExecutor(_AT_ONCE)
        try:
            yield from pool.map(lambda pair: self._attempt(*pair), transcripts)
        finally:
            pool.shutdown(cancel_futures=True)

    def _attempt(self, agent: Agent, path: Path) -> Attempt:
        try:
            return Attempt(path, self._import(agent, path))
        except Refused as error:
            if isinstance(error, NotSignedIn) or error.status in (403, 429) or error.status > 500:
                raise
            return Attempt(path, "skipped" if error.status == _GONE else "failed", str(error))
        except UnknownFormat:
            return Attempt(path, "failed", f"this release does not know its {agent.title} format. Upgrade Wellworn.")
        except OSError as error:
            return Attempt(path, "failed", f"it cannot be read ({error.strerror})")

    def _import(self, agent: Agent, path: Path) -> str:
        # How far each file was imported, which makes an import that was stopped go on from there.
        ledger, name, status = self.spool / "imported", session_key(path.name[-50:], str(path)), path.stat()
        done = ledger.read(name)
        if done.get("size") == status.st_size:
            return "unchanged"
        if not (found := self._identify(agent, path)):
            return "skipped"
        about, copied_from = found
        if "trace.json" in (self.spool.sessions / session_key(agent.name, about["external_id"])).names():
            return "unchanged"
        trace = Trace({"about": about})
        trace.read(str(path), status.st_size, None, without_results=True)
        trace.make_room()
        steps = [step for _, step in trace.outbox]
        if not steps:
            return "skipped"
        added = self._send(about, copied_from, steps, done.get("seq", -1))
        ledger.write(name, {"size": status.st_size, "seq": steps[-1]["seq"]})
        return "imported" if added else "unchanged"

    def _identify(self, agent: Agent, path: Path) -> tuple[About, list[str]] | None:
        """A transcript's session, and those whose turns it has copied. None if it is not to be captured."""
        reader = agent.reader()
        rows = read_entries(reader, str(path), {})
        is_understood = next(rows, None) or reader.left_out
        is_foreign = reader.met_unknown_row and not reader.met_known_row
        if is_foreign or (not is_understood and re.search(_TALK, path.read_bytes())):
            raise UnknownFormat
        session, cwd = agent.origin(str(path), reader)
        origin, spools = Origin(cwd or str(path.parent / "unnamed")), hooks_folder()
        # A fork of a fork holds the rows of several sessions, so all are read.
        deque(rows, maxlen=0)
        named = {reader.session, *reader.sessions, *self._by_opening.get(reader.opening, ())}
        copied_from = sorted(each for each in named if isinstance(each, str) and each not in ("", session))
        ran_uncaptured = any(
            (spools / name / "sessions" / session_key(agent.name, each)).read("hook.json").get("uncaptured")
            for name in spools.names()
            for each in (session, *copied_from)
            if Path(spools.file(name)).is_dir()
        )
        settings, entries = self.client.settings, read_entries(agent.reader(), str(path), {})
        if not session or ran_uncaptured or origin.is_switched_off(settings) or origin.strays(entries, settings):
            return None
        about = About(
            harness=agent.name, external_id=session, project=origin.project, root=origin.root, scope=None, at=now()
        )
        return about, copied_from

    def _send(self, about: About, copied_from: list[str], steps: list[Step], sent_seq: int) -> bool:
        sharing = teams_sharing(self.teams, about["project"])
        scope, params = ("team", {"team": sharing[0]}) if len(sharing) == 1 else ("mine", {})
        body = new_session_body(about | {"scope": scope}, steps[0]["at"])
        body |= {"copied_from": copied_from} if copied_from else {}
        opened = self.client.request("POST", "/v1/sessions", json=body, params=params)
        path = f"/v1/sessions/{opened['id']}"
        new = [step for step in steps if step["seq"] > sent_seq and is_after(step["at"], opened["last_step_at"])]
        if opened["next_seq"] and sent_seq < 0 and steps[0]["at"] == steps[-1]["at"]:
            return False  # With no times, nothing tells which of its steps the server has already.
        if new:
            numbered = [step | {"seq": seq} for seq, step in enumerate(new, opened["next_seq"])]
            self.client.request("POST", f"{path}/steps", json={"steps": numbered, "make_room": True})
        self.client.request(
            "POST", f"{path}/end", json=without_nulls({"outcome": last_answer(steps), "ended_at": steps[-1]["at"]})
        )
        return bool(new)
