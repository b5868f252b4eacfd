"""What the hooks record, and what they never do."""

import asyncio
import fcntl
import json
import os
import secrets
import sys
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.laptop import HOOK
from tests.support.server import eventually
from wellworn.hooks import steps
from wellworn.hooks.calls import message_entry, tool_entry
from wellworn.hooks.spool import now
from wellworn.hooks.trace import TRACE_BYTES, Trace


def texts(session):
    return [step.get("text") or step["args"] for step in session["steps"]]


@pytest.mark.thorough
async def test_a_compaction_recap_is_dropped_and_a_half_written_line_is_read_next_time(laptop, kim):
    claude = laptop.claude()
    for turn in range(6):
        if turn == 4:
            claude.write("user", "This session is being continued from a recap.", isCompactSummary=True)
        claude.write("assistant" if turn % 2 else "user", f"turn {turn}")
    last = json.dumps({"type": "user", "message": {"role": "user", "content": "turn 6"}}) + "\n"
    for piece, expected in ((last[:30], 6), (last[30:], 7)):
        with claude.path.open("a") as file:
            file.write(piece)
        await claude.fire("Stop", prompt_id=piece)
        await laptop.idle()

        assert texts(await claude.stored(kim)) == [f"turn {turn}" for turn in range(expected)]


@pytest.mark.parametrize("source", ["fork", "resume"])
async def test_a_fork_records_none_of_its_copied_past_and_a_declined_call_is_no_failure(source, laptop, kim):
    claude = laptop.claude()
    claude.write("user", "Copied from the parent.", sessionId="parent")
    await claude.start(source)
    await claude.prompt("Clean up.")
    claude.write_call("a", "rm -r build", "The user doesn't want to proceed with this tool use.", ok=False)
    await claude.answer("Left as it is.")
    await laptop.idle()

    assert texts(await claude.stored(kim)) == ["Clean up.", "Left as it is."]


async def test_steps_go_up_once_as_they_happen_and_notes_are_asked_for(laptop, line, kim):
    claude = laptop.claude()
    await claude.prompt("prompt 1")
    await claude.shell("cat big", "a" * 300 + "z")
    await claude.shell("make", "a line\n" * 500 + "error: the cause", ok=False)
    await laptop.idle()
    before_any_end = await claude.stored(kim)
    for number in range(2, 6):
        await claude.prompt(f"prompt {number}")
    await claude.answer("x" * 5000)
    await laptop.idle()
    notes_after_five = len(line.sent("/note"))
    await claude.fire("PreCompact", trigger="auto")
    await laptop.idle()

    prompt, worked, failed = before_any_end["steps"]
    assert before_any_end["task"] == prompt["text"] and not before_any_end["ended_at"]
    assert worked["ok"] and failed["result"].endswith(" the cause") and len(failed["result"]) < 1200
    sent = [step for body in line.sent("/steps") for step in body["steps"]]
    assert [step["seq"] for step in sent] == list(range(8)) and len(sent[-1]["text"]) == 2000
    assert (notes_after_five, len(line.sent("/note"))) == (1, 2)


async def test_two_sets_of_hooks_record_once_but_a_repeated_command_counts_twice(laptop, kim):
    claude = laptop.claude(transcript=False)
    for _ in range(2):
        await claude.fire("UserPromptSubmit", prompt="Try it twice.", prompt_id="p1")
    for call_id in ("a", "b", "a", "b"):
        await claude.fire("PostToolUse", tool_name="Bash", tool_input={"command": "ls"}, tool_use_id=call_id)
    await laptop.idle()

    assert texts(await claude.stored(kim)) == ["Try it twice.", "ls", "ls"]


