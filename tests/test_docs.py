import re
from pathlib import Path

import pytest

from scripts import sdk_types
from scripts.generate_docs import PAGES

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("page", PAGES)
def test_the_reference_pages_match_the_code(page):
    assert (ROOT / "docs" / page).read_text(encoding="utf-8") == PAGES[page](), "Run `make docs`."


def test_the_python_sdk_s_types_match_the_api():
    assert sdk_types.PATH.read_text(encoding="utf-8") == sdk_types.source(), "Run `make docs`."


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_or_a_heading_and_every_page_is_linked():
    pages = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]
    links = {
        ((page.parent / target).resolve() if target else page, anchor, page)
        for page in pages
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8"))
    }

    assert [link for link in links if not link[0].exists() or (link[1] and link[1] not in anchors(link[0]))] == []
    assert set(pages) - {target for target, _, page in links if target != page} == {ROOT / "README.md"}
