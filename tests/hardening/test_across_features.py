"""Promises that hold across several features. The rest are tested beside their feature."""

import asyncio
import json
import secrets
import subprocess
from uuid import uuid4

import pytest

from tests.support.embeddings import embeddings_endpoint
from tests.support.facts import APRIL, JUNE, MARCH, brief, facts, results, state
from tests.support.laptop import HOOK, Laptop
from tests.support.model import ScriptedModel
from tests.support.sessions import SHOP, shell, work


@pytest.fixture(scope="module")
async def cramped(start_lasting_server):
    """Two connections for all requests and jobs, a model, a debug log, and a time zone far from UTC."""
    model = ScriptedModel()
    with embeddings_endpoint() as embeddings, pytest.MonkeyPatch.context() as patch:
        embeddings.largest_batch = 64
        settings = {"embedding_url": embeddings.url, "embedding_model": "words-64", **model.settings}
        patch.setenv("TZ", "Pacific/Honolulu")
        server = await start_lasting_server(database_connections=2, log_level="debug", **settings)
        patch.undo()
        server.model = model
        yield server
        await server.stop()
    model.close()


@pytest.mark.thorough
async def test_interleaved_tenants_on_two_connections_share_nothing(cramped):
    acme, globex = await cramped.org(), await cramped.org()
    kim = await acme.member("kim")
    places = {"alpha": (acme.owner, "team"), "bravo": (globex.owner, "team"), "charlie": (kim, "mine")}
    visible = {acme.owner: {"alpha"}, globex.owner: {"bravo"}, kim: {"alpha", "charlie"}}
    at_once = asyncio.Semaphore(12)

    def marks(answer):
        return {mark for mark in places if mark in str(answer)}

    async def write_and_search(mark, number):
        person, scope = places[mark]
        async with at_once:
            await person.remember(f"The ledger uses {mark}{number}.", scope=scope)
            if number % 6 == 0:
                assert marks(await person.post("/v1/search", {"query": "ledger", "k": 200})) <= visible[person]

    for mark, (person, scope) in places.items():
        await person.post("/v1/lessons", {"when": "always", "text": f"Mind {mark}.", "scope": scope})
    await asyncio.gather(*(write_and_search(mark, number) for number in range(67) for mark in places))

    for person, own in visible.items():
        await person.settled()
        assert marks(await person.post("/v1/search", {"query": "ledger", "k": 200})) == own
        assert marks(await person.post("/v1/advice", {"moment": "start"})) == own
        assert marks(summary := await brief(person, "ledger", refresh=True)) <= own and marks(summary)
        assert len((await person.get("/v1/episodes", limit=500))["items"]) == 67 * len(own)
        assert (await person.get("/v1/advice/report"))["lessons"]["active"] == len(own)
    assert {len(marks(prompt)) for prompt in cramped.model.requests} - {0} == {1}


async def crowded_out(server, crowd):
    large, small = (await server.org()).owner, (await server.org()).owner
    for first in range(0, crowd, 1000):
        texts = [f"{'car ' * 8}number{number}" for number in range(first, min(first + 1000, crowd))]
        await large.post("/v1/episodes/batch", {"episodes": [{"text": text} for text in texts]})
    ids = [await small.remember("car " * 8 + "tyre " * farther) for farther in range(2, 17)]
    await asyncio.gather(large.settled(150), small.settled(150))

    assert len(await large.search("automobile", k=10)) == 10
    return set(ids[:10]) ^ set(await small.search("automobile", k=10))


async def test_another_orgs_nearer_vectors_leave_a_small_org_its_ten_best(cramped):
    assert not await crowded_out(cramped, 300)


@pytest.mark.slow
async def test_so_do_50_000_nearer_vectors(start_server):
    """With no chat model: reading so many episodes would stop at the org's daily cap."""
    with embeddings_endpoint() as embeddings:
        embeddings.largest_batch = 64
        server = await start_server(embedding_url=embeddings.url, embedding_model="words-64")
        assert not await crowded_out(server, 50_000)


async def test_secrets_sent_straight_to_the_server_reach_no_table_log_or_model(cramped):
    person = (await cramped.org()).owner
    password, key, commit, name = secrets.token_hex(8), secrets.token_hex(32), secrets.token_hex(20), str(uuid4())
    pem = f"-----BEGIN PRIVATE KEY-----\n{key}\n-----END PRIVATE KEY-----"
    text = f'Deploy {commit} as {name} to postgres://app:{password}@db/shop with {{"password": "{password}"}}\n{pem}'

    episode = await person.remember(text)
    await person.post("/v1/facts", {"subject": "deploy", "attribute": "uses", "value": text})
    await person.post("/v1/lessons", {"when": "deploying", "text": text})
    await person.search(text)
    session = await work(
        person, [shell(text, text), {"kind": "answer", "text": text}], task=text, end={"outcome": text}
    )
    content = {"text": text, "metadata": {"password": password}}
    identity = {"owner_id": "pat", "owner_type": "user"}
    await person.post("/amp/v1/memories", {"type": "semantic", "content": content, "identity": identity})
    await person.settled()

    elsewhere = (
        f"{await person.get('/v1/sessions/' + session['id'])} {cramped.model.requests} {cramped.log.read_text()}"
    )
    for secret in (password, key):
        assert secret not in elsewhere and await cramped.tables_holding(secret) == []
    assert commit in str(cramped.model.requests)
    assert f"{commit} as {name}" in (await person.get(f"/v1/episodes/{episode}"))["text"]


