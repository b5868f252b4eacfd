"""Walks every route and tool as each kind of visitor, with the ids of what one member has stored."""

import re
from types import SimpleNamespace

import pytest
from litestar import get
from litestar.routes import HTTPRoute

from tests.support.console import signed_in
from tests.support.people import Person
from wellworn_app.access.policy import Policy
from wellworn_app.api.app import create_app
from wellworn_app.api.guard import policy_of
from wellworn_app.mcp.routes import all_tools
from wellworn_cli.server import application

# Each of these serves no memory, or signs its visitor in by its own means. Adding one is a decision.
PUBLIC = re.compile(
    r"/(health|ready|metrics|openapi\.json|favicon\.ico|docs(/.*)?|admin/static/.*|amp/v1/(health|spec|lifecycle/run)"
    r"|sign-in(/.*)?|sign-out|switch-org|(account|join|device|sso|oauth|\.well-known)(/.*)?)?"
)
OWN, TEAMS = "quillonown", "quillonteams"
OWN_IDS = {"episode_id", "session_id", "lesson_id", "fact_id", "key_id"}


@pytest.fixture
async def stored(acme, kim):
    """Kim's memory in both scopes, all of it about the ledger, and a value for each name that a route may take."""
    await acme.owner.patch("/v1/settings", {"transcripts": True})
    for scope, marker in [("team", TEAMS), ("mine", OWN)]:
        where = {"scope": scope, "project": "shop"}
        episode = await kim.remember(f"The ledger is {marker}.", **where)
        fact = await kim.post("/v1/facts", {"subject": "ledger", "attribute": scope, "value": marker, **where})
        lesson = await kim.post("/v1/lessons", {"when": "ledger", "text": f"Mind the {marker} ledger.", **where})
    session = (await kim.post("/v1/sessions", {"task": f"ledger {OWN}", "scope": "team", "project": "shop"}))["id"]
    step = {"seq": 0, "kind": "tool", "tool": "Bash", "args": f"make {OWN}", "result": OWN, "ok": True}
    await kim.post(f"/v1/sessions/{session}/steps", {"steps": [step]})
    await kim.put(f"/v1/sessions/{session}/transcript/0", {"text": OWN})
    await kim.put(f"/v1/sessions/{session}/working/plan", {"text": OWN})
    await kim.post(f"/v1/sessions/{session}/end", {"outcome": OWN, "reward": 1})
    await kim.settled()
    bystander = await acme.member("bystander", team="spare")
    values = dict.fromkeys(["query", "question", "task", "subject", "from", "q", "containing"], "ledger")
    values |= {"episode_id": episode, "id": episode, "ids": [episode], "session_id": session, "part": 0, "key": "plan"}
    values |= {"lesson_id": lesson["id"], "fact_id": fact["id"], "project": "shop", "member": bystander.email}
    return values | {
        "key_id": (await kim.post("/v1/keys", {"name": OWN}))["id"],
        "name": "spare",
        "bystander": bystander.id,
    }


def example(schema, document, values, name=None):
    """The least that a schema takes, and every field that `values` can fill."""
    if name in values:
        return values[name]
    if "$ref" in schema:
        return example(document["components"]["schemas"][schema["$ref"].rpartition("/")[2]], document, values)
    if choices := schema.get("oneOf") or schema.get("anyOf"):
        return example(choices[0], document, values)
    if "properties" in schema:
        wanted = [field for field in schema["properties"] if field in values or field in schema.get("required", [])]
        return {field: example(schema["properties"][field], document, values, field) for field in wanted}
    if "enum" in schema:
        return schema["enum"][-1]
    return {"array": [], "boolean": False, "number": 1, "integer": 1, "object": {}}.get(schema.get("type"), "changed")


@pytest.fixture(scope="module")
async def routes(server):
    app = application(await server.runtime())
    document = app.openapi_schema.to_schema()
    return [
        SimpleNamespace(
            method=method,
            path=route.path_format,
            policy=policy_of(handler),
            document=document,
            operation=document["paths"].get(route.path_format, {}).get(method.lower(), {}),
        )
        for route in app.routes
        for handler in (route.route_handlers if isinstance(route, HTTPRoute) else [route.route_handler])
        for method in getattr(handler, "http_methods", ["POST"])
        if method != "OPTIONS"
    ]


