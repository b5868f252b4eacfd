import asyncio
import json
from datetime import UTC, datetime, timedelta

from tests.support.people import Person

SHOP = "github.com/acme/shop"


async def status(person, method, path, body=None):
    return (await person.http.request(method, path, json=body)).status_code


async def scope_of(person, **fields):
    written = await person.post("/v1/episodes", {"text": "Where does this go?", **fields})
    return written.get("team") or written["scope"]


async def test_the_operator_sets_up_an_org_while_the_server_runs(server):
    created = await server.run("operator", "create-org", "Initech", "--owner", "Peter@initech.test")
    await server.run("operator", "add-member", "initech", "milton@initech.test", "--team", "basement")
    key = (await server.run("operator", "create-key", "initech", "milton@initech.test")).stdout

    assert created.returncode == 0
    assert [team["name"] for team in (await Person(server, key.rstrip("\n")).get("/v1/me"))["teams"]] == ["basement"]
    assert await server.tables_holding(key.strip()) == []


async def test_a_write_is_private_unless_exactly_one_team_had_shared_its_project(acme, kim):
    before = datetime.now(UTC).isoformat()
    assert await scope_of(kim, project=SHOP) == "mine"

    await acme.owner.post("/v1/teams/general/projects", {"project": "https://github.com/Acme/*"})
    assert await scope_of(kim, project=SHOP) == "general"
    assert await scope_of(kim, project=SHOP, captured_at=before) == "mine"
    assert await scope_of(kim, project=SHOP, scope="mine") == "mine"
    assert await scope_of(kim, project="github.com/acme-rival/shop") == "mine"
    assert await scope_of(kim) == "mine"

    await acme.member("kim", team="payments")
    await acme.owner.post("/v1/teams/payments/projects", {"project": SHOP})
    assert await scope_of(kim, project=SHOP) == "mine"
    await acme.owner.delete("/v1/teams/general/projects", project="github.com/acme/*")
    assert await scope_of(kim, project=SHOP) == await scope_of(kim, project=SHOP, scope="team") == "payments"
    assert await scope_of(kim, scope="team") == "general"


async def test_no_admin_can_divert_a_members_writes_to_a_team_that_they_have_not_accepted(acme, kim, sam):
    await acme.owner.post("/v1/teams", {"name": "payments"})
    await acme.owner.put(f"/v1/teams/payments/members/{sam.email}", {"admin": True})
    for admin in (sam, acme.owner):
        await admin.put(f"/v1/teams/payments/members/{kim.email}", {})
    for wide in ("*", "*/*/*", "github.com/*", "github.com/?*/*", "https://github.com/[a-z]*"):
        assert await status(sam, "POST", "/v1/teams/payments/projects", {"project": wide}) == 400
    await sam.post("/v1/teams/payments/projects", {"project": "github.com/acme/*"})
    before = datetime.now(UTC).isoformat()

    assert await scope_of(kim, project=SHOP) == "mine"
    assert await scope_of(kim, project=SHOP, scope="team") == "general"
    assert (await kim.get("/v1/me"))["teams"][1] == {
        "name": "payments",
        "admin": False,
        "projects": [],
        "accepted": False,
    }

    assert "github.com/acme/*" in (await kim.run("team", "accept", "payments")).stdout
    await sam.put(f"/v1/teams/payments/members/{kim.email}", {"admin": True})
    assert await scope_of(kim, project=SHOP) == "payments"
    assert await scope_of(kim, project=SHOP, captured_at=before) == "mine"


async def test_leaving_a_team_and_being_removed_hold_on_the_next_request(acme, kim, sam):
    path = f"/v1/episodes/{await sam.remember('For the team.', scope='team')}"
    assert await status(kim, "GET", path) == 200

    await acme.owner.delete(f"/v1/teams/general/members/{kim.email}")
    assert await status(kim, "GET", path) == 404
    await acme.owner.delete(f"/v1/members/{kim.email}")
    assert await status(kim, "GET", "/v1/me") == 401


async def test_the_last_owner_stays_even_when_two_remove_each_other(acme, kim, sam):
    assert await status(acme.owner, "DELETE", f"/v1/members/{acme.owner.email}") == 409
    await acme.owner.patch(f"/v1/members/{sam.email}", {"role": "admin"})
    assert await status(sam, "PATCH", f"/v1/members/{sam.email}", {"role": "owner"}) == 403
    assert await status(sam, "DELETE", f"/v1/members/{acme.owner.email}") == 403

    await acme.owner.patch(f"/v1/members/{kim.email}", {"role": "owner"})
    await asyncio.gather(
        status(acme.owner, "DELETE", f"/v1/members/{kim.email}"),
        status(kim, "DELETE", f"/v1/members/{acme.owner.email}"),
    )
    assert [member["role"] for member in (await sam.get("/v1/members"))["items"]].count("owner") == 1


async def test_a_team_admin_governs_that_team_alone(acme, kim):
    await acme.owner.post("/v1/teams", {"name": "payments"})
    await acme.owner.put(f"/v1/teams/payments/members/{kim.email}", {"admin": True})

    assert await status(kim, "POST", "/v1/teams/payments/projects", {"project": SHOP}) == 201
    assert await status(kim, "PATCH", "/v1/settings?team=payments", {"transcripts": True}) == 200
    assert await status(kim, "POST", "/v1/keys/service", {"name": "ci", "team": "payments"}) == 201
    assert await status(kim, "POST", "/v1/teams/general/projects", {"project": SHOP}) == 403
    assert await status(kim, "PATCH", "/v1/settings", {"transcripts": True}) == 403
    assert await status(kim, "POST", "/v1/keys/service", {"name": "ci", "scope": "org"}) == 403


