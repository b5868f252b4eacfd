"""Answers that hosted endpoints are known to give."""

import json
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from msgspec import Struct

from tests.support.model import completion
from tests.support.scripted import Scripted
from wellworn_app.config import Config
from wellworn_app.jobs.job import JobFailure, Postpone
from wellworn_app.llm.chat import MOST_ROOM, Chat, Usage
from wellworn_app.llm.embed import EmbedderUnavailable
from wellworn_app.llm.prompts import Prompt
from wellworn_app.llm.providers import open_embedder

LIMITED = (429, {"error": {"code": "rate_limit_exceeded"}}, {"Retry-After": "40"})

PROBED = (200, completion("1 2 3", finish_reason="length").body)
TEAL = '{"colours": ["teal"]}'


def gemini(code, message, **details):
    return code, json.dumps([{"error": {"code": code, "message": message, "details": [details]}}])


class Colours(Struct):
    colours: list[str]


def chat_at(endpoint):
    return Chat(Config(llm_url=endpoint.url, llm_model="scripted"))


async def ask(chat):
    prompt = Prompt("List the colours.", Colours)
    return await chat.ask(prompt, prompt.messages("teal"), 100, Usage())


@pytest.mark.parametrize("form", ["seconds", "milliseconds", "date"])
async def test_a_rate_limit_postpones_every_job_for_as_long_as_the_endpoint_asks(form):
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=40), usegmt=True)
    asked = {"seconds": LIMITED[2], "milliseconds": {"Retry-After-Ms": "40000"}, "date": {"Retry-After": date}}
    with Scripted.in_turn((*LIMITED[:2], asked[form])) as endpoint:
        chat = chat_at(endpoint)
        for _ in range(3):
            with pytest.raises(Postpone) as later:
                await ask(chat)

    assert len(endpoint.requests) == 1 and later.value.code == "model_rate_limited"
    assert timedelta(seconds=20) < later.value.until - datetime.now(UTC) <= timedelta(seconds=40)


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        ((429, {"error": {"code": "insufficient_quota"}}, {"Retry-After": "40"}), "model_out_of_credit"),
        ((402, {}), "model_out_of_credit"),
        ((403, {"error": "Your team does not have any credits yet."}), "model_out_of_credit"),
        ((400, {"error": {"type": "budget_exceeded"}}), "model_out_of_credit"),
        ((200, {"error": {"code": "rate_limit_exceeded"}}), "model_rate_limited"),
        ((400, {"error": {"message": "Your credit balance is too low to access the API."}}), "model_out_of_credit"),
        (gemini(400, "API key not valid. Please pass a valid API key."), "model_key_refused"),
        ((200, {"error": {"code": 402, "message": "Insufficient credits"}}), "model_out_of_credit"),
        ((200, {"choices": [{"message": {"content": "{"}, "error": {"code": 502}}]}), "model_unavailable"),
        ((429, {}, {"Retry-After": "soon", "Retry-After-Ms": "nan"}), "model_rate_limited"),
    ],
)
async def test_what_no_wait_is_known_to_mend_is_a_failure(answer, code):
    with Scripted.in_turn(answer) as endpoint, pytest.raises(JobFailure, match=code):
        await ask(chat_at(endpoint))

    assert len(endpoint.requests) == 1


async def test_a_delay_in_the_body_is_waited_out():
    limited = gemini(429, "You exceeded your current quota, please check your plan and billing.", retryDelay="34.5s")
    with Scripted.in_turn(limited) as endpoint, pytest.raises(Postpone) as later:
        await ask(chat_at(endpoint))

    assert timedelta(seconds=20) < later.value.until - datetime.now(UTC) <= timedelta(seconds=35)


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
async def test_azures_address_works_as_it_is_handed_out(ending):
    with Scripted.in_turn(PROBED, (200, completion(TEAL).body)) as endpoint:
        url = f"{endpoint.url}/openai/deployments/small{ending}?api-version=2024-10-21"
        await ask(Chat(Config(llm_url=url, llm_model="small", llm_key="ours")))

    assert endpoint.requests[-1].path == "/openai/deployments/small/chat/completions?api-version=2024-10-21"
    assert endpoint.requests[-1].headers["api-key"] == "ours"


