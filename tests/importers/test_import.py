import json
import shutil
from pathlib import Path

import pytest

from tests.support.laptop import Laptop
from wellworn.errors import WellwornError
from wellworn.importers import files

SAMPLES = Path(__file__).parents[1] / "hooks" / "samples"
PROJECT = "github.com/acme/shop"


@pytest.fixture
def laptop(tmp_path, kim):
    return Laptop(tmp_path, kim)


async def episodes(person):
    return sorted((await person.get("/v1/episodes", kind="text"))["items"], key=lambda episode: episode["text"])


async def sessions(person):
    return sorted((await person.get("/v1/sessions"))["items"], key=lambda session: session["harness"])


def old_session(laptop, day, **options):
    claude, at = laptop.claude(**options), f"2026-03-{day:02}T10:00:00Z"
    claude.write("user", "Run the tests.", at)
    claude.write_call("a", "make test", "make: *** No rule to make target 'test'.  Stop.", False, at)
    claude.write_call("b", "./dev test", "3 passed", True, at)
    claude.write("assistant", "They pass.", at.replace("10:", "11:"))
    return claude


async def test_history_keeps_its_dates_stays_private_and_teaches(laptop, acme, kim):
    await acme.owner.post("/v1/teams/general/projects", {"project": PROJECT})
    laptop.set(scope="team")
    first, _ = old_session(laptop, 1), old_session(laptop, 2)

    assert "imported: 2" in await laptop.run("import", "--history")
    await kim.settled()

    session = await first.stored(kim)
    assert (session["started_at"], session["ended_at"]) == ("2026-03-01T10:00:00Z", "2026-03-01T11:00:00Z")
    assert (session["scope"], session["project"], session["outcome"]) == ("mine", PROJECT, "They pass.")
    assert "./dev test" in json.dumps(await kim.get("/v1/lessons", project=PROJECT))


@pytest.mark.slow
async def test_history_goes_on_from_where_it_was_even_with_its_ledger_lost(laptop, kim):
    claude = old_session(laptop, 1)
    await laptop.run("import", "--history")
    claude.write("user", "And lint?", "2026-03-05T10:00:00Z")
    await laptop.run("import", "--history")
    shutil.rmtree(laptop.home)

    assert "imported: 0. Already in memory: 1" in await laptop.run("import", "--history")
    await claude.prompt("Resumed with hooks.")
    await claude.end()

    assert [step.get("text") for step in (await claude.stored(kim))["steps"]][3:] == [
        "They pass.",
        "And lint?",
        "Resumed with hooks.",
    ]


@pytest.mark.parametrize("why", ["forgotten", "uncaptured"])
async def test_no_fork_brings_back_a_session_that_is_not_to_be_kept(why, laptop, kim):
    parent, named, marked, renamed, other = (laptop.claude() for _ in range(5))
    parent.write("user", "Plan the merger.", uuid="first")
    laptop.set(capture="off" if why == "uncaptured" else "on")
    await parent.play()
    laptop.set(capture="on")
    if why == "forgotten":
        await kim.delete(f"/v1/sessions/{(await parent.stored(kim))['id']}")
    named.write("user", "Said in a grandparent.", sessionId="grandparent")
    named.write("user", "Plan the merger.", sessionId=parent.id)
    marked.write("user", "Plan the merger.", forkedFrom={"sessionId": parent.id})
    renamed.write("user", "Plan the merger.", uuid="first")
    other.write("user", "Said in a grandparent.", sessionId="grandparent", uuid="another")
    rollout = laptop.folder / ".codex/sessions/rollout-fork.jsonl"
    rollout.parent.mkdir(parents=True)
    heading = {"type": "session_meta", "payload": {"id": "f", "forked_from_id": "p", "cwd": str(laptop.repository)}}
    prompt = {"type": "event_msg", "payload": {"type": "user_message", "message": "Plan the merger."}}
    rollout.write_text(f"{json.dumps(heading)}\n{json.dumps(prompt)}\n")
    await kim.delete(f"/v1/sessions/{(await kim.post('/v1/sessions', {'harness': 'codex', 'external_id': 'p'}))['id']}")

    await laptop.run("import", "--history")

    assert [session["external_id"] for session in await sessions(kim)] == [other.id]


async def test_history_becomes_the_teams_only_in_shared_projects(laptop, acme, kim):
    await acme.owner.post("/v1/teams/general/projects", {"project": PROJECT})
    shared = old_session(laptop, 1)
    personal = old_session(laptop, 2, cwd=laptop.clone("diary", "git@github.com:kim/diary"))

    await laptop.run("import", "--history", "--scope", "team")

    assert ((await shared.stored(kim))["scope"], (await personal.stored(kim))["scope"]) == ("team", "mine")


