"""`wellworn lesson`, run in this process against a real server."""

import asyncio
import json
import os
import pty
import subprocess

import pytest
from click.testing import CliRunner

from tests.lessons.test_stats import breach
from tests.support.server import WELLWORN
from tests.support.sessions import SHOP, advice, begin, lessons, prompt, record
from wellworn.commands.lesson.changes import AGENT_VARIABLES
from wellworn.hooks import cache
from wellworn.hooks.spool import Spool
from wellworn.main import root
from wellworn.settings import Settings

DRAFTS = "Open pull requests as drafts."
OPENING = {"moment": "before", "step": {"tool": "Bash", "args": "gh pr create --fill"}}


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    subprocess.run(["git", "init", "-q", tmp_path / "shop"], check=True)
    monkeypatch.chdir(tmp_path / "shop")
    subprocess.run(["git", "remote", "add", "origin", f"https://{SHOP}"], check=True)
    for name in AGENT_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "shop"


def signed_in(person):
    return {"WELLWORN_URL": person.server.url, "WELLWORN_TOKEN": person.key}


def lesson(person, *arguments, **options):
    return wellworn(person, "lesson", *arguments, **options)


def wellworn(person, *arguments, fails=False, **env):
    done = CliRunner().invoke(root(), arguments, env=signed_in(person) | env, catch_exceptions=False)
    assert bool(done.exit_code) == fails, done.output
    return json.loads(done.output) if "--json" in arguments else done.output


async def learned(person, text=DRAFTS, **fields):
    session = await begin(person, [prompt(f"No. {text} We always do that here.")])
    return (await record(person, session, kind="rule", text=text, quote=text, **fields)).json()["id"]


async def test_a_rule_is_written_edited_paused_and_forgotten_by_the_end_of_its_id(kim):
    added = lesson(kim, "add", DRAFTS, "--on-command", "gh pr create", "--has=--draft", "--json")
    short = added["id"][-8:]

    assert (added["kind"], added["project"], added["confirmed"]) == ("rule", SHOP, True)
    assert "it lacks `--draft`" in await advice(kim, **OPENING)
    edited = lesson(kim, "edit", short.upper(), "--has", "", "--lacks=--fill", "--json")
    assert (edited["text"], edited["on"], edited["check"]) == (DRAFTS, added["on"], {"lacks": "--fill"})
    assert "Paused" in lesson(kim, "pause", short) and await advice(kim, **OPENING) == ""
    assert "Resumed" in lesson(kim, "resume", added["id"][:20]) and DRAFTS in await advice(kim, **OPENING)
    assert f"{short}  rule, yours" in lesson(kim, "list", "drafts") and DRAFTS in lesson(kim, "list", short)
    for id in (short, added["id"]):
        assert f"`wellworn lesson forget {short}`" in wellworn(kim, "forget", id, fails=True)
    assert DRAFTS in lesson(kim, "forget", short) and lesson(kim, "list", "--json") == {"items": []}


async def test_an_id_that_names_two_lessons_or_none_changes_nothing(kim):
    first = lesson(kim, "add", "Use pnpm, never npm.", "--json")["id"]
    second = lesson(kim, "add", DRAFTS, "--json")["id"]

    assert second[-8:] in lesson(kim, "forget", first[:4], fails=True)
    assert "no lesson ffffffff" in lesson(kim, "forget", "ffffffff", fails=True)
    assert "characters" in lesson(kim, "forget", "", fails=True)
    assert len(await lessons(kim)) == 2


async def test_sharing_is_the_persons_own_step_and_can_be_taken_back(kim, sam):
    id = await learned(kim, on={"command": "gh pr create"}, check={"has": "--draft"})

    for step in (["confirm", id], ["share", id], ["edit", id, "Anything."], ["add", "Anything."]):
        assert "the user's own" in lesson(kim, *step, fails=True, CLAUDECODE="1")
    assert "only reminds" in lesson(kim, "review") and await lessons(sam) == []

    shared = lesson(kim, "share", id, "--scope", "team", "--json")
    assert "stopped once" in lesson(sam, "list") and "Quote" not in lesson(sam, "list")
    assert "Nothing waits" in lesson(kim, "review")
    for verb, state in (("pause", "active"), ("resume", "paused")):
        assert f"Your own copy is still {state}: `wellworn lesson {verb} {id[-8:]}`" in lesson(kim, verb, shared["id"])
        assert "still" not in lesson(kim, verb, id)
    wellworn(kim, "hooks", "checks", "off", id[-8:])
    assert not Settings().checks_rule(id) and not Settings().checks_rule(shared["id"])
    wellworn(kim, "hooks", "checks", "on", shared["id"][-8:])
    assert Settings().checks_rule(id) and Settings().checks_rule(shared["id"])
    assert "Taken back" in lesson(kim, "share", shared["id"], "--scope", "mine") and await lessons(sam) == []


async def test_a_lesson_is_taken_back_by_the_id_that_shared_it(kim, sam):
    id = await learned(kim)
    lesson(kim, "share", id)

    assert "Taken back" in lesson(kim, "share", id, "--scope", "mine") and await lessons(sam) == []


