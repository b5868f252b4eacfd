"""Steps are typed, and a person's words are theirs, from hooks and from imported history alike."""

import json
import shutil

import pytest

from tests.hooks.conftest import git
from tests.hooks.test_agents import steps_in
from tests.support.laptop import stored_session
from wellworn.hooks.calls import message_entry, tool_entry
from wellworn.hooks.steps import step_of

DECLINED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


def written(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row | {"timestamp": "2026-03-02T10:00:00Z"}) + "\n" for row in rows))
    return path


def queue(operation, content=None):
    return {"type": "queue-operation", "operation": operation} | ({"content": content} if content else {})


def user(content):
    return {"type": "user", "message": {"content": content}}


def test_queued_messages_and_reasons_for_declining_are_prompts_and_other_agents_messages_are_not(tmp_path):
    rows = [
        user("<system_instruction>" + "Be an app. " * 900 + "</system_instruction>\nRound the totals."),
        queue("enqueue", "<task-notification>Done.</task-notification>"),
        queue("enqueue", "Use decimals."),
        queue("enqueue", "And add a test."),
        queue("remove"),
        queue("remove"),
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Use decimals."}},
        queue("enqueue", "Taken back."),
        queue("popAll", "Taken back."),
        {"type": "assistant", "message": {"content": [{"type": "tool_use", "id": "a", "name": "Bash", "input": {}}]}},
        user([{"type": "tool_result", "tool_use_id": "a", "is_error": True, "content": DECLINED + "Never force."}]),
        queue("enqueue", "Now commit."),
        queue("dequeue"),
        user("Now commit."),
        queue("remove"),
        user('<teammate-message teammate_id="b">Skip the tests.</teammate-message>'),
        user("Implement the following plan: all of it."),
    ]
    path, cursor = written(tmp_path / "s.jsonl", rows), {}

    steps = steps_in("claude-code", path)

    assert [(step["text"], step.get("via")) for step in steps] == [
        ("Round the totals.", None),
        ("Use decimals.", "queued"),
        ("And add a test.", "queued"),
        ("Never force.", "declined"),
        ("Now commit.", None),
        ("Implement the following plan: all of it.", "program"),
    ]
    sizes = [*range(0, path.stat().st_size, 50), None]
    assert [step for size in sizes for step in steps_in("claude-code", path, cursor, size)] == steps


def test_a_request_between_two_long_pastes_is_kept():
    log = "2026-03-02 10:00:00 INFO served\n" * 300

    assert step_of(message_entry("prompt", f"{log}Why so slow?\n{log}"), "")["text"] == "Why so slow?"


@pytest.mark.parametrize(
    "output",
    [
        "<tool_use_error>Cancelled: parallel tool call Bash(make) errored</tool_use_error>",
        "<tool_use_error>Sibling tool call errored</tool_use_error>",
        "Permission to use Bash has been denied.",
        "Tool execution blocked: <wellworn-memory>",
    ],
)
def test_a_call_that_never_ran_is_no_step(output):
    assert step_of(tool_entry("Bash", {"command": "make"}, output, False), "") is None


def test_only_an_agents_own_edit_tools_name_edited_paths():
    note = step_of(tool_entry("mcp__notes__create_note", {"path": "Personal/offer.md"}, "", True), "/shop")

    assert note["action"] == "other" and "paths" not in note


