import json

from tests.support.laptop import Laptop

TOLD = "Draft the offer. <private>She asks for quillon.</private> Be brief."
KEPT = "Draft the offer. [redacted] Be brief."


async def test_private_text_reaches_neither_the_spool_nor_the_server(tmp_path, kim):
    laptop = Laptop(tmp_path, kim)
    claude = laptop.claude()
    await claude.prompt(TOLD)
    await claude.shell("cat pay", "<private>" + "quillon " * 9000, ok=False)
    await claude.answer("Sent. <private>" + "quillon " * 9000 + "</private>" + " Done." * 900)
    await laptop.idle()

    session = await claude.stored(kim)
    assert session["steps"][0]["text"] == KEPT
    assert "quillon" not in laptop.stored() + json.dumps(session)


async def test_the_server_cuts_what_a_client_did_not(kim):
    stored = await kim.post("/v1/episodes", {"text": TOLD})

    assert (await kim.get(f"/v1/episodes/{stored['id']}"))["text"] == KEPT


async def test_no_name_of_a_project_or_key_keeps_it(kim):
    name = "offer <private>quillon</private>"
    stored = await kim.post("/v1/episodes", {"text": "Be brief.", "project": name})
    refused = await kim.http.post("/v1/keys", json={"name": name})

    assert (await kim.get(f"/v1/episodes/{stored['id']}"))["project"] == "offer [redacted]"
    assert [each["id"] for each in (await kim.get("/v1/episodes", project=name))["items"]] == [stored["id"]]
    assert refused.status_code == 400 and "<private>" in refused.text