async def test_secrets_reach_neither_the_spool_nor_the_server(laptop, line, acme, kim):
    await acme.owner.patch("/v1/settings", {"transcripts": True})
    password, key, pem = secrets.token_hex(8), "ghp_" + secrets.token_hex(18), secrets.token_hex(32)
    commit = secrets.token_hex(20)
    (laptop.repository / "AGENTS.md").write_text(f"Use postgres://app:{password}@db/shop")
    claude = laptop.claude()
    line.interfere = lambda request: (503, {})
    await claude.prompt(f"Deploy {commit} with postgres://app:{password}@db/shop")
    await claude.shell("cat .env", "." * 185 + f" {key}")
    await claude.shell("ssh db", f"-----BEGIN PRIVATE KEY-----\n{pem * 20}\n-----END PRIVATE KEY-----", ok=False)
    await claude.fire("PostToolUse", tool_name="mcp__db__open", tool_input={"password": password}, tool_use_id="m")
    await claude.answer(f'It wants {{"api_key": "{password}7"}}')
    await laptop.idle()
    spooled = laptop.stored()
    line.interfere = lambda request: None
    await claude.end()

    sent = json.dumps(line.requests)
    assert line.sent("/transcript/0") and line.sent("/episodes")
    for secret in (password, key[:12], pem[:20]):
        assert secret not in spooled + sent
    assert commit in spooled and commit in (await claude.stored(kim))["task"]


