"""People at the console: in Chromium, or as a bare cookie."""

import re
import shutil
from pathlib import Path

import httpx2
import pytest
from filelock import FileLock
from playwright.async_api import expect

from tests.support import node
from tests.support.cookies import cookie_for, sign_in
from tests.support.people import tls

TOOLS = Path(__file__).parents[2] / ".tools" / "console"
AXE = "axe-core@4.14.1"

expect.set_options(timeout=20_000)


class Tab:
    """One person's tab. `faults` gathers script errors, blocked content and requests to other hosts."""

    def __init__(self, page, person):
        self.page, self.url, self.faults = page, person.server.url, []
        self.main, self.pane, self.dialog = (page.locator(each) for each in ("main", "#pane", "dialog[open]"))
        page.on("dialog", lambda question: question.accept())
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", lambda said: "Content Security Policy" in said.text and self.faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(self.url) or self.faults.append(sent.url))

    @classmethod
    async def of(cls, page, person):
        if person.key:
            await sign_in(page, person)
        return cls(page, person)

    async def open(self, path=""):
        return (await self.page.goto(f"{self.url}/admin/{path}")).status

    async def follow(self, name):
        await self.page.get_by_role("link", name=name).first.click()

    async def press(self, name):
        await (await self._reach()).get_by_role("button", name=name).first.click()

    async def fill(self, **fields):
        """By the fields' names."""
        reach = await self._reach()
        for name, value in fields.items():
            field = reach.locator(f"[name={name}]:visible")
            is_menu = await field.evaluate("field => field.tagName == 'SELECT'")
            await (field.select_option(value) if is_menu else field.fill(value))

    async def submit(self, name, told):
        """Presses a button, and waits for the page that says what was done."""
        async with self.page.expect_event("load"):
            await self.press(name)
        await expect(self.page.get_by_role("status")).to_contain_text(told)

    async def shows(self, text):
        await expect(self.main).to_contain_text(text)

    async def violations(self):
        """What axe-core finds."""
        await self.page.evaluate(axe_source())
        found = await self.page.evaluate("axe.run({resultTypes: ['violations']})")
        return [f"{each['impact']} {each['id']}: {each['nodes'][0]['html'][:200]}" for each in found["violations"]]

    async def _reach(self):
        return self.dialog if await self.dialog.count() else self.main


def axe_source():
    script = TOOLS / "node_modules" / "axe-core" / "axe.min.js"
    TOOLS.mkdir(parents=True, exist_ok=True)
    with FileLock(TOOLS / ".lock"):
        if not script.exists():
            if not shutil.which("npm"):
                pytest.skip("axe-core comes from npm.")
            node.run(TOOLS, "npm", "install", "--prefix", str(TOOLS), "--ignore-scripts", AXE)
    return script.read_text("utf-8")


async def signed_in(person):
    """An HTTP client with the person's cookie, and their CSRF token."""
    cookies = dict([await cookie_for(person)]) if person.key else {}
    http = httpx2.AsyncClient(base_url=person.server.url, cookies=cookies, timeout=60, verify=tls())
    return http, re.search(r'name="csrf" value="([^"]+)"', (await http.get("/admin/settings")).text)[1]
