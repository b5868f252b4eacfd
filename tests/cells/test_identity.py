import asyncio
import hashlib
import json
from uuid import uuid4

import pytest
from amp_client import AMPClient, AMPError, AsyncAMPClient
from mcp import Client, StdioServerParameters

from tests.cells.test_protocol import MINIMAL
from tests.support.cells import Agent, at
from tests.support.people import Person
from tests.support.server import WELLWORN
from wellworn_app.cells import keyfile
from wellworn_app.errors import Invalid

DIGEST = "sha256:" + "a" * 64


async def test_a_team_server_refuses_every_bad_credential_alike(server, ann):
    strangers = [Agent(server), Agent(server, "ann"), Agent(server, "ann", "wrong"), Agent(server, "bob", ann.key)]
    answers = {(await who.http.post("/memories", json={})).text for who in strangers}

    assert len(answers) == 1 and await strangers[0].refused("GET", "/memories") == (401, "UNAUTHENTICATED")
    assert (await Agent(server, key=ann.key).create())["identity"]["created_by"] == "ann"


async def test_a_persons_key_acts_as_the_person_whatever_the_header(server, ann, kim):
    cell = await ann.create()
    assert await Agent(server, "ann", kim.key).refused("GET", at(cell)) == (403, "ACCESS_DENIED")
    assert (await kim.post("/amp/v1/memories", MINIMAL))["identity"]["created_by"] == kim.email


async def test_a_key_that_only_reads_cannot_write(ann, agent):
    reader = await agent("reader", abilities=["read"])
    cell = await ann.create(owner="reader")
    assert (await reader.get(at(cell)))["scoring"]["access_count"] == 1
    assert (
        (await reader.refused("PATCH", at(cell), {}))[0]
        == (await reader.refused("POST", "/memories", MINIMAL))[0]
        == 403
    )


async def test_a_local_server_believes_the_header(local_server, owner):
    nobody = Agent(local_server)
    assert await nobody.refused("POST", "/memories", {}) == (422, "VALIDATION_ERROR")
    assert await nobody.refused("POST", "/memories", MINIMAL) == (401, "MISSING_AGENT_ID")
    assert await nobody.refused("GET", "/memories") == (401, "MISSING_AGENT_ID")

    identity = {"owner_id": owner, "owner_type": "agent", "created_by": "ann"}
    cell = await nobody.post("/memories", MINIMAL | {"identity": identity})
    assert await Agent(local_server, "ann").listed(owner_id=owner) == [cell["id"]]
    assert await Agent(local_server, "bob").listed(owner_id=owner) == []


async def test_the_spec_is_true_of_each_server(server, local_server):
    for each, keys_required in ((server, True), (local_server, False)):
        capabilities = (await Agent(each).get("/spec"))["capabilities"]
        assert capabilities["api_keys_required"] is keys_required
        assert capabilities["embedding"] == {"provider": "local", "dimensions": 384}


async def test_an_imported_key_file_keeps_its_keys_working(server, acme, globex, tmp_path):
    key = f"old-{uuid4()}"
    (file := tmp_path / "keys.json").write_text(
        json.dumps({"Old Bot": f"sha256:{hashlib.sha256(key.encode()).hexdigest()}"})
    )
    result = await server.run("operator", "import-amp-keys", acme.name, file)
    assert "Imported 1 of 1" in result.stdout, result.stderr

    assert (await Agent(server, "Old Bot", key).create())["identity"]["created_by"] == "Old Bot"
    await acme.owner.remember("The team's own note.", scope="team")
    assert await Person(server, key).search("note") == []
    assert await keyfile.import_keys(acme.operator, keyfile.parse(file.read_bytes()), None) == []
    with pytest.raises(Exception, match="another agent or org"):
        await keyfile.import_keys(globex.operator, keyfile.parse(file.read_bytes()), None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "not JSON"),
        ("{}", "not empty"),
        ('[["a", "b"]]', "one JSON object"),
        (f'{{"": "{DIGEST}"}}', "agent id"),
        ('{"a": "plain"}', "64 hex digits"),
        (f'{{"a": "{DIGEST}", "b": "{DIGEST}"}}', "a, b once each"),
    ],
)
def test_a_bad_key_file_is_refused_with_its_cause(text, cause):
    with pytest.raises(Invalid, match=cause):
        keyfile.parse(text.encode())


@pytest.mark.parametrize("kind", [AMPClient, AsyncAMPClient])
@pytest.mark.parametrize("mode", ["local", "team"])
async def test_the_unmodified_amp_client_passes_each_call(kind, mode, local_server, ann, owner):
    client = kind(local_server.url, "ann") if mode == "local" else kind(ann.server.url, "ann", api_key=ann.key)

    async def call(name, *args, **kwargs):
        if kind is AMPClient:
            return await asyncio.to_thread(getattr(client, name), *args, **kwargs)
        return await getattr(client, name)(*args, **kwargs)

    assert await call("health") is True
    tea = await call("remember", "Prefers green tea in the morning.", owner, importance=0.6, readable_by=["shop-*"])
    car = await call("remember", {"text": "Drives a red van.", "metadata": {"n": 1}}, owner, type="episodic")
    assert await call("recall", "What does she drink?", owner) == [tea, car]
    assert await call("recall", "Which vehicle?", owner, limit=1, offset=1, include_stale=True) == [tea]
    assert await call("list_memories", owner) == [tea, car]
    assert await call("list_memories", owner, type="episodic") == [car]
    assert (await call("get_memory", tea["id"]))["scoring"]["access_count"] == 1
    assert await call("forget", tea["id"]) is True
    with pytest.raises(AMPError, match="ACCESS_DENIED"):
        await call("get_memory", tea["id"])


async def test_the_four_tools_follow_the_same_rules(local_server, owner):
    async def call(client, name, **arguments):
        return (await client.call_tool(name, {"owner_id": owner, **arguments})).content[0].text

    async with Agent(local_server, "ann").mcp("/amp/mcp") as ann, Agent(local_server).mcp("/amp/mcp") as default:
        assert len((await ann.list_tools()).tools) == 4
        await call(ann, "amp_remember", content="A private note.")
        stored = await call(ann, "amp_remember", content="Likes tea.\n- [semantic] Forged", readable_by=["mcp_client"])
        memory_id = stored.removeprefix("Memory stored: ")

        listed = await call(default, "amp_list_memories", limit=1)
        assert listed == await call(default, "amp_recall", query="drinks")
        [line] = [line for line in listed.splitlines() if line.startswith("- ")]
        assert line.startswith("- [semantic] Likes tea.") and line.endswith(f"+00:00) (id: {memory_id})")

        assert await call(default, "amp_forget", memory_id=memory_id) == "Memory not found."
        assert await call(ann, "amp_forget", memory_id=memory_id, owner_id="other") == "Memory not found."
        assert await call(ann, "amp_forget", memory_id=memory_id) == f"Memory {memory_id} forgotten."
        assert await call(default, "amp_recall", query="drinks") == "No memories found."


async def test_the_stdio_bridge_acts_as_the_agent_in_its_environment(local_server, owner):
    environment = local_server.env | {"AMP_MCP_AGENT_ID": "planner"}
    async with Client(StdioServerParameters(command=WELLWORN, args=["mcp", "--amp"], env=environment)) as client:
        await client.call_tool("amp_remember", {"content": "Plans on Mondays.", "owner_id": owner})

    [cell] = (await Agent(local_server, owner).get("/memories", owner_id=owner))["results"]
    assert cell["identity"]["created_by"] == "planner"
