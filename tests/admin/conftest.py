import pytest

from tests.support.console import Tab


@pytest.fixture
async def console(new_page):
    """`await console(person, path)` is their tab, open there. It takes the options of a Playwright context."""
    tabs = []

    async def open_tab(person, path="", **options):
        tabs.append(await Tab.of(await new_page(**options), person))
        await tabs[-1].open(path)
        return tabs[-1]

    yield open_tab
    assert [fault for tab in tabs for fault in tab.faults] == []
