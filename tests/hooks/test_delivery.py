"""Each lesson comes at its moment, from the local copy, and once."""

import json
import time
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.hooks.conftest import PROJECT, git, rule
from wellworn.advice.recall import recalled
from wellworn.advice.triggers import Situation, why_due
from wellworn.hooks import cache
from wellworn.hooks.context import WHEN_TO_RECORD
from wellworn.hooks.reminder import REMINDER
from wellworn.hooks.spool import Folder
from wellworn.hooks.staleness import line_with_warnings, with_moved_trigger


def copies(laptop):
    return list(laptop.home.glob("hooks/*/lessons/*.json"))


async def test_every_moment_has_its_lesson_with_the_server_away(laptop, line, kim):
    for text, on in {
        "Write in British English.": None,
        "Ask finance first.": {"prompt": "invoice rounding"},
        "Open them as drafts.": {"command": "gh pr create"},
        "Never edit applied ones.": {"path": "migrations/**"},
        "Start the queue with ./dev up.": {"error": "queue is not running"},
        "Say what was not tested.": {"finish": True},
    }.items():
        await rule(kim, text, **({"on": on} if on else {}))
    claude = await laptop.opened()
    line.interfere = lambda request: (503, {})

    told = [
        await claude.start(),
        await claude.prompt("Change how invoices are rounded"),
        await claude.before("cd web && gh pr create --fill"),
        await claude.before(tool="Edit", file_path=str(laptop.repository / "migrations/1.sql"), new_string="x"),
        await claude.shell("pytest 2>&1 | tail -3", "ConnectionError: the queue is not running\n1 failed in 0.1s"),
        await claude.edit("app.py"),
    ]

    expected = ["British", "finance", "drafts", "applied", "./dev up", "not tested"]
    assert [[word for word in expected if word in text] for text in told] == [[word] for word in expected]
    assert WHEN_TO_RECORD in told[0] and len(WHEN_TO_RECORD.encode()) < 400
    assert await claude.before("gh pr create") == await claude.edit("migrations/2.sql") == ""
    assert "British" in await claude.fire("SubagentStart", agent_id="a1")
    assert "applied" in await claude.edit("migrations/2.sql", agent_id="a1")
    assert "British" in await claude.start("compact") and "drafts" in await claude.before("gh pr create")


async def test_an_error_trigger_matches_anywhere_in_a_long_output(laptop, kim):
    await rule(kim, "Seed the ledger first.", on={"error": "ledger has no rows"})
    noise = [f"collected item {n} of the suite" for n in range(80)]
    output = "\n".join([*noise, "note: the ledger has no rows", *noise, "1 failed in 0.1s"])
    claude = await laptop.opened()
    await claude.start()

    assert "Seed the ledger" in await claude.shell("pytest 2>&1 | cat", output)
    step = {"tool": "Bash", "args": "pytest", "result": output, "ok": False}
    assert "Seed the ledger" in (await kim.post("/v1/advice", {"project": PROJECT, "step": step}))["text"]


@pytest.mark.thorough
async def test_the_next_session_starts_with_what_the_last_one_taught(laptop):
    await laptop.claude().play("From now on, always open pull requests as drafts.")
    second = laptop.claude()
    assert "always open pull requests as drafts" in (await second.start()).lower()

    await second.prompt("Actually, from now on never open pull requests as drafts.")
    await second.answer("Understood.")
    await second.end()

    told = (await laptop.claude().start()).lower()
    assert "never open" in told and "always open" not in told


@pytest.mark.thorough
async def test_a_rule_that_was_told_is_withdrawn_once_and_without_its_words(laptop, kim):
    texts = ("Write in British English.", "Never mention quillons.")
    ids = [await rule(kim, text) for text in texts]
    claude = await laptop.opened()
    told = await claude.start()
    place = 1 + (told.index(texts[1]) > told.index(texts[0]))
    await laptop.idle()
    elsewhere = await claude.fire("UserPromptSubmit", prompt="Hello", cwd=str(laptop.clone("blog", "https://a.test/b")))
    assert "withdrawn" not in elsewhere + await claude.late()

    await laptop.run("lesson", "forget", ids[1])

    assert f"withdrawn an earlier rule (item {place} " in await claude.late()
    assert "withdrawn" not in await claude.late() and "quillon" not in laptop.stored()


async def test_a_rule_on_a_command_comes_a_step_early(laptop, kim):
    await rule(kim, "Name the ticket.", on={"command": "git commit"})
    asked, staging = await laptop.opened(), laptop.claude()

    assert "ticket" in await asked.prompt("Looks good, commit it")
    assert "ticket" not in await staging.shell("git status") and "ticket" in await staging.shell("git add -A")


async def test_a_newcomers_first_prompt_waits_for_the_lessons(laptop, line, kim):
    await rule(kim, "Write in British English.")
    line.delay = 0.5
    claude = laptop.claude()

    assert "British" in await claude.start() + await claude.prompt("Hello")


async def test_a_rule_that_the_agents_own_file_holds_comes_only_at_its_trigger(laptop, kim):
    (laptop.repository / "CLAUDE.md").write_text("# Rules\n\n- Write comments in British\n  English.\n- Use tabs here.")
    await rule(kim, "Write comments in British English.")
    await rule(kim, "Never use tabs here.")
    claude = await laptop.opened()

    to_claude = await claude.start()
    to_codex = await laptop.hook("codex", "SessionStart", {"session_id": "c", "cwd": str(laptop.repository)})

    assert "British" not in to_claude and "tabs" in to_claude and "British" in str(to_codex)


