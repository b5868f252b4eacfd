"""Export and import."""

import json
import re
from collections import Counter
from types import SimpleNamespace

import pytest

from tests.flows.everything import COMMITTED, agent_of, fill, opened, publish, tables
from tests.support.people import Person
from tests.support.reflection import reflection
from tests.support.sessions import NO_PYTEST, RECOVERY, SHOP, advice, lessons, work
from wellworn_app.accounts import keys, members

# Every table is in one of these. For an exported one, the columns that belong to the server that holds it.
EXPORTED = {
    "orgs": "name created_at",
    "teams": "created_at",
    "shares": "shared_at",
    "tombstones": "",
    "former_projects": "",
    "episodes": "seq",
    "passages": "id thread used_at",
    "claims": "",
    "mentions": "",
    "lessons": "generation edits",
    "cells": "",
    **dict.fromkeys(["sessions", "steps", "transcript_parts", "working_items", "notes", "summaries", "borrowings"], ""),
    **dict.fromkeys(["advice_log", "lesson_trials", "session_results", "sightings"], ""),
    "lesson_evidence": "cues",
    "rewards": "at",
    **dict.fromkeys(["pack_creators", "pack_keys", "packs"], ""),
}
WORKED_OUT_AGAIN = {
    "unrevised",
    "vectors",
    "passage_changes",
    "unread",
    "briefs",
    "brief_sources",
    "lesson_generations",
    "spaces",
}
LEFT_OUT = {
    *["people", "members", "team_members", "credentials", "passwords", "identities", "providers", "links", "attempts"],
    *["oauth_clients", "grants", "grant_secrets", "device_codes", "former_members"],
    *["audit_log", "model_use", "receipts", "jobs", "job_turns", "catch_up", "store", "data_keys", "alembic_version"],
}
ID = re.compile(r"([0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{2})[0-9a-f]{2}-[0-9a-f]{12}")


async def run(person, *arguments, **settings):
    done = await person.run(*map(str, arguments), **settings)
    assert done.returncode == 0, done.stderr
    await person.settled()
    return done.stdout


async def pages_of(person, of="person"):
    pages = [await person.get("/v1/export", of=of)]
    while cursor := pages[-1]["next"]:
        pages.append(await person.get("/v1/export", of=of, cursor=cursor))
    return pages


def records(pages):
    return [record for page in pages for record in page["items"]]


async def carry(pages, target, **options):
    answer = await target.post("/v1/import", {"header": pages[0]["header"], "records": records(pages), **options})
    return Counter(answer["added"]), Counter(answer["left_out"])


def alike(values):
    """In no order, and with ids cut to the part that stays where they are derived anew."""
    return sorted(ID.sub(r"\1", json.dumps(value, sort_keys=True)) for value in values)


async def stored(org):
    """The org's rows, without ids and bytes. Exports show the ids, and `opened` the bytes."""
    typed = await org.server.sql(
        """SELECT table_name, array_agg(column_name::text) FILTER (WHERE udt_name IN ('uuid', '_uuid', 'bytea')),
            bool_or(column_name = 'org_id') FROM information_schema.columns WHERE table_name = ANY($1) GROUP BY 1""",
        list(EXPORTED),
    )
    found = {}
    for table, unread, has_org in typed:
        place = "org_id" if has_org else {"orgs": "id", "shares": "team_id"}.get(table, "space_id")
        query = (
            f"SELECT to_jsonb(t) - $2::text[] FROM {table} t WHERE {place} IN (SELECT id FROM spaces WHERE org_id = $1)"
        )
        rows = await org.server.sql(query, org.id, [*unread, *EXPORTED[table].split()])
        # A cell's text is stored anew as an episode, and exports show it too.
        found[table] = alike(json.loads(row) for (row,) in rows if "kiln fires" not in row)
    return found


async def also_in(org, person):
    member_id = await members.enrol(org.operator, person.email)
    key = (await keys.create_for(org.operator, person.email, "tests")).key
    return Person(org.server, key, person.email, str(member_id))


