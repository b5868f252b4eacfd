"""A standby is promoted while it lags, so that the ids of what it missed are given out again."""

import asyncio
import time

import pytest

from tests.hooks.test_record import RULE, SAID, record
from tests.hooks.test_transcripts import whole
from tests.hosted.providers import Endpoint, PgBouncer, TlsPostgres
from tests.support.laptop import Laptop
from tests.support.server import SECRET, Server, eventually

RECOVERY_SECONDS = 15


@pytest.fixture
async def primary(needs_tls, tmp_path_factory):
    database = await TlsPostgres(tmp_path_factory.mktemp("primary")).create()
    yield database
    database.stop()


@pytest.mark.parametrize(
    "how",
    [
        pytest.param("goes silent", marks=pytest.mark.slow),
        pytest.param("turns read-only", marks=pytest.mark.thorough),
        pytest.param("stops behind a pooler", marks=pytest.mark.thorough),
        pytest.param("stops, of two hosts", marks=pytest.mark.thorough),
    ],
)
async def test_the_server_follows_when_the_primary(how, primary, tmp_path, tmp_path_factory, request):
    standby = await primary.standby(tmp_path_factory.mktemp("standby"))
    request.addfinalizer(standby.stop)
    endpoint = await Endpoint(primary).start()
    request.addfinalizer(endpoint.stop)
    url = f"postgresql://keeper:sesame@127.0.0.1:{endpoint.port}/memory?sslmode=require"
    if "pooler" in how:
        pooler = await PgBouncer(tmp_path_factory.mktemp("pooler"), endpoint.port).start()
        request.addfinalizer(pooler.stop)
        url = pooler.url("memory")
    elif "two hosts" in how:
        url = url.replace(str(endpoint.port), f"{standby.port},127.0.0.1:{primary.port}")
    server = Server(tmp_path, "serve", database_url=url, secret_key=SECRET, embedding_provider="none")
    await server.start()
    request.addfinalizer(server.kill)
    kim = (await server.org()).owner
    laptop = Laptop(tmp_path_factory.mktemp("laptop"), kim)

    async def write(word):
        batch = {"episodes": [{"text": f"The {word} number {n} is stored."} for n in range(100)]}
        return (await kim.post("/v1/episodes/batch", batch))["ids"]

    async def ready():
        return (await kim.http.get("/ready")).status_code == 200

    async def not_ready():
        return not await ready()

    async def replayed():
        return await standby.as_superuser("memory", "SELECT FROM episodes") == "SELECT 100"

    kept = await write("walrus")
    await eventually(replayed)
    await standby.configure("primary_conninfo = ''")
    await asyncio.sleep(0.5)
    lost = await write("heron")
    assert set(await kim.search("heron")) <= set(lost) and await replayed()

    if how == "goes silent":
        endpoint.silent.add(primary)
    elif how == "turns read-only":
        await primary.configure("default_transaction_read_only = on")
    else:
        await asyncio.to_thread(primary.stop)
    await eventually(not_ready, RECOVERY_SECONDS)
    claude = laptop.claude()
    await claude.prompt("Typed during the failover.")
    await claude.end()
    refused = asyncio.create_task(kim.http.post("/v1/episodes", json={"text": "Sent during the failover."}))
    await asyncio.sleep(0.5)

    await standby.as_superuser("postgres", "SELECT pg_promote()")
    # Other databases on the new primary use up transaction ids, which hides the rewind.
    await standby.as_superuser("postgres", "BEGIN; SELECT pg_current_xact_id(); COMMIT;" * 2000)
    endpoint.target, promoted = standby, time.monotonic()
    await eventually(ready, RECOVERY_SECONDS)
    new = await write("otter")
    assert (await refused).status_code in (201, 503)
    assert time.monotonic() - promoted < RECOVERY_SECONDS

    assert await kim.search("heron") == []
    for word, ids in (("walrus", kept), ("otter", new)):
        assert len(found := await kim.search(word)) == 10 and set(found) <= set(ids)
    await laptop.idle()
    await laptop.claude().start()
    await laptop.idle()
    assert [step["text"] for step in (await claude.stored(kim))["steps"]] == ["Typed during the failover."]
    await kim.settled()
    await server.stop()


@pytest.mark.thorough
async def test_hooks_lose_nothing_and_bring_back_no_forgotten_session(primary, tmp_path, tmp_path_factory, request):
    standby = await primary.standby(tmp_path_factory.mktemp("standby"))
    request.addfinalizer(standby.stop)
    url = f"postgresql://keeper:sesame@127.0.0.1:{standby.port},127.0.0.1:{primary.port}/memory?sslmode=require"
    settings = {"database_url": url, "secret_key": SECRET, "embedding_provider": "none", "transcripts": "true"}
    server = await Server(tmp_path, "serve", **settings).start()
    request.addfinalizer(server.kill)
    kim = (await server.org()).owner
    laptop = Laptop(tmp_path_factory.mktemp("laptop"), kim)
    begun, old_secret, whole_one, new_secret, running = (laptop.claude() for _ in range(5))

    async def has(statement, count):
        return await standby.as_superuser("memory", statement) == f"SELECT {count}"

    async def story(claude):
        session = await claude.stored(kim)
        return session["steps"], session["ended_at"], session["outcome"], await whole(kim, claude)

    await begun.prompt("Begun before the lag.")
    await old_secret.play("The first quillon.")
    await eventually(lambda: has("SELECT FROM sessions WHERE ended_at IS NOT NULL", 1))
    await standby.configure("primary_conninfo = ''")
    await asyncio.sleep(0.5)

    (laptop.repository / "CLAUDE.md").write_text("The herons are deployed on Tuesdays.\n")
    await begun.prompt(SAID)
    assert (await record(begun, RULE))[0]
    await begun.answer("Noted.")
    await begun.end()
    await whole_one.play()
    await new_secret.play("The second quillon.")
    await running.prompt("Still at work.")
    await laptop.idle()
    for claude in (old_secret, new_secret):
        await kim.delete(f"/v1/sessions/{(await claude.stored(kim))['id']}")
    before = [await story(claude) for claude in (begun, whole_one)]
    assert await has("SELECT FROM sessions", 2) and await has("SELECT FROM lessons", 0)

    await asyncio.to_thread(primary.stop)
    await standby.as_superuser("postgres", "SELECT pg_promote()")
    await eventually(lambda: has("SELECT FROM audit_log WHERE event = 'session.forgotten'", 2), RECOVERY_SECONDS)
    await running.answer("Done.")
    await running.end()
    await kim.settled()

    assert [await story(claude) for claude in (begun, whole_one)] == before
    assert [step["text"] for step in (await running.stored(kim))["steps"]] == ["Still at work.", "Done."]
    assert len((await kim.get("/v1/sessions"))["items"]) == 3 and "quillon" not in laptop.stored()
    assert RULE["text"] in [lesson["text"] for lesson in (await kim.get("/v1/lessons"))["items"]]
    assert await kim.search("herons deployed")
    assert not list(laptop.home.glob("hooks/*/rejected/*"))
    await server.stop()
