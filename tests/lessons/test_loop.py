import re

import pytest

from tests.support.sessions import (
    NO_PYTEST,
    RECOVERY,
    SHOP,
    advice,
    answer,
    begin,
    edit,
    lessons,
    prompt,
    send,
    shell,
    work,
)
from wellworn_app.db.database import Reach

NOTHING = {"text": "", "lessons": []}


async def test_one_session_teaches_the_next_over_http(kim):
    assert (await work(kim, RECOVERY))["advice"] == NOTHING

    second = await kim.post("/v1/sessions", {"task": "Round the totals", "project": "git@github.com:acme/shop.git"})
    stuck = await kim.post("/v1/advice", {"session_id": second["id"], "step": NO_PYTEST | {"args": "pytest -x a.py"}})

    assert second["advice"]["text"].count("`bin/test <path>`") == 1
    assert [(each["kind"], each["score"] > 0.9) for each in stuck["lessons"]] == [("fix", True)]
    assert re.fullmatch(r"<wellworn-memory>\n.*\n- .* \(1 of your sessions, \d{4}-\d\d-\d\d\)\n</well.*", stuck["text"])
    assert await advice(kim, step=shell("make docs", "make: *** No rule to make target 'docs'.")) == ""
    assert (await work(kim, project="github.com/acme/blog"))["advice"] == NOTHING
    assert await advice(kim, "github.com/acme/blog", step=NO_PYTEST) == ""


async def test_one_session_teaches_the_next_over_mcp(kim):
    async with kim.mcp() as client:

        async def call(tool, **arguments):
            answer = await client.call_tool(tool, arguments)
            assert not answer.is_error, answer
            return answer.content[0].text

        session = (await call("start_session", task="Fix the cart", project=SHOP)).split()[1]
        assert await call("get_advice", session_id=session, step=NO_PYTEST) == "No advice applies."
        await call("end_session", session_id=session, outcome="Fixed.", steps=RECOVERY)
        await kim.settled()

        second = await call("start_session", task="Round the totals", project=SHOP)
        assert "bin/test" in second
        assert "bin/test" in await call("get_advice", session_id=second.split()[1], step=NO_PYTEST)
        assert "bin/test" in await call("get_advice", project=SHOP, moment="stuck", question="pytest is not found")
        assert re.fullmatch(r"Session \S+", await call("start_session", task="Fix the cart", project="github.com/a/b"))


async def test_a_team_learns_what_two_people_agree_on_and_nothing_more(acme, globex, kim, sam):
    lee, ci, missing = await acme.member("lee"), await acme.service(scope="team"), shell("make test", "make: not found")
    await work(kim, [missing, shell("just test --user=kim")], scope="team")
    await work(ci, [missing, shell("just test")], scope="team")
    await work(sam, [missing, shell("just test")], scope="mine")
    assert await lessons(lee) == []

    await work(sam, [missing, shell("just test")], scope="team", quiet=True)
    assert await lessons(lee) == []

    await work(kim, [missing, shell("just test")], scope="team", quiet=True)

    told = await advice(lee, step=missing)
    assert "`just test`" in told and "kim" not in str(await lessons(lee))
    assert await advice(kim, step=missing) == told
    assert await lessons(await acme.member("ana", "mobile")) == await lessons(globex.owner) == []


async def test_the_database_shows_evidence_to_their_person_alone(server, acme, kim, sam):
    await work(kim, RECOVERY, scope="team")
    spaces = [row["id"] for row in await server.sql("SELECT id FROM spaces WHERE org_id = $1", acme.id)]

    async def visible(without):
        reach = Reach(acme.id, [space for space in spaces if str(space) != without.id])
        async with (await server.runtime()).database.transaction(reach) as db:
            return await db.raw.fetchval("SELECT count(*) FROM lesson_evidence")

    assert await visible(without=kim) == 0 < await visible(without=sam)


