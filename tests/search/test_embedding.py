"""Search while vectors are missing, late or of another model."""

import pytest

from tests.support.embeddings import embeddings_endpoint
from tests.support.people import Person
from tests.support.server import eventually


@pytest.fixture(scope="module")
async def keywords_only(start_lasting_server):
    return (await (await start_lasting_server(embedding_provider="none")).org()).owner


@pytest.fixture(scope="module")
def endpoint():
    with embeddings_endpoint() as endpoint:
        yield endpoint


@pytest.fixture(scope="module")
async def remote(start_lasting_server, endpoint, lasting_model):
    models = {"embedding_url": endpoint.url, "embedding_model": "first-768", **lasting_model.settings}
    return await start_lasting_server(**models, job_retry_seconds=0.2)


def embedded(person, count, model="%"):
    async def check():
        held = await person.server.sql("SELECT FROM vectors WHERE space_id = $1 AND model LIKE $2", person.id, model)
        return len(held) == count

    return eventually(check)


async def test_chinese_japanese_and_korean_are_found_by_keyword(keywords_only):
    asked = {
        "结算服务使用消息队列重试": "消息队列",
        "決済サービスはキューで再試行する": "キュー",
        "결제는 대기열을 사용한다": "대기열",
    }
    ids = [await keywords_only.remember(text) for text in asked]

    assert [(await keywords_only.search(query))[0] for query in asked.values()] == ids


async def test_identifiers_paths_and_flags_are_found_first_by_keyword(keywords_only):
    texts = ["src/billing/retry_policy.py", "loadTenantConfig", "OPS-4412", "rm -rf build"]
    others = ["The retry policy is old.", "OPS-4413", "The build is green.", "One tenant left."]
    ids = [await keywords_only.remember(text) for text in texts + others][:4]

    for query, episode in zip(["retry_policy.py", "tenant config", "4412", "rm -rf build"], ids, strict=True):
        assert (await keywords_only.search(query))[0] == episode
        assert (await keywords_only.search(f"Does anybody remember why {query} mattered so much?"))[0] == episode
    assert await keywords_only.search("zeppelin") == []
    status = await keywords_only.get("/v1/status")
    assert "keyword" in status["embeddings"]["problem"]


@pytest.mark.thorough
async def test_a_text_that_fails_to_embed_is_kept_holds_up_no_other_and_gets_its_vector_later(remote, endpoint):
    kim = (await remote.org()).owner
    words = ["alpha", "bravo", "charlie", "delta car", "echo", "foxtrot"]
    endpoint.fails = lambda texts: "delta car" in texts

    ids = (await kim.post("/v1/episodes/batch", {"episodes": [{"text": word} for word in words]}))["ids"]

    await embedded(kim, 5)
    assert [(await kim.search(word.split()[0]))[0] for word in words] == ids
    endpoint.fails = lambda texts: False
    await kim.settled()
    assert (await kim.search("automobile"))[0] == ids[3]


async def test_a_rate_limit_does_not_split_a_batch_into_single_requests(remote, endpoint):
    kim, refused = (await remote.org()).owner, []
    endpoint.status = 429
    endpoint.fails = lambda texts: len(refused) < 3 and (refused.append(texts) or True)

    await kim.post("/v1/episodes/batch", {"episodes": [{"text": f"crate {number}"} for number in range(8)]})
    await embedded(kim, 8)

    endpoint.status, endpoint.fails = 500, lambda texts: False
    assert [len(texts) for texts in refused] == [8, 8, 8]


@pytest.mark.thorough
async def test_a_change_of_model_re_embeds_resumably_and_never_mixes_vectors(remote, endpoint, model):
    async def restarted(embedder):
        await remote.stop()
        remote.env["WELLWORN_EMBEDDING_MODEL"] = embedder
        return Person(await remote.start(), kim.key, member_id=kim.id)

    async def meaning_of(query):
        found = await kim.post("/v1/search", {"query": query, "explain": True})
        return {each["episode_id"]: each["explain"]["meaning"] for each in found["results"] if each["score"] > 0.1}

    kim = (await remote.org()).owner
    texts = [f"note{number}" for number in range(99)] + ["car"]
    car = (await kim.post("/v1/episodes/batch", {"episodes": [{"text": text} for text in texts]}))["ids"][-1]
    await kim.settled()
    assert car in await meaning_of("automobile")
    assert (chat_calls := len(model.requests))

    endpoint.fails = lambda texts: "note98" in texts
    kim = await restarted("second-768")
    await embedded(kim, 99, "second-768")
    assert next(iter((await meaning_of("note98")).values())) == 0
    assert (await kim.search("car"))[0] == car

    endpoint.fails = lambda texts: False
    kim = await restarted("second-768")
    await embedded(kim, 100, "second-768")
    assert endpoint.embedded.count(("second-768", "note0")) == 1

    kim = await restarted("third-3072")
    await embedded(kim, 100, "third-3072")
    assert list(await meaning_of("automobile")) == [car]
    await embedded(kim, 100)
    await kim.settled()
    assert len(model.requests) == chat_calls


async def test_a_misspelt_provider_stops_the_start(server):
    stopped = await server.run("serve", "--port", "0", embedding_provider="opnai")

    assert stopped.returncode != 0 and "'opnai'. Use local, openai or none." in stopped.stderr
