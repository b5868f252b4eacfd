import random

from benchmarks.usefulness import called_helpful, share_of_oracle, simulate
from tests.support.sessions import NO_PYTEST, RECOVERY, SHOP, advice, lessons, shell, work
from wellworn.advice.selection import WITHHELD, select
from wellworn.advice.triggers import Situation
from wellworn_app.lessons.usefulness import policy
from wellworn_app.lessons.usefulness.effects import Effect, Rated, estimate
from wellworn_app.lessons.usefulness.lift import lift
from wellworn_app.lessons.usefulness.staleness import is_stale

SEEDING = {"when": "seeding the database", "text": "run `make seed`", "project": SHOP}
NO_SEED = shell("make seed", "make: *** No rule to make target 'seed'.  Stop.")


async def test_advice_that_failed_gains_nothing_from_a_session_that_recovered(kim):
    path = f"/v1/lessons/{(await kim.post('/v1/lessons', SEEDING))['id']}"
    session = await work(kim, [NO_SEED, shell("just seed")], task="Seed the database")
    for _ in range(2):
        await kim.post(f"/v1/sessions/{session['id']}/reward", {"reward": 1})
    await kim.settled()

    use = (await kim.get(path))["usefulness"]
    assert (use["delivered"], use["failed"], use["rated_with"], use["effect"]) == (1, 1, 0, None)
    assert (await kim.get("/v1/advice/report"))["total"]["good"] == 1
    assert "just seed" in await advice(kim, step=NO_SEED)
    [given] = (await kim.get(f"/v1/sessions/{session['id']}/advice"))["items"]
    assert (given["status"], given["worked"]) == ("delivered", False)


async def test_advice_whose_command_keeps_failing_is_paused_with_no_rating_and_returns_when_it_works(kim):
    await work(kim, RECOVERY)
    for _ in range(3):
        await work(kim, [{"tool": "Edit", "args": "a.c"}, shell("bin/test a.c", "a.c:1: error: expected ';'")])
    assert await lessons(kim, state="paused") == []

    for _ in range(3):
        await work(kim, [shell("bin/test a.c", "bash: line 1: bin/test: No such file or directory")])
    assert {each["reason"] for each in await lessons(kim, kind="fix")} == {"Its command has been failing."}
    assert await advice(kim, step=NO_PYTEST) == ""

    for _ in range(5):
        await work(kim, [shell("bin/test a.c")], wait=False)
    await kim.settled()
    assert "bin/test" in await advice(kim, step=NO_PYTEST)


async def test_a_lesson_that_harms_is_paused_and_the_holdout_shows_it(acme, kim):
    await acme.owner.patch("/v1/settings", {"holdout": 0.5})
    path = f"/v1/lessons/{(await kim.post('/v1/lessons', SEEDING | {'when': 'always'}))['id']}"
    assert (await kim.get("/v1/advice/report"))["lift"]["verdict"] == "not enough evidence yet"
    await work(kim, end={"reward": -1})
    for _ in range(4):
        await work(kim, wait=False)
    await kim.settled()

    started = [await kim.post("/v1/sessions", {"project": SHOP}) for _ in range(70)]
    for session in started:
        await kim.post(f"/v1/sessions/{session['id']}/end", {"reward": -1 if session["advice"]["text"] else 1})
    await kim.settled()

    lesson, found = await kim.get(path), (await kim.get("/v1/advice/report"))["lift"]
    assert (lesson["state"], lesson["usefulness"]["verdict"], found["verdict"]) == ("paused", "harms", "harms")
    assert lesson["usefulness"]["high"] < 0 and found["advised"] + found["held_out"] == 71


async def test_the_report_counts_known_errors_and_keeps_private_sessions_private(kim, sam):
    for _ in range(3):
        await work(kim, RECOVERY, scope="team")
    await work(kim, [NO_PYTEST], scope="mine")

    [own], [seen] = [(await person.get("/v1/advice/report"))["projects"] for person in (kim, sam)]
    assert (own["project"], own["sessions"], own["errors"], own["recurred"]) == (SHOP, 4, 4, 3)
    assert (seen["sessions"], seen["recurred"]) == (3, 2)


def ratings(person, count, effect):
    served = [frozenset("a" * (n % 2)) for n in range(count)]
    return [Rated(person, "task", effect if given else -effect, given, frozenset("a")) for given in served]


