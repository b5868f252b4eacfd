import shutil
from datetime import UTC, datetime

import pytest

from tests.support.server import SECRET, new_database


@pytest.fixture
async def kept(acme):
    await acme.owner.patch("/v1/settings", {"transcripts": True})


async def new_session(person, **fields):
    return f"/v1/sessions/{(await person.post('/v1/sessions', fields))['id']}"


async def whole(person, claude):
    path = f"/v1/sessions/{(await claude.stored(person))['id']}/transcript"
    return [(await person.get(f"{path}/{part['part']}"))["text"] for part in (await person.get(path))["parts"]]


async def test_the_server_takes_transcripts_only_where_admins_turned_them_on(acme, kim):
    private, teams = await new_session(kim), await new_session(kim, scope="team")

    async def statuses():
        return [
            (await kim.http.put(f"{path}/transcript/0", json={"text": "Hi"})).status_code for path in (private, teams)
        ]

    by_default = await statuses()
    await acme.owner.patch("/v1/settings", {"transcripts": True})
    on_for_the_org = await statuses()
    await acme.owner.patch("/v1/settings", {"transcripts": False}, team="general")

    assert (by_default, on_for_the_org, await statuses()) == ([403, 403], [200, 200], [200, 403])


def said(text, heading="Prompt"):
    return f"## {heading} at {datetime.now(UTC).isoformat()}\n\n{text}\n\n"


async def test_the_server_drops_what_was_said_while_off_whatever_a_client_sends(kept, acme, kim):
    path = await new_session(kim) + "/transcript"
    first = said("At first.")
    await kim.put(f"{path}/0", {"text": first})
    await acme.owner.patch("/v1/settings", {"transcripts": False})
    while_off = said("While off.\n\n## Tool choice\n\nStill off.", "Answer") + said("ls", "Tool Bash (failed)")
    await acme.owner.patch("/v1/settings", {"transcripts": True})
    later = said("Later.\n\n## Tool choice\n\nStill later.")
    await acme.owner.patch("/v1/settings", {"transcripts": True})

    await kim.put(f"{path}/0", {"text": first + while_off + later})
    await kim.put(f"{path}/1", {"text": "## Prompt\n\nAt an unknown time.\n\n"})

    assert [(await kim.get(f"{path}/{part}"))["text"] for part in (0, 1)] == [first + later, ""]


@pytest.mark.thorough
async def test_a_change_of_the_servers_default_does_not_reach_back(start_server, cluster):
    settings = {"database_url": await new_database(cluster), "secret_key": SECRET, "embedding_provider": "none"}
    turns = []
    for default in (1, 0, 1, 1):
        server = await start_server("serve", "--local", transcripts=default, **settings)
        turns.append(said(f"Turn {len(turns)}."))
        if len(turns) < 4:
            await server.stop()

    path = await new_session(server.person()) + "/transcript/0"

    assert (await server.person().put(path, {"text": "".join(turns)}))["text"] == "".join(turns[2:])


async def test_a_transcript_is_sealed_redacted_unsearched_and_its_persons_alone(kept, server, acme, kim, sam):
    path = await new_session(kim, scope="team", task="Fix the greeting") + "/transcript"
    part = await kim.put(f"{path}/0", {"text": "quillon-7751 at https://kim:hunter2pass@example.com \0"})
    await kim.settled()

    assert (await kim.get(f"{path}/0"))["text"] == "quillon-7751 at https://kim:[redacted]@example.com \ufffd"
    assert await kim.search("quillon-7751") == await server.tables_holding("quillon-7751") == []
    for other in (sam, acme.owner):
        attempts = [
            ("GET", path),
            ("GET", f"{path}/0"),
            ("DELETE", f"{path}/0"),
            ("DELETE", f"/v1/episodes/{part['id']}"),
        ]
        assert {(await other.http.request(*attempt)).status_code for attempt in attempts} == {404}
        assert (await other.http.put(f"{path}/1", json={"text": "x"})).status_code == 404


async def test_get_episode_lists_and_reads_transcripts(kept, kim, sam):
    path = await new_session(kim, task="Fix the greeting")
    part = await kim.put(f"{path}/transcript/0", {"text": "a" * 16_000 + "the end"})

    async def read(person, **arguments):
        async with person.mcp() as client:
            return (await client.call_tool("get_episode", arguments)).content[0].text

    session_id = path.rpartition("/")[2]
    assert session_id in await read(kim, id="transcripts") and part["id"] in await read(kim, id=session_id)
    assert "offset 16000" in await read(kim, id=part["id"]) and "the end" in await read(
        kim, id=part["id"], offset=16_000
    )
    assert "no transcripts" in await read(sam, id="transcripts") and "aaa" not in await read(sam, id=part["id"])


