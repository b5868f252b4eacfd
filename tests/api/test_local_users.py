"""A local server's port is open to every account on the machine."""

import asyncio
import os
import socket
import subprocess
import sys

import pytest

from tests.support.services import free_port
from wellworn_app.api import peers

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="Only root can run a program as another account.")
SEARCH = "--json", '{"query": "heliotrope"}'


async def curl(server, path, *options, user="nobody"):
    command = ["curl", "-q", "--silent", "--noproxy", "*", "--write-out", "%{http_code}", server.url + path, *options]
    said = (await asyncio.to_thread(subprocess.run, command, user=user, cwd="/", capture_output=True, text=True)).stdout
    return int(said[-3:]), said[:-3]


@as_root
async def test_another_account_needs_a_key_on_every_face_and_is_told_how_to_get_one(local_server):
    await local_server.person().remember("The heliotrope plan is private.", project="github.com/acme/accounts")
    requests = [("/v1/search", *SEARCH), ("/v1/keys", "--json", '{"name": "k"}'), ("/mcp", "--json", "{}")]
    requests += [("/admin/memory?q=heliotrope",), ("/amp/v1/memories", "--header", "X-AMP-Agent-ID: a")]

    for request in requests:
        status, said = await curl(local_server, *request)
        assert (status, "operator create-key" in said, "plan is private" in said) == (401, True, False), request
    assert (await curl(local_server, "/metrics"))[0] == 401
    assert (await curl(local_server, "/health"))[0] == 200
    assert "plan is private" in (await curl(local_server, "/v1/search", *SEARCH, user=None))[1]


@as_root
async def test_a_forwarded_address_does_not_pass_for_the_owners_connection(local_server):
    with socket.create_connection(("127.0.0.1", int(local_server.url.rpartition(":")[2]))) as owners:
        forwarded = "X-Forwarded-For: {}:{}".format(*owners.getsockname())

        assert (await curl(local_server, "/v1/me", "--header", forwarded))[0] == 401


@as_root
async def test_a_port_that_the_owner_has_used_gives_another_account_nothing(local_server):
    same_port = "--local-port", str(free_port()), "--header", "Connection: close", "--ignore-content-length"

    assert (await curl(local_server, "/v1/me", *same_port, user=None))[0] == 200
    assert (await curl(local_server, "/v1/me", *same_port))[0] == 401


@as_root
@pytest.mark.thorough
async def test_the_key_that_the_refusal_names_opens_the_api_and_the_console(local_server):
    key = (await local_server.run("operator", "create-key", "local", "me@localhost")).stdout.strip()

    assert (await curl(local_server, "/v1/me", "--oauth2-bearer", key))[0] == 200
    assert 'Basic realm="Wellworn"' in (await curl(local_server, "/admin/?key=ask", "--include"))[1]
    assert (await curl(local_server, "/admin/memory", "--user", f"me:{key}"))[0] == 200
    assert (await curl(local_server, "/admin/memory", "--user", "me:wrong"))[0] == 401


@pytest.mark.parametrize("platform", [sys.platform, "darwin"])
async def test_a_connection_is_the_users_own_only_while_their_program_holds_it(platform, monkeypatch):
    monkeypatch.setattr(peers.sys, "platform", platform)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with socket.create_connection(server := listener.getsockname()):
            accepted, client = listener.accept()
            assert await peers.is_own_user(client, server)
        with accepted:
            assert not await peers.is_own_user(accepted.getpeername(), server)


@as_root
async def test_another_accounts_connection_is_held_by_no_process_of_the_users():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = "http://{}:{}".format(*(server := listener.getsockname()))
        with subprocess.Popen(["curl", "-q", "--silent", "--noproxy", "*", url], user="nobody", cwd="/"):
            accepted, client = listener.accept()
            with accepted:
                assert not peers.held_by_own_process(client, server)