async def test_a_model_that_thinks_past_the_limit_is_asked_not_to():
    def answer(request):
        thinks = json.loads(request.body).get("reasoning_effort") != "none"
        return 200, (completion("", reasoning="Hmm,", finish_reason="length") if thinks else completion(TEAL)).body

    with Scripted(answer) as endpoint:
        chat = chat_at(endpoint)
        assert [(await ask(chat)).colours for _ in range(2)] == [["teal"], ["teal"]]

    assert len(endpoint.requests) == 4


@pytest.mark.parametrize(
    "text", ["The ledger (v2) is on port 7410, see pay.py. " * 260, "Счета хранятся семь лет. " * 480]
)
async def test_a_prompt_cut_to_half_of_a_small_context_is_noticed(text):
    prompt = Prompt("List the colours.", Colours)
    with (
        Scripted.in_turn(PROBED, (200, completion(TEAL, prompt_tokens=2050).body)) as endpoint,
        pytest.raises(Postpone),
    ):
        await chat_at(endpoint).ask(prompt, prompt.messages(text), 100, Usage())


async def test_an_overloaded_endpoint_fails_one_job_and_is_left_alone_as_it_asks():
    with Scripted.in_turn((503, {}, {"Retry-After": "40"})) as endpoint:
        chat = chat_at(endpoint)
        with pytest.raises(JobFailure, match="model_unavailable"):
            await ask(chat)
        with pytest.raises(Postpone):
            await ask(chat)

    assert len(endpoint.requests) == 1


async def test_a_prompt_and_its_key_go_to_the_endpoint_alone_and_nothing_goes_with_them(monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "for-another")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Key: for-another\nAUTHORIZATION: for-another")
    with Scripted(lambda _: (200, {})) as other, Scripted.in_turn((307, {}, {"Location": other.url})) as endpoint:
        for name, value in {"http_proxy": other.url, "no_proxy": "", "OPENAI_BASE_URL": other.url}.items():
            monkeypatch.setenv(name, value)
        with pytest.raises(JobFailure):
            await ask(Chat(Config(llm_url=endpoint.url, llm_model="scripted", llm_key="ours")))

    [request] = endpoint.requests
    assert other.requests == [] and request.headers.get_all("authorization") == ["Bearer ours"]
    assert "for-another" not in str(request.headers) and "x-stainless-os" not in request.headers


async def test_a_prompt_that_is_called_too_long_is_asked_again_smaller():
    with Scripted.in_turn(PROBED, (400, {"error": {"message": "prompt is too long: 9000 tokens > 8192"}})) as endpoint:
        chat = chat_at(endpoint)
        with pytest.raises(Postpone):
            await ask(chat)

    assert chat.room < MOST_ROOM


async def test_embedding_jobs_and_searches_wait_out_a_rate_limit():
    with Scripted.in_turn(LIMITED) as endpoint:
        embedder = open_embedder(None, "any", endpoint.url, None)
        for _ in range(3):
            with pytest.raises(EmbedderUnavailable, match="429"):
                await embedder.embed(["one"])
        assert await embedder.embed_query("two") is None
        await embedder.close()

    assert len(endpoint.requests) == 1


async def test_vectors_with_no_index_go_by_their_place():
    with Scripted.in_turn((200, {"data": [{"embedding": [1, 0]}, {"index": 1, "embedding": [0, 1]}]})) as endpoint:
        embedder = open_embedder(None, "any", endpoint.url, None)
        vectors = await embedder.embed(["one", "two"])
        await embedder.close()

    assert vectors.tolist() == [[1, 0], [0, 1]]