async def visit(person, route, values):
    if route.path.startswith("/admin"):
        return await visit_console(person, route, values)
    path = re.sub(r"\{(\w+)\}", lambda name: str(values.get(name[1], values["episode_id"])), route.path)
    parameters = [each for each in route.operation.get("parameters", []) if each["in"] == "query"]
    wanted = [each for each in parameters if each.get("required") or each["name"] in values.keys() - {"member"}]
    query = {each["name"]: example(each["schema"], route.document, values, each["name"]) for each in wanted}
    schema = route.operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema")
    body = schema and example(schema, route.document, {k: v for k, v in values.items() if k != "name"})
    return await person.http.request(route.method, path, params=query, json=body)


async def visit_console(person, route, values):
    named = values | {"number": 0, "member_id": values["bystander"]}
    path = re.sub(
        r"\{(\w+)\}", lambda name: str(named.get(f"{name[1]}_id", named.get(name[1], named["id"]))), route.path
    )
    if person.id and not hasattr(person, "console"):
        person.console = await signed_in(person)
    http, csrf = getattr(person, "console", (person.http, ""))
    form = {"csrf": csrf, "text": "changed", "scope": "team", "ids": values["id"], "reward": 1}
    return await http.request(route.method, path, data=form if route.method == "POST" else None)


async def call_tools(person, values):
    async with person.mcp() as client:
        answers = [await client.call_tool(tool.name, example(tool.schema, None, values)) for tool in all_tools()]
    return " ".join(answer.content[0].text for answer in answers)


async def test_a_route_with_no_policy_stops_the_start(server):
    @get("/v1/careless")
    async def careless() -> None: ...

    with pytest.raises(TypeError, match="declares no policy"):
        create_app(await server.runtime(), [careless])


async def test_a_stranger_reaches_only_the_routes_listed_as_public(server, routes, stored):
    assert [route.path for route in routes if route.policy is Policy.PUBLIC and not PUBLIC.fullmatch(route.path)] == []
    for stranger in (Person(server), Person(server, "ww_no_such_key")):
        for route in [route for route in routes if route.policy is not Policy.PUBLIC]:
            answer = await visit(stranger, route, stored)
            assert answer.status_code == 401 or answer.headers.get("location", "").startswith("/sign-in"), route.path


async def test_nobody_else_reads_or_changes_what_a_member_keeps(acme, globex, kim, sam, routes, stored):
    guarded = [route for route in routes if route.policy is not Policy.PUBLIC]
    reads = [route for route in guarded if route.method == "GET" and route.policy is Policy.READ]

    async def kims_view():
        answers = {route.path: await visit(kim, route, stored) for route in reads}
        return {path: answer.text.count(OWN) for path, answer in answers.items() if OWN in answer.text}

    before = await kims_view()
    assert len(before) >= 10  # The walk does find her memory, when it is she who asks.

    visitors = [
        ("another org's owner", globex.owner, False, True),
        ("another team's member", await acme.member("ola", team="research"), False, False),
        ("a teammate", sam, True, False),
        ("the team's service", await acme.service(), True, False),
        ("the org's owner", acme.owner, True, True),
    ]
    for who, person, in_team, is_admin in visitors:
        seen = await call_tools(person, stored)
        for route in guarded:
            answer, where = await visit(person, route, stored), f"{who}: {route.method} {route.path}"
            seen += answer.text
            assert answer.status_code < 500 and OWN not in seen and (in_team or TEAMS not in seen), where
            if route.policy is Policy.ADMIN and not is_admin:
                assert not answer.is_success, where
            if route.path.startswith("/v1/") and OWN_IDS & set(re.findall(r"\{(\w+)\}", route.path)):
                assert answer.status_code in ((403, 404) if "service" in who else (404,)), f"{where}: {answer.text}"
        assert (TEAMS in seen) == in_team

    assert await kims_view() == before
