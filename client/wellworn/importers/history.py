"""The agents' earlier sessions, read from their transcripts and sent with their true dates."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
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


class History:
    def __init__(self, client: Client, to_teams: bool) -> None:
        self.client, self.spool = client, Spool(client.settings)
        self.teams: list[MyTeam] = client.request("GET", "/v1/me")["teams"] if to_teams else []

    def run(self, transcripts: list[tuple[Agent, Path]]) -> Iterator[Attempt]:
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
        about = self._about(agent, path)
        if about is None:
            return "skipped"
        if "trace.json" in (self.spool.sessions / session_key(agent.name, about["external_id"])).names():
            return "unchanged"
        trace = Trace({"about": about})
        trace.read(str(path), status.st_size, None, without_results=True)
        trace.make_room()
        steps = [step for _, step in trace.outbox]
        if not steps:
            return "skipped"
        added = self._send(about, steps, done.get("seq", -1))
        ledger.write(name, {"size": status.st_size, "seq": steps[-1]["seq"]})
        return "imported" if added else "unchanged"

    def _about(self, agent: Agent, path: Path) -> About | None:
        reader = agent.reader()
        is_understood = next(read_entries(reader, str(path), {}), None) or reader.left_out
        is_foreign = reader.met_unknown_row and not reader.met_known_row
        if is_foreign or (not is_understood and re.search(_TALK, path.read_bytes())):
            raise UnknownFormat
        session, cwd = agent.origin(str(path), reader)
        origin, spools = Origin(cwd or str(path.parent / "unnamed")), hooks_folder()
        # A fork begins with the rows of the session that it came from.
        ran_uncaptured = any(
            (spools / name / "sessions" / session_key(agent.name, each)).read("hook.json").get("uncaptured")
            for name in spools.names()
            for each in {session, reader.session}
            if Path(spools.file(name)).is_dir()
        )
        settings, entries = self.client.settings, read_entries(agent.reader(), str(path), {})
        if not session or ran_uncaptured or origin.is_switched_off(settings) or origin.strays(entries, settings):
            return None
        return About(
            harness=agent.name, external_id=session, project=origin.project, root=origin.root, scope=None, at=now()
        )

    def _send(self, about: About, steps: list[Step], sent_seq: int) -> bool:
        sharing = teams_sharing(self.teams, about["project"])
        scope, params = ("team", {"team": sharing[0]}) if len(sharing) == 1 else ("mine", {})
        body = new_session_body(about | {"scope": scope}, steps[0]["at"])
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