@pytest.fixture(scope="module")
async def exported(model_server, lasting_model, tmp_path_factory):
    """An org with a row in every table that is exported, and Kim's file."""
    note = [{"kind": "found", "text": "There is no pytest here."}]
    lasting_model.on("Reflection", reflection(note=note, evidence="command not found", verdict="failure"))
    org = await model_server.org()
    await org.owner.patch("/v1/settings", {"transcripts": True})
    await org.owner.patch("/v1/settings", {"holdout": 0}, team="general")
    await org.owner.post("/v1/teams", {"name": "research"})
    await org.owner.post("/v1/teams/research/projects", {"project": "github.com/acme/lab"})
    kim = await org.member("kim")
    await fill(kim)
    await org.server.sql("UPDATE passages SET used_at = now() WHERE org_id = $1 AND text LIKE 'The ledger%'", org.id)
    lesson = await kim.post("/v1/lessons", {"when": "Deploying", "text": "Wait.", "scope": "team"})
    await org.owner.patch(f"/v1/lessons/{lesson['id']}", {"text": "Wait for Monday."})
    episode = await org.owner.remember("The owner's word to the team.", scope="team")
    await org.owner.patch(f"/v1/episodes/{await kim.remember('Kim began.', scope='org')}", {"text": "Two wrote this."})
    await org.owner.post("/v1/episodes/forget", {"ids": [await org.owner.remember("Taken back.", scope="org")]})
    await kim.remember("Written before the rename.", project="github.com/acme/kiosk")
    await kim.post("/v1/projects/rename", {"old": "github.com/acme/kiosk", "new": "github.com/acme/stall"})
    await kim.settled()
    lasting_model.reset()
    await run(kim, "export", file := tmp_path_factory.mktemp("export") / "kim.jsonl")
    return SimpleNamespace(org=org, kim=kim, file=file, owners_word=episode)


async def test_every_table_is_exported_or_is_listed_as_not(server):
    assert sorted(await tables(server)) == sorted([*EXPORTED, *WORKED_OUT_AGAIN, *LEFT_OUT])


@pytest.mark.thorough
async def test_a_round_trip_keeps_everything_and_a_second_import_adds_nothing(exported, modelled):
    first, kim, owner = exported.kim, await also_in(modelled, exported.kim), await also_in(modelled, exported.org.owner)
    shared, own = await pages_of(exported.org.owner, "org"), await pages_of(first)

    assert not (await carry(shared, modelled.owner))[1]
    await run(kim, "import", exported.file, "--keep-scopes")

    before, after = await stored(exported.org), await stored(modelled)
    assert all(before.values())
    for table, rows in before.items():
        assert after[table] == rows, set(after[table]) ^ set(rows)
    assert alike(records(await pages_of(kim))) == alike(records(own))
    assert alike(records(await pages_of(modelled.owner, "org"))) == alike(records(shared))
    sealed, resealed = await opened(exported.org), await opened(modelled)
    assert all(sorted(resealed[table]) == sorted(values) for table, values in sealed.items())
    assert exported.owners_word not in exported.file.read_text() and exported.file.stat().st_mode & 0o077 == 0
    assert "bin/test" in await advice(kim, moment="stuck", step=NO_PYTEST)
    assert await kim.search("ledger port") and await agent_of(owner).found("kiln")
    for pages, person in [(own, kim), (own, first), (shared, modelled.owner), (shared, exported.org.owner)]:
        assert await carry(pages, person, keep_scopes=True) == ({}, {})


async def test_versions_that_stayed_behind_in_a_move_come_along_and_go_with_their_episode(kim, globex):
    draft = await kim.remember("The vendor is slow and rude.", document="vendor")
    await kim.patch(f"/v1/episodes/{draft}", {"text": "The vendor is slow.", "scope": "org"})
    pages = await pages_of(kim)
    again, other = await globex.member("kim"), await globex.member("sam")

    assert (await carry(pages, again, keep_scopes=True)) == ({"episodes": 2}, {})

    [current] = await again.search("vendor")
    assert "rude" in json.dumps(await pages_of(again)) and await other.search("slow and rude") == [current]
    assert (await again.post("/v1/episodes", {"text": "The vendor is slow and rude.", "document": "vendor"}))[
        "forgotten"
    ]
    await again.delete(f"/v1/episodes/{current}")
    assert await carry(pages, again, keep_scopes=True) == ({}, {"forgotten": 2})
    assert "vendor is" not in json.dumps(await pages_of(again))