async def test_history_is_found_for_every_agent(laptop, kim):
    shop = str(laptop.repository)
    slug = "-".join(filter(None, "".join(c if c.isalnum() else " " for c in shop).split()))
    cursor = [("user", "<user_query>\nFix the greeting in app.py\n</user_query>"), ("assistant", "Fixed.")]
    for place, text in {
        ".claude/projects/shop/s.jsonl": (SAMPLES / "claude-code/transcript.jsonl").read_text(),
        ".codex/archived_sessions/rollout-1.jsonl": (SAMPLES / "codex/transcript.jsonl").read_text(),
        ".copilot/session-state/s/events.jsonl": (SAMPLES / "copilot/transcript.jsonl").read_text(),
        ".gemini/tmp/shop/chats/session-1.jsonl": (SAMPLES / "gemini/transcript.jsonl").read_text(),
        ".gemini/tmp/shop/.project_root": shop,
        f".cursor/projects/{slug}/agent-transcripts/c/c.jsonl": "\n".join(
            json.dumps({"role": role, "message": {"content": [{"type": "text", "text": text}]}})
            for role, text in cursor
        ),
    }.items():
        (laptop.folder / place).parent.mkdir(parents=True, exist_ok=True)
        (laptop.folder / place).write_text(text.replace("/home/dev/shop", shop))

    await laptop.run("import", "--history")

    found = await sessions(kim)
    assert [session["harness"] for session in found] == ["claude-code", "codex", "copilot", "cursor", "gemini"]
    assert {(session["project"], session["task"]) for session in found} == {(PROJECT, "Fix the greeting in app.py")}


async def test_files_are_imported_once_and_a_bad_one_is_named(laptop, kim):
    (docs := laptop.repository / "docs").mkdir()
    (docs / "Deploy.MD").write_bytes(b"\xef\xbb\xbf# Deploy\r\n\r\nOn Tuesdays.\r\n")
    (docs / "logo.png").write_bytes(b"\x89PNG")
    (docs / "chat.jsonl").write_text(
        '{"text": "ok", "speaker": "Sam", "occurred_at": "2026-03-02T00:30+13:00"}\n\n' * 2
    )
    (docs / "broken.jsonl").write_text('{"text": "not sent"}\n{"txet": "x"}\n')

    for _ in range(2):
        printed = await laptop.run("import", "docs", status=1)

    page, *lines = await episodes(kim)
    assert "broken.jsonl: line 2" in printed and "txet" in printed and "3 episodes, from 2 files" in printed
    assert (page["text"], page["source"], page["project"]) == ("# Deploy\n\nOn Tuesdays.", "docs/Deploy.MD", PROJECT)
    assert [(line["speaker"], line["occurred_at"]) for line in lines] == [("Sam", "2026-03-01T11:30:00Z")] * 2


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "text".encode("utf-16"), "UTF-8"),
        ("a.md", b"x" * (1024 * 1024 + 1), "1 MB"),
        ("a.txt", b'```\n{"wellworn_export": 1, "of": "person"}', "by itself"),
        ("a.pdf", b"%PDF", "known format"),
        ("a.jsonl", b'[\n{"text": "x"}]', "line 1 is not JSON"),
        ("a.jsonl", b'"x"', "write an object"),
        ("a.jsonl", b'{"text": "x", "occurred_at": "01/02/2026"}', "01/02/2026"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_names_the_cause(name, content, cause, tmp_path):
    (tmp_path / name).write_bytes(content)

    with pytest.raises(WellwornError, match=cause):
        files.read(tmp_path / name, None)


async def test_commit_messages_keep_their_authors_and_dates(laptop, kim):
    author = ["-c", "user.name=Sam Ö", "-c", "user.email=sam@example.com"]
    message = "Round half to even\n\nFinance asked for it."
    await laptop.execute("git", *author, "commit", "--allow-empty", "--date=2026-03-02T10:00:00Z", "-m", message)

    for _ in range(2):
        await laptop.run("import", "--git")

    (commit,) = await episodes(kim)
    assert (commit["text"], commit["speaker"], commit["occurred_at"]) == (message, "Sam Ö", "2026-03-02T10:00:00Z")
    assert "not a git repository" in await laptop.run("import", "--git", cwd=laptop.folder, status=1)