async def test_a_transcript_ends_at_32_mb_and_goes_with_its_session(kept, server, kim):
    path = await new_session(kim)
    part = await kim.put(f"{path}/transcript/0", {"text": "x"})
    await server.sql("UPDATE transcript_parts SET bytes = 32 * 1024 * 1024 - 3 WHERE id = $1", part["id"])

    over = await kim.http.put(f"{path}/transcript/1", json={"text": "four"})
    await kim.put(f"{path}/transcript/1", {"text": "one"})

    assert over.status_code == 413 and "32 MB" in over.text
    assert (await kim.http.put(f"{path}/transcript/{2**40}", json={"text": ""})).status_code == 400
    assert (await kim.delete(path))["removed"]["transcript_parts"] == 2


async def test_hooks_send_everything_but_thinking_in_parts_with_long_results_cut_in_the_middle(kept, laptop, kim):
    claude = laptop.claude()
    await claude.prompt("Read the logs.")
    for number in range(5):
        claude.write_call(f"call-{number}", f"cat log-{number}", f"first-{number} " + "é " * 40_000 + f"last-{number}")
    await claude.answer("They are long.")
    await claude.prompt("And then?")
    await claude.answer("Nothing.")
    await claude.end()

    parts = await whole(kim, claude)
    text = "".join(parts)
    once = ["Read the logs.", "They are long.", "And then?", "Nothing."]
    once += [f"{word}-{number}" for word in ("log", "first", "last") for number in range(5)]
    assert len(parts) == 3 and {text.count(piece) for piece in once} == {1}
    assert "ponder" not in text and 5 * 65_536 < len(text.encode()) < 5 * 66_000


async def test_a_forgotten_part_is_never_sent_again_and_the_session_goes_on(kept, laptop, line, kim):
    claude = laptop.claude()
    await claude.prompt("Something to regret.")
    await claude.answer("Indeed.")
    await laptop.idle()
    path = f"/v1/sessions/{(await claude.stored(kim))['id']}/transcript"
    await laptop.run("forget", (await kim.get(f"{path}/0"))["id"])
    line.requests.clear()

    await claude.prompt("Something else.")
    await claude.answer("Fine.")
    await claude.end()

    (part,) = await whole(kim, claude)
    assert "Something else." in part and "regret" not in part + str(line.requests)
    assert (await kim.http.put(f"{path}/0", json={"text": "again"})).status_code == 410


async def test_turning_transcripts_on_does_not_reach_back(laptop, line, acme, kim):
    claude = laptop.claude()
    await claude.prompt("Said while off.")
    await claude.answer("Yes.")
    await laptop.idle()
    assert not [request for request in line.requests if request["method"] == "PUT"]

    await acme.owner.patch("/v1/settings", {"transcripts": True})
    await claude.prompt("Said while on.")
    await claude.answer("Quite.")
    await claude.end()

    (part,) = await whole(kim, claude)
    assert "while on" in part and "while off" not in part


async def test_a_turn_that_began_while_transcripts_were_off_stays_unsent(laptop, acme, kim):
    claude = laptop.claude()
    await claude.prompt("Said while off.")
    await laptop.idle()
    await acme.owner.patch("/v1/settings", {"transcripts": True})
    await claude.answer("Yes.")
    await claude.prompt("Said while on.")
    await claude.answer("Quite.")
    await claude.end()

    (part,) = await whole(kim, claude)
    assert "while on" in part and "while off" not in part


@pytest.mark.thorough
async def test_turns_made_offline_while_transcripts_were_off_stay_unsent(kept, laptop, line, acme, kim):
    claude = laptop.claude()
    await claude.prompt("Said at first.")
    await claude.answer("Yes.")
    await laptop.idle()
    line.interfere = lambda request: (503, {})
    await acme.owner.patch("/v1/settings", {"transcripts": False})
    await claude.prompt("Said while off.")
    await claude.answer("So.")
    await claude.prompt("Interrupted while off.")
    await acme.owner.patch("/v1/settings", {"transcripts": True})
    await claude.prompt("Said while on.")
    await claude.answer("Quite.")
    await laptop.idle()
    await acme.owner.patch("/v1/settings", {"transcripts": True})

    line.interfere = lambda request: None
    await claude.end()

    text = "".join(await whole(kim, claude))
    assert "at first" in text and "while on" in text and "while off" not in text


async def test_a_session_resumed_after_its_state_is_gone_sends_only_its_new_turns(kept, laptop, line, kim):
    claude = laptop.claude()
    await claude.prompt("Something to regret.")
    await claude.answer("Indeed.")
    await laptop.idle()
    await kim.delete(f"/v1/sessions/{(await claude.stored(kim))['id']}/transcript/0")
    shutil.rmtree(next(laptop.home.glob("hooks/*/sessions")))
    line.requests.clear()

    await claude.prompt("Something else.")
    await claude.answer("Fine.")
    await claude.end()

    (part,) = await whole(kim, claude)
    assert "Something else." in part and "regret" not in part + str(line.requests)
