import asyncio
import re
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from tests.support.cells import Agent, at
from tests.support.server import eventually
from wellworn_app.flows import erase

DENIED = (403, "ACCESS_DENIED")
MINIMAL = {"type": "episodic", "content": {"text": "x"}, "identity": {"owner_id": "pat", "owner_type": "user"}}


async def test_a_new_cell_has_every_field_and_ignores_what_a_client_may_not_set(ann):
    sent = MINIMAL | {"id": "mine", "extra": 1, "scoring": {"access_count": 9}, "lifecycle": {"status": "stale"}}
    answer = await ann.http.post("/memories", json=sent | {"identity": MINIMAL["identity"] | {"created_by": "bob"}})
    cell = answer.json()

    assert answer.status_code == 201 and re.fullmatch(r"mem_[0-9A-Z]{26}", cell.pop("id"))
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", cell["lifecycle"].pop("created_at"))
    assert cell == {
        "amp_version": "0.1.0",
        "type": "episodic",
        "content": {"text": "x", "metadata": {}},
        "identity": {"owner_id": "pat", "owner_type": "user", "created_by": "ann", "session_id": None},
        "lifecycle": {"last_accessed_at": None, "last_updated_at": None, "expires_at": None, "status": "active"},
        "scoring": {"importance": 0.5, "confidence": 1.0, "decay_rate": 0.01, "access_count": 0},
        "access_policy": {"readable_by": [], "writable_by": [], "public": False},
        "provenance": {"source_type": None, "source_ref": None, "extraction_method": None},
    }


async def test_a_repeated_idempotency_key_makes_one_cell_and_brings_no_deleted_one_back(ann, bob):
    def create(agent, body=MINIMAL):
        return agent.http.post("/memories", json=body, headers={"Idempotency-Key": "k"})

    first, again, bobs = [answer.json() for answer in await asyncio.gather(create(ann), create(ann), create(bob))]

    assert first == again and bobs["id"] != first["id"] and (await ann.get("/memories"))["results"] == [first]
    assert (await create(ann, MINIMAL | {"content": {"text": "y"}})).status_code == 409
    await ann.patch(at(first), {"lifecycle": {"status": "archived"}})
    await ann.delete(at(first))
    assert (await create(ann)).status_code == 403


async def test_only_reading_by_id_counts_as_use(ann):
    cell = await ann.create(metadata={"b": [1.5, None], "a": {"é": 2**70}})
    assert (await ann.get("/memories/query"))["results"] == [cell]
    assert (await ann.post("/memories/search", {"query": "kiln"}))["results"] == [cell]

    reads = await asyncio.gather(*(ann.get(at(cell)) for _ in range(5)))
    assert sorted(read["scoring"]["access_count"] for read in reads) == [1, 2, 3, 4, 5]
    assert reads[0]["lifecycle"]["last_accessed_at"] > cell["lifecycle"]["created_at"]


async def test_a_patch_merges_only_what_was_sent(ann):
    cell = await ann.create(
        metadata={"keep": 1, "drop": 2, "deep": {"a": 1}},
        scoring={"confidence": 0.8, "decay_rate": 0.2},
        access_policy={"readable_by": ["a*"], "writable_by": ["w"]},
        provenance={"source_type": "document", "source_ref": "r"},
        lifecycle={"expires_at": "2999-01-01T02:00:00+02:00"},
    )
    assert cell["lifecycle"]["expires_at"] == "2999-01-01T00:00:00.000000Z"
    changed = await ann.change(
        cell,
        type="episodic",
        identity={"owner_id": "ann"},
        content={"text": "Glaze dries overnight.", "metadata": {"drop": None, "deep": {"b": 2}}},
        scoring={"importance": 0.9, "access_count": 50},
        access_policy={"readable_by": ["b*"]},
        provenance=None,
        lifecycle={
            "expires_at": None,
            "created_at": "2000-01-01T00:00:00Z",
            "last_accessed_at": "9999-01-01T00:00:00Z",
        },
    )

    assert changed == cell | {
        "content": {"text": "Glaze dries overnight.", "metadata": {"keep": 1, "deep": {"a": 1, "b": 2}}},
        "scoring": {"importance": 0.9, "confidence": 0.8, "decay_rate": 0.2, "access_count": 0},
        "access_policy": {"readable_by": ["b*"], "writable_by": ["w"], "public": False},
        "lifecycle": cell["lifecycle"]
        | {"expires_at": None, "last_updated_at": changed["lifecycle"]["last_updated_at"]},
    }
    assert changed["lifecycle"]["last_updated_at"] and (await ann.get("/memories"))["results"] == [changed]


