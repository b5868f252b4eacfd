"""A store and an export of the first format, as that release wrote them. Never write these files again."""

from pathlib import Path

import pytest

from tests.flows.everything import agent_of
from tests.support.server import SECRET, Server, new_database
from tests.support.sessions import NO_PYTEST, advice

FIXTURES = Path(__file__).with_name("first_format")


async def restored(start_server, cluster, tmp_path, owner):
    settings = {"database_url": await new_database(cluster), "secret_key": SECRET}
    assert (
        await Server(tmp_path, "operator", **settings).run("operator", "restore", FIXTURES / "store.dump")
    ).stderr == ""
    return (await start_server("serve", "--local", embedding_provider="none", **settings)).person()


async def imported(start_server, cluster, tmp_path, owner):
    await owner.patch("/v1/settings", {"transcripts": True})
    assert (await owner.run("import", FIXTURES / "export.jsonl", "--keep-scopes")).stderr == ""
    return owner


@pytest.mark.parametrize("opened", [restored, imported])
async def test_it_opens_whole(opened, start_server, cluster, tmp_path, acme):
    person = await opened(start_server, cluster, tmp_path, acme.owner)
    await person.settled()

    found = (await person.post("/v1/search", {"query": "Which Node does CI run?"}))["results"]
    owners = (await person.get("/v1/facts", subject="billing"))["items"]
    sessions = (await person.get("/v1/sessions"))["items"]
    newest = f"/v1/sessions/{sessions[0]['id']}"
    assert found[0]["text"] == "CI runs Node 22."
    assert {fact["value"] for fact in owners} == {"Payments", "Finance"}
    assert [session["reward"] for session in sessions] == [1, 1, 1]
    assert (await person.get(newest))["steps"][0]["args"] == NO_PYTEST["args"]
    assert (await person.get(f"{newest}/transcript/0"))["text"] == "The whole conversation."
    assert (await person.get(f"{newest}/working/plan"))["text"].startswith("Ask about")
    assert await agent_of(person).listed()
    assert (await person.get("/v1/packs/potter/notes"))["version"] == 1
    assert "bin/test" in await advice(person, moment="stuck", step=NO_PYTEST)
