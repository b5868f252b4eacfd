"""Every page, empty and full."""

import asyncio
import html
import json
import re
import shutil

import pytest
from playwright.async_api import expect

from tests.support.console import signed_in
from tests.support.packs import SAMPLES, Workshop
from tests.support.sessions import begin, prompt, record, shell, work
from tests.support.sign_in import App, Visitor

MARKUP = """"'></textarea></title><img class=injected src=x>"""
SECTIONS = (
    "memory lessons subjects playground packs sessions keys members teams teams/general sso settings audit jobs usage"
)
PAGES = ["", *SECTIONS.split()]
PHONE = {"viewport": {"width": 360, "height": 740}}


@pytest.fixture(scope="module")
async def furnished(server, tmp_path_factory):
    """An owner who has one of everything, with markup in every text, and the pages that show it."""
    owner, project = (await server.org()).owner, "github.com/acme/<img class=injected>"
    await owner.patch("/v1/settings", {"transcripts": True})
    await owner.post("/v1/teams/general/projects", {"project": project})
    await owner.post("/v1/invitations", {"email": "noor@example.test"})
    await owner.post("/v1/keys/service", {"name": MARKUP})
    app = await App.register(server, client_name=MARKUP)
    await app.connect(await Visitor.signed_in(owner))
    labels = dict.fromkeys(["thread", "speaker", "source", "document", "agent", "end_user"], MARKUP)
    for text in ("An older ledger.", f"The ledger {MARKUP} {'x' * 300}"):
        episode = await owner.remember(text, project=project, tags=[MARKUP], **labels)
    for value in (MARKUP, "Postgres"):
        await owner.post("/v1/facts", {"subject": f"ledger {MARKUP}", "attribute": f"uses {MARKUP}", "value": value})
    lesson = await owner.post("/v1/lessons", {"when": f"the ledger {MARKUP}", "text": f"`{MARKUP}` {MARKUP}"})
    rule = {"kind": "rule", "text": f"Never write {MARKUP}", "quote": f"Never write {MARKUP}"}
    said = await begin(owner, [prompt(rule["quote"])])
    await record(owner, said, **rule, on={"command": "git commit"}, check={"lacks": MARKUP})
    await owner.post("/v1/lessons", {"when": MARKUP, "text": "Run `sudo rm -rf /var/cache`."})
    steps = [{"kind": "prompt", "text": MARKUP}, shell(MARKUP, MARKUP), {"tool": MARKUP, "result": MARKUP}]
    ending = {"outcome": MARKUP, "reward": 1, "reason": MARKUP}
    session = (await work(owner, steps, task=f"The ledger {MARKUP}", project=project, harness=MARKUP, end=ending))["id"]
    await owner.put(f"/v1/sessions/{session}/transcript/0", {"text": MARKUP})
    pack = await published(owner, tmp_path_factory.mktemp("pack"))
    await owner.settled()
    return owner, [
        f"memory?q=ledger {MARKUP}&tag={MARKUP}&open={episode}",
        f"memory/forget?id={episode}",
        f"lessons?open={lesson['id']}",
        "lessons?inbox=true",
        f"subject?name=ledger {MARKUP}",
        f"sessions/{session}",
        f"sessions/{session}/transcript/0",
        f"packs?open={pack}",
    ]


async def published(person, folder):
    draft = await asyncio.to_thread(shutil.copytree, SAMPLES / "tiny-pack", folder / "pack")
    manifest = json.loads((draft / "manifest.json").read_text())
    (draft / "manifest.json").write_text(
        json.dumps(manifest | {"title": MARKUP, "version": {"number": 1, "changelog": MARKUP}})
    )
    with pytest.MonkeyPatch.context() as patch:
        shop = Workshop(folder, patch, WELLWORN_URL=person.server.url, WELLWORN_TOKEN=person.key)
        for command in (["keygen"], ["register"], ["sign", draft], ["publish", draft]):
            shop.run(*command)
    (pack,) = (await person.get("/v1/packs"))["items"]
    return f"{pack['creator']}/{pack['slug']}"


