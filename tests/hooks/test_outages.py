"""A slow or absent server costs context, never time or data."""

import asyncio
import os
import random
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.hooks.test_transcripts import whole
from tests.support.laptop import HOOK, Laptop
from tests.support.server import eventually
from wellworn.hooks import spool_limits
from wellworn.hooks.spool import Spool
from wellworn.settings import Settings


def processes_of(laptop):
    def is_ours(process):
        try:
            return f"WELLWORN_HOME={laptop.home}\0".encode() in (process / "environ").read_bytes()
        except OSError:
            return False

    return [process for process in Path("/proc").glob("[0-9]*") if is_ours(process)]


@pytest.mark.parametrize(
    ("answer", "why"),
    [
        ((401, {"detail": "This key is revoked."}), "This key is revoked"),
        ((200, "<html>Hotel wifi</html>"), "does not answer as Wellworn"),
        pytest.param((502, "<html>Bad gateway</html>"), "502", marks=pytest.mark.slow),
        pytest.param((500, {"detail": "The database is gone."}), "The database is gone", marks=pytest.mark.slow),
    ],
)
async def test_an_outage_is_told_once_and_loses_nothing(answer, why, laptop, line, kim):
    claude = laptop.claude()
    line.interfere = lambda request: answer
    await claude.prompt("first")
    await claude.late()
    await claude.late()
    await claude.end()
    assert why in await laptop.run("doctor", status=1)

    line.interfere = lambda request: None
    await laptop.claude().start()
    await laptop.idle()

    (notice,) = claude.notices
    session = await claude.stored(kim)
    assert why in notice and len(session["steps"]) == 3 and session["ended_at"]