async def test_what_was_forgotten_under_a_former_name_stays_so_after_an_import(kim, globex):
    old, new, page = "github.com/acme/kiosk", "github.com/acme/stall", {"text": "Old rules.", "document": "rules"}
    await kim.remember("Stays.", project=old)
    await kim.delete(f"/v1/episodes/{await kim.remember(**page, project=old)}")
    await kim.post("/v1/projects/rename", {"old": old, "new": new})

    await carry(await pages_of(kim), globex.owner)

    assert (await globex.owner.get("/v1/projects"))["renamed"] == {old: new}
    assert (await globex.owner.post("/v1/episodes", page | {"project": new}))["forgotten"]


@pytest.mark.thorough
async def test_a_laptop_keeps_the_ids_and_its_memory_is_private_on_a_team_server(
    exported, start_server, kim, sam, tmp_path
):
    laptop = (await start_server("serve", "--local", embedding_provider="none", transcripts=1)).person()
    await run(laptop, "import", exported.file)
    ids = {match[0] for line in exported.file.read_text().splitlines()[1:] for match in ID.finditer(line)}
    assert {match[0] for match in ID.finditer(json.dumps(records(await pages_of(laptop))))} == ids
    await run(laptop, "export", sealed := tmp_path / "laptop", "--encrypt", passphrase="open sesame")
    assert b"ledger" not in sealed.read_bytes()
    assert "passphrase is wrong" in (await kim.run("import", sealed, passphrase="guess")).stderr

    said = await run(kim, "import", sealed, passphrase="open sesame")

    assert "Transcripts are off here. Parts left out: 1." in said and "Packs left out: 1." in said
    assert await kim.search("deploys freeze") and await agent_of(kim).listed()
    assert [(await sam.get(path))["items"] for path in ("/v1/episodes", "/v1/packs", "/v1/pack-keys")] == [[]] * 3
    assert await agent_of(sam).listed() == []
    for session in (await kim.get("/v1/sessions"))["items"]:
        await kim.delete(f"/v1/sessions/{session['id']}")
    assert "bin/test" not in json.dumps(await pages_of(kim))


async def test_an_admins_export_holds_the_shared_memory_and_nobodys_own(acme, globex, kim, tmp_path):
    await work(kim, RECOVERY, task="Private", scope="team")
    for person in (kim, acme.owner):
        await person.remember("Private.")
        await agent_of(person).create("Private.")
    await agent_of(await acme.service(), "ci").create("A service's cell.")
    assert (await acme.owner.http.post("/v1/keys/service", json={"name": kim.email})).status_code == 400
    await (await acme.member("ola", team="research")).remember("Research uses Julia.", scope="team")
    assert (await kim.http.get("/v1/export?of=org")).status_code == 403

    await run(acme.owner, "export", "--org", file := tmp_path / "org.jsonl")
    await run(globex.owner, "import", file)

    texts = {json.loads(line).get("text") for line in file.read_text().splitlines()} - {None}
    assert texts == {"A service's cell.", "Research uses Julia."}
    assert await (await globex.member("ola", team="research")).search("Julia")
    assert await agent_of(await globex.service(), "ci").listed()
    batch = {"header": json.loads(file.read_text().splitlines()[0]), "records": []}
    for refused in (await globex.service(), await globex.member("kim")):
        assert (await refused.http.post("/v1/import", json=batch)).status_code == 403