@settings(max_examples=30)
@given(
    st.builds(lambda cut, shift: (cut - shift) // 2, st.sampled_from([200, 1000, 2000]), st.integers(0, 44)),
    st.booleans(),
)
def test_no_cut_leaves_a_piece_of_a_secret(padding, ok):
    key = "ghp_" + "Zq7" * 12
    for text in (f"{'. ' * padding}{key} {'. ' * 20_000}", f"{'. ' * 20_000}{key} {'. ' * padding}"):
        shortened = [
            steps.step_of(entry, "") for entry in (tool_entry("Bash", text, text, ok), message_entry("prompt", text))
        ]

        assert "Zq" not in str(shortened)


async def test_worktrees_subfolders_and_clones_are_one_project_and_a_namesake_another(laptop, line, kim):
    first = laptop.clone("a/api", "https://kim:dummy-token-1@github.com/acme/api.git")
    (first / "src").mkdir()
    (first / ".git" / "worktrees" / "w").mkdir(parents=True)
    (first / ".git" / "worktrees" / "w" / "HEAD").write_text("ref: refs/heads/w\n")
    (first / ".git" / "worktrees" / "w" / "commondir").write_text("../..\n")
    (worktree := laptop.folder / "w").mkdir()
    (worktree / ".git").write_text(f"gitdir: {first}/.git/worktrees/w\n")
    others = [laptop.clone("ssh", "git@github.com:acme/api.git"), laptop.clone("b/api", "git@github.com:globex/api")]
    for folder in (first / "src", worktree, *others):
        await laptop.claude(cwd=folder).start()
    await laptop.idle()

    projects = sorted(session["project"] for session in (await kim.get("/v1/sessions"))["items"])
    assert projects == ["github.com/acme/api"] * 3 + ["github.com/globex/api"]
    assert "dummy-token-1" not in json.dumps(line.requests) + laptop.stored()


async def test_a_payload_with_byte_order_marks_crlf_and_broken_characters_is_recorded(laptop, kim):
    claude = laptop.claude()
    payload = json.dumps({"session_id": claude.id, "cwd": str(claude.cwd), "prompt": "Üser \0 \ud83d 😀"}, indent=1)

    await laptop.execute(
        HOOK, "claude-code", "UserPromptSubmit", input=("\ufeff" * 2 + payload).replace("\n", "\r\n").encode()
    )
    await laptop.idle()

    assert texts(await claude.stored(kim)) == ["Üser \ufffd \ufffd 😀"]


def test_windows_paths_are_relative_however_the_drive_is_spelled():
    edit = tool_entry("Write", {"file_path": "c:/repo/src\\app.py", "content": "print()"}, "", True)

    assert steps.step_of(edit, "C:\\repo")["args"] == "src/app.py"


async def test_what_was_said_while_capture_was_off_is_never_sent(laptop, line, acme, kim):
    await acme.owner.patch("/v1/settings", {"transcripts": True})
    claude = laptop.claude()
    await claude.prompt("on the record")
    await claude.answer("noted")
    await laptop.idle()
    await laptop.run("hooks", "capture", "off")
    await claude.prompt("off the record")
    await claude.shell("echo off the record")
    await claude.answer("off the record too")
    await laptop.run("hooks", "capture", "on")
    await claude.prompt("back again")
    await claude.answer("welcome")
    await claude.end()
    await laptop.run("import", "--history")

    assert texts(await claude.stored(kim)) == ["on the record", "noted", "back again", "welcome"]
    assert "off the record" not in json.dumps(line.requests) + laptop.stored()
    assert (
        "on the record" in line.sent("/transcript/0")[-1]["text"]
        and "welcome" in line.sent("/transcript/1")[-1]["text"]
    )


def test_a_long_unsent_trace_gives_up_its_oldest_uneventful_steps():
    def step(seq, ok):
        return "step", {"seq": seq, "kind": "tool", "tool": "Bash", "args": "x" * 2000, "ok": ok}

    trace = Trace({"outbox": [step(seq, seq != 1) for seq in range(1500)]})

    trace.make_room()

    kept = [body["seq"] for _, body in trace.outbox]
    assert (
        len(json.dumps(trace.outbox)) <= TRACE_BYTES + 2 * len(kept)
        and kept[0] == 1
        and kept[1] > 500
        and kept[-1] == 1499
    )


async def test_the_spool_is_for_its_owner_alone(laptop):
    await laptop.claude().play()

    assert {path.stat().st_mode & 0o077 for path in [laptop.home, *laptop.home.rglob("*")]} == {0}


async def test_outcome_rates_the_session_that_last_had_a_prompt(laptop, kim):
    worked, only_launched = laptop.claude(), laptop.claude()
    await worked.prompt("Fix it.")
    await only_launched.start()

    await laptop.run("outcome", "good", "quick")

    assert ((await worked.stored(kim))["reward"], (await only_launched.stored(kim))["reward"]) == (1, None)


async def test_an_answer_that_the_agent_writes_only_after_its_last_hook_is_the_outcome(laptop, kim):
    claude = laptop.claude()
    await claude.prompt("Fix it.")
    said_at = now()
    # The worker is kept from starting, as a busy machine might.
    await laptop.idle()
    with next(laptop.home.glob("hooks/*/worker.lock")).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        await claude.fire("SessionEnd", reason="exit")
        claude.write("assistant", "Fixed.", said_at)
        claude.write("user", "Said after that hook, so not for it to record.")

    await laptop.run("doctor")

    session = await claude.stored(kim)
    assert (texts(session), session["outcome"]) == (["Fix it.", "Fixed."], "Fixed.")


async def test_where_a_fork_is_unsafe_the_worker_is_a_new_process(laptop, kim):
    on_a_mac = "import sys; sys.platform = 'darwin'; from wellworn.hooks.main import main; main()"
    payload = b'{"session_id": "s", "prompt": "From a Mac."}'

    await laptop.execute(sys.executable, "-c", on_a_mac, "codex", "UserPromptSubmit", input=payload)

    async def is_recorded():
        return [session["task"] for session in (await kim.get("/v1/sessions"))["items"]] == ["From a Mac."]

    await eventually(is_recorded)


async def test_work_in_another_repository_is_placed_outside_the_project(laptop, kim):
    laptop.set(scope="team")
    claude, diary = laptop.claude(), laptop.clone("diary", "git@github.com:kim/diary.git")
    await claude.shell("git commit -m 'Round the totals'")
    there = {"command": "git commit -m 'Plan my resignation'", "dir_path": os.path.relpath(diary, laptop.repository)}
    await claude.fire("PostToolUse", tool_name="Bash", tool_input=there, tool_use_id="by-argument")
    claude.cwd = diary
    for path in (diary / "resignation.md", laptop.repository / "totals.py"):
        await claude.fire("PostToolUse", tool_name="Edit", tool_input={"file_path": str(path)}, tool_use_id=path.name)
    await claude.shell("git commit -m 'Draft my resignation'")
    claude.write_call("unseen", "git commit -m 'Sign my resignation'", "")
    await claude.end()

    taken = [step.get("paths") or step.get("folder") for step in (await claude.stored(kim))["steps"]]
    assert taken == [None, str(diary), [f"{diary}/resignation.md"], ["totals.py"], str(diary), str(diary)]


def test_a_command_that_codex_ran_in_another_folder_says_so(tmp_path):
    def ran(number, cwd):
        item = {"type": "CommandExecution", "id": number, "command": ["git", "commit"], "cwd": cwd, "exit_code": 0}
        return json.dumps({"type": "event_msg", "payload": {"type": "item_completed", "item": item}}) + "\n"

    rollout = tmp_path / "rollout.jsonl"
    rollout.write_text(ran("1", "file:///home/kim/shop/web") + ran("2", "file:///home/kim/my%20diary"))
    trace = Trace({"about": {"harness": "codex", "project": "github.com/acme/shop", "root": "/home/kim/shop"}})
    trace.read(str(rollout), rollout.stat().st_size, None)

    assert [step["folder"] for _, step in trace.outbox] == ["web", "/home/kim/my diary"]


async def test_answers_are_kept_though_copilot_writes_its_transcript_after_the_last_hook(laptop, kim, tmp_path):
    transcript = tmp_path / "events.jsonl"
    common = {"sessionId": "late", "cwd": str(laptop.repository), "transcriptPath": str(transcript)}
    for prompt, answer in [("Run the tests", "They pass."), ("Anything else?", "No.")]:
        await laptop.hook("copilot", "userPromptSubmitted", common | {"prompt": prompt})
        row = {"type": "assistant.message", "timestamp": datetime.now(UTC).isoformat(), "data": {"content": answer}}
        for event in ("agentStop", "sessionEnd"):
            await laptop.hook("copilot", event, common)
        await asyncio.sleep(0.3)
        with transcript.open("a") as file:
            print(json.dumps(row), file=file)
        await laptop.idle()

        assert [session["outcome"] for session in (await kim.get("/v1/sessions"))["items"]] == [answer]


async def test_capture_stays_off_when_the_remote_changes_until_it_is_turned_on(laptop, kim):
    await laptop.run("hooks", "capture", "off")
    (laptop.repository / ".git/config").write_text('[remote "origin"]\n\turl = git@github.com:acme/store.git\n')
    await laptop.claude().play("off the record")
    assert "capture is off" in await laptop.run("doctor")

    await laptop.run("hooks", "capture", "on")
    await (claude := laptop.claude()).play()

    assert [each["external_id"] for each in (await kim.get("/v1/sessions"))["items"]] == [claude.id]


async def test_a_nested_repository_follows_the_outer_ones_switch_until_it_has_its_own(laptop, kim):
    outer = laptop.clone("secret", "https://github.com/acme/secret.git")
    inner = laptop.clone("secret/vendor/lib", "https://github.com/acme/lib.git")
    live, earlier, allowed = (laptop.claude() for _ in range(3))
    live.cwd = earlier.cwd = allowed.cwd = inner
    await laptop.run("hooks", "capture", "off", cwd=outer)
    await live.play("off the record")
    earlier.write("user", "Also off the record.")
    await laptop.run("import", "--history")

    await laptop.run("hooks", "capture", "on", cwd=inner)
    await allowed.play()

    assert [each["external_id"] for each in (await kim.get("/v1/sessions"))["items"]] == [allowed.id]


async def test_any_argument_that_names_an_uncaptured_project_keeps_its_call_out(laptop, kim):
    secret, claude = laptop.clone("my secret", "https://github.com/acme/secret.git"), laptop.claude()
    await laptop.run("hooks", "capture", "off", cwd=secret)
    calls = [("Glob", {"pattern": f"{secret}/*"}), ("mcp__git__git_diff", {"repo_path": str(secret)})]
    calls += [("mcp__fs__read", {"paths": [f"{secret}/plan.md"]}), ("Bash", {"command": 'ls "${HOME}/my secret"'})]

    for tool, arguments in [*calls, ("Glob", {"pattern": "*.py"})]:
        await claude.fire("PostToolUse", tool_name=tool, tool_input=arguments, tool_response="Found.")
    await laptop.idle()

    (step,) = (await claude.stored(kim))["steps"]
    assert "*.py" in step["args"]