async def test_with_nothing_listening_hooks_exit_0_and_doctor_says_why(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        laptop = Laptop(tmp_path, url=f"http://127.0.0.1:{closed.getsockname()[1]}")

        assert "Advice" not in await laptop.claude().prompt("Anyone there?")
        await laptop.idle()

        printed = await laptop.run("doctor", status=1)
    assert "Connection refused" in printed and "wait to be sent" in printed


@pytest.mark.parametrize(
    ("arguments", "stdin", "why"),
    [
        ("codex Stop", b"", "nothing came on stdin"),
        ("codex Stop", b"{half", "JSONDecodeError"),
        ("codex Stop", b"[1]", "not a JSON object"),
        ("codex Stop --unknown", b"{}", "names no session"),
        ("codex NoSuchEvent", b"{}", None),
        ("--unknown", b"", None),
        ("", b"", None),
    ],
)
async def test_bad_input_exits_0_in_silence_and_leaves_the_reason(arguments, stdin, why, tmp_path):
    laptop = Laptop(tmp_path)

    done = await laptop.execute(HOOK, *arguments.split(), input=stdin)

    assert (done.returncode, done.stdout) == (0, b"")
    assert not why or why in laptop.stored()


@pytest.mark.parametrize("written", [b"", b'{"session_id": "s", "prompt": "left open"}'])
async def test_a_hook_does_not_wait_for_stdin_to_close(written, tmp_path):
    laptop = Laptop(tmp_path)
    with subprocess.Popen([HOOK, "codex", "UserPromptSubmit"], env=laptop.env, stdin=subprocess.PIPE) as hook:
        hook.stdin.write(written)
        hook.stdin.flush()

        assert await asyncio.to_thread(hook.wait, 30) == 0
    await laptop.idle()
    assert ("left open" in laptop.stored()) == bool(written)


@pytest.mark.skipif(not Path("/proc").is_dir(), reason="counts processes in /proc")
@pytest.mark.parametrize(
    "hooks", [pytest.param(6, marks=pytest.mark.thorough), pytest.param(500, marks=pytest.mark.slow)]
)
async def test_a_hanging_server_gets_one_worker_which_ends_by_itself(hooks, laptop, line, kim):
    line.open.clear()
    sessions = [laptop.claude(transcript=False) for _ in range(3)]
    most = 0
    for number in range(hooks):
        claude = sessions[number % 3]
        await (claude.prompt(f"prompt {number}") if number % 2 else claude.shell(f"make {number}", ok=False))
        most = max(most, len(processes_of(laptop)))

    async def none_left():
        return not processes_of(laptop)

    await eventually(none_left)
    line.open.set()
    await sessions[0].end()

    # One that has given up may still be exiting when the next begins.
    assert most in (1, 2)
    assert sum([len((await claude.stored(kim))["steps"]) for claude in sessions]) == hooks


async def test_a_late_answer_comes_with_the_next_hook(laptop, line):
    claude = laptop.claude()
    line.open.clear()
    on_time = await claude.start()
    line.open.set()

    assert "Wellworn memory session" not in on_time and "Wellworn memory session" in await claude.late()


async def test_a_session_that_never_ended_is_sent_later_ended_by_the_server_and_reopened(laptop, line, server, kim):
    claude = laptop.claude()
    line.interfere = lambda request: (503, {})
    for turn in range(5):
        await claude.prompt(f"prompt {turn}")
        await claude.answer(f"answer {turn}")
    await laptop.idle()

    line.interfere = lambda request: None
    await laptop.claude().start()
    await laptop.idle()
    session_id = (await claude.stored(kim))["id"]
    await server.sql("UPDATE sessions SET active_at = now() - interval '1 day' WHERE id = $1", session_id)
    await server.sql("UPDATE jobs SET run_at = now() WHERE target = $1", session_id)

    async def ended():
        session = await claude.stored(kim)
        return session["ended_at"] and session

    idle = await eventually(ended)
    greeting = await claude.start("resume") + await claude.late()
    await laptop.idle()
    resumed = await claude.stored(kim)
    assert (idle["outcome"], len(idle["steps"])) == ("answer 4", 10)
    assert (resumed["id"], resumed["ended_at"]) == (session_id, None) and session_id in greeting


async def test_sessions_from_before_a_local_server_ever_ran_reach_it(tmp_path, local_server):
    laptop = Laptop(tmp_path, remote="https://github.com/acme/early.git")
    claude = laptop.claude()
    await claude.prompt("Anyone there?")
    await laptop.idle()

    (laptop.home / "local-url").write_text(local_server.url)
    await claude.answer("Not yet.")
    await laptop.idle()

    assert len((await claude.stored(local_server.person()))["steps"]) == 2


@pytest.mark.parametrize("status", [422, pytest.param(500, marks=pytest.mark.slow)])
async def test_a_rejected_step_is_set_aside_and_blocks_nothing(status, laptop, line, kim):
    claude = laptop.claude()
    line.interfere = lambda request: (503, {})
    for command in ("ls before", "ls poison", "ls after"):
        await claude.shell(command)
    await laptop.idle()

    line.interfere = lambda request: (status, {"detail": "No poison."}) if "poison" in str(request["body"]) else None
    for _ in range(3 if status == 500 else 1):
        await claude.fire("SessionEnd", reason=str(_))
        await laptop.idle()

    assert [step["args"] for step in (await claude.stored(kim))["steps"]] == ["ls before", "ls after"]
    printed = await laptop.run("doctor")
    assert "No poison." in printed and "everything has been sent" in printed
    await claude.late()
    await claude.late()
    assert sum("set aside" in notice for notice in claude.notices) == 1

    line.interfere = lambda request: None
    assert "rejected" not in await laptop.run("doctor", "--resend")
    assert (await claude.stored(kim))["steps"][1]["args"] == "ls poison"


@pytest.mark.parametrize(
    ("version", "upgrade"),
    [("99.0.0", "upgrade this client"), pytest.param("0.0.1", "upgrade the server", marks=pytest.mark.slow)],
)
async def test_another_version_says_which_to_upgrade_and_sets_nothing_aside(version, upgrade, laptop, line):
    line.headers["Wellworn-Version"] = version
    line.interfere = lambda request: (400, {"detail": "Unknown field."}) if "/sessions" in request["path"] else None
    claude = laptop.claude()

    await claude.prompt("Hello?")
    await claude.late()

    assert upgrade in claude.notices[0] and upgrade in await laptop.run("doctor")
    assert not list(laptop.home.glob("hooks/*/rejected/*"))


async def test_a_forgotten_session_stays_forgotten(laptop, kim):
    claude = laptop.claude()
    await claude.prompt("Before.")
    await laptop.idle()
    await kim.delete(f"/v1/sessions/{(await claude.stored(kim))['id']}")

    await claude.prompt("After.")
    await claude.end()

    assert (await kim.get("/v1/sessions"))["items"] == []
    assert "After." not in laptop.stored() and "Before." not in laptop.stored()


async def test_what_is_sent_again_after_a_restart_of_the_database_is_stored_once(laptop, line, kim):
    claude = laptop.claude()
    await claude.play()
    await kim.settled()
    before, steps = await claude.stored(kim), line.sent("/steps")

    line.headers["Wellworn-Database"] = "2"
    for _ in range(2):
        await laptop.opened()

    assert line.sent("/steps") == 2 * steps and await claude.stored(kim) == before


async def test_what_the_server_has_is_kept_for_an_hour_or_until_it_is_forgotten(laptop, kim):
    old, forgotten, recent = (laptop.claude(transcript=False) for _ in range(3))
    await old.prompt("The oldest.")
    await laptop.idle()
    for path in laptop.home.glob("hooks/*/acknowledged/*/*"):
        os.utime(path, (1, 1))
    await forgotten.play("The secret.", "The secret is out.")
    await recent.prompt("The newest.")
    await laptop.idle()

    await laptop.run("forget", (await forgotten.stored(kim))["id"])

    kept = "".join(path.read_text() for path in laptop.home.glob("hooks/*/acknowledged/*/*"))
    assert "The newest." in kept and "The oldest." not in kept and "The secret" not in kept


async def test_a_transcript_that_is_sent_again_is_not_cut_short(laptop, line, acme, kim):
    await acme.owner.patch("/v1/settings", {"transcripts": True})
    claude = laptop.claude()
    for turn in ("One.", "Two."):
        await claude.prompt(turn)
        await claude.answer("Done.")
        await laptop.idle()
    for switch in (False, True):
        await acme.owner.patch("/v1/settings", {"transcripts": switch})

    line.headers["Wellworn-Database"] = "2"
    await laptop.opened()

    assert len(line.sent("/transcript/0")) == 4 and "Two." in (await whole(kim, claude))[0]


async def test_forgetting_leaves_no_earlier_version_or_last_answer_on_the_machine(laptop, kim):
    for host in ("alpha", "beta"):
        (laptop.repository / "CLAUDE.md").write_text(f"The quillon runs on {host}.")
        claude = await laptop.opened()
    (document,) = await kim.search("quillon")
    await claude.answer("The quillon is out.")
    await laptop.idle()

    await laptop.run("forget", document, (await claude.stored(kim))["id"])

    assert "quillon" not in laptop.stored()


async def test_what_another_server_has_is_not_kept_past_the_hour_either(laptop, line, kim):
    await laptop.claude().answer("The quillon is out.")
    await laptop.idle()
    for path in laptop.home.glob("hooks/**/*"):
        os.utime(path, (1, 1))

    laptop.set(url=kim.server.url)
    await laptop.opened()

    assert "quillon" not in laptop.stored()


async def test_what_was_captured_for_one_server_is_not_sent_to_another(laptop, line, kim):
    line.interfere = lambda request: (503, {})
    await laptop.claude().prompt("For the other server.")
    await laptop.idle()

    laptop.set(url=kim.server.url)

    assert "1 sessions wait for another server" in await laptop.run("doctor")
    assert (await kim.get("/v1/sessions"))["items"] == []


def test_a_full_spool_drops_the_oldest_session_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("WELLWORN_HOME", str(tmp_path))
    monkeypatch.setattr(spool_limits, "SPOOL_BYTES", 2500)
    spool = Spool(Settings())
    for key in ("old", "middle", "new"):
        (spool.sessions / key).write("trace.json", {"about": {"external_id": key}, "outbox": ["x" * 1000]})
        spool.waiting.write(key, {})
    os.utime(spool.waiting.file("old"), (1, 1))
    (spool.acknowledged / "1").add({})

    spool_limits.enforce_size_limit(spool)

    (note,) = map(spool.rejected.read, spool.rejected.names())
    assert spool.waiting.names() == ["middle", "new"] and "the spool was full" in note["reason"]
    assert not (spool.acknowledged / "1").names()


def test_each_org_of_a_server_has_its_own_spool_and_the_first_takes_what_came_before(tmp_path, monkeypatch):
    monkeypatch.setenv("WELLWORN_HOME", str(tmp_path))
    monkeypatch.setenv("WELLWORN_URL", "https://memory.test")

    def spool_of(org):
        monkeypatch.setenv("WELLWORN_ORG", org)
        return Spool(Settings()).path

    assert spool_of("") == spool_of("acme") != spool_of("globex") != spool_of("acme")


@pytest.mark.slow
@pytest.mark.skipif(not Path("/proc").is_dir(), reason="finds the worker in /proc")
async def test_parallel_hooks_and_a_worker_killed_again_and_again_record_each_step_once(laptop, kim):
    claude, pauses = laptop.claude(), random.Random(0)
    for batch in range(25):
        await asyncio.gather(*(claude.shell(f"ls {batch}-{call}") for call in range(4)))
        await asyncio.sleep(pauses.uniform(0, 0.3))
        for worker in processes_of(laptop):
            with suppress(ProcessLookupError):
                os.kill(int(worker.name), signal.SIGKILL)
    await laptop.idle()
    await claude.answer("Listed.")
    await claude.end()

    recorded = [step["args"] for step in (await claude.stored(kim))["steps"][:-1]]
    assert sorted(recorded) == sorted(f"ls {batch}-{call}" for batch in range(25) for call in range(4))
    assert not list(laptop.home.glob("hooks/*/rejected/*"))


@pytest.mark.slow
async def test_an_answer_that_trickles_for_ever_leaves_no_worker_behind(tmp_path):
    async def trickle(reader, writer):
        with suppress(OSError):
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n")
            while True:
                writer.write(b" ")
                await writer.drain()
                await asyncio.sleep(0.5)
        writer.close()

    async with await asyncio.start_server(trickle, "127.0.0.1", 0) as server:
        laptop = Laptop(tmp_path, url=f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")
        await laptop.claude().prompt("Anyone there?")
        await laptop.idle()

    assert "never finished" in laptop.stored() and "Anyone there?" in laptop.stored()