async def test_an_import_answers_alike_whether_or_not_another_org_has_its_ids(acme, kim, sam, globex):
    taken, gone = await kim.remember("Here."), await kim.remember("Not for long.")
    pages = await pages_of(kim)
    await kim.delete(f"/v1/episodes/{gone}")
    pages[0]["header"]["owner"] = globex.owner.id

    for person in (globex.owner, sam, acme.owner):
        assert await carry(pages, person) == ({"episodes": 2}, {})
        assert await carry(pages, person) == ({}, {})

    assert {taken, gone}.isdisjoint(each["id"] for each in (await globex.owner.get("/v1/episodes"))["items"])


async def test_an_org_with_memory_keeps_its_settings_and_its_members_their_signing_keys(acme, globex, kim):
    await acme.owner.patch("/v1/settings", {"retention_days": 1})
    await acme.owner.post("/v1/teams/general/projects", {"project": SHOP})
    await publish(kim)
    await publish(there := await also_in(globex, kim), "other")
    await there.remember("Years of work.")

    assert await carry(await pages_of(acme.owner, "org"), globex.owner) == ({}, {"settings": 2, "packs": 1})
    assert (await there.get("/v1/settings"))["retention_days"] is None
    assert (await there.get("/v1/me"))["teams"][0]["projects"] == []


@pytest.mark.parametrize("moved", [False, True])
async def test_an_older_export_leaves_out_what_was_forgotten_until_it_is_restored(acme, globex, kim, moved):
    for org in (acme, globex):
        await org.owner.patch("/v1/settings", {"transcripts": True})
    await kim.remember("A plain episode.")
    await kim.remember("A document.", document="rules")
    await kim.post("/v1/facts", {"subject": "billing", "attribute": "owner", "value": "Payments"})
    await kim.post("/v1/lessons", {"when": "Changing the schema", "text": "Add a migration."})
    await kim.put(f"/v1/sessions/{(await work(kim, [COMMITTED]))['id']}/transcript/0", {"text": "All of it."})
    await agent_of(kim).create()
    await publish(kim)
    pages, person = await pages_of(kim), globex.owner if moved else kim
    await carry(pages, person, keep_scopes=True)
    held = [each for each in records(await pages_of(person)) if "id" in each]
    await agent_of(person).change(
        cell := {"id": (await agent_of(person).listed())[0]}, lifecycle={"status": "archived"}
    )
    await agent_of(person).delete(f"/memories/{cell['id']}")
    await person.delete("/v1/packs/kim/notes")
    for each in held:
        if each["type"] in ("episode", "lesson", "session") and each.get("kind") != "note":
            await person.delete(f"/v1/{each['type']}s/{each['id']}")

    assert await carry(pages, person, keep_scopes=True) == ({}, {"forgotten": len(held)})
    one = next(each["id"] for each in held if each.get("text") == "A plain episode.")
    assert await carry(pages, person, restore=[one]) == ({"episodes": 1}, {"forgotten": len(held) - 1})
    assert not (await carry(pages, person, keep_scopes=True, restore="all"))[1]
    assert alike(each for each in records(await pages_of(person)) if "id" in each) == alike(held)


async def test_no_export_gives_an_unpublished_number_other_content(kim, globex):
    await publish(kim)
    await publish(globex.owner, text="[claim] It differs.", creator="kim")
    await globex.owner.delete("/v1/packs/kim/notes")

    assert (await carry(await pages_of(kim), globex.owner, keep_scopes=True))[1] == {"packs": 1}


@pytest.mark.parametrize("removed", ["", "/note/team"])
async def test_no_older_export_gives_the_team_a_note_that_was_taken_back(acme, kim, sam, removed):
    session = await work(kim, [COMMITTED], scope="team")
    own, shared = await pages_of(kim), await pages_of(acme.owner, "org")
    assert await sam.search("cart")
    await kim.delete(f"/v1/sessions/{session['id']}{removed}")

    await carry(own, kim)
    assert await carry(shared, acme.owner, restore="all") == ({}, {"forgotten": 1})

    assert await sam.search("cart") == []


