from contextlib import asynccontextmanager

import pytest
from playwright.async_api import async_playwright

from tests.support.browser import ARGUMENTS, chromium_path
from tests.support.node import WEB
from tests.support.server import eventually


class Browser:
    """Chromium with the extension loaded."""

    def __init__(self, context, worker):
        self.context, self.worker = context, worker
        self.home = worker.url.removesuffix("worker.js")

    async def open(self, url):
        page = await self.context.new_page()
        await page.goto(url if "://" in url else self.home + url)
        return page

    async def connect(self, typed):
        options = await self.open("options.html")
        await options.get_by_label("Server address").fill(typed)
        await options.get_by_role("button", name="Connect", exact=True).click()
        return options

    async def popup(self, over):
        """The popup as it opens over a page."""
        popup = await self.open("popup.html")
        await over.bring_to_front()
        await popup.reload()
        return popup


@pytest.fixture(scope="session")
async def launch():
    async with async_playwright() as playwright:

        @asynccontextmanager
        async def launch(profile):
            fresh = not any(profile.iterdir())
            loading = [f"--disable-extensions-except={WEB / 'extension'}", f"--load-extension={WEB / 'extension'}"]
            context = await playwright.chromium.launch_persistent_context(
                profile, executable_path=chromium_path(), channel="chromium", args=[*ARGUMENTS, *loading]
            )

            async def options_opened():
                return not fresh or any(page.url.endswith("options.html") for page in context.pages)

            try:
                # Installing opens the options, and would take over a tab that a test had opened meanwhile.
                await eventually(options_opened)
                worker = context.service_workers[0] if context.service_workers else None
                yield Browser(context, worker or await context.wait_for_event("serviceworker"))
            finally:
                await context.close()

        yield launch


@pytest.fixture(scope="session")
async def shared_browser(launch, tmp_path_factory):
    async with launch(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture
async def browser(shared_browser):
    """With the extension as freshly installed."""
    yield shared_browser
    for page in shared_browser.context.pages[1:]:
        await page.close()
    await shared_browser.worker.evaluate("chrome.storage.local.clear()")
    await shared_browser.context.clear_cookies()