async def test_patches_at_the_same_moment_all_count(ann):
    cell = await ann.create()
    await asyncio.gather(*(ann.change(cell, content={"text": f"v{n}", "metadata": {str(n): n}}) for n in range(6)))
    assert len((await ann.get(at(cell)))["content"]["metadata"]) == 6


@pytest.mark.parametrize(
    ("sections", "reads", "writes"),
    [
        ({}, False, False),
        ({"owner": "bob"}, True, True),
        ({"access_policy": {"public": True}}, True, False),
        ({"access_policy": {"readable_by": ["b[aeiou]?"]}}, True, False),
        ({"access_policy": {"readable_by": ["BOB", "bo", "!ann"]}}, False, False),
        ({"access_policy": {"writable_by": ["b*"]}}, False, True),
    ],
)
async def test_one_access_rule_serves_every_route(ann, bob, sections, reads, writes):
    cell = await ann.create(**sections)
    assert await bob.listed() == await bob.found() == ([cell["id"]] if reads else [])
    assert (await bob.http.get(at(cell))).status_code == (200 if reads else 403)

    patched = await bob.http.patch(at(cell), json={"lifecycle": {"status": "archived"}})
    assert (patched.status_code, "kiln" in patched.text) == (200 if writes else 403, reads and writes)
    assert (await bob.http.delete(at(cell))).status_code == (204 if writes else 403)


async def test_a_writer_cannot_make_itself_a_reader(ann, bob):
    cell = await ann.create(access_policy={"writable_by": ["bob"]})
    for policy in ({"readable_by": ["bob"]}, {"public": True}):
        assert await bob.refused("PATCH", at(cell), {"access_policy": policy}) == DENIED
    await bob.change(cell, access_policy=cell["access_policy"])


async def test_unknown_malformed_and_forbidden_ids_look_alike(ann, bob, globex):
    twin = Agent(globex.server, "ann", (await globex.service("ann")).key)
    cell = await ann.create(access_policy={"public": True})
    private = await ann.create()
    asked = [(bob, at(private)), (twin, at(cell)), (ann, "/memories/x"), (ann, "/memories/mem_" + "0" * 26)]

    assert len({(await who.http.get(path)).text for who, path in asked}) == 1
    assert await twin.refused("GET", at(cell)) == DENIED and await twin.found() == []


async def test_deleting_takes_the_text_at_once_and_keeps_the_record(server, ann):
    marker = f"quillon{uuid4().hex[:8]}"
    cell = await ann.create(
        f"Old {marker}", metadata={"m": marker}, provenance={"source_ref": marker}, access_policy={"public": True}
    )
    await ann.change(cell, content={"text": f"New {marker}"})
    assert await ann.refused("DELETE", at(cell)) == (409, "INVALID_TRANSITION")
    await ann.change(cell, lifecycle={"status": "archived"})
    for status in ("active", "stale", "deleted"):
        assert await ann.refused("PATCH", at(cell), {"lifecycle": {"status": status}}) == (409, "INVALID_TRANSITION")
    assert await ann.listed(status="archived") == [cell["id"]]
    await ann.delete(at(cell))

    assert await server.tables_holding(marker) == []
    assert await ann.refused("DELETE", at(cell)) == await ann.refused("GET", at(cell)) == DENIED
    assert await ann.listed(status="deleted") == await ann.found(status=["deleted"]) == []


async def test_only_public_cells_join_ordinary_recall_in_the_keys_space(acme, ann, agent, kim):
    outsider = await acme.member("lee", team="sales")
    cell = await ann.create(access_policy={"readable_by": ["*"]}, owner="seller")
    assert await kim.search("kiln") == await acme.owner.search("kiln") == (await kim.get("/v1/episodes"))["items"] == []

    await ann.change(cell, access_policy={"public": True})
    assert len(await kim.search("kiln")) == 1 and await outsider.search("kiln") == []

    seller = await agent("seller", team="sales")
    await seller.change(cell, content={"text": "The kiln fires at noon."})
    assert [hit["text"] for hit in (await kim.post("/v1/search", {"query": "kiln"}))["results"]] == [
        "The kiln fires at noon."
    ]
    await seller.change(cell, access_policy={"public": False})
    assert await kim.search("kiln") == []


async def test_an_expired_cell_goes_by_itself(server, ann, kim):
    marker = f"quillon{uuid4().hex[:8]}"
    cell = await ann.create(marker, access_policy={"public": True})
    await ann.change(cell, lifecycle={"expires_at": (datetime.now(UTC) - timedelta(seconds=1)).isoformat()})
    assert await ann.refused("GET", at(cell)) == DENIED and await ann.listed() == []

    async def gone():
        return not await kim.search(marker)

    await eventually(gone)
    assert await server.tables_holding(marker) == []


