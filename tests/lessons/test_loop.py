import re

from tests.support.sessions import NO_PYTEST, RECOVERY, SHOP, advice, lessons, shell, work
from wellworn_app.db.database import Reach

NOTHING = {"text": "", "lessons": []}


async def test_two_sessions_teach_the_third_over_http(kim):
    assert (await work(kim, RECOVERY))["advice"] == NOTHING
    assert (await work(kim, RECOVERY))["advice"] == NOTHING

    third = await kim.post("/v1/sessions", {"task": "Round the totals", "project": "git@github.com:acme/shop.git"})
    stuck = await kim.post("/v1/advice", {"session_id": third["id"], "step": NO_PYTEST | {"args": "pytest -x a.py"}})

    assert third["advice"]["text"].count("`bin/test <path>`") == 1
    assert [(each["kind"], each["score"] > 0.9) for each in stuck["lessons"]] == [("fix", True)]
    assert re.fullmatch(r"<wellworn-memory>\n.*\n- .* \(2 of your sessions, \d{4}-\d\d-\d\d\)\n</well.*", stuck["text"])
    assert await advice(kim, step=shell("make docs", "make: *** No rule to make target 'docs'.")) == ""
    assert (await work(kim, project="github.com/acme/blog"))["advice"] == NOTHING
    assert await advice(kim, "github.com/acme/blog", step=NO_PYTEST) == ""


async def test_two_sessions_teach_the_third_over_mcp(kim):
    async with kim.mcp() as client:

        async def call(tool, **arguments):
            answer = await client.call_tool(tool, arguments)
            assert not answer.is_error, answer
            return answer.content[0].text

        for _ in range(2):
            session = (await call("start_session", task="Fix the cart", project=SHOP)).split()[1]
            assert await call("get_advice", session_id=session, step=NO_PYTEST) == "No advice applies."
            await call("end_session", session_id=session, outcome="Fixed.", steps=RECOVERY)
            await kim.settled()

        third = await call("start_session", task="Round the totals", project=SHOP)
        assert "bin/test" in third
        assert "bin/test" in await call("get_advice", session_id=third.split()[1], step=NO_PYTEST)
        assert "bin/test" in await call("get_advice", project=SHOP, moment="stuck", question="pytest is not found")
        assert re.fullmatch(r"Session \S+", await call("start_session", task="Fix the cart", project="github.com/a/b"))


async def test_one_session_teaches_while_its_person_rates_it_good(kim):
    path = f"/v1/sessions/{(await work(kim, RECOVERY))['id']}/reward"
    for reward, told in [(1, True), (-1, False)]:
        await kim.post(path, {"reward": reward})
        await kim.settled()
        assert ("bin/test" in await advice(kim, step=NO_PYTEST)) is told


async def test_a_team_learns_what_two_people_agree_on_and_nothing_more(acme, globex, kim, sam):
    lee, ci, missing = await acme.member("lee"), await acme.service(scope="team"), shell("make test", "make: not found")
    await work(kim, [missing, shell("just test api --user=kim")], scope="team", end={"reward": 1})
    await work(ci, [missing, shell("just test api")], scope="team")
    await work(sam, [missing, shell("just test api")], scope="mine")
    assert await lessons(lee) == []

    await work(sam, [missing, shell("just test api")], scope="team")

    told = await advice(lee, step=missing)
    assert "`just test api`" in told and "kim" not in str(await lessons(lee))
    assert await advice(kim, step=missing) == told
    assert await lessons(await acme.member("ana", "mobile")) == await lessons(globex.owner) == []


async def test_the_database_shows_candidates_to_their_person_alone(server, acme, kim, sam):
    await work(kim, RECOVERY, scope="team")
    spaces = [row["id"] for row in await server.sql("SELECT id FROM spaces WHERE org_id = $1", acme.id)]

    async def visible(without):
        reach = Reach(acme.id, [space for space in spaces if str(space) != without.id])
        async with (await server.runtime()).database.transaction(reach) as db:
            return await db.raw.fetchval("SELECT count(*) FROM lesson_candidates")

    assert (await visible(without=kim), await visible(without=sam)) == (0, 4)


async def test_following_advice_is_no_new_evidence_for_it(kim):
    for _ in range(5):
        await work(kim, RECOVERY)

    [fix] = await lessons(kim, kind="fix")
    assert [each["evidence"]["sessions"] for each in await lessons(kim)] == [2, 2]
    assert (fix["usefulness"]["delivered"], fix["usefulness"]["followed"]) == (3, 3)


async def test_like_tasks_are_told_the_files_that_they_needed(kim):
    for task in ["Round invoice totals", "Invoice totals ignore tax"]:
        await work(kim, [{"tool": "Edit", "args": "billing/totals.py", "ok": True}], task=task)

    assert "billing/totals.py" in await advice(kim, question="Show invoice totals in euros")
    assert await advice(kim, question="Make the footer teal") == ""


async def test_a_session_that_edited_and_did_not_test_is_reminded_when_done(kim):
    await work(kim, [shell("cargo test")], end={"reward": 1})
    session = (await kim.post("/v1/sessions", {"project": SHOP, "quiet": True}))["id"]
    steps = [{"tool": "Edit", "args": "src/a.rs", "ok": True}, shell("cargo test")]

    for seq, (step, reminded) in enumerate(zip(steps, [True, False], strict=True)):
        await kim.post(f"/v1/sessions/{session}/steps", {"steps": [{"seq": seq, "kind": "tool", **step}]})
        assert ("cargo test" in await advice(kim, session_id=session, moment="done", confirm=True)) is reminded
