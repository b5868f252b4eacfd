"""Export and import, through the commands."""

import json

import pytest

from tests.support.sessions import NO_PYTEST, RECOVERY, SHOP, advice, shell, work

COMMITTED = shell("git commit -m 'Mend the cart'")
MOVED = {"id", "episode_id", "session_id", "lesson_id", "target_id", "author", "owner", "exported_at"}


async def fill(person):
    await person.remember(
        "The ledger listens on 7410. 结算 😀", project=SHOP, tags=["ports"], occurred_at="2026-03-02T00:30:00+13:00"
    )
    await person.remember("Deploys freeze on Fridays.", scope="team")
    for text, at in [("CI runs Node 22.", "2026-06-01T00:00:00Z"), ("CI runs Node 20.", "2026-03-01T00:00:00Z")]:
        await person.remember(text, document="ci", occurred_at=at)
    await person.delete(f"/v1/episodes/{await person.remember('Old rules.', document='rules')}")
    facts = [
        await person.post("/v1/facts", {"subject": "billing", "attribute": "owner", "value": value, "valid_from": at})
        for value, at in [("Payments", "2026-01-01T00:00:00Z"), ("Finance", "2026-02-01T00:00:00Z")]
    ]
    await person.post(f"/v1/facts/{facts[0]['id']}/restore")
    written = await person.post("/v1/lessons", {"when": "Changing the schema", "text": "Add a migration."})
    await person.patch(f"/v1/lessons/{written['id']}", {"pinned": True})
    for _ in range(3):
        session = await work(person, [*RECOVERY, COMMITTED], end={"outcome": "Mended.", "reward": 1})
    await person.put(f"/v1/sessions/{session['id']}/transcript/0", {"text": "The whole conversation."})
    await person.settled()


async def run(person, *arguments, **settings):
    done = await person.run(*map(str, arguments), **settings)
    assert done.returncode == 0, done.stderr
    await person.settled()
    return done.stdout


def gist(value):
    """An export without what depends on whose it is."""
    if isinstance(value, str) and value.startswith("{"):
        return sorted((gist(json.loads(line)) for line in value.splitlines()), key=json.dumps)
    if isinstance(value, dict):
        return {name: gist(child) for name, child in value.items() if name not in MOVED}
    if isinstance(value, list):
        return sorted(map(gist, value), key=json.dumps)
    return "note" if isinstance(value, str) and value.startswith("note:") else value


@pytest.fixture(scope="module")
async def exported(server, tmp_path_factory):
    org = await server.org()
    await org.owner.patch("/v1/settings", {"transcripts": True})
    kim = await org.member("kim")
    await fill(kim)
    await (await org.member("sam")).remember("Sam's word to the team.", scope="team")
    await run(kim, "export", file := tmp_path_factory.mktemp("export") / "kim.jsonl")
    return org, kim, file


async def test_a_round_trip_keeps_everything_and_a_second_import_adds_nothing(exported, acme, kim):
    _, first, file = exported
    await acme.owner.patch("/v1/settings", {"transcripts": True})

    await run(kim, "import", file, "--keep-scopes")

    assert gist(await run(kim, "export")) == gist(file.read_text())
    assert "Sam's word" not in file.read_text() and file.stat().st_mode & 0o077 == 0
    assert {fact["value"] for fact in (await kim.get("/v1/facts", subject="billing"))["items"]} == {
        "Payments",
        "Finance",
    }
    assert "bin/test" in await advice(kim, moment="stuck", step=NO_PYTEST)
    assert await kim.search("ledger port")
    assert (await kim.post("/v1/episodes", {"text": "Old rules.", "document": "rules"}))["forgotten"]
    for person in (kim, first):
        assert not any(json.loads(await run(person, "import", file, "--keep-scopes", "--json")).values())


async def test_a_laptops_memory_is_private_on_a_team_server_and_forgetting_still_reaches_it(
    exported, start_server, kim, sam, tmp_path
):
    laptop = (await start_server("serve", "--local", embedding_provider="none", transcripts=1)).person()
    await run(laptop, "import", exported[2])
    assert (await laptop.get("/v1/episodes", scope="team"))["items"]
    await run(laptop, "export", sealed := tmp_path / "laptop", "--encrypt", passphrase="open sesame")
    assert b"ledger" not in sealed.read_bytes()
    assert "passphrase is wrong" in (await kim.run("import", sealed, passphrase="guess")).stderr

    done = await kim.run("import", sealed, passphrase="open sesame")

    assert "Transcripts are off" in done.stderr
    assert await kim.search("deploys freeze") and (await sam.get("/v1/episodes"))["items"] == []
    for session in (await kim.get("/v1/sessions"))["items"]:
        await kim.delete(f"/v1/sessions/{session['id']}")
    assert "bin/test" not in await run(kim, "export")


