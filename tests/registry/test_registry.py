import zlib

import msgspec

from tests.support.console import signed_in
from tests.support.packs import SAMPLE_KEY, SAMPLES
from wellworn.packs.pack import read_files, read_pack
from wellworn.packs.remote import upload


def listed(machine, *args):
    return [(item["creator"], item["slug"], item["version"]) for item in machine.json(*args)["items"]]


async def test_a_published_pack_installs_for_a_teammate(kims, sams):
    folder = kims.publish()

    assert "@creator/slug" in sams.refused("install", "kim/notes")
    assert "Signature VALID" in sams.run("install", "@kim/notes").stdout
    assert read_files(sams.project / ".amp/notes") == read_files(folder)
    assert "<!-- amp:begin @kim/notes -->" in (sams.project / "CLAUDE.md").read_text()
    assert "Uninstall it first" in sams.refused("install", sams.pack(), "--allow-unverified")
    assert sams.run("uninstall", "@sam/notes").stdout == "Not installed.\n"
    sams.run("uninstall", "@kim/notes")
    assert sorted(path.name for path in sams.project.iterdir()) == [".git"]


async def test_packs_signed_by_the_reference_tool_are_accepted(sams):
    sams.run("register", "--public-key", SAMPLE_KEY, "--creator", "baker")
    for name in ("tiny-pack", "edge-pack"):
        sams.run("publish", SAMPLES / name)
        sams.run("install", f"@baker/{name}")


async def test_versions_only_rise_and_never_change(kims, sams):
    kims.run("publish", kims.publish())
    kims.run("sign", changed := kims.pack(text="[claim] It is new."))
    assert '"number": 2' in kims.refused("publish", changed)
    kims.publish(text="[claim] It is new.", version={"number": 2, "changelog": "A claim"})

    assert listed(sams, "versions", "@kim/notes") == [("kim", "notes", 2), ("kim", "notes", 1)]
    assert listed(sams, "list") == [("kim", "notes", 2)]
    for address, version in (("@kim/notes@1", 1), ("@kim/notes", 2)):
        sams.run("install", address)
        assert sams.json("inspect", "notes")["version"] == version
    assert "no @kim/notes at version 3" in sams.refused("install", "@kim/notes@3")


async def test_an_unpublished_number_takes_only_its_old_content_again(kim, kims):
    kims.publish(text="[claim] It is old.")
    kims.run("unpublish", "@kim/notes", "--yes")

    kims.run("sign", changed := kims.pack(text="[claim] It is new."))
    assert '"number": 2' in kims.refused("publish", changed)
    assert listed(kims, "list") == []
    kims.publish(text="[claim] It is old.")
    assert listed(kims, "list") == [("kim", "notes", 1)]


async def test_search_finds_names_titles_and_content(kims, sam, sams):
    kims.publish("billing-basics", "[claim] Invoices are rounded half to even.", title="Money matters")
    kims.publish("deploys")

    for words in ("rounding invoices", "money", "bill", "@kim/billing-basics"):
        assert listed(sams, "search", words) == [("kim", "billing-basics", 1)]
    assert listed(sams, "search", "%") == listed(sams, "search", "invoices seed") == []
    first = await sam.get("/v1/packs", limit=1)
    second = await sam.get("/v1/packs", limit=1, cursor=first["next"])
    assert [page["items"][0]["slug"] for page in (first, second)] == ["deploys", "billing-basics"]


async def test_the_server_verifies_each_upload(kim, kims, sams):
    assert "not signed" in kims.refused("publish", kims.pack())
    kims.run("sign", folder := kims.pack())
    assert "not registered" in sams.refused("publish", folder)

    files = upload(read_pack(folder))
    for change, cause in [
        ({"agents.md": "eA=="}, "agents.md was changed"),
        ({"../x": ""}, "not a safe path"),
        ({"agents.md": "!"}, "base64"),
    ]:
        answer = await kim.http.post("/v1/packs", json={"files": files | change})
        assert answer.status_code == 400 and cause in answer.text
    assert listed(kims, "list") == []


async def test_the_client_verifies_again_on_install(server, kim, kims, sams):
    files = read_files(kims.publish())
    assert "INVALID" in sams.refused("install", "@kim/notes", "--public-key", SAMPLE_KEY)

    async def serve(files):
        archive = zlib.compress(msgspec.msgpack.encode(files))
        await server.sql("UPDATE packs SET archive = $2 WHERE member_id = $1", kim.id, archive)

    await serve(files | {"agents.md": b"Changed in the database"})
    assert "INVALID" in sams.refused("install", "@kim/notes")
    kims.run("sign", other := kims.pack("other"))
    await serve(read_files(other))
    assert "not what was asked" in sams.refused("install", "@kim/notes")


async def test_a_registry_stays_inside_its_org(kims, globex, machine_of):
    kims.publish()
    outsider = machine_of(globex.owner)
    assert listed(outsider, "list") == outsider.json("keys")["items"] == []
    assert "has no @kim/notes" in outsider.refused("install", "@kim/notes")
    assert "has no @kim/notes" in outsider.refused("unpublish", "@kim/notes", "--yes")


async def test_only_the_creator_or_an_admin_revokes_and_unpublishes(acme, kims, sams, machine_of):
    kims.publish()
    key_id = kims.json("keys")["items"][0]["key_id"]
    assert "Only its creator" in sams.refused("keys", "--revoke", key_id)
    assert "Only its creator" in sams.refused("unpublish", "@kim/notes", "--yes")

    machine_of(acme.owner).run("keys", "--revoke", key_id)
    assert "was revoked" in sams.refused("install", "@kim/notes")
    assert "was revoked" in kims.refused("register")
    kims.run("unpublish", "@kim/notes", input="y\n")
    assert listed(sams, "list") == []


async def test_a_creators_name_is_theirs_alone(kims, sams):
    sams.run("keygen")
    for name in ("kim", "local"):
        assert "is taken" in sams.refused("register", "--creator", name)
    assert "You publish as @kim" in kims.refused("register", "--creator", "sam")
    assert sams.json("register") == sams.json("register")


async def test_the_console_lists_and_searches_packs_as_text(kims, sam):
    kims.publish("billing", "[claim] Invoices are rounded half to even.", title="<b>Money</b>")
    kims.publish("deploys")
    http, _ = await signed_in(sam)

    assert "deploys" in (await http.get("/admin/packs")).text
    found = (await http.get("/admin/packs", params={"q": "invoices", "open": "kim/billing"})).text
    assert "wellworn pack install @kim/billing" in found and "deploys" not in found and "<b>Money" not in found