async def tour(tab, paths):
    """Opens each page, and last the playground's answer."""
    for path in paths:
        assert await tab.open(path) == 200, path
        yield path
    await tab.open("playground")
    await tab.fill(text=f"The ledger {MARKUP}")
    await tab.press("Show what it gets")
    await expect(tab.page.locator("#given")).to_be_visible()
    yield "playground's answer"


@pytest.mark.thorough
async def test_markup_shows_as_text_and_every_page_fits_a_phone(console, furnished):
    owner, details = furnished
    tab = await console(owner, **PHONE)

    async for path in tour(tab, [*PAGES, *details]):
        assert await tab.page.locator("img").count() == 0, path
        assert await tab.page.evaluate("document.documentElement.scrollWidth") <= 360, path
        if path not in PAGES:
            assert MARKUP in await tab.main.inner_text(), path


async def test_a_plain_member_sees_what_is_in_force_and_no_controls(acme, kim):
    await acme.owner.patch("/v1/settings", {"transcripts": True})
    episode = await acme.owner.remember("For everyone.", scope="org")
    lesson = await acme.owner.post("/v1/lessons", {"when": "always", "text": "Be brief.", "scope": "org"})
    http, _ = await signed_in(kim)

    for path, shown, control in [
        ("", "Transcripts are on", "Audit log"),
        ("settings?team=general", "inherited from the org", "Save"),
        ("teams/general", "Leave", "Rename"),
        ("keys", "New key", "New service key"),
        (f"memory?open={episode}", "For everyone.", "Edit"),
        (f"lessons?open={lesson['id']}", "Be brief.", "Edit"),
    ]:
        page = (await http.get(f"/admin/{path}")).text
        assert (shown in page, control in page) == (True, False), path


@pytest.mark.parametrize("first", ["/admin/memory?tag=a%26b", "/admin/memory?q=ticket&tag=a%26b"])
async def test_paging_keeps_the_filters_and_shows_each_memory_once(kim, first):
    drafts = [{"text": f"Ticket OPS-{number} is open.", "tags": ["a&b"][: number % 2]} for number in range(80)]
    ids = (await kim.post("/v1/episodes/batch", {"episodes": drafts}))["ids"]
    http, _ = await signed_in(kim)
    seen, onward = [], [first]

    while onward:
        page = (await http.get(html.unescape(onward[0]))).text
        seen += re.findall(r'name="id" value="([^"]+)"', page)
        onward = re.findall(r'rel="next" href="([^"]+)"', page)

    assert sorted(seen) == sorted(ids[1::2])


@pytest.mark.thorough
async def test_the_overview_draws_the_lift_once_a_holdout_has_measured_it(acme, kim):
    await acme.owner.patch("/v1/settings", {"holdout": 0.5})
    await kim.post("/v1/lessons", {"when": "fixing the cart", "text": "Check the rounding of the cart first."})
    while (lift := (await kim.get("/v1/advice/report"))["lift"])["estimate"] is None:
        assert lift["advised"] + lift["held_out"] < 200
        await asyncio.gather(*(work(kim, end={"reward": 1}) for _ in range(15)))

    page = (await (await signed_in(kim))[0].get("/admin/")).text

    assert f"over {lift['advised']} rated sessions with it and {lift['held_out']} held out" in page
    assert 'aria-label="Effect 0 points' in page


@pytest.mark.thorough
async def test_axe_finds_nothing_on_the_busiest_pages(console, furnished):
    owner, details = furnished
    tab = await console(owner)

    assert {path: found async for path in tour(tab, ["", *details[:5]]) if (found := await tab.violations())} == {}


@pytest.mark.slow
@pytest.mark.parametrize("screen", [{}, PHONE], ids=["wide", "narrow"])
@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("full", [False, True], ids=["empty", "full"])
async def test_axe_finds_nothing_on_any_page_or_dialog(console, furnished, acme, full, scheme, screen):
    owner, details = furnished if full else (acme.owner, [])
    tab, found = await console(owner, color_scheme=scheme, **screen), {}

    async for path in tour(tab, [*PAGES, *details]):
        found[path] = await tab.violations()
        for opener in await tab.page.locator("[data-opens]:visible").all():
            await opener.click()
            found[path] += await tab.violations()
            await tab.page.keyboard.press("Escape")

    assert {path: faults for path, faults in found.items() if faults} == {}
