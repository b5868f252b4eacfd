"""Every page, empty and full."""

import asyncio
import json
import shutil

import pytest
from playwright.async_api import expect

from tests.support.packs import SAMPLES, Workshop
from tests.support.sessions import shell, work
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


async def test_markup_shows_as_text_and_every_page_fits_a_phone(console, furnished):
    owner, details = furnished
    tab = await console(owner, **PHONE)

    async for path in tour(tab, [*PAGES, *details]):
        assert await tab.page.locator("img").count() == 0, path
        assert await tab.page.evaluate("document.documentElement.scrollWidth") <= 360, path
        if path not in PAGES:
            assert MARKUP in await tab.main.inner_text(), path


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
