import json
import subprocess
import threading

import pytest
from mcp import Client, StdioServerParameters

from tests.support.scripted import Scripted
from tests.support.server import WELLWORN, environment

CALL = {"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {"name": "remember_memory", "arguments": {}}}


def bridge(folder, *lines, flags=(), env=None, **settings):
    """Closes the bridge's stdin after `lines`, and gives its answers once it has exited."""
    typed = "".join(f"{line if isinstance(line, str) else json.dumps(line)}\r\n" for line in lines)
    env = environment(folder, **settings) | (env or {})
    done = subprocess.run(
        [WELLWORN, "mcp", *flags], input=typed.encode(), env=env, cwd=folder, capture_output=True, timeout=30
    )
    assert (done.returncode, done.stderr) == (0, b"")
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
async def test_the_official_client_remembers_in_the_folder_s_project(server, kim, tmp_path, mode, version):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    subprocess.run(["git", "-C", tmp_path, "remote", "add", "origin", "git@example.com:acme/café.git"], check=True)
    env = environment(tmp_path, url=server.url, token=kim.key, scope="team")
    env.pop("CLAUDE_PROJECT_DIR", None)

    async with Client(StdioServerParameters(command=WELLWORN, args=["mcp"], env=env, cwd=tmp_path), mode=mode) as agent:
        assert agent.protocol_version == version
        assert "search_memory" in [tool.name for tool in (await agent.list_tools()).tools]
        assert not (await agent.call_tool("remember_memory", {"text": "Releases go out on Tuesdays."})).is_error

    (episode,) = (await kim.get("/v1/episodes"))["items"]
    assert (episode["project"], episode["scope"]) == ("example.com/acme/café", "team")


def test_bad_lines_and_a_missing_server_are_answered(tmp_path):
    answers = {answer["id"]: answer for answer in bridge(tmp_path, "{broken", "", {"method": "notifications/x"}, CALL)}

    assert answers.keys() == {None, 7}
    assert answers[None]["error"]["code"] == -32700
    assert answers[7]["result"]["isError"]
    assert "wellworn serve --local" in answers[7]["result"]["content"][0]["text"]


def test_an_agent_that_starts_while_the_server_is_down_still_gets_the_tools(tmp_path):
    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    with Scripted.in_turn((200, {"jsonrpc": "2.0", "id": 1, "result": {"tools": [{"name": "a"}]}})) as mock:
        bridge(tmp_path, listing, url=mock.url)

    (answer,) = bridge(tmp_path, listing | {"id": 2}, url=mock.url)
    assert (answer["id"], answer["result"]["tools"]) == (2, [{"name": "a"}])


def test_amp_names_its_agent_and_secrets_stay_behind(tmp_path):
    call = CALL | {"params": {"name": "amp_remember", "arguments": {"content": "DB_PASSWORD=dummy-7731"}}}
    with Scripted.in_turn((200, {"jsonrpc": "2.0", "id": 7, "result": {}})) as mock:
        bridge(tmp_path, call, flags=["--amp"], env={"AMP_MCP_AGENT_ID": "planner"}, url=mock.url)

    (sent,) = mock.requests
    assert (sent.path, sent.headers["X-AMP-Agent-ID"]) == ("/amp/mcp", "planner")
    assert b"dummy-7731" not in sent.body


@pytest.mark.thorough
def test_closing_stdin_leaves_no_orphan_even_when_the_server_hangs(tmp_path):
    done = threading.Event()
    with Scripted(lambda request: done.wait() and None) as mock:
        assert bridge(tmp_path, CALL, url=mock.url) == []
        done.set()
