"""Two API processes and two workers on an external PostgreSQL and Redis, while each in turn is killed."""

import asyncio
import os
import threading
from contextlib import suppress
from types import SimpleNamespace

import asyncpg
import pytest

from tests.faults.disk import filled, small_disk
from tests.faults.traffic import Traffic, newest_fact
from tests.support.embeddings import embeddings_endpoint
from tests.support.model import Http, ScriptedModel
from tests.support.people import Person
from tests.support.server import SECRET, Server, eventually
from tests.support.services import ExternalPostgres, Redis


@pytest.fixture(scope="module")
def disk(tmp_path_factory):
    with small_disk(tmp_path_factory.mktemp("postgres")) as mounted:
        yield mounted


@pytest.fixture(scope="module")
async def site(tmp_path_factory, disk):
    folder, model = tmp_path_factory.mktemp("site"), ScriptedModel()
    model.on("Briefing", newest_fact)
    database = await ExternalPostgres(disk or tmp_path_factory.mktemp("postgres")).create()
    redis = await Redis(tmp_path_factory.mktemp("redis")).start()
    with embeddings_endpoint() as embeddings:
        settings = {"database_url": database.url, "redis_url": redis.url, "secret_key": SECRET, **model.settings}
        settings |= {"embedding_url": embeddings.url, "embedding_model": "words-64", "llm_timeout_seconds": 1}
        settings |= {"job_lease_seconds": 2, "job_retry_seconds": 0.3, "metrics_token": "scrape"}
        processes = [Server(folder, command, **settings) for command in ("serve", "serve", "worker", "worker")]
        await asyncio.gather(*(process.start() for process in processes))
        yield SimpleNamespace(
            apis=processes[:2],
            workers=processes[2:],
            database=database,
            disk=disk,
            redis=redis,
            model=model,
            embeddings=embeddings,
        )
        await asyncio.gather(*(process.stop() for process in processes))
    model.close()
    redis.stop()
    database.stop()


async def kill_an_api(site):
    site.apis[1].kill()
    await site.apis[1].start()


async def kill_the_workers_mid_job(site):
    release = threading.Event()
    site.embeddings.fails = lambda texts: any("listens" in text for text in texts) and not release.wait(30)

    async def a_job_is_running():
        return await site.apis[0].sql("SELECT true FROM jobs WHERE state = 'running' AND kind LIKE 'embed%'")

    await eventually(a_job_is_running)
    for worker in site.workers:
        worker.kill()
    release.set()
    await asyncio.gather(*(worker.start() for worker in site.workers))


async def empty_and_restart_redis(site):
    assert "+OK" in await site.redis.ask("FLUSHALL")
    site.redis.kill()
    await asyncio.sleep(0.3)
    await site.redis.start()


async def kill_the_database(site):
    site.database.kill()
    await site.database.start()


async def fill_the_databases_disk(site):
    before = [each.refusals for each in site.traffic]

    async def all_refused():
        return all(each.refusals > refusals for each, refusals in zip(site.traffic, before, strict=True))

    async def answers():
        # With no room for its log of writes PostgreSQL may stop, and its own service manager starts it again.
        if site.database.process.poll() is not None:
            await site.database.start()
        with suppress(OSError, asyncpg.PostgresError):
            return await site.database.as_superuser("memory", "CHECKPOINT")

    with filled(site.disk):
        await eventually(all_refused)
    await eventually(answers)


async def hang_the_model_then_answer_junk(site):
    answers = [lambda: threading.Event().wait(2), lambda: Http(200, {"choices": "junk"}), lambda: Http(500)]
    site.model.before = lambda body: answers.pop(0)() if answers else None

    async def all_met():
        return not answers

    await eventually(all_met)


FAULTS = [
    kill_an_api,
    kill_the_workers_mid_job,
    empty_and_restart_redis,
    kill_the_database,
    hang_the_model_then_answer_junk,
]


@pytest.mark.parametrize(
    "faults",
    [
        pytest.param(FAULTS, id="kills", marks=pytest.mark.thorough),
        pytest.param([fill_the_databases_disk], id="full disk", marks=pytest.mark.thorough),
        pytest.param([*FAULTS, fill_the_databases_disk] * 6, id="all", marks=pytest.mark.slow),
    ],
)
async def test_no_acknowledged_write_is_lost_or_doubled_and_nothing_crosses_a_tenant(site, faults):
    orgs = [await site.apis[0].org() for _ in range(3)]
    traffic = site.traffic = [Traffic(org, [api.url for api in site.apis]) for org in orgs]

    try:
        for fault in faults:
            await asyncio.gather(*(each.goes_on() for each in traffic))
            await fault(site)
        await asyncio.gather(*(each.goes_on() for each in traffic))
    finally:
        await asyncio.gather(*(each.stop() for each in traffic))

    for each in traffic:
        await each.assert_nothing_lost_or_doubled()
    assert sum(each.refusals for each in traffic) > 0
    for prompt in map(str, site.model.requests):
        assert sum(each.marker in prompt for each in traffic) <= 1


@pytest.mark.thorough
async def test_a_revoked_key_fails_on_every_replica_at_once(site):
    org = await site.apis[0].org()
    key = await org.owner.post("/v1/keys", {"name": "laptop"})
    replicas = [Person(api, key["key"]) for api in site.apis]
    assert [(await each.http.get("/v1/me")).status_code for each in replicas] == [200, 200]

    await org.owner.delete(f"/v1/keys/{key['id']}")

    assert [(await each.http.get("/v1/me")).status_code for each in replicas] == [401, 401]
    assert "wellworn_request_seconds" in (await Person(site.apis[0], "scrape").http.get("/metrics")).text


@pytest.mark.thorough
async def test_the_embedded_databases_full_disk_refuses_writes_and_it_recovers_unaided(tmp_path, tmp_path_factory):
    async def write(text):
        return await server.person().http.post("/v1/episodes", json={"text": text})

    async def takes_writes():
        return (await write("Room again.")).is_success

    with small_disk(tmp_path_factory.mktemp("disk")) as disk:
        server = Server(tmp_path, "serve", "--local", home=(disk or tmp_path) / "home", embedding_provider="none")
        try:
            await server.start()
            kept = [(await write("Before.")).json()["id"]]
            with filled(disk):
                while (answer := await write(os.urandom(40).hex())).is_success and len(kept) < 2_000:
                    kept.append(answer.json()["id"])
            assert answer.status_code == 503
            await eventually(takes_writes)
            for episode in kept:
                await server.person().get(f"/v1/episodes/{episode}")
        finally:
            await server.stop()