async def test_yesterday_does_not_depend_on_the_servers_time_zone(cramped):
    person = (await cramped.org()).owner
    await person.remember("we froze deploys yesterday", occurred_at="2026-03-02T00:30:00+13:00")

    assert [fact["value"] for fact in await facts(person)] == ["we froze deploys (2026-03-01)"]


@pytest.mark.parametrize("news", ["a teammate's episode", "another session"])
async def test_an_old_note_gives_the_new_value_in_recall_and_in_a_brief(kim, sam, news):
    async def session(outcome, at):
        return await work(kim, task="Look after CI", started_at=at, end={"outcome": outcome, "ended_at": at})

    if news == "another session":
        await session("CI moved to Node 22.", JUNE)
    else:
        await sam.remember("CI moved to Node 22.", occurred_at=JUNE, project=SHOP, scope="team")
    old = await session("The cache is warm again. CI runs Node 20.", MARCH)
    await kim.remember("CI runs Node 24.", project="github.com/acme/blog")
    remark = "CI Node version: Node 20 held until 2026-06-10; now Node 22."

    new, note = (await work(kim, task="Which Node does CI run?"))["recalled"]
    assert "Node 22" in new["text"] and (new["outdated"], note["outdated"]) == (None, remark)
    [april] = await results(kim, "Which Node does CI run?", as_of=APRIL)
    assert "Node 20" in april["text"] and april["outdated"] is None
    about_20 = [line for line in (await brief(kim, "CI", project=SHOP))["text"].splitlines() if "Node 20" in line]
    assert [line.startswith(f"- No longer so: {remark}") for line in about_20] == [True]
    if news == "a teammate's episode":
        assert (await kim.get(f"/v1/sessions/{old['id']}/note"))["own"]["outdated"] == remark
        await state(sam, "CI", "Node version", "Node 20", project=SHOP, scope="team")
        assert (await kim.get(f"/v1/sessions/{old['id']}/note"))["own"]["outdated"] is None


async def test_what_a_hook_served_is_not_learned_back_and_an_unrelated_prompt_gets_nothing(tmp_path, kim, sam):
    said = "The ledger service listens on 7410"
    source = await kim.remember(said, scope="team", project=SHOP)
    await kim.remember("The orders table is partitioned by month, more or less.", scope="team", project=SHOP)
    await kim.settled()
    before = await facts(sam)
    laptop = Laptop(tmp_path, sam, scope="team", recall="every")

    for _ in range(2):
        claude = laptop.claude()
        served = await claude.start() + await claude.prompt("Which port has the ledger service?") + await claude.late()
        assert "7410" in served
        assert [await claude.prompt(each) + await claude.late() for each in ("make the footer teal", "ok")] == ["", ""]
        await claude.answer(f"{said}. I was told:\n{served}")
        await claude.end()

    assert await facts(sam) == before
    assert [each["id"] for each in (await sam.get("/v1/episodes"))["items"] if "7410" in each["text"]] == [source]


async def test_a_session_whose_end_hook_is_killed_is_sent_with_the_next_one(tmp_path, kim):
    laptop = Laptop(tmp_path, kim)
    claude = laptop.claude()
    for turn in range(5):
        await claude.prompt(f"prompt {turn}")
        await claude.answer(f"answer {turn}")
    payload = {"session_id": claude.id, "cwd": str(claude.cwd), "transcript_path": str(claude.path)}
    with subprocess.Popen([HOOK, "claude-code", "SessionEnd"], env=laptop.env, stdin=subprocess.PIPE) as hook:
        hook.stdin.write(json.dumps(payload).encode())
        hook.stdin.flush()
        await asyncio.sleep(0.1)
        hook.kill()

    await laptop.claude().start()
    await laptop.idle()

    said = [f"{kind} {turn}" for turn in range(5) for kind in ("prompt", "answer")]
    assert [step["text"] for step in (await claude.stored(kim))["steps"]] == said


async def test_two_writers_of_one_document_lose_neither_version(kim, sam):
    where = {"document": "release checklist", "scope": "team"}
    first = await kim.remember("Tag the release.", **where)

    edits = await asyncio.gather(*(kim.http.patch(f"/v1/episodes/{first}", json={"text": text}) for text in "AB"))
    written = await asyncio.gather(kim.remember("Tag, then test.", **where), sam.remember("Test, then tag.", **where))

    assert sorted(edit.is_success for edit in edits) == [False, True] and 409 in [edit.status_code for edit in edits]
    assert [(await sam.get(f"/v1/episodes/{each}"))["text"] for each in written] == [
        "Tag, then test.",
        "Test, then tag.",
    ]


async def test_nul_and_half_characters_in_a_title_and_a_json_key_are_replaced(kim):
    broken, mended = "a\0b\ud83d😀", "a\ufffdb\ufffd😀"
    content, identity = {"text": "x", "metadata": {broken: 1}}, {"owner_id": "pat", "owner_type": "user"}
    cell = json.dumps({"type": "semantic", "content": content, "identity": identity})

    episode = await kim.http.post("/v1/episodes", content=json.dumps({"text": f"# {broken}\nx", "document": broken}))

    assert (await kim.get(f"/v1/episodes/{episode.json()['id']}"))["document"] == mended
    assert (await kim.http.post("/amp/v1/memories", content=cell)).json()["content"]["metadata"] == {mended: 1}
    await kim.settled()
