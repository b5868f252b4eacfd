"""Is it helping, and what a breached rule is offered."""

import pytest

from tests.lessons.test_stats import NO_QUEUE, breach
from tests.support.sessions import SHOP, lessons, work


@pytest.mark.thorough
async def test_repeats_are_shown_to_their_person_and_a_suggestion_is_taken_with_one_press(console, kim, sam):
    for _ in range(2):
        await work(kim, [NO_QUEUE], scope="team")
    rule = await kim.post("/v1/lessons", {"kind": "rule", "text": "Update CHANGELOG.md.", "project": SHOP})
    await breach(kim, rule["id"])

    tab = await console(kim, "")
    await tab.shows("refused by the marmot broker")
    await tab.submit("Use this", "changed")
    [changed] = await lessons(kim, kind="rule")
    assert (changed["on"], changed["check"]) == ({"finish": True}, {"changed": "CHANGELOG.md"})

    tab = await console(sam, "")
    await tab.shows("for each 100 sessions, 1 in all")
    assert "marmot" not in await tab.page.content()
