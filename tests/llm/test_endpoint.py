"""Answers that hosted endpoints are known to give."""

from datetime import UTC, datetime, timedelta

import pytest
from msgspec import Struct

from tests.support.model import completion
from tests.support.scripted import Scripted
from wellworn_app.config import Config
from wellworn_app.jobs.message import JobFailure, Postpone
from wellworn_app.llm.chat import MOST_ROOM, Chat, Tally
from wellworn_app.llm.embed import EmbedderUnavailable, open_embedder
from wellworn_app.llm.prompts import Prompt

LIMITED = (429, {"error": {"code": "rate_limit_exceeded"}}, {"Retry-After": "40"})


class Colours(Struct):
    colours: list[str]


def chat_at(endpoint):
    return Chat(Config(llm_url=endpoint.url, llm_model="scripted"))


async def ask(chat):
    prompt = Prompt("List the colours.", Colours)
    return await chat.ask(prompt, prompt.messages("teal"), 100, Tally())


async def test_a_rate_limit_postpones_every_job_for_as_long_as_the_endpoint_asks():
    with Scripted.in_turn(LIMITED) as endpoint:
        chat = chat_at(endpoint)
        for _ in range(3):
            with pytest.raises(Postpone) as later:
                await ask(chat)

    assert len(endpoint.requests) == 1 and later.value.code == "model_rate_limited"
    assert timedelta(seconds=20) < later.value.until - datetime.now(UTC) <= timedelta(seconds=40)


async def test_a_spent_quota_is_a_failure():
    spent = Scripted.in_turn((429, {"error": {"code": "insufficient_quota"}}))
    with spent, pytest.raises(JobFailure, match="model_rate_limited"):
        await ask(chat_at(spent))


async def test_a_prompt_that_is_called_too_long_is_asked_again_smaller():
    probed = (200, completion("1 2 3", finish_reason="length").body)
    with Scripted.in_turn(probed, (400, {"error": {"message": "prompt is too long: 9000 tokens > 8192"}})) as endpoint:
        chat = chat_at(endpoint)
        with pytest.raises(Postpone):
            await ask(chat)

    assert chat.room < MOST_ROOM


async def test_embedding_jobs_wait_out_a_rate_limit():
    with Scripted.in_turn(LIMITED) as endpoint:
        embedder = open_embedder(None, "any", endpoint.url, None)
        for _ in range(3):
            with pytest.raises(EmbedderUnavailable, match="429"):
                await embedder.embed(["one"])
        await embedder.close()

    assert len(endpoint.requests) == 1


async def test_vectors_with_no_index_go_by_their_place_and_no_openai_account_is_named(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "for-another-endpoint")
    with Scripted.in_turn((200, {"data": [{"embedding": [1, 0]}, {"index": 1, "embedding": [0, 1]}]})) as endpoint:
        embedder = open_embedder(None, "any", endpoint.url, None)
        vectors = await embedder.embed(["one", "two"])
        await embedder.close()

    assert vectors.tolist() == [[1, 0], [0, 1]]
    assert "for-another-endpoint" not in str(endpoint.requests[0].headers)