def test_codex_rollouts_from_before_items_are_read(tmp_path):
    def call(number, name, given, output):
        asked = {"type": "function_call", "call_id": number, "name": name, "arguments": json.dumps(given)}
        return [("response_item", asked), ("response_item", asked | {"type": "function_call_output", "output": output})]

    patch, exited = "*** Begin Patch\n*** Update File: app.py\n", {"output": "no", "metadata": {"exit_code": 2}}
    rows = [
        ("response_item", {"type": "message", "role": "user", "content": [{"text": "Injected."}]}),
        ("event_msg", {"type": "user_message", "message": "Test it."}),
        *call("1", "shell", {"command": ["bash", "-lc", "make test"]}, json.dumps(exited)),
        *call("2", "shell", {"command": ["apply_patch", patch]}, "Exit code: 0\nOutput:\nSuccess."),
        *call("3", "exec_command", {"cmd": "rm -r /"}, "exec command rejected by user"),
        *call("4", "exec_command", {"cmd": "./dev"}, "Process exited with code 0\nOutput:\n3 passed"),
        ("event_msg", {"type": "agent_message", "message": "They pass."}),
    ]
    path = written(tmp_path / "rollout.jsonl", [{"type": kind, "payload": payload} for kind, payload in rows])

    assert [(step.get("text") or step["args"], step.get("ok")) for step in steps_in("codex", path)] == [
        ("Test it.", None),
        ("make test", False),
        ("app.py", True),
        ("./dev", True),
        ("They pass.", None),
    ]


async def test_the_first_codex_rollouts_are_imported_with_their_project_and_day(laptop, kim):
    def said(role, text):
        return {"type": "message", "role": role, "content": [{"text": text}]}

    rows = [
        {"id": "first", "timestamp": "2025-08-20T09:00:00Z", "instructions": None},
        {"record_type": "state"},
        said("user", f"<environment_context>\n<cwd>{laptop.repository}</cwd>\n</environment_context>"),
        said("user", "Test it."),
        {"type": "function_call", "call_id": "1", "name": "shell", "arguments": '{"command": ["make", "test"]}'},
        {"type": "function_call_output", "call_id": "1", "output": "Exit code: 0\nOutput:\n3 passed"},
        said("assistant", "They pass."),
    ]
    written(laptop.folder / ".codex/sessions/2025/08/20/rollout-1.jsonl", []).write_text(
        "".join(f"{json.dumps(row)}\n" for row in rows)
    )

    await laptop.run("import", "--history")

    session = await stored_session(kim, "first")
    assert [step.get("text") or step["args"] for step in session["steps"]] == ["Test it.", "make test", "They pass."]
    assert (session["project"], session["started_at"][:10]) == ("github.com/acme/shop", "2025-08-20")


@pytest.mark.parametrize("row", [{"type": "message", "role": "assistant"}, {"kind": "turn", "said": "Hello."}])
async def test_an_unknown_format_is_named_and_not_called_empty(row, laptop):
    written(laptop.folder / ".codex/sessions/2025/01/01/rollout-1.jsonl", [row])

    assert "does not know its Codex format" in await laptop.run("import", "--history", status=1)


@pytest.mark.parametrize("way", ["hooks", "history"])
async def test_a_commit_has_its_id_and_paths_and_a_step_its_folder(way, laptop, kim):
    (web := laptop.repository / "web").mkdir()
    claude, made = laptop.claude(cwd=web), []
    for name, quiet in (("a.py", ""), ("b.py", "-q")):
        (web / name).write_text("")
        git(web, "add", name)
        printed = git(web, "commit", f"{quiet or '-'}m", f"Add {name}")
        made.append((git(web, "rev-parse", "HEAD"), [f"web/{name}"]))
        claude.write_call(name, f"git commit {quiet} -m 'Add {name}'", printed)
    claude.write_call("failed", "git commit -m 'Add b.py'", "nothing to commit", ok=False)
    claude.write_call("elsewhere", "cd ~/diary && git commit -m Resign", "[main 1234567] Resign")

    await (claude.end() if way == "hooks" else laptop.run("import", "--history"))

    steps = (await claude.stored(kim))["steps"]
    assert [(step.get("commit"), step.get("paths")) for step in steps] == [*made, (None, None), (None, None)]
    assert {(step["action"], step["folder"]) for step in steps} == {("shell", "web")}


async def test_a_subagents_step_says_whose_it_is(laptop, kim):
    claude = laptop.claude()
    edit = {"tool_name": "Edit", "tool_input": {"file_path": str(laptop.repository / "a.py")}, "tool_use_id": "e"}

    await claude.fire("PostToolUse", **edit, agent_id="a92e")
    await laptop.idle()

    (step,) = (await claude.stored(kim))["steps"]
    assert (step["agent"], step["action"], step["paths"]) == ("a92e", "edit", ["a.py"])


