"""Two API processes and two workers on an external PostgreSQL and Redis, while each in turn is killed."""

import asyncio
import os
import subprocess
import threading
from types import SimpleNamespace

import pytest

from tests.faults.traffic import Traffic
from tests.support.embeddings import embeddings_endpoint
from tests.support.model import Http, ScriptedModel
from tests.support.people import Person
from tests.support.server import SECRET, Server, eventually
from tests.support.services import ExternalPostgres, Redis


@pytest.fixture(scope="module")
async def site(tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("site"), ScriptedModel()
    database = await ExternalPostgres(tmp_path_factory.mktemp("postgres")).create()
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


@pytest.mark.parametrize("rounds", [1, pytest.param(6, marks=pytest.mark.slow)])
async def test_no_acknowledged_write_is_lost_or_doubled_and_nothing_crosses_a_tenant(site, rounds):
    orgs = [await site.apis[0].org() for _ in range(3)]
    traffic = [Traffic(org, [api.url for api in site.apis]) for org in orgs]

    for fault in FAULTS * rounds:
        await fault(site)
        await asyncio.gather(*(each.goes_on() for each in traffic))

    await asyncio.gather(*(each.stop() for each in traffic))
    for each in traffic:
        await each.assert_nothing_lost_or_doubled()
    assert sum(each.refusals for each in traffic) > 0
    for prompt in map(str, site.model.requests):
        assert sum(each.marker in prompt for each in traffic) <= 1


async def test_a_revoked_key_fails_on_every_replica_at_once(site):
    org = await site.apis[0].org()
    key = await org.owner.post("/v1/keys", {"name": "laptop"})
    replicas = [Person(api, key["key"]) for api in site.apis]
    assert [(await each.http.get("/v1/me")).status_code for each in replicas] == [200, 200]

    await org.owner.delete(f"/v1/keys/{key['id']}")

    assert [(await each.http.get("/v1/me")).status_code for each in replicas] == [401, 401]
    assert "wellworn_request_seconds" in (await Person(site.apis[0], "scrape").http.get("/metrics")).text


@pytest.mark.slow
@pytest.mark.skipif(os.geteuid() != 0, reason="mounts a small disk")
async def test_a_full_disk_refuses_writes_and_the_server_recovers_unaided(tmp_path):
    subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=200m", "none", disk := (tmp_path / "disk"), "--mkdir"], check=True
    )
    server = Server(tmp_path, "serve", "--local", home=disk / "home", embedding_provider="none")
    try:
        person, kept = (await server.start()).person(), []
        subprocess.run(["dd", "if=/dev/zero", f"of={disk / 'filler'}", "bs=4k"], capture_output=True)
        for number in range(2_000):
            answer = await person.http.post("/v1/episodes", json={"text": f"Entry {number}: {os.urandom(40).hex()}"})
            if not answer.is_success:
                break
            kept.append(answer.json()["id"])
        assert answer.status_code == 503
        (disk / "filler").unlink()

        async def takes_writes():
            return (await person.http.post("/v1/episodes", json={"text": "Room again."})).is_success

        await eventually(takes_writes)
        for episode in kept:
            await person.get(f"/v1/episodes/{episode}")
    finally:
        await server.stop()
        subprocess.run(["umount", "--lazy", disk], check=True)