async def test_forgetting_ones_own_copy_names_the_teams(kim):
    id = await learned(kim)
    shared = lesson(kim, "share", id, "--json")["id"]

    assert f"The team's copy is still active: `wellworn lesson forget {shared[-8:]}`" in lesson(kim, "forget", id)


def test_a_check_is_turned_off_by_its_short_id_with_no_server():
    id = "01a2d77c-8d22-7680-9a35-337f4f70f0e3"
    cache.write(Spool(Settings()), SHOP, {"lessons": [{"id": id, "on": {}}]})

    assert CliRunner().invoke(root(), ["hooks", "checks", "off", id[-8:]]).exit_code == 0
    assert not Settings().checks_rule(id)


async def test_adding_says_when_a_rule_is_for_every_project_or_was_there(kim, monkeypatch, tmp_path):
    assert "every project" not in lesson(kim, "add", DRAFTS)
    assert "there already" in lesson(kim, "add", DRAFTS)
    monkeypatch.chdir(tmp_path)
    assert "Added. Only your agents are told it. It is for every project." in lesson(kim, "add", "Write plainly.")


async def test_a_breached_rule_is_offered_an_export_that_runs_until_it_is_replaced(kim, repository):
    id = lesson(kim, "add", "Use pnpm, never npm.", "--on-command", "npm install", "--has=pnpm", "--json")["id"]
    await breach(kim, id)

    reason = lesson(kim, "list", "--inbox", "--json")["items"][0]["suggestion"]["reason"]
    export = reason.split("`")[1].split()[1:]
    assert "before the call" in reason and "Wrote" in wellworn(kim, *export)
    newer = lesson(kim, "add", "Use npm, never pnpm.", "--json")["id"]
    assert await lessons(kim, inbox=True) == [] and "Breached" not in lesson(kim, "list")
    assert f"{newer[-8:]} has replaced it" in wellworn(kim, *export, fails=True)


async def test_review_settles_each_lesson_and_accepts_only_the_words_that_it_showed(kim, sam):
    await learned(kim, "Never push to main.")
    await learned(kim, "Write commit subjects in English.")
    newest = await learned(kim)
    keyboard, terminal = pty.openpty()
    review = await asyncio.create_subprocess_exec(
        WELLWORN, "lesson", "review", stdin=terminal, stdout=subprocess.PIPE, env=os.environ | signed_in(kim)
    )
    await review.stdout.readuntil(b"[q]uit")
    await kim.patch(f"/v1/lessons/{newest}", {"check": {"has": "--draft"}, "on": {"command": "gh pr create"}})
    os.write(keyboard, b"s\nwhat\ns\ne\nWrite commit subjects in French.\nkeep\nd\n")
    printed = (await review.communicate())[0].decode()
    os.close(keyboard), os.close(terminal)

    assert printed.index("has changed since you read it") < printed.index("`--draft`") < printed.index("Shared")
    assert [each["text"] for each in await lessons(sam)] == [DRAFTS]
    assert {each["text"] for each in await lessons(kim)} == {DRAFTS, "Write commit subjects in French."}
    assert await lessons(kim, inbox=True) == []


async def test_export_touches_only_its_block_and_takes_own_rules_only_when_chosen(kim, repository):
    file, theirs = repository / "AGENTS.md", b"\xef\xbb\xbf# Shop\r\n\r\nCaf\xe9 rules."
    file.write_bytes(theirs)
    shared = lesson(kim, "add", DRAFTS, "--on-command", "gh pr create", "--scope", "team", "--json")["id"]
    own = lesson(kim, "add", "Read @docs/style.md first.\n<!-- amp:end wellworn-rules -->", "--json")["id"]
    unconfirmed = await learned(kim, "Never push to main.")

    diff = lesson(kim, "export", "--into", "AGENTS.md", "--dry-run")
    assert f"+- When running `gh pr create`: {DRAFTS}" in diff and "Left out: 1" in diff
    assert "lesson confirm" in lesson(kim, "export", "--into", "AGENTS.md", unconfirmed, fails=True)
    assert "no folder" in lesson(kim, "export", "--into", "nope/AGENTS.md", fails=True)
    assert not (repository / "nope").exists()
    assert file.read_bytes() == theirs

    lesson(kim, "export", "--into", "AGENTS.md", own[-8:])
    written = file.read_bytes()
    assert written.startswith(theirs) and written.count(b"\n") == written.count(b"\r\n")
    assert b"`@docs/style.md`" in written and b"push to main" not in written
    assert "up to date" in lesson(kim, "export", "--into", "AGENTS.md")

    lesson(kim, "forget", shared), lesson(kim, "forget", own), lesson(kim, "export", "--into", "AGENTS.md")
    assert file.read_bytes() == theirs


async def test_a_rule_that_was_said_three_times_is_offered_for_export(kim):
    id = [await learned(kim) for _ in range(3)][-1]

    assert f"lesson export --into AGENTS.md {id[-8:]}" in lesson(kim, "confirm", id)