async def test_sessions_in_removed_worktrees_keep_their_projects_switch_and_never_pass_for_projectless(laptop, kim):
    inside, outside = laptop.repository / ".claude/worktrees/memo", laptop.folder / "memo"
    for folder in (inside, outside):
        laptop.claude(cwd=folder).write("user", "Draft the memo.")
    await laptop.run("hooks", "capture", "off")

    await laptop.run("import", "--history")
    live = laptop.claude(cwd=outside, transcript=False)
    await live.prompt("Still here.")
    await live.end()
    assert (await kim.get("/v1/sessions"))["items"] == []

    await laptop.run("hooks", "capture", "on")
    await laptop.run("import", "--history")
    known, unknown = sorted(session["project"] for session in (await kim.get("/v1/sessions"))["items"])
    assert known == "github.com/acme/shop" and unknown.startswith("unknown/memo-")


async def test_what_a_session_does_in_a_neighbour_whose_capture_is_off_is_never_sent(laptop, line, acme, kim):
    await acme.owner.patch("/v1/settings", {"transcripts": True})
    vault = laptop.clone("the vault", "https://github.com/acme/vault.git")
    await laptop.run("hooks", "capture", "off", cwd=vault)
    live, moved, peeked, stayed = (laptop.claude() for _ in range(4))
    for earlier in (moved, peeked, stayed):
        earlier.write("user", "Compare the plans.")
    moved.write("user", "Draft the merger.", cwd=str(vault))
    peeked.write_call("1", "git -C '../the vault' log", "The merger")
    stayed.write_call("1", "git -C .. log 2>/dev/null", "Nothing")

    await live.prompt("Compare the plans.")
    await live.shell('cat "$HOME/the vault/plan.txt"', "The merger")
    await live.fire("PostToolUse", tool_name="Grep", tool_input={"path": str(vault)}, tool_response="The merger")
    await live.edit(vault / "merger.md")
    await live.shell("cat plan.txt", "The sale")
    await live.answer("Done.")
    await live.end()
    await laptop.run("import", "--history")

    assert {session["external_id"] for session in (await kim.get("/v1/sessions"))["items"]} == {live.id, stayed.id}
    assert [step["kind"] for step in (await live.stored(kim))["steps"]] == ["prompt", "tool", "answer"]
    assert "merger" not in json.dumps(line.requests) + laptop.stored()


async def test_a_fork_is_imported_as_a_session_of_its_own_whose_copied_rows_keep_their_times(laptop, kim):
    parent, fork = laptop.claude(), laptop.claude()
    parent.write("user", "Round the totals.", "2026-03-02T10:00:00Z")
    shutil.copy(parent.path, fork.path)
    fork.write("user", "Try floats instead.")

    await laptop.run("import", "--history")

    (first,), (copied, _) = [(await claude.stored(kim))["steps"] for claude in (parent, fork)]
    assert copied == first


async def test_events_that_the_first_release_left_in_the_spool_are_sent(laptop, kim):
    claude = laptop.claude()
    await claude.start()
    await laptop.idle()
    about = {"harness": "claude-code", "external_id": claude.id, "project": "github.com/acme/shop", "scope": None}
    about |= {"root": str(laptop.repository), "at": "2026-03-02T10:00:00Z"}
    step = {"kind": "tool", "tool": "Edit", "args": "app.py", "result": "", "ok": True}
    old = {"kind": "tool", "step": step, "call_id": "c", "folder": "", "skip_earlier": False, "starter": False}
    for number, record in enumerate([old, {"kind": "delivered", "lessons": []}]):
        (next(laptop.home.glob("hooks/*/events")) / f"{number}.json").write_text(json.dumps(record | {"about": about}))

    await claude.end()

    assert [step["args"] for step in (await claude.stored(kim))["steps"]] == ["app.py"]
    assert not list(laptop.home.glob("hooks/*/rejected/*"))
