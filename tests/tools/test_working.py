import asyncio

import pytest

from tests.support.server import eventually
from wellworn import AsyncClient, errors
from wellworn.fence import fence


@pytest.fixture
async def memory(server, kim):
    async with AsyncClient(server.url, token=kim.key) as client:
        yield client


@pytest.fixture
async def session(memory):
    return (await memory.start_session(project="shop", scope="team"))["id"]


async def test_an_item_is_kept_replaced_listed_and_discarded(memory, session):
    await memory.put_item(session, "the plan", "First draft")
    await memory.put_item(session, "the plan", "Second draft")

    assert (await memory.item(session, "the plan"))["text"] == "Second draft"
    assert [(i["key"], i["preview"]) for i in (await memory.items(session))["items"]] == [("the plan", "Second draft")]
    await memory.discard_item(session, "the plan")
    with pytest.raises(errors.NotFound):
        await memory.item(session, "the plan")


async def test_items_are_sealed_private_and_unsearched_until_promoted(server, acme, kim, sam, memory, session):
    path = f"/v1/sessions/{session}/working/finding"
    await kim.put(path, {"text": "quillon-7741 has DB_PASSWORD=dummy-1" + fence("Served earlier.")})

    assert await server.tables_holding("quillon-7741") == []
    assert await kim.search("quillon") == []
    for other in (sam, acme.owner):
        assert (await other.http.get(path)).status_code == 404
        assert (await other.http.put(path, json={"text": "x"})).status_code == 404
        assert (await other.http.post(f"{path}/promote")).status_code == 404

    promoted = await memory.promote_item(session, "finding")
    assert await sam.search("quillon", project="shop") == [promoted["id"]]
    assert (await memory.episode(promoted["id"]))["text"] == "quillon-7741 has DB_PASSWORD=[redacted]"


async def test_a_private_session_s_item_stays_private_in_a_shared_project(acme, memory):
    await acme.owner.post("/v1/teams/general/projects", {"project": "shop"})
    session = (await memory.start_session(project="shop", scope="mine"))["id"]
    await memory.put_item(session, "doubt", "I doubt the plan.")

    assert (await memory.promote_item(session, "doubt"))["scope"] == "mine"


async def test_a_full_scratchpad_refuses_and_loses_nothing_even_under_racing_writers(memory, session):
    writes = [memory.put_item(session, f"log-{n}", "x " * 200_000) for n in range(4)]
    refused = [
        answer for answer in await asyncio.gather(*writes, return_exceptions=True) if isinstance(answer, Exception)
    ]

    assert [(error.status, "1 MB" in str(error)) for error in refused] == [(413, True)] * 2
    assert len((await memory.items(session))["items"]) == 2


async def test_items_expire_one_after_another_and_go_with_their_session(server, memory, session):
    for key, seconds in {"soon": 1, "later": 2, "kept": 600}.items():
        await memory.put_item(session, key, "text", ttl_seconds=seconds)

    async def stored():
        return [key for (key,) in await server.sql("SELECT key FROM working_items WHERE session_id = $1", session)]

    async def only_one_is_left():
        return await stored() == ["kept"]

    await eventually(only_one_is_left)
    await memory.forget_session(session)
    assert await stored() == []
