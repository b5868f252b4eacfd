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


async def test_a_session_sent_late_keeps_its_true_dates(kim):
    then, opening = "2026-03-02T10:00:00Z", {"harness": "codex", "external_id": "late", "quiet": True}
    path = f"/v1/sessions/{(await kim.post('/v1/sessions', opening | {'started_at': then}))['id']}"
    await kim.post(f"{path}/steps", {"steps": [step | {"at": then} for step in STEPS]})
    await kim.post(f"{path}/end", {"ended_at": then})

    found, session = await kim.post("/v1/sessions", opening), await kim.get(path)

    assert (found["next_seq"], found["last_step_at"]) == (2, then)
    assert (session["started_at"], session["ended_at"], session["task"]) == (then, then, STEPS[0]["text"])


async def test_a_session_starts_with_the_memories_that_match_its_task(kim):
    episode = await kim.remember("Invoices round half to even.")

    started = await kim.post("/v1/sessions", {"task": "Why do invoices round to even?"})

    assert [each["episode_id"] for each in started["recalled"]] == [episode]


async def test_what_an_agent_is_given_at_the_start_stays_within_the_limit(kim):
    for n in range(4):
        await kim.remember(f"结算服务使用消息队列重试 {n} " + "消息队列的第几条规则。" * 60, project="a/b")
        await kim.post("/v1/lessons", {"when": "always", "text": f"{n} " + "规则" * 400})

    async with kim.mcp() as client:
        answer = await client.call_tool("start_session", {"task": "结算服务使用消息队列重试", "project": "a/b"})

    assert 7000 < len(answer.content[0].text.encode()) <= 9000
