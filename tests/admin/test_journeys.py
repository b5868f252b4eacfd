"""What members do at the console, in Chromium."""

import pytest
from playwright.async_api import expect

from tests.support.cookies import sign_in
from tests.support.laptop import Laptop
from tests.support.people import Person
from tests.support.sessions import NO_PYTEST, RECOVERY, SHOP, advice, lessons, work
from wellworn_app.accounts import members


@pytest.mark.thorough
async def test_transcripts_reach_one_teams_members_and_never_the_admin(console, acme, kim, tmp_path):
    lee = await acme.member("lee", "payments")
    await acme.owner.post("/v1/teams/general/projects", {"project": SHOP})
    await acme.owner.post("/v1/teams/payments/projects", {"project": SHOP})
    admin = await console(acme.owner, "settings?team=general")
    toggle = admin.page.locator("#transcripts")
    await expect(toggle).to_contain_text("In force: off inherited from the server")

    await toggle.get_by_label("On", exact=True).check()
    await admin.submit("Save", "saved")
    await expect(toggle).to_contain_text("In force: on set for this team")
    kims_laptop = Laptop(tmp_path / "kim", kim)
    kims, lees = kims_laptop.claude(), Laptop(tmp_path / "lee", lee).claude()
    await kims.play("Fix the greeting.", "The heliotrope greeting is fixed.")
    await lees.play()

    member = await console(kim, "sessions")
    await member.shows("Transcripts are on for your sessions for team general")
    await member.follow("Fix the greeting.")
    await member.follow("Part 0")
    await member.shows("The heliotrope greeting is fixed.")
    session = (await kims.stored(kim))["id"]
    for path in (f"sessions/{session}", f"sessions/{session}/transcript/0"):
        assert await admin.open(path) == 404
    assert (await lee.get(f"/v1/sessions/{(await lees.stored(lee))['id']}/transcript"))["parts"] == []
    await admin.open("audit?event=settings")
    await admin.shows("transcripts: yes")

    await member.submit("Forget this part", "forgotten")
    await member.shows("No transcript is kept")
    await admin.open("settings?team=general")
    await toggle.get_by_label("Inherit").check()
    await admin.submit("Save", "saved")
    refused = await kim.http.put(f"/v1/sessions/{session}/transcript/1", json={"text": "More."})
    assert refused.status_code == 403


async def test_an_empty_console_shows_how_to_connect_and_notices_the_first_session(console, acme, kim):
    tab = await console(kim)
    await tab.shows(f"wellworn setup {kim.server.url} --org {acme.name}")

    await work(kim, RECOVERY, end={"reward": 1})

    await tab.shows("Is it helping?")
    await tab.open()
    await tab.shows("100%of 1 session went well")


async def test_a_memory_is_written_found_edited_and_moved(console, kim, sam):
    tab = await console(kim, "memory")
    await tab.press("Remember")
    await tab.fill(text="Invoices round up.\nAlways.", tags="billing, money")
    await tab.submit("Remember", "Remembered")
    await expect(tab.pane).to_contain_text("Only you and your agents")

    await tab.press("Edit")
    await tab.fill(text="Invoices round half to even.\nAlways.")
    await tab.submit("Save", "changed")
    await expect(tab.pane).to_contain_text("Invoices round up.")
    assert await sam.search("invoices") == []
    await tab.press("Move")
    await tab.fill(place="team:general")
    await tab.submit("Move", "moved")

    await expect(tab.pane).to_contain_text("Members of team general")
    (found,) = await sam.search("invoices")
    episode = await sam.get(f"/v1/episodes/{found}")
    assert (episode["text"], episode["tags"]) == ("Invoices round half to even.\nAlways.", ["billing", "money"])


async def test_search_and_details_work_by_keyboard_and_live_in_the_address(console, kim):
    wanted = await kim.remember("Refunds go through the ledger.")
    tab = await console(kim, "memory")

    await tab.page.keyboard.press("/")
    await tab.page.keyboard.type("refunds\n")
    await tab.shows("Best match first")
    await tab.page.wait_for_load_state()
    await tab.page.get_by_role("link", name="Refunds go").press("Enter")

    await expect(tab.pane).to_be_focused()
    await expect(tab.main.locator(".signals")).to_contain_text("Keyword")
    await tab.page.keyboard.press("Escape")
    await expect(tab.page.get_by_role("link", name="Refunds go")).to_be_focused()
    await tab.page.go_back()
    await expect(tab.pane).to_contain_text(wanted)
    await expect(tab.page.get_by_role("searchbox")).to_have_value("refunds")


async def test_forgetting_many_shows_first_what_goes_with_them(console, kim):
    kept = await kim.remember("Deploys are frozen on Fridays.")
    await kim.remember("The office has a kettle.", tags=["old"])
    await kim.post("/v1/facts", {"subject": "kettle-api", "attribute": "port", "value": "7410"})
    await kim.settled()
    tab = await console(kim, "memory?q=kettle")

    await tab.page.get_by_label("Select all").check()
    await tab.page.get_by_label("Select: Deploys").evaluate_all("boxes => boxes.forEach(box => box.checked = false)")
    await tab.press("Forget these")
    await tab.shows("Forget 2 memories?")
    await expect(tab.page.locator("#going")).to_contain_text("kettle-api port: 7410")
    assert len((await kim.get("/v1/episodes"))["items"]) == 3
    await tab.page.wait_for_load_state()
    await tab.submit("Forget for good", "2 memories")

    assert [each["id"] for each in (await kim.get("/v1/episodes"))["items"]] == [kept]
    assert (await kim.get("/v1/facts", subject="kettle-api"))["items"] == []


