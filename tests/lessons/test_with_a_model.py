import asyncio
import threading

import pytest

from tests.support.server import eventually
from tests.support.sessions import advice, lessons, shell, work

EDITED = [{"tool": "Edit", "args": "api/openapi.yaml", "ok": True}]
GOOD = [*EDITED, shell("pnpm codegen")]
REASON = {"reward": -1, "reason": "You forgot to regenerate the client"}


def edit(action="add", lesson=None, sessions=(0, 1), text="Run `pnpm codegen` after editing `api/openapi.yaml`."):
    return {"action": action, "lesson": lesson, "sessions": sessions, "when": "changing an endpoint", "text": text}


@pytest.fixture
async def kim(model_server, model):
    return await (await model_server.org()).member("kim")


async def taught(kim, model, *edits):
    first = await work(kim, GOOD, task="Add an endpoint for coupons")
    model.on("Reflection", {"edits": edits})
    await work(kim, EDITED, task="Add an endpoint for refunds", end=REASON)
    model.on("Reflection", {"edits": []})
    return first


async def test_unrated_sessions_are_judged_and_a_person_outranks_the_judge(kim, model):
    async def outcomes():
        total = (await kim.get("/v1/advice/report"))["total"]
        return total["good"], total["bad"], total["judged"]

    model.on("Judgement", {"kind": "bug", "evidence": "all done, tests pass", "verdict": "success"})
    await work(kim, GOOD, end={"outcome": "all done, tests pass"})
    assert await outcomes() == (0, 0, 0)

    model.on("Judgement", {"kind": "bug", "evidence": "pnpm codegen", "verdict": "success"})
    session = await work(kim, GOOD)
    assert await outcomes() == (1, 0, 1)

    await kim.post(f"/v1/sessions/{session['id']}/reward", {"reward": -1})
    await kim.settled()
    assert await outcomes() == (0, 1, 0)
    assert len(model.asked("Judgement")) == 2


async def test_a_model_adds_edits_and_retires_lessons_one_by_one(kim, model):
    await taught(kim, model, edit())
    [material] = model.asked("Reflection")
    assert [each["went"] for each in material["sessions"]] == ["unknown", "badly"]
    assert REASON["reason"] in str(material)
    assert "pnpm codegen" in await advice(kim, question="Add an endpoint for orders")
    [added] = await lessons(kim, kind="written")

    model.on("Reflection", {"edits": [edit("edit", 0, text="Run `pnpm codegen` to regenerate the client.")]})
    await work(kim, GOOD, end={"reward": 1})
    [edited] = await lessons(kim, kind="written")
    assert (edited["id"], edited["text"]) == (added["id"], "Run `pnpm codegen` to regenerate the client.")

    model.on("Reflection", {"edits": [edit("retire", 0)]})
    await work(kim, GOOD, end={"reward": -1})
    assert [each["state"] for each in await lessons(kim, kind="written")] == ["paused"]


@pytest.mark.parametrize(
    "edits",
    [
        [
            edit(text="Run `cargo xtask` after each endpoint."),
            edit(text="The cache uses LMDB."),
            edit() | {"when": "{$_},"},
        ],
        [edit(sessions=[0]), edit(sessions=[8, 9]), edit("retire", 7)],
    ],
    ids=["invented", "unsupported"],
)
async def test_proposals_without_grounds_are_rejected_and_counted(kim, model, edits):
    await taught(kim, model, *edits)

    assert await lessons(kim, kind="written") == []
    today = (await kim.get("/v1/status"))["model"]["today"]
    assert [use["rejected"] for use in today if use["job"] == "reflect_on_sessions"] == [3]


async def test_a_models_lesson_goes_with_any_session_that_it_was_shown(kim, model):
    uncited = await taught(kim, model, edit(sessions=[1]))
    assert len(await lessons(kim, kind="written")) == 1

    await kim.delete(f"/v1/sessions/{uncited['id']}")
    await kim.settled()

    assert await lessons(kim, kind="written") == []
    assert len(model.asked("Reflection")[-1]["sessions"]) == 1


async def test_a_session_forgotten_during_the_model_call_teaches_nothing(model_server, kim, model):
    asked, forgotten = threading.Event(), threading.Event()

    def slowly(_):
        asked.set()
        forgotten.wait(30)
        return {"edits": [edit(sessions=[0], text="Mind `quillon-7732` in the cart.")]}

    model.on("Reflection", slowly)
    session = await work(kim, [shell("make quillon-7732")], end=REASON, wait=False)
    await asyncio.to_thread(asked.wait, 30)
    await kim.delete(f"/v1/sessions/{session['id']}")
    forgotten.set()
    await kim.settled()

    assert asked.is_set() and await model_server.tables_holding("quillon-7732") == []


async def test_sessions_from_before_there_was_a_model_are_caught_up(model_server, kim, model):
    session = await work(kim, GOOD)
    await model_server.sql("DELETE FROM judgements WHERE session_id = $1", session["id"])
    sweep = """INSERT INTO jobs (org_id, space_id, kind, target, periodic)
        SELECT org_id, id, 'sweep_lessons', id, true FROM spaces WHERE id = $1
        ON CONFLICT (space_id, kind, target, state) DO UPDATE SET run_at = now()"""
    await model_server.sql(sweep, kim.id)

    await eventually(lambda: model_server.sql("SELECT FROM judgements WHERE session_id = $1", session["id"]))
    assert len(model.asked("Judgement")) == 2
