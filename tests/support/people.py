"""Orgs and people who call a server as users do."""

import asyncio
import functools
import ssl
import time
from contextlib import asynccontextmanager

import httpx2

from wellworn_app.accounts import keys, members


@functools.cache
def tls():
    # Each client would otherwise load the system's certificates, for plain HTTP.
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Person:
    """`get`, `post` and the rest answer the JSON of a success; `http` is there for the other answers."""

    def __init__(self, server, key=None, email=None, member_id=None):
        self.server, self.key, self.email, self.id = server, key, email, member_id
        self.headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.http = httpx2.AsyncClient(base_url=server.url, headers=self.headers, timeout=60, verify=tls())

    async def call(self, method, path, body=None, **params):
        answer = await self.http.request(method, path, json=body, params=params)
        assert answer.is_success, f"{method} {path}: {answer.status_code} {answer.text}"
        return answer.json() if answer.content else None

    get = functools.partialmethod(call, "GET")
    post = functools.partialmethod(call, "POST")
    put = functools.partialmethod(call, "PUT")
    patch = functools.partialmethod(call, "PATCH")
    delete = functools.partialmethod(call, "DELETE")

    async def remember(self, text, **fields):
        return (await self.post("/v1/episodes", {"text": text, **fields}))["id"]

    async def search(self, query, **fields):
        return [hit["episode_id"] for hit in (await self.post("/v1/search", {"query": query, **fields}))["results"]]

    async def settled(self, seconds=90):
        """Waits until the org's jobs are done, and holds that none failed."""
        deadline = time.monotonic() + seconds
        while (jobs := (await self.get("/v1/status"))["jobs"])["pending"]:
            assert time.monotonic() < deadline, jobs
            await asyncio.sleep(0.03)
        assert not jobs["failed"], jobs

    async def run(self, *arguments, **options):
        """A `wellworn` command, as this person."""
        return await self.server.run(*arguments, url=self.server.url, token=self.key or "", **options)

    @asynccontextmanager
    async def mcp(self, path="/mcp", headers=None):
        """The official MCP client, connected."""
        from mcp import Client
        from mcp.client.streamable_http import streamable_http_client

        async with (
            httpx2.AsyncClient(headers=self.headers | (headers or {}), timeout=60, verify=tls()) as http,
            Client(streamable_http_client(self.server.url + path, http_client=http)) as client,
        ):
            yield client


class Org:
    def __init__(self, server, operator):
        self.server, self.operator = server, operator
        self.id, self.name = operator.caller.org_id, operator.caller.org

    async def member(self, name, team="general"):
        email = f"{name}@{self.name}.test"
        member_id = await members.enrol(self.operator, email, team)
        return Person(self.server, (await keys.create_for(self.operator, email, "tests")).key, email, str(member_id))

    async def service(self, name="ci", **fields):
        return Person(self.server, (await self.owner.post("/v1/keys/service", {"name": name, **fields}))["key"])