async def test_following_advice_is_no_new_evidence_for_it(kim):
    for _ in range(5):
        await work(kim, RECOVERY)

    [fix] = await lessons(kim, kind="fix")
    assert {each["evidence"]["sessions"] for each in await lessons(kim)} == {1}
    assert (fix["usefulness"]["delivered"], fix["usefulness"]["followed"]) == (4, 4)


async def test_a_failure_that_a_pipe_hides_is_learned_and_a_turn_teaches_while_the_session_is_open(kim):
    hidden = shell("python -m pytest 2>&1 | tail -30") | {"result": "/usr/bin/python: No module named pytest"}
    worked = shell(".venv/bin/python -m pytest 2>&1 | tail -30") | {"result": "12 passed in 0.31s"}
    session = await begin(kim, [prompt("Fix the cart"), hidden])
    await kim.settled()
    await send(kim, session, [worked, answer("All twelve tests pass.")])
    await kim.settled()

    assert ".venv/bin/python -m pytest" in await advice(kim, step=hidden)


async def test_what_was_learned_stays_when_early_steps_give_way(kim):
    session = await begin(kim, [edit("src/cart.py"), *RECOVERY, answer("Mended.")])
    await kim.settled()
    for _ in range(3):
        bulk = [{"seq": session["next_seq"] + n, **prompt("x " * 45_000)} for n in range(10)]
        session["next_seq"] += 10
        await kim.post(f"/v1/sessions/{session['id']}/steps", {"steps": bulk, "make_room": True})
    await kim.post(f"/v1/sessions/{session['id']}/end")
    await kim.settled()

    assert all(step.get("args") != "src/cart.py" for step in (await kim.get(f"/v1/sessions/{session['id']}"))["steps"])
    assert "Changed: src/cart.py" in (await kim.get(f"/v1/sessions/{session['id']}/note"))["own"]["text"]
    assert "bin/test" in await advice(kim, step=NO_PYTEST)


async def test_a_pause_holds_when_the_lesson_is_learned_again(kim):
    session = await work(kim, RECOVERY)
    [fix] = await lessons(kim, kind="fix")
    await kim.patch(f"/v1/lessons/{fix['id']}", {"paused": True})
    await kim.delete(f"/v1/sessions/{session['id']}")

    await work(kim, RECOVERY)

    assert [each["state"] for each in await lessons(kim, kind="fix")] == ["paused"]


@pytest.mark.parametrize(
    ("rule", "is_told"), [("Run `just test` before pushing.", False), ("Run `just test-all` before pushing.", True)]
)
async def test_a_command_is_left_out_when_a_rule_names_it(kim, rule, is_told):
    for _ in range(2):
        await work(kim, [shell("just test")])
    await kim.post("/v1/lessons", {"kind": "rule", "text": rule, "project": SHOP})

    text = await advice(kim)
    assert rule in text and ("Use `just test`." in text) == is_told


async def test_a_folders_command_is_left_out_when_the_session_was_told_the_same_for_the_root(kim):
    for _ in range(2):
        await work(kim, [shell("just test"), shell("cd web && just test"), shell("cd web && just e2e-test")])
    session = await begin(kim)

    assert "`just test`" in await advice(kim, session_id=session["id"])
    served = await advice(kim, session_id=session["id"], moment="before", step=edit("web/cart.ts"))
    assert "cd web && just e2e-test" in served and "cd web && just test" not in served


async def test_a_habit_is_served_as_one_until_its_person_confirms_it(kim):
    for asked in ("run make lint and commit", "Good. Run make lint, then commit"):
        await work(kim, [edit("cart.py"), prompt(asked), shell("make lint && git commit -m x")])
    assert "- Usually, when running `git commit`: Run make lint." in await advice(kim)

    [rule] = await lessons(kim, kind="rule")
    await kim.post(f"/v1/lessons/{rule['id']}/approve", {})
    assert "- When running `git commit`: Run make lint." in await advice(kim)