async def test_the_copy_goes_with_a_refused_credential_a_sign_out_and_a_week(laptop, line, kim):
    await rule(kim, "Write in British English.")
    claude = await laptop.opened()
    (copy,) = copies(laptop)
    fresh = json.loads(copy.read_text())
    assert copy.stat().st_mode & 0o077 == 0

    copy.write_text(json.dumps(fresh | {"fetched": fresh["fetched"] - 8 * 86_400}))
    assert "British" not in await claude.fire("SubagentStart", agent_id="a") and not copies(laptop)

    copy.write_text(json.dumps(fresh))
    (laptop.home / "settings.json").write_text(json.dumps({"servers": {line.url: {"token": kim.key}}}))
    line.interfere = lambda request: (401, {"detail": "This key is revoked."})
    await laptop.run("logout")
    assert not copies(laptop)

    copy.write_text(json.dumps(fresh))
    await laptop.opened()
    assert not copies(laptop)


async def test_a_memory_that_names_an_error_comes_at_the_failure(laptop, kim):
    await kim.remember("“relation ledger_entries does not exist” means the seed script was skipped.", project=PROJECT)
    await kim.remember("The ledger does not exist in staging.", project=PROJECT)
    await kim.settled()
    claude = await laptop.opened()

    told = await claude.shell("./report", 'Error: relation "ledger_entries" does not exist', ok=False)
    told += await claude.late()

    assert "seed script" in told and "staging" not in told


def test_recall_gives_the_lines_that_bear_on_the_prompt():
    text = "Changed: src/a.py, src/b.py\n" + "The theme is dark now. " * 30 + "Refunds need two approvals. Ask Ilse."
    result = dict.fromkeys(("speaker", "author", "scope", "source", "document", "partial", "duplicates"))

    ((_, line),) = recalled(
        [result | {"episode_id": "e", "occurred_at": "2026-03-02", "text": text}], "approve refunds"
    )

    assert line == "[e] 2026-03-02, excerpt: Refunds need two approvals. Ask Ilse."


def test_recall_gives_a_request_once_though_a_task_and_a_note_hold_it():
    result = dict.fromkeys(("speaker", "author", "scope", "source", "document", "partial", "duplicates"))
    texts = ("Asked: approve refunds", "Asked: approve refunds (no file changes were recorded)")
    results = [result | {"episode_id": text, "occurred_at": "2026-03-02", "text": text} for text in texts]

    assert len(recalled(results, "refunds")) == 1


def test_a_finding_is_judged_by_the_checkout(tmp_path):
    git(tmp_path, "init", "-q")
    for name in ("same", "moved", "rewritten", "gone"):
        (tmp_path / name).write_text("".join(f"{name} {number}\n" for number in range(20)))
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-m", "Begin")
    card = {"line": "A trap.", "commit": git(tmp_path, "rev-parse", "HEAD")}
    git(tmp_path, "mv", "moved", "elsewhere")
    git(tmp_path, "rm", "gone")
    git(tmp_path, "commit", "-m", "Tidy")
    (tmp_path / "rewritten").write_text("new\n")

    lines = {
        name: line_with_warnings(card | {"paths": [name]}, str(tmp_path))
        for name in ("same", "moved", "rewritten", "gone")
    }
    moved = with_moved_trigger(card | {"paths": ["moved"], "on": {"path": "moved"}}, str(tmp_path))

    assert (lines["same"], lines["gone"], moved["on"]) == ("A trap.", None, {"path": "{moved,elsewhere}"})
    assert "moved is now elsewhere" in lines["moved"] and "rewritten has changed much" in lines["rewritten"]
    git(tmp_path, "checkout", "-qf", card["commit"])
    assert line_with_warnings(card | {"paths": ["gone"]}, str(tmp_path)) == "A trap."


async def test_a_prompt_like_an_earlier_sessions_earns_a_reminder(laptop):
    first, second = laptop.claude(), laptop.claude()

    assert REMINDER not in await first.prompt("Fix the totals. Put a changelog entry with the commit.")
    assert REMINDER not in await second.prompt("Speed up the search page.")
    assert REMINDER in await second.prompt("And put the changelog entry in the commit")


async def test_a_plus_or_minus_alone_rates_the_session_and_is_no_step(laptop, kim):
    claude = laptop.claude()
    await claude.prompt("Fix it.")

    assert "rated" in await claude.prompt(" - ")
    await claude.end()

    session = await claude.stored(kim)
    assert (session["reward"], [step["text"] for step in session["steps"]]) == (-1, ["Fix it."])


_NAMES = st.text("ab/.*?{},[]é ", min_size=1, max_size=8).filter(str.strip)


@given(st.lists(st.fixed_dictionaries({}, optional={"command": _NAMES, "path": _NAMES}), max_size=8), _NAMES)
def test_the_part_of_the_copy_read_before_a_call_has_all_that_the_call_triggers(tmp_path_factory, triggers, text):
    spool = SimpleNamespace(lessons=Folder(str(tmp_path_factory.getbasetemp() / "copies")))
    cards = [{"id": number, "on": on} for number, on in enumerate(triggers)]
    cache.write(spool, PROJECT, {"lessons": cards, "fetched": time.time()})
    situation = Situation("before", command=text, paths=[text])

    read = {card["id"] for card in cache.read(spool, PROJECT, text)["lessons"]}

    assert read >= {card["id"] for card in cards if why_due(card, situation)}
    assert len(cache.read(spool, PROJECT)["lessons"]) == len(cards)