async def test_an_older_export_brings_back_no_forgotten_person_or_deleted_team(acme, kim, tmp_path):
    await kim.post("/v1/lessons", {"when": "Changing the schema", "text": "Add a migration.", "scope": "org"})
    ola = await acme.member("ola", team="research")
    await ola.remember("Research uses Julia.", scope="team")
    await run(acme.owner, "export", "--org", file := tmp_path / "org.jsonl")
    own = await pages_of(ola)
    await acme.owner.post(f"/v1/members/{kim.email}/forget")
    await acme.owner.delete("/v1/teams/research")

    assert "Left out as forgotten here: 3." in await run(acme.owner, "import", file)

    assert await carry(own, ola) == ({}, {"forgotten": 1})
    assert [team["name"] for team in (await acme.owner.get("/v1/teams"))["items"]] == ["general"]
    assert await lessons(ola) == []
    assert "episodes: 1, lessons: 1" in await run(acme.owner, "import", file, "--restore", "all")


async def test_a_document_that_was_moved_arrives_and_stays_forgotten_once_it_is(kim, globex):
    episode = await kim.remember("CI runs Node 22.", document="ci")
    await kim.patch(f"/v1/episodes/{episode}", {"scope": "team"})

    await carry(pages := await pages_of(kim), globex.owner)

    [arrived] = await globex.owner.search("Node")
    await globex.owner.delete(f"/v1/episodes/{arrived}")
    await carry(pages, globex.owner)
    assert await globex.owner.search("Node") == []


async def test_transcript_parts_arrive_in_whatever_order_they_were_written(acme, kim, globex):
    for org in (acme, globex):
        await org.owner.patch("/v1/settings", {"transcripts": True})
    session = await work(kim)
    for part in (2, 0, 1):
        await kim.put(f"/v1/sessions/{session['id']}/transcript/{part}", {"text": f"Part {part}."})

    await carry(pages := await pages_of(kim), globex.owner)

    [arrived] = (await globex.owner.get("/v1/sessions"))["items"]
    path = f"/v1/sessions/{arrived['id']}/transcript"
    await globex.owner.delete(f"{path}/2")
    await carry(pages, globex.owner)
    assert [each["part"] for each in (await globex.owner.get(path))["parts"]] == [0, 1]


async def test_a_trace_that_is_full_to_the_byte_or_beyond_can_be_imported(kim, sam, globex):
    session = await kim.post("/v1/sessions", {})
    text = ("on " * 2**19)[: 2**20 - len('{"seq":0,"kind":"tool","result":""}') - 1] + "."
    for seq in range(2):
        await kim.post(f"/v1/sessions/{session['id']}/steps", {"steps": [{"seq": seq, "kind": "tool", "result": text}]})

    await carry(await pages_of(kim), globex.owner)
    await kim.post(f"/v1/sessions/{session['id']}/steps", {"steps": [{"seq": 2, "kind": "tool"}], "make_room": True})
    await carry(await pages_of(kim), sam)

    for person, count in [(globex.owner, 2), (sam, 3)]:
        assert [each["step_count"] for each in (await person.get("/v1/sessions"))["items"]] == [count]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda lines: lines[:-1], "cut short"),
        (lambda lines: [], "it is empty"),
        (lambda lines: ["\ufeff" + "\r".join(lines[:-1])], "cut short"),
        (lambda lines: [*lines[:2], lines[2][:20], *lines[3:]], "Line 3"),
        (lambda lines: [lines[0].replace(": 2,", ": 3,"), *lines[1:]], "newer Wellworn"),
        (
            lambda lines: [line.replace('"importance": 0.5', '"importance": 5') for line in lines],
            "damaged.jsonl is not valid",
        ),
    ],
)
async def test_a_damaged_export_is_refused_with_its_cause(exported, kim, tmp_path, damage, cause):
    (file := tmp_path / "damaged.jsonl").write_text("\n".join(damage(exported.file.read_text().splitlines())))

    assert cause in (await kim.run("import", file)).stderr
    assert (await kim.get("/v1/episodes"))["items"] == []
