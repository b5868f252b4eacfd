"""What the console's lists and forms make of realistic data and input. No browser is needed."""

import html
import re

import pytest

from tests.support.console import signed_in
from wellworn_admin import filters

SHOP = "github.com/acme/shop"


class Browser:
    @classmethod
    async def of(cls, person):
        browser = cls()
        browser.http, browser.token = await signed_in(person)
        return browser

    async def read(self, path):
        return html.unescape((await self.http.get(f"/admin/{path}")).text)

    async def send(self, path, **form):
        """What the person is told."""
        answer = await self.http.post(f"/admin/{path}", data={"csrf": self.token, **form}, follow_redirects=True)
        return html.unescape(answer.text)

    async def listed(self, path):
        return re.findall(r'name="id" value="([^"]+)"', await self.read(path))


async def test_a_form_that_is_sent_twice_stores_once(kim):
    browser = await Browser.of(kim)

    for once, text in (("a", "One."), ("a", "One."), ("a", "Two."), ("b", "One.")):
        assert "Remembered" in await browser.send("memory", once=once, text=text, place="mine")

    assert [each["text"] for each in (await kim.get("/v1/episodes"))["items"]] == ["One.", "Two.", "One."]


@pytest.mark.parametrize(
    ("typed", "stored", "told"),
    [
        ("acme/shop", SHOP, "Remembered.<"),
        ("Shop", SHOP, "Remembered.<"),
        ("acme/billing", "github.com/acme/billing", "Remembered.<"),
        ("git@github.com:acme/new.git", "github.com/acme/new", "new here"),
        ("docs", None, "could be github.com/acme/docs or gitlab.com/acme/docs"),
        ("acme/shpo", None, "No project is named"),
        ("github.com/acme", None, "No project is named"),
    ],
)
async def test_a_typed_project_is_a_known_one_or_plainly_new(kim, typed, stored, told):
    for project in (SHOP, "github.com/acme/docs", "gitlab.com/acme/docs"):
        await kim.remember("Known.", project=project)
    await kim.post("/v1/sessions", {"task": "Known only by a session", "project": "github.com/acme/billing"})

    assert told in await (await Browser.of(kim)).send("memory", text="New.", place="mine", project=typed, source="x")

    new = (await kim.get("/v1/episodes", source="console"))["items"]
    assert [each["project"] for each in new] == ([stored] if stored else [])


async def test_a_share_that_would_match_nothing_is_refused_or_said_to(acme):
    for project in (SHOP, "git.acme.test/platform/deploy"):
        await acme.owner.remember("Known.", project=project)
    slips = {"github.com/other": "github.com/other/*", "git.acme.test/platform": "platform/*", "acme/shop": SHOP}

    for typed, offered in slips.items():
        answer = await acme.owner.http.post("/v1/teams/general/projects", json={"project": typed})
        assert (answer.status_code, offered in answer.text) == (400, True), typed
    browser = await Browser.of(acme.owner)
    assert "matches no project" in await browser.send("teams/general/share", project="github.com/acne/*")
    assert "matches no project" not in await browser.send("teams/general/share", project="github.com/acme/*")


@pytest.mark.parametrize("search", ["", "&q=invoices"])
async def test_filters_list_what_they_name_whatever_a_tags_case(kim, search):
    await kim.remember("Invoices are everywhere.")
    shops = await kim.remember("Invoices round down.", project=SHOP, tags=["Billing"])
    other = await kim.remember("Invoices are sent monthly.", tags=["billing"])
    browser = await Browser.of(kim)

    assert await browser.listed(f"memory?project={SHOP}{search}") == [shops]
    assert sorted(await browser.listed(f"memory?tag=BILLING{search}")) == [shops, other]


async def test_settings_take_numbers_as_typed_and_save_only_what_was_changed(acme):
    browser = await Browser.of(acme.owner)
    await acme.owner.patch("/v1/settings", {"retention_days": 400})

    page = await browser.send(
        "settings", advice_threshold=".5", holdout="0.004", retention_days="", was_retention_days=""
    )

    saved = await acme.owner.get("/v1/settings")
    assert (saved["advice_threshold"], saved["holdout"], saved["retention_days"]) == (0.5, 0.004, 400)
    assert "saved" in page and "In force: 0.4%" in await browser.read("settings")
    assert "cannot be above the server's" in await browser.send("settings", daily_tokens="9000000")


@pytest.mark.parametrize(
    ("form", "told"),
    [
        ({"tags": "x" * 300}, "An entry of the field “tags” is too long. Use at most 200 characters."),
        ({"importance": "7"}, "The field “importance” is not valid. Give 1 or less."),
        ({"importance": "nan"}, "The field “importance” is not valid."),
        ({"importance": "high"}, "The field “importance” is not valid. Give a number."),
    ],
)
async def test_a_refused_field_is_named_in_plain_words(kim, form, told):
    assert told in await (await Browser.of(kim)).send("memory", text="Words.", place="mine", **form)


def test_what_went_is_told_in_plain_words():
    removed = {"episodes": 2, "passages": 5, "transcript_parts": 1, "facts": 1}

    assert filters.tally(removed) == "2 memories, 1 part of a transcript and 1 fact"


async def test_the_audit_log_says_who_and_which_key(acme, kim):
    service = await acme.service("nightly")
    await service.remember("From a build.")
    lesson = await kim.post("/v1/lessons", {"kind": "rule", "text": "Sign commits."})
    await kim.patch(f"/v1/lessons/{lesson['id']}", {"paused": True})
    await acme.owner.post("/v1/invitations", {"email": "noor@example.test"})
    await acme.owner.delete(f"/v1/members/{kim.id}")
    browser = await Browser.of(acme.owner)

    async def row(event):
        return (await browser.read(f"audit?event={event}")).partition("<tbody>")[2]

    assert kim.email in await row("member.removed")
    assert "paused: <strong>yes" in (changed := await row("lesson.changed")) and "null" not in changed
    assert "noor@example.test" in await row("invitation.created")
    assert "with the key “nightly”" in await row("episode.added")


async def test_a_subject_is_found_by_any_part_of_its_name(kim):
    await kim.post("/v1/facts", {"subject": "billing-ledger service", "attribute": "port", "value": "7410"})
    browser = await Browser.of(kim)

    for part in ("billing-", "Service", "ledger billing", "ledg"):
        assert "billing-ledger service</a>" in await browser.read(f"subjects?q={part}"), part