async def test_secrets_are_redacted_and_half_characters_replaced(server, ann):
    secret = "ghp_" + uuid4().hex + "A1b2"
    await ann.create(f"Use {secret}", metadata={"token": secret}, provenance={"source_ref": secret})
    assert await server.tables_holding(secret) == []

    body = (
        '{"type":"semantic","content":{"text":"a\\u0000\\ud83d"},"identity":{"owner_id":"\\u0000","owner_type":"user"}}'
    )
    assert (await ann.http.post("/memories", content=body)).json()["content"]["text"] == "a\ufffd\ufffd"


async def test_pages_count_only_readable_cells(ann, bob):
    shared = []
    for n in range(7):
        cell = await ann.create(f"Kiln note {n}", access_policy={"readable_by": ["bob" if n % 2 else "eve"]})
        shared += [cell["id"]] * (n % 2)

    first, second = await bob.get("/memories", limit=2), await bob.get("/memories", limit=1, offset=2)
    assert [cell["id"] for cell in first["results"] + second["results"]] == shared
    assert (first["has_more"], second["has_more"], second["returned"], second["offset"]) == (True, False, 1, 2)
    assert sorted(await bob.found(limit=2) + await bob.found(limit=2, offset=2)) == shared
    assert await bob.listed(owner_id="else") == await bob.listed(type="episodic") == []
    assert (
        await bob.found(types=["episodic"]) == await bob.found(offset=10**30) == await bob.listed(offset=10**30) == []
    )


async def test_scoring_edits_have_a_budget_that_refusals_do_not_spend(ann):
    cell = await ann.create()
    assert (await ann.refused("PATCH", at(cell), {"scoring": {}, "lifecycle": {"status": "deleted"}}))[0] == 409
    for _ in range(5):
        await ann.change(cell, scoring={"importance": 0.6})

    answer = await ann.http.patch(at(cell), json={"scoring": {}, "lifecycle": {"status": "deleted"}})
    error = answer.json()["error"]
    assert (answer.status_code, error["code"]) == (429, "RATE_LIMITED")
    assert 3500 < error["details"]["retry_after_seconds"] == int(answer.headers["Retry-After"]) <= 3600
    await ann.change(cell, content={"text": "Other edits go on."}, scoring=None)


async def test_the_size_limit_holds_for_the_merged_cell(ann):
    assert await ann.refused("POST", "/memories", MINIMAL | {"content": {"text": "é" * 33_000}}) == (
        413,
        "CELL_TOO_LARGE",
    )
    cell = await ann.create(metadata={"a": "x" * 40_000})
    more = {"content": {"text": "x", "metadata": {"b": "x" * 40_000}}}
    assert await ann.refused("PATCH", at(cell), more) == (413, "CELL_TOO_LARGE")
    assert (await ann.get("/memories"))["results"] == [cell]


async def test_every_error_is_in_the_envelope(ann):
    invalid = (422, "VALIDATION_ERROR")
    for body in (None, [], MINIMAL | {"content": {"text": " "}}, MINIMAL | {"scoring": {"decay_rate": "nan"}}):
        assert await ann.refused("POST", "/memories", body) == invalid
    for query in ({"limit": 101}, {"limit": 0}, {"offset": -1}, {"type": "x"}):
        assert await ann.refused("GET", "/memories", **query) == invalid
    assert await ann.refused("POST", "/lifecycle/run") == (403, "ADMIN_DISABLED")

    answer = await ann.http.post("/memories", json=MINIMAL | {"access_policy": {"readable_by": ["a", 7]}})
    [fault] = answer.json()["error"]["details"]["errors"]
    assert (fault["loc"], fault["input"]) == (["body", "access_policy", "readable_by", 1], 7)


async def test_forgetting_a_public_cell_from_ordinary_recall_deletes_the_cell(server, acme, ann):
    marker = f"quillon{uuid4().hex[:8]}"
    cell = await ann.create(marker, access_policy={"public": True})
    [episode] = await acme.owner.search(marker)
    await acme.owner.delete(f"/v1/episodes/{episode}")

    assert await ann.refused("GET", at(cell)) == DENIED and await server.tables_holding(marker) == []


async def test_unknown_routes_are_refused_in_the_envelope(ann):
    assert await ann.refused("GET", "/nothing/here") == (404, "NOT_FOUND")
    assert await ann.refused("PUT", "/memories") == (405, "METHOD_NOT_ALLOWED")


async def test_forgetting_a_member_takes_their_cells(server, acme, kim):
    marker = f"quillon{uuid4().hex[:8]}"
    await Agent(server, key=kim.key).create(marker, metadata={"m": marker})
    await erase.forget_person(acme.operator, kim.email)
    assert await server.tables_holding(marker) == await server.tables_holding(kim.email) == []
