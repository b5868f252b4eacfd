"""The judge and the reflection against a real server. The model is tiny, so this proves plumbing only."""

import pytest

from tests.support.sessions import RECOVERY, lessons, work

pytestmark = pytest.mark.llama


async def test_a_session_is_judged_and_reflected_on(llama_server):
    kim = (await llama_server.org()).owner
    await work(kim, RECOVERY, end={"reward": -1, "reason": "You forgot the changelog."}, wait=False)

    await kim.settled(1500)

    used = {use["job"]: use for use in (await kim.get("/v1/status"))["model"]["today"]}
    print(used, await lessons(kim))
    for job in ("judge_session", "reflect_on_sessions"):
        assert used[job]["input_tokens"] > 300 and used[job]["output_tokens"] > 0
    assert (await kim.get("/v1/advice/report"))["total"]["bad"] == 1
