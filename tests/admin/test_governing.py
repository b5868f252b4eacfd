"""What admins do at the console, in Chromium."""

import json
from contextlib import closing

import pytest
from playwright.async_api import expect

from tests.support.model import Http
from tests.support.people import Person
from tests.support.provider import Provider
from tests.support.server import eventually
from tests.support.sign_in import App, Visitor

pytestmark = pytest.mark.thorough


async def secret_shown(tab):
    return await tab.page.locator("#secret code").inner_text()


async def test_an_admin_builds_a_team_and_shares_a_project(console, acme, kim):
    tab = await console(acme.owner, "teams")
    await tab.press("New team")
    await tab.fill(name="Payments")
    await tab.submit("Create", "created")

    await tab.fill(member=kim.email)
    await tab.submit("Add to the team", "changed")
    await tab.submit("Make admin", "changed")
    await tab.fill(project="git@github.com:acme/pay.git")
    await tab.submit("Share", "shared")

    await tab.shows("Has not accepted")
    kims = await console(kim, "teams")
    await kims.shows("waits for you to accept")
    await kims.follow("payments")
    await kims.shows("until you accept")
    await kims.submit("Accept", "from now on")

    joined = {"name": "payments", "admin": True, "projects": ["github.com/acme/pay"], "accepted": True}
    assert joined in (await kim.get("/v1/me"))["teams"]
    await tab.press("Delete")
    await tab.fill(name="payments")
    await tab.submit("Delete for good", "deleted")
    assert [team["name"] for team in (await kim.get("/v1/me"))["teams"]] == ["general"]


async def test_an_admin_invites_promotes_and_removes(console, acme, kim):
    tab = await console(acme.owner, "members")
    await tab.press("Invite")
    await tab.fill(email="noor@example.test")
    await tab.press("Create the link")
    link = await secret_shown(tab)
    assert "noor@example.test" in (await kim.http.get(link)).text
    await tab.submit("Revoke", "revoked")
    assert (await kim.http.get(link)).is_client_error

    await tab.open(f"members?member={kim.id}")
    await tab.fill(role="admin")
    await tab.submit("Change the role", "changed")
    assert (await kim.get("/v1/me"))["role"] == "admin"
    await tab.open(f"members?member={kim.id}")
    await tab.submit("Remove from the org", "removed")
    assert (await kim.http.get("/v1/me")).status_code == 401


async def test_keys_are_shown_once_and_revoked_at_once(console, acme):
    tab = await console(acme.owner, "keys")
    await tab.press("New service key")
    await tab.fill(name="Nightly", service="team:general")
    await tab.dialog.get_by_label("Write, correct").uncheck()
    await tab.press("Create the key")
    service = Person(acme.server, await secret_shown(tab))

    me = await service.get("/v1/me")
    assert (me["service"], me["abilities"]) == (True, ["read", "record"])
    await tab.submit("Revoke Nightly", "revoked")
    assert service.key not in await tab.page.content()
    assert (await service.http.get("/v1/me")).status_code == 401


async def test_a_failed_model_job_shows_with_its_cause_and_is_retried(console, model_server, model):
    owner = (await model_server.org()).owner
    model.before = lambda body: Http(401, {"error": {"message": "no"}})
    await owner.remember("The ledger service moved to the Frankfurt region last spring, and it listens on port 7410.")

    async def failed():
        return (await owner.get("/v1/status"))["jobs"]["failed"]

    await eventually(failed)
    tab = await console(owner, "jobs?state=failed")
    await tab.shows("The model endpoint refuses the key")
    model.reset()
    await tab.submit("Retry all", "will run again")

    await owner.settled()
    await tab.open("usage")
    await tab.shows(f"{(await owner.get('/v1/status'))['model']['tokens_today']:,}of 2,000,000 tokens")


async def test_the_audit_log_is_filtered_and_exported(console, acme, kim):
    episode = await kim.remember("A private thought.")
    tab = await console(acme.owner, f"audit?event=episode.added&member={kim.email}")

    await expect(tab.main.locator("tbody tr")).to_have_count(1)
    async with tab.page.expect_download() as download:
        await tab.follow("Export")

    (row,) = map(json.loads, (await (await download.value).path()).read_text().splitlines())
    assert (row["event"], row["target"]) == ("episode.added", episode)


async def test_single_sign_on_is_set_up_and_turned_off(console, acme):
    tab = await console(acme.owner, "sso")
    with closing(Provider()) as provider:
        await tab.fill(**provider.settings, domains="Example.test, example.org")
        await tab.submit("Save", "saved")

    assert (await acme.owner.get("/v1/sso"))["domains"] == ["example.org", "example.test"]
    assert provider.settings["client_secret"] not in await tab.page.content()
    await tab.submit("Turn off", "off")
    assert (await acme.owner.get("/v1/sso"))["issuer"] is None


async def test_a_connected_app_is_disconnected(console, kim):
    app = await App.register(kim.server)
    tokens = await app.connect(await Visitor.signed_in(kim))
    tab = await console(kim, "keys")

    await tab.submit("Disconnect Editor", "disconnected")

    assert not await app.works(tokens)