async def test_an_admins_export_holds_the_shared_memory_and_nobodys_own(exported, globex, tmp_path):
    org, kim, _ = exported
    await org.owner.remember("The owner's own.")
    await (await org.member("ola", team="research")).remember("Research uses Julia.", scope="team")
    assert "Only the org's admins" in (await kim.run("export", "--org")).stderr

    await run(org.owner, "export", "--org", file := tmp_path / "org.jsonl")
    await run(globex.owner, "import", file)

    texts = {json.loads(line).get("text") for line in file.read_text().splitlines()} - {None}
    assert texts == {"Deploys freeze on Fridays.", "Sam's word to the team.", "Research uses Julia."}
    assert await (await globex.member("ola", team="research")).search("Julia")
    assert "service key" in (await (await globex.service()).run("import", file)).stderr
    assert "admins" in (await (await globex.member("kim")).run("import", file)).stderr


async def carry(source, target, pages=None):
    """Over HTTP. Answers the pages, which can be imported again."""
    if not pages:
        pages = [await source.get("/v1/export")]
        while cursor := pages[-1]["next"]:
            pages.append(await source.get("/v1/export", cursor=cursor))
    for page in pages:
        await target.post("/v1/import", {"header": page["header"], "records": page["items"]})
    return pages


async def test_a_document_that_was_moved_arrives_and_stays_forgotten_once_it_is(kim, globex):
    episode = await kim.remember("CI runs Node 22.", document="ci")
    await kim.patch(f"/v1/episodes/{episode}", {"scope": "team"})

    pages = await carry(kim, globex.owner)

    [arrived] = await globex.owner.search("Node")
    await globex.owner.delete(f"/v1/episodes/{arrived}")
    await carry(kim, globex.owner, pages)
    assert await globex.owner.search("Node") == []


async def test_transcript_parts_arrive_in_whatever_order_they_were_written(acme, kim, globex):
    for org in (acme, globex):
        await org.owner.patch("/v1/settings", {"transcripts": True})
    session = await work(kim)
    for part in (2, 0, 1):
        await kim.put(f"/v1/sessions/{session['id']}/transcript/{part}", {"text": f"Part {part}."})

    pages = await carry(kim, globex.owner)

    [arrived] = (await globex.owner.get("/v1/sessions"))["items"]
    path = f"/v1/sessions/{arrived['id']}/transcript"
    await globex.owner.delete(f"{path}/2")
    await carry(kim, globex.owner, pages)
    assert [each["part"] for each in (await globex.owner.get(path))["parts"]] == [0, 1]


async def test_a_trace_that_is_full_to_the_byte_can_be_imported(kim, globex):
    session = await kim.post("/v1/sessions", {})
    text = ("on " * 2**19)[: 2**20 - len('{"seq":0,"kind":"tool","result":""}') - 1] + "."
    for seq in range(2):
        await kim.post(f"/v1/sessions/{session['id']}/steps", {"steps": [{"seq": seq, "kind": "tool", "result": text}]})

    await carry(kim, globex.owner)

    assert [each["step_count"] for each in (await globex.owner.get("/v1/sessions"))["items"]] == [2]


@pytest.mark.parametrize("removed", ["", "/note/team"])
async def test_an_older_export_does_not_give_the_team_a_note_that_was_taken_back(kim, sam, removed):
    session = await work(kim, [COMMITTED], scope="team")
    pages = await carry(kim, kim)
    assert await sam.search("cart")
    await kim.delete(f"/v1/sessions/{session['id']}{removed}")

    await carry(kim, kim, pages)

    assert await sam.search("cart") == []


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda lines: lines[:-1], "cut short"),
        (lambda lines: [*lines[:2], lines[2][:20], *lines[3:]], "Line 3"),
        (lambda lines: [lines[0].replace(": 1,", ": 2,"), *lines[1:]], "newer Wellworn"),
        (lambda lines: [line.replace('"importance": 0.5', '"importance": 5') for line in lines], "importance"),
    ],
)
async def test_a_damaged_export_is_refused_with_its_cause(exported, kim, tmp_path, damage, cause):
    (file := tmp_path / "damaged.jsonl").write_text("\n".join(damage(exported[2].read_text().splitlines())))

    assert cause in (await kim.run("import", file)).stderr
    assert (await kim.get("/v1/episodes"))["items"] == []