def test_one_person_cannot_outweigh_the_rest():
    sessions = ratings("kim", 20, 1) + ratings("sam", 20, 1) + ratings("lee", 400, -1)

    assert estimate(sessions, shared=False)["a"].verdict == "harms"
    assert estimate(sessions, shared=True)["a"].verdict == "not enough evidence yet"
    assert not is_stale([("lee", True)] * 6, shared=True)
    assert is_stale([(person, True) for person in ("kim", "sam", "lee")], shared=True)


async def test_rules_and_pinned_and_new_lessons_are_never_withheld(server, kim):
    for fields in ({"kind": "rule"}, {"when": "pinning"}, {"when": "new"}, {"when": "known"}):
        added = await kim.post("/v1/lessons", {"text": f"Mind {fields}.", "project": SHOP, **fields})
        await server.sql('UPDATE lessons SET chances = 5 WHERE id = $1 AND "when" <> $2', added["id"], "new")
        await kim.patch(f"/v1/lessons/{added['id']}", {"pinned": fields == {"when": "pinning"}})

    cards = (await kim.get("/v1/advice/lessons", project=SHOP))["lessons"]
    assert [card["text"] for card in cards if "trial" in card] == ["Mind {'when': 'known'}."]


def test_what_helps_gets_the_room_but_never_a_rules():
    def card(name, strength, **more):
        return dict(id=name, kind="written", text=name, line="-", on={}, start=True, strength=strength, **more)

    idle = card("idle", 0.8, trial=policy.trial(Effect(0.02, 0.02), 0))
    helpful = card("helpful", 0.2, trial=policy.trial(Effect(0.1, 0.02), 0))
    held = {"lessons": [helpful, idle, card("rule", 0.9)], "budgets": {"written": 100}, "holdout": 0}

    for session in map(str, range(20)):
        due = select(held, Situation("start"), room=4, session=session)
        assert {each.card["id"]: each.passed_over for each in due} == {"rule": None, "helpful": None, "idle": WITHHELD}


async def test_history_is_not_rewritten(kim):
    path = f"/v1/lessons/{(await kim.post('/v1/lessons', SEEDING))['id']}"
    session = await work(kim, task="Seed the database")

    async def given():
        return [each["text"] for each in (await kim.get(f"/v1/sessions/{session['id']}/advice"))["items"]]

    for paused in (True, False):
        await kim.patch(path, {"paused": paused})
        await kim.post(f"/v1/sessions/{session['id']}/reward", {"reward": 1})
        await kim.settled()
        assert (await kim.get(path))["usefulness"]["delivered"] == 1
        assert (await kim.get("/v1/advice/report"))["total"]["advice"] == 1
    await kim.patch(path, {"text": "run just seed"})
    assert await given() == ["run `make seed`"]
    await kim.delete(path)
    assert await given() == [None]


async def test_a_session_still_shows_the_lesson_that_it_was_given_after_that_is_shared_and_taken_back(kim):
    lesson = await kim.post("/v1/lessons", SEEDING | {"text": "run `make seeds`"})
    await kim.patch(f"/v1/lessons/{lesson['id']}", {"text": SEEDING["text"]})
    session = await work(kim, task="Seed the database")

    for scope in ("team", "mine"):
        lesson = await kim.post(f"/v1/lessons/{lesson['id']}/share", {"scope": scope})
        [given] = (await kim.get(f"/v1/sessions/{session['id']}/advice"))["items"]
        assert (given["lesson_id"], given["text"]) == (lesson["id"], SEEDING["text"])


def test_the_lifts_interval_covers_the_truth():
    luck = random.Random(0)

    def rewards(count, rate):
        return [1 if luck.random() < rate else -1 for _ in range(count)]

    found = [lift(rewards(150, 0.7), rewards(30, 0.6)) for _ in range(300)]
    assert sum(each.low <= 0.1 <= each.high for each in found) >= 270


def test_measuring_beats_relevance_alone_and_finds_nothing_where_there_is_nothing():
    def worlds(**kind):
        return [simulate(seed, sessions=600, **kind) for seed in range(3)]

    assert share_of_oracle(worlds(checks=True)) > share_of_oracle(worlds(measured=False)) + 0.1
    assert called_helpful(worlds(no_effects=True)) <= 0.05
