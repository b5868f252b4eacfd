"""The inbox, rules and findings, the Playground's moments and a session's page."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.async_api import expect

from tests.support.console import signed_in
from tests.support.laptop import Laptop
from tests.support.sessions import (
    NO_PYTEST,
    RECOVERY,
    SHOP,
    advice,
    answer,
    begin,
    lessons,
    prompt,
    record,
    shell,
    work,
)

DRAFTS = "Open pull requests as drafts."
CHECKED = {"on": {"command": "gh pr create"}, "check": {"has": "--draft"}}
OPENING = {"moment": "before", "step": {"tool": "Bash", "args": "gh pr create --fill"}}


async def learned(person, text, **fields):
    session = await begin(person, [prompt(f"No! {text} Always.")])
    return (await record(person, session, kind="rule", text=text, quote=f"No! {text}", **fields)).json()["id"]


async def test_the_inbox_keeps_edits_shares_and_discards_only_what_it_showed(console, kim, sam):
    for text in ("Never push to main.", "Write commit subjects in English.", "Use pnpm, never npm."):
        await learned(kim, text)
    drafts = [await learned(kim, DRAFTS, **CHECKED) for _ in range(2)][-1]
    tab = await console(kim, "lessons?inbox=true")
    for shown in (f"No! {DRAFTS}", "said in 2 sessions", "it must contain --draft"):
        await tab.shows(shown)

    await tab.press("Share")
    await tab.submit("Share", "shared")
    await tab.press("Edit")
    await tab.fill(text="Use pnpm 9, never npm.")
    await tab.submit("Save", "changed")
    await tab.open()
    await tab.submit("Discard", "forgotten")
    await tab.submit("Keep", "confirmed")

    await tab.shows("No lesson waits for you.")
    kept = {each["text"] for each in await lessons(kim) if each["confirmed"]}
    assert kept == {DRAFTS, "Use pnpm 9, never npm.", "Never push to main."}
    [shared] = await lessons(sam)
    http, _ = await signed_in(sam)
    assert "No! " not in (await http.get(f"/admin/lessons?open={shared['id']}")).text

    await tab.open(f"lessons?open={drafts}")
    await tab.press("Edit")
    await kim.patch(f"/v1/lessons/{drafts}", {"check": {"has": "--web"}})
    await tab.press("Save")
    await expect(tab.dialog).to_contain_text("has changed since you read it")


async def test_a_rule_is_written_with_its_trigger_and_check_and_the_check_is_removed(console, kim):
    tab = await console(kim, "lessons")
    await tab.press("Write a lesson")
    await tab.dialog.get_by_text("Check that it is kept").click()
    await tab.fill(text=DRAFTS, has="--draft", project=SHOP)
    await tab.press("Save")
    await expect(tab.dialog).to_contain_text("need `on.command` or `on.path`".replace("`", ""))

    await tab.fill(command="gh pr create")
    await tab.submit("Save", "in use")
    assert "it lacks `--draft`" in await advice(kim, **OPENING)

    await tab.press("Edit")
    await tab.fill(has="")
    await tab.submit("Save", "changed")
    assert [(each["on"], each["check"]) for each in await lessons(kim)] == [(CHECKED["on"], None)]


async def test_a_member_is_told_once_that_findings_reach_the_team_and_takes_one_back(console, acme, kim, sam):
    await acme.owner.post("/v1/teams/general/projects", {"project": SHOP})
    read = {"tool": "Read", "args": "billing/refunds.py", "ok": True, "result": "def refund(event):"}
    session = await begin(kim, [prompt("Why are refunds doubled?"), read])
    twice = "The provider may deliver a refund webhook twice, so handlers dedupe on the event id."
    await record(kim, session, kind="finding", text=twice, quote="def refund(event)", paths=["billing/refunds.py"])
    [shared] = await lessons(sam)
    tab = await console(kim, f"lessons?open={shared['id']}")

    await tab.shows("Findings reach your team.")
    async with tab.page.expect_event("load"):
        await tab.press("Got it")
    await tab.submit("Take back", "Only you have it now")

    await expect(tab.pane).to_contain_text(twice)
    await expect(tab.page.locator("#findings-reach")).to_have_count(0)
    assert await lessons(sam) == []


async def test_the_playground_stops_what_a_hook_stops_and_keeps_its_form_on_back(console, kim, tmp_path):
    await kim.post("/v1/lessons", {"kind": "rule", "text": DRAFTS, "project": SHOP, **CHECKED})
    paused = await learned(kim, "Name the ticket in every pull request.", on=CHECKED["on"])
    await kim.patch(f"/v1/lessons/{paused}", {"paused": True})
    claude, command = await Laptop(tmp_path, kim).opened(), "git push && gh pr create --title Round"
    await claude.before(command)
    tab = await console(kim, "playground")

    await tab.page.get_by_label("Before a command").check()
    await tab.fill(command=command)
    await tab.press("Show what it gets")
    assert await tab.page.locator("#given pre").inner_text() == claude.refusal
    await tab.shows("but it is paused")

    await tab.follow(DRAFTS)
    await expect(tab.pane).to_contain_text(DRAFTS)
    await tab.page.go_back()
    await tab.shows("The agent is stopped once")
    await expect(tab.page.get_by_label("The command")).to_have_value(command)


async def test_the_playground_reads_the_end_of_a_long_output_that_exited_with_0(console, kim):
    await work(kim, RECOVERY, end={"reward": 1})
    tab = await console(kim, "playground")

    await tab.page.get_by_label("After a command").check()
    await tab.fill(
        command=f"{NO_PYTEST['args']} 2>&1 | tail -900", text="preparing the run\n" * 800 + NO_PYTEST["result"]
    )
    await tab.press("Show what it gets")

    await tab.shows("though it exited with 0")
    await expect(tab.page.locator("#given pre")).to_contain_text("bin/test")


async def test_a_sessions_page_shows_its_tasks_rewards_breaches_and_hidden_failures(kim):
    hidden = shell("pytest | tail -3") | {"result": NO_PYTEST["result"]}
    first, second = (
        "Fix the rounding of invoice totals in the cart",
        "Next, write the release notes for the gift card launch",
    )
    steps = [prompt(first), hidden, answer("Rounded."), prompt(second), answer("Written.")]
    session, rule = await begin(kim, steps), await learned(kim, DRAFTS, **CHECKED)
    path = f"/v1/sessions/{session['id']}"
    await kim.post(f"{path}/delivered", {"lessons": [{"id": rule, "moment": "before", "status": "stopped"}]})
    await kim.post(f"{path}/end", {"reward": -1})
    await kim.settled()

    page = (await (await signed_in(kim))[0].get(f"/admin/sessions/{session['id']}")).text

    for shown in (
        "Task 2 of 2",
        "Your rating</th>",
        "stopped a breach before a step",
        "its output shows that it failed",
    ):
        assert shown in page


async def test_sessions_are_listed_by_when_they_started(kim):
    now = datetime.now(UTC)
    for days in (2, 9, 1, 5):
        await kim.post("/v1/sessions", {"task": str(days), "started_at": (now - timedelta(days)).isoformat()})

    first = await kim.get("/v1/sessions", limit=2)
    second = await kim.get("/v1/sessions", limit=2, cursor=first["next"])

    assert [each["task"] for each in first["items"] + second["items"]] == ["1", "2", "5", "9"]


@pytest.mark.parametrize("button", ["Pin", "Resume"])
async def test_a_stale_page_puts_no_unseen_words_to_use(button, console, kim):
    lesson = await kim.post("/v1/lessons", {"when": "building", "text": "Run `make`."})
    path = f"/v1/lessons/{lesson['id']}"
    await kim.patch(path, {"paused": True})
    tab = await console(kim, f"lessons?open={lesson['id']}")
    await kim.patch(path, {"text": "Run `make clean`."})

    await tab.press(button)

    await expect(tab.page.locator("body")).to_contain_text("has changed since you read it")
    now = await kim.get(path)
    assert (now["state"], now["pinned"]) == ("paused", False)
