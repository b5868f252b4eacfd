"""Chromium, driven by Playwright. Import the fixtures that you need into your folder's conftest.py."""

import shutil
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import async_playwright

# Nothing but loopback resolves, so a page that needs another host fails, and the browser cannot call home.
ARGUMENTS = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"]


def chromium_path():
    """The system's, or None for the one that `playwright install chromium` fetched."""
    return next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


@asynccontextmanager
async def chromium():
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=chromium_path(), args=ARGUMENTS)


@pytest.fixture(scope="session")
async def browser():
    async with chromium() as running:
        yield running


@pytest.fixture
async def new_page(browser):
    """`await new_page()` is a tab with cookies of its own. It takes the options of a Playwright context."""
    contexts = []

    async def open_page(**options):
        contexts.append(await browser.new_context(**options))
        contexts[-1].set_default_timeout(30_000)
        return await contexts[-1].new_page()

    yield open_page
    for context in contexts:
        await context.close()