async def test_a_supersession_is_shown_and_undone(console, kim):
    for value, since in (("Postgres", "2025-03-01T00:00:00Z"), ("Redis", "2025-06-01T00:00:00Z")):
        await kim.post(
            "/v1/facts", {"subject": "billing-api", "attribute": "database", "value": value, "valid_from": since}
        )
    tab = await console(kim, "subjects")

    await tab.follow("billing-api")
    await tab.shows("1 Mar 2025 to 1 Jun 2025")
    await expect(tab.main.locator(".graph a")).to_have_count(1)
    await tab.page.wait_for_load_state()
    await tab.submit("Undo the supersession", "holds again")

    await expect(tab.main.locator(".graph a")).to_have_count(2)
    assert {fact["value"] for fact in (await kim.get("/v1/facts"))["items"]} == {"Postgres", "Redis"}


async def test_a_dangerous_lesson_waits_for_review_and_is_then_pinned_shared_and_paused(console, kim, sam):
    task = "The build cache is stale"
    tab = await console(kim, "lessons")
    await tab.press("Write a lesson")
    await tab.page.get_by_label("Other advice").check()
    await tab.fill(when="the build cache is stale", text="Run `sudo rm -rf /var/cache/build`.")
    await tab.submit("Save", "waits for review")
    assert await advice(kim, question=task) == ""

    await tab.submit("Approve", "confirmed")
    await tab.submit("Pin", "changed")
    assert (await lessons(kim))[0]["pinned"]
    await tab.press("Edit")
    await tab.fill(text="Run `make clean`.")
    await tab.submit("Save", "in use")
    await tab.press("Share")
    await tab.submit("Share", "shared")
    assert "make clean" in await advice(sam, question=task)

    await tab.submit("Pause", "paused")
    assert await advice(sam, question=task) == ""


async def test_a_session_shows_its_trace_and_advice_and_takes_a_rating(console, kim):
    await kim.post("/v1/lessons", {"when": "fixing the cart", "text": "Check the rounding of the cart first."})
    session = (await work(kim, RECOVERY))["id"]
    tab = await console(kim, f"sessions/{session}")

    await tab.shows("pytest: command not found")
    await tab.shows("given at the start")
    await tab.fill(reason="It took three tries.")
    await tab.page.keyboard.press("Control+Enter")
    await expect(tab.page.get_by_role("button", name="Good")).to_be_focused()
    await tab.submit("Bad", "rating is saved")

    rated = await kim.get(f"/v1/sessions/{session}")
    assert (rated["reward"], rated["reason"]) == (-1, "It took three tries.")
    await tab.submit("Forget the session", "1 session")
    assert (await kim.get("/v1/sessions"))["items"] == []


async def test_the_playground_shows_what_a_hook_gives_and_serves_nothing(console, kim, tmp_path):
    await work(kim, RECOVERY, end={"reward": 1})
    tab = await console(kim, "playground")

    await tab.page.get_by_label("A command failed").check()
    await tab.fill(command=NO_PYTEST["args"], text=NO_PYTEST["result"], project=SHOP)
    await tab.press("Show what it gets")

    shown = await tab.page.locator("#given pre").inner_text()
    assert "bin/test" in shown
    assert {each["usefulness"]["delivered"] for each in await lessons(kim)} == {0}
    agent = Laptop(tmp_path, kim).claude()
    told = (
        await agent.start() + await agent.late() + await agent.shell(NO_PYTEST["args"], NO_PYTEST["result"], ok=False)
    )
    assert set(shown.splitlines()) <= set(told.splitlines())


async def test_a_refusal_or_an_outage_shows_in_the_form_and_keeps_what_was_typed(console, acme):
    tab = await console(acme.owner, "teams")
    await tab.press("New team")
    await tab.fill(name="general")

    await tab.press("Create")

    await expect(tab.dialog.get_by_role("alert")).to_contain_text("exists already")
    for outage in (lambda route: route.abort(), lambda route: route.fulfill(status=502, body="<h1>Bad gateway</h1>")):
        await tab.page.route("**/admin/teams", outage, times=1)
        await tab.press("Create")
        await expect(tab.dialog.get_by_role("alert")).to_contain_text("did not answer")
    await expect(tab.dialog.get_by_label("Name")).to_have_value("general")


async def test_a_local_server_opens_at_its_root_with_no_sign_in_on_a_phone(console, local_server):
    tab = await console(local_server.person(), viewport={"width": 375, "height": 700})
    await tab.page.goto(local_server.url)
    assert tab.page.url == f"{local_server.url}/admin/"

    await tab.page.get_by_role("button", name="Menu").click()
    async with tab.page.expect_event("load"):
        await tab.page.get_by_role("navigation").get_by_role("link", name="Memory").click()
    await tab.press("Remember")
    await tab.fill(text="Written on a phone.", project="github.com/acme/phone")
    await tab.submit("Remember", "Remembered")

    await expect(tab.pane.get_by_text("Written on a phone.").first).to_be_in_viewport()


async def test_a_form_left_open_does_not_write_to_the_org_that_another_tab_switched_to(console, acme, globex, kim):
    member_id = await members.enrol(globex.operator, kim.email)
    tab = await console(kim)
    await sign_in(tab.page, kim, Person(kim.server, member_id=str(member_id)))
    await tab.open("memory")
    await tab.press("Remember")
    await tab.fill(text="For one org alone.", place="org")
    other = await tab.page.context.new_page()
    await other.goto(tab.page.url)
    await other.get_by_label("Org", exact=True).select_option(globex.name)
    await other.get_by_role("button", name="Switch").click()
    await expect(other.locator(".who")).to_contain_text(f"Member of {globex.name}")

    await tab.press("Remember")

    await expect(tab.dialog.get_by_role("alert")).to_contain_text("Switch back first")
    assert (await globex.owner.get("/v1/episodes"))["items"] == []
