"""Clients that keep writing, searching and recording through faults, and remember what was acknowledged."""

import asyncio
import itertools
import random

import httpx2

from tests.support.people import tls

MOST_ROUNDS = 5_000


def newest_fact(material):
    """A script for `Briefing`."""
    return {"lines": [{"part": "stands", "items": [0], "text": f"In short, {material['items'][0]['text']}."}]}


class Traffic:
    """One org's. Like our own clients, it repeats a request with the same Idempotency-Key until it is answered."""

    def __init__(self, org, urls):
        self.org, self.urls, self.marker = org, urls, org.name.replace("-", "")
        self.http = httpx2.AsyncClient(headers=org.owner.headers, timeout=20, verify=tls())
        self.episodes, self.sessions, self.refusals = [], [], 0
        self._random, self._keys, self._stopping = random.Random(7), itertools.count(), False
        self._task = asyncio.create_task(self._run())

    async def goes_on(self, rounds=2):
        goal = len(self.sessions) + rounds
        while len(self.sessions) < goal:
            assert not self._task.done(), self._task.result()
            await asyncio.sleep(0.05)

    async def stop(self):
        self._stopping = True
        await self._task

    async def assert_nothing_lost_or_doubled(self):
        owner = self.org.owner
        await owner.settled()
        stored = await self.org.server.sql(
            """SELECT e.id::text, count(v.*) AS vectors FROM episodes e
            JOIN passages p ON p.episode_id = e.id LEFT JOIN vectors v ON v.passage_id = p.id
            WHERE e.org_id = $1 AND e.source = 'traffic' GROUP BY e.id""",
            self.org.id,
        )
        assert sorted(map(tuple, stored)) == sorted((episode, 1) for episode in self.episodes)
        traces = await self.org.server.sql(
            """SELECT s.id::text, count(*) FROM sessions s JOIN steps ON session_id = s.id
            WHERE s.org_id = $1 AND ended_at IS NOT NULL GROUP BY s.id""",
            self.org.id,
        )
        assert sorted(map(tuple, traces)) == sorted((session, 2) for session in self.sessions)
        rounds = len(self.sessions)
        stated = await self.org.server.sql("SELECT FROM claims WHERE subject = 'gauge' AND org_id = $1", self.org.id)
        assert len(stated) == rounds
        brief = await owner.get("/v1/briefs/gauge")
        assert f"In short, gauge reading: {self.marker}-{rounds - 1}." in brief["text"] and not brief["out_of_date"]

    async def _run(self):
        for number in range(MOST_ROUNDS):
            if self._stopping:
                return
            text = f"The ledger of {self.marker} listens on port {number}."
            written = await self._post("/v1/episodes", text=text, scope="team", source="traffic")
            self.episodes.append(written["id"])
            found = (await self._post("/v1/search", query=f"ledger port {number}", k=50))["results"]
            assert written["id"] in [hit["episode_id"] for hit in found]
            assert all(self.marker in hit["text"] for hit in found)
            await self._post("/v1/facts", subject="gauge", attribute="reading", value=f"{self.marker}-{number}")
            assert f"{self.marker}-{number}" in (await self._send("GET", "/v1/briefs/gauge"))["text"]
            session = (await self._post("/v1/sessions", task=text, project="shop"))["id"]
            ran = {"kind": "tool", "tool": "Bash", "args": f"make {self.marker}", "result": "done", "ok": True}
            await self._post(f"/v1/sessions/{session}/steps", steps=[{"seq": 0, **ran}, {"seq": 1, **ran}])
            await self._post(f"/v1/sessions/{session}/end", outcome=text)
            self.sessions.append(session)
            await asyncio.sleep(0.1)

    async def _post(self, path, **body):
        return await self._send("POST", path, body)

    async def _send(self, method, path, body=None):
        headers = {"Idempotency-Key": f"{self.marker}-{next(self._keys)}"}
        for _ in range(600):
            try:
                url = self._random.choice(self.urls) + path
                answer = await self.http.request(method, url, json=body, headers=headers)
                if answer.status_code != 503:
                    assert answer.is_success, f"{path}: {answer.text}"
                    return answer.json()
            except httpx2.TransportError:
                pass
            self.refusals += 1
            await asyncio.sleep(0.1)
        raise AssertionError(f"{path} was never answered.")