async def test_a_service_key_reaches_one_space_with_its_abilities(acme, kim):
    teams, orgs = await kim.remember("Ours.", scope="team"), await kim.remember("Everyone's.", scope="org")
    reader, writer = await acme.service(abilities=["read"]), await acme.service(abilities=["write"])

    assert [episode["id"] for episode in (await reader.get("/v1/episodes"))["items"]] == [teams]
    assert await status(reader, "GET", f"/v1/episodes/{orgs}") == 404
    assert await status(reader, "POST", "/v1/episodes", {"text": "No."}) == 403
    assert await status(reader, "POST", "/v1/sessions", {}) == 403
    assert await scope_of(writer) == "general"
    assert await status(writer, "POST", "/v1/episodes", {"text": "No.", "scope": "org"}) == 403
    assert await status(writer, "GET", "/v1/episodes") == 403


async def test_a_key_shows_its_last_use_expires_and_is_revoked_by_its_person_alone(server, acme, kim):
    tomorrow = (datetime.now(UTC) + timedelta(days=1)).isoformat()
    first, second = [await kim.post("/v1/keys", {"name": name, "expires_at": tomorrow}) for name in "ab"]
    await Person(server, first["key"]).get("/v1/me")
    used = {key["name"]: bool(key["last_used_at"]) for key in (await kim.get("/v1/keys"))["items"]}

    assert used == {"tests": True, "a": True, "b": False}
    assert await status(Person(server, first["key"]), "POST", "/v1/keys", {"name": "wider"}) == 403
    assert await status(acme.owner, "DELETE", f"/v1/keys/{first['id']}") == 404
    await kim.delete(f"/v1/keys/{first['id']}")
    await server.sql("UPDATE credentials SET expires_at = now() WHERE id = $1", second["id"])
    assert [await status(Person(server, key["key"]), "GET", "/v1/me") for key in (first, second)] == [401, 401]


async def test_a_key_that_expires_cannot_make_one_that_outlasts_it(server, kim):
    tomorrow = (datetime.now(UTC) + timedelta(days=1)).isoformat()
    draft = {"name": "for a day", "abilities": ["read", "manage"], "expires_at": tomorrow}
    brief = Person(server, (await kim.post("/v1/keys", draft))["key"])

    assert await status(brief, "POST", "/v1/keys", draft | {"expires_at": None}) == 403
    assert await status(brief, "POST", "/v1/keys", draft) == 201


async def test_settings_are_inherited_until_a_team_decides(acme, kim):
    async def transcripts():
        settings = await kim.get("/v1/settings", team="general")
        return settings["transcripts"], settings["sources"]["transcripts"]

    assert await transcripts() == (False, "server")
    await acme.owner.patch("/v1/settings", {"transcripts": True})
    assert await transcripts() == (True, "org")
    await acme.owner.patch("/v1/settings", {"transcripts": False}, team="general")
    assert await transcripts() == (False, "team")
    await acme.owner.patch("/v1/settings", {"transcripts": None}, team="general")
    assert await transcripts() == (True, "org")


async def test_the_audit_log_has_writes_reads_and_refusals_but_no_text(acme, globex, kim):
    episode = await kim.remember("The vault is in quillon-audit.")
    await kim.get(f"/v1/episodes/{episode}")
    await kim.search("quillon-audit")
    await status(kim, "GET", "/v1/audit")
    await kim.delete(f"/v1/episodes/{episode}")
    export = (await acme.owner.http.get("/v1/audit/export", params={"member": kim.email})).text

    events = {json.loads(line)["event"] for line in export.splitlines()}
    assert events >= {"episode.added", "episode.read", "episode.forgotten", "access.refused"}
    assert "quillon" not in export
    assert (await globex.owner.get("/v1/audit", member=kim.email))["items"] == []


async def test_an_admin_runs_the_org_from_the_terminal(acme, kim):
    async def run(*arguments):
        done = await acme.owner.run(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    await run("team", "create", "payments")
    await run("team", "add", "payments", kim.email, "--admin")
    await run("team", "share", "payments", "github.com/acme/*")
    await run("member", "role", kim.email, "admin")
    key = await run("key", "create", "ci", "--team", "payments", "--can", "read", "--days", "30")

    assert f"payments  github.com/acme/*  {kim.email} (admin)" in await run("team", "list")
    assert [kim.email, "admin"] in [line.split()[:2] for line in (await run("member", "list")).splitlines()]
    assert (await Person(acme.server, key.strip()).get("/v1/me"))["abilities"] == ["read"]
    assert "payments" in await run("key", "list")
    assert json.loads(await run("settings", "transcripts=on", "--team", "payments", "--json"))["transcripts"] is True
    assert ["transcripts", "off", "server"] in map(str.split, (await run("settings")).splitlines())
    assert json.loads(await run("audit", "--event", "settings", "--export"))["details"]["transcripts"] is True
    assert json.loads(await run("jobs", "--failed", "--json"))["items"] == []
