from tests.support.server import eventually

STEPS = [
    {"seq": 0, "kind": "prompt", "text": "Fix the quillon export"},
    {"seq": 1, "kind": "tool", "tool": "Bash", "args": "make test", "result": "ok", "ok": True},
]


async def test_a_session_keeps_its_trace_for_its_person_alone(server, acme, kim):
    path = f"/v1/sessions/{(await kim.post('/v1/sessions', {'task': 'Fix it', 'scope': 'team'}))['id']}"
    await kim.post(f"{path}/steps", {"steps": STEPS})
    await kim.post(f"{path}/end", {"outcome": "Done.", "reward": -1})
    await kim.post(f"{path}/reward", {"reward": 1, "reason": "It worked after all."})
    session = await kim.get(path)

    assert (session["steps"], session["outcome"], session["reward"], session["scope"]) == (STEPS, "Done.", 1, "team")
    assert (await acme.owner.http.get(path)).status_code == 404
    assert "steps" not in await server.tables_holding("quillon export")


async def test_a_repeated_step_is_ignored_and_a_changed_one_refused(kim):
    path = f"/v1/sessions/{(await kim.post('/v1/sessions', {}))['id']}/steps"
    await kim.post(path, {"steps": STEPS})

    assert (await kim.post(path, {"steps": STEPS}))["added"] == 0
    assert (await kim.http.post(path, json={"steps": [STEPS[0] | {"text": "Other"}]})).status_code == 409


async def test_a_full_trace_refuses_unless_asked_to_make_room(kim):
    path = f"/v1/sessions/{(await kim.post('/v1/sessions', {}))['id']}"
    big = [{"seq": seq, "kind": "answer", "text": "word " * 150_000} for seq in (2, 3, 4)]
    await kim.post(f"{path}/steps", {"steps": [STEPS[0], *big[:2]]})

    assert (await kim.http.post(f"{path}/steps", json={"steps": big[2:]})).status_code == 413
    await kim.post(f"{path}/steps", {"steps": big[2:], "make_room": True})
    assert [step["seq"] for step in (await kim.get(path))["steps"]] == [0, 3, 4]


async def test_an_idle_session_ends_by_itself_and_a_resume_reopens_it(server, kim):
    opening = {"harness": "codex", "external_id": "abc"}
    session_id = (await kim.post("/v1/sessions", opening))["id"]
    await server.sql("UPDATE sessions SET active_at = now() - interval '1 hour' WHERE id = $1", session_id)
    await server.sql("UPDATE jobs SET run_at = now() WHERE target = $1", session_id)

    async def ended_at():
        return (await kim.get(f"/v1/sessions/{session_id}"))["ended_at"]

    await eventually(ended_at)
    assert (await kim.post("/v1/sessions", opening))["id"] == session_id
    assert await ended_at() is None


async def test_a_forgotten_session_cannot_be_replayed(kim):
    opening = {"harness": "codex", "external_id": "abc"}
    await kim.delete(f"/v1/sessions/{(await kim.post('/v1/sessions', opening))['id']}")

    assert (await kim.http.post("/v1/sessions", json=opening)).status_code == 410
    assert (await kim.get("/v1/sessions"))["items"] == []
