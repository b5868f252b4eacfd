"""schemathesis writes requests, valid and not, for every operation of the OpenAPI document and every MCP tool."""

import asyncio
import itertools
import json
from base64 import b64encode

import httpx2
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode

from tests.support.packs import SAMPLE_KEY, SAMPLES
from tests.support.people import tls
from tests.support.sessions import RECOVERY, SHOP, work
from wellworn.packs.pack import read_files
from wellworn_app.amp.tools import TOOLS as AMP_TOOLS
from wellworn_app.mcp.routes import all_tools

# It would make the server fetch a generated address.
LEFT_OUT = {"PUT /v1/sso"}


async def furnished(org):
    """One of everything, by the name that requests give it, so that they get past the 404s."""
    owner = org.owner
    await owner.patch("/v1/settings", {"transcripts": True})
    session = (await work(owner, RECOVERY, scope="team", wait=False))["id"]
    await owner.put(f"/v1/sessions/{session}/transcript/0", {"text": "All of it."})
    await owner.put(f"/v1/sessions/{session}/working/plan", {"text": "First the ledger."})
    fact = await owner.post("/v1/facts", {"subject": "ledger", "attribute": "uses", "value": "Redis"})
    lesson = await owner.post("/v1/lessons", {"when": "ledger", "text": "Mind the ledger."})
    episode = await owner.remember("The ledger listens on port 7410.")
    files = {path: b64encode(data).decode() for path, data in read_files(SAMPLES / "tiny-pack").items()}
    await owner.post("/v1/pack-keys", {"public_key_pem": SAMPLE_KEY.read_text(), "creator": "baker"})
    await owner.post("/v1/packs", {"files": files})
    cell = {"type": "semantic", "content": {"text": "A cell."}, "identity": {"owner_id": "pat", "owner_type": "user"}}
    return {
        **dict.fromkeys(["subject", "from"], "ledger"),
        **dict.fromkeys(["episode_id", "id"], episode),
        "ids": [episode],
        "session_id": session,
        "fact_id": fact["id"],
        "lesson_id": lesson["id"],
        "to": "Redis",
        "part": 0,
        "key": "plan",
        "project": SHOP,
        "files": files,
        "creator": "baker",
        "slug": "tiny-pack",
        "name": "spare",
        "team": "spare",
        "member": (await org.member("bystander", team="spare")).email,
        "key_id": (await owner.post("/v1/keys", {"name": "spare"}))["id"],
        "invitation_id": (await owner.post("/v1/invitations", {"email": "new@acme.test"}))["id"],
        "memory_id": (await owner.post("/amp/v1/memories", cell))["id"],
        "header": (await owner.get("/v1/export"))["header"],
    }


def with_tools(document):
    """Each MCP tool as one more operation, whose body is its arguments."""
    for path, tools in (("/mcp", all_tools()), ("/amp/mcp", AMP_TOOLS)):
        for tool in tools:
            schema = json.loads(json.dumps(tool.schema).replace("#/$defs/", f"#/components/schemas/{tool.name}."))
            for name, definition in schema.pop("$defs", {}).items():
                document["components"]["schemas"][f"{tool.name}.{name}"] = definition
            body = {"required": True, "content": {"application/json": {"schema": schema}}}
            document["paths"][f"{path}/{tool.name}"] = {"post": {"requestBody": body, "responses": {}}}
    return document


def with_real(value, real):
    if isinstance(value, dict):
        return {key: real[key] if key in real else with_real(each, real) for key, each in value.items()}
    return [with_real(each, real) for each in value] if isinstance(value, list) else value


def send(http, case, real):
    path = case.path.format(**with_real(dict(case.path_parameters or {}), real))
    real = {name: value for name, value in real.items() if name != "name"}  # In a body, it names something new.
    has_body = case.media_type is not None
    body = case.body if isinstance(case.body, bytes) or not has_body else with_real(case.body, real)
    if "/mcp/" in path:
        path, _, tool = path.rpartition("/")
        call = {"name": tool, "arguments": None if isinstance(body, bytes) else body}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    content = None if not has_body else body if isinstance(body, bytes) else json.dumps(body)
    query = {name: each for name, each in with_real(dict(case.query or {}), real).items() if each is not None}
    return http.request(case.method, path, params=query, content=content)


def answers_of(http, operation, mode, examples, real):
    answers, turns = [], itertools.cycle([real, real, real, {}])

    @given(operation.as_strategy(mode))
    @settings(max_examples=examples, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    def ask(case):
        answers.append(send(http, case, next(turns)))

    ask()
    return answers


def fuzz(person, real, operation, modes, examples):
    headers = person.headers | {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    modes = modes if operation.body or operation.query else [GenerationMode.POSITIVE]
    with httpx2.Client(base_url=person.server.url, headers=headers, timeout=60, verify=tls()) as http:
        return [answer for mode in modes for answer in answers_of(http, operation, mode, examples, real)]


def takes_away(operation):
    return any(word in operation.label for word in ("PATCH /v1/settings", "forget", "DELETE"))


@pytest.mark.parametrize(
    "long",
    [pytest.param(False, marks=pytest.mark.thorough), pytest.param(True, marks=pytest.mark.slow)],
    ids=["short", "long"],
)
async def test_no_request_makes_the_server_or_a_job_fail(server, acme, long):
    modes, examples = (list(GenerationMode), 30) if long else ([GenerationMode.POSITIVE], 4)
    document = with_tools(await acme.owner.get("/openapi.json"))
    del document["security"]
    operations = [each.ok() for each in schemathesis.openapi.from_dict(document).get_all_operations()]
    orgs, real, answers = [acme], await furnished(acme), {}

    for operation in sorted(operations, key=takes_away):
        if long and takes_away(operation):
            orgs.append(await server.org())
            real = await furnished(orgs[-1])
        if operation.label not in LEFT_OUT:
            answers[operation.label] = await asyncio.to_thread(fuzz, orgs[-1].owner, real, operation, modes, examples)

    failures = {
        label: f"{answer.status_code} {answer.request.url} {answer.request.content[:1500]}"
        for label, each in answers.items()
        for answer in each
        if answer.status_code >= 500 or "The server failed" in answer.text
    }
    assert not failures, "\n".join(map(" ".join, failures.items()))
    never_served = [label for label, each in answers.items() if not any(answer.is_success for answer in each)]
    print(sum(map(len, answers.values())), "requests to", len(answers), "operations; never served:", never_served)
    assert len(never_served) < len(answers) / 4
    for org in orgs:
        await org.owner.settled()
