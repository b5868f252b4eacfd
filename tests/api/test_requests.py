"""What holds for every route."""

import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wellworn.redaction import clean
from wellworn_app.api import bodies


@pytest.mark.parametrize("path", ["/v1/search", "/mcp"])
@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.rebound.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"Origin": "chrome-extension://unpaired"},
        {"Sec-Fetch-Site": "none", "Sec-Fetch-Mode": "cors"},
    ],
)
async def test_a_local_server_refuses_a_foreign_host_or_origin(local_server, path, headers):
    answer = await local_server.person().http.post(path, json={"query": "anything"}, headers=headers)

    assert answer.status_code == 403


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/v1/episodes", b'{"text": "x", "scpoe": "mine"}', 400, "scpoe"),
        ("/v1/episodes?scpoe=mine", b'{"text": "x"}', 400, "scpoe"),
        ("/v1/episodes?team=nobodys", b'{"text": "x"}', 404, "not in team"),
        ("/v1/episodes?org=elsewhere", b'{"text": "x"}', 404, "not for org"),
        ("/v1/episodes", b'{"text": "x", "occurred_at": "2027-01-02T10:00:00"}', 400, "timezone"),
        ("/v1/episodes", b'{"text": ', 400, "not JSON"),
        ("/v1/episodes", b"", 400, "body"),
        ("/v1/episodes", b"[" * 65 + b"]" * 65, 413, "64"),
        ("/v1/episodes", b"[" * 400_000, 413, "64"),
        ("/v1/episodes", b"[%s0]" % (b'"\\"",' * 500_000), 413, "500,000"),
        ("/v1/episodes", b'{"text": "%s"}' % (b"[," * 2**20), 413, "1 MB"),
        ("/v1/episodes", b'{"text": "%s"}' % (b"x" * (2**20 + 1)), 413, "1 MB"),
        ("/v1/episodes", b" " * (2**24 + 1), 413, "16 MB"),
        ("/mcp", b" " * (2**24 + 1), 413, "16 MB"),
        ("/v1/episodes/batch", json.dumps({"episodes": [{"text": "x"}] * 1001}).encode(), 413, "1,000"),
        ("/v1/nothing", b"{}", 404, "/docs"),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_bad_input_gets_a_problem_that_names_the_cause(kim, path, body, status, cause):
    answer = await kim.http.post(path, content=body, headers={"Content-Type": "application/json"})

    assert (answer.status_code, answer.headers["content-type"]) == (status, "application/problem+json")
    assert cause in answer.json()["detail"]
    assert (await kim.get("/v1/episodes"))["items"] == []


@pytest.mark.parametrize(
    "path", ["/v1/episodes?limit=501", "/v1/episodes?scope=mine&scope=team", "/v1/audit?since=2027-01-02T10:00:00"]
)
async def test_a_parameter_is_held_to_its_type(acme, path):
    answer = await acme.owner.http.get(path)

    assert answer.status_code == 400 and "parameter" in answer.json()["detail"]


async def test_nul_and_half_characters_are_replaced_and_whole_emoji_survive(kim):
    body = rb'{"text": "a\u0000b \ud83d c \ud83d\ude00 \\u0000", "thread": "\u0000"}'
    episode = (await kim.http.post("/v1/episodes", content=body)).json()["id"]

    assert (await kim.get(f"/v1/episodes/{episode}"))["text"] == "a\ufffdb \ufffd c 😀 \\u0000"
    assert (await kim.get("/v1/episodes", document="\0"))["items"] == []


@given(st.text(st.sampled_from('\\u0d8\0\ud83d"😀a')))
def test_any_string_is_decoded_as_its_cleaned_self(text):
    assert bodies.decode(json.dumps({text: [text]}).encode()) == {clean(text): [clean(text)]}


async def test_a_write_happens_once_for_each_idempotency_key(kim, sam):
    def write(person, text):
        return person.http.post("/v1/episodes", json={"text": text}, headers={"Idempotency-Key": "first"})

    answers = await asyncio.gather(*(write(kim, "Once.") for _ in range(5)))

    assert len({answer.json()["id"] for answer in answers}) == len((await kim.get("/v1/episodes"))["items"]) == 1
    assert (await write(kim, "Something else.")).status_code == 409
    too_long = await kim.http.post("/v1/episodes", json={"text": "No."}, headers={"Idempotency-Key": "k" * 201})
    assert too_long.status_code == 400
    assert (await write(sam, "Sam's keys are Sam's.")).status_code == 201
    await kim.delete(f"/v1/episodes/{answers[0].json()['id']}")
    await write(kim, "Once.")
    assert (await kim.get("/v1/episodes"))["items"] == []


async def test_the_docs_page_loads_nothing_from_another_host(kim):
    page = (await kim.http.get("/docs")).text

    assert "//" not in page
    assert (await kim.http.get("/docs/assets/swagger-ui-bundle.js")).status_code == 200
    assert "/v1/episodes" in (await kim.get("/openapi.json"))["paths"]


async def test_the_description_says_what_a_field_means(kim):
    step = (await kim.get("/openapi.json"))["components"]["schemas"]["Step"]

    assert step["properties"]["agent"]["description"] == "The subagent that took it."


async def test_the_log_has_each_request_by_id_and_none_of_its_text(server, kim):
    answer = await kim.http.get("/v1/episodes", params={"document": "quillon-log"})
    await kim.get("/health")
    (line,) = [line for line in server.log.read_text().splitlines() if answer.headers["x-request-id"] in line]

    assert json.loads(line).items() >= {"route": "/v1/episodes", "status": 200}.items()
    assert "quillon-log" not in server.log.read_text()


async def test_metrics_are_served_locally_and_closed_on_a_team_server(local_server, kim):
    await local_server.person().get("/v1/status")

    assert 'route="/v1/status"' in (await local_server.person().http.get("/metrics")).text
    assert (await kim.http.get("/metrics")).status_code == 401
