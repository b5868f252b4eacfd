async def test_an_episode_is_stored_read_listed_and_forgotten(kim):
    written = await kim.post(
        "/v1/episodes", {"text": "Invoices round half to even.", "project": "git@github.com:acme/shop.git"}
    )
    episode = await kim.get(f"/v1/episodes/{written['id']}")

    assert (written["scope"], episode["text"], episode["project"]) == (
        "mine",
        "Invoices round half to even.",
        "github.com/acme/shop",
    )
    assert (await kim.get("/v1/episodes", scope="mine"))["items"] == [episode]
    assert (await kim.delete(f"/v1/episodes/{written['id']}"))["removed"]["episodes"] == 1
    assert (await kim.http.get(f"/v1/episodes/{written['id']}")).status_code == 404


async def test_a_batch_is_all_or_none(kim):
    refused = await kim.http.post("/v1/episodes/batch", json={"episodes": [{"text": "One."}, {"text": " "}]})

    assert refused.status_code == 400
    assert (await kim.get("/v1/episodes"))["items"] == []


async def test_the_newest_version_of_a_document_wins_whatever_the_order_of_arrival(kim):
    june = await kim.remember("CI runs Node 22.", document="ci", occurred_at="2026-06-01T00:00:00Z")
    march = await kim.remember("CI runs Node 20.", document="ci", occurred_at="2026-03-01T00:00:00Z")

    assert [each["id"] for each in (await kim.get("/v1/episodes"))["items"]] == [june]
    assert {each["id"] for each in (await kim.get("/v1/episodes", document="ci"))["items"]} == {june, march}


async def test_a_forgotten_document_does_not_come_back_with_a_replay(kim):
    await kim.delete(f"/v1/episodes/{await kim.remember('Old rules.', document='rules')}")

    assert (await kim.post("/v1/episodes", {"text": "Old rules.", "document": "rules"}))["forgotten"]
    assert (await kim.get("/v1/episodes"))["items"] == []


async def test_the_official_mcp_client_remembers_and_reads(kim):
    async with kim.mcp() as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        said = await client.call_tool("remember_memory", {"text": "Deploys freeze on Fridays."})
        read = await client.call_tool("get_episode", {"id": said.content[0].text.split()[2]})
        refused = await client.call_tool("remember_memory", {"text": "Ours.", "scpoe": "team"})

    assert tools["forget_memory"].annotations.destructive_hint
    assert "Deploys freeze on Fridays." in read.content[0].text
    assert refused.is_error and "scpoe" in refused.content[0].text
