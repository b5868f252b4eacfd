"""Each agent's recorded payloads and transcripts give the same trace."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.laptop import stored_session
from wellworn.hooks.agents import HARNESSES, agent_named
from wellworn.hooks.entries import read_entries
from wellworn.hooks.steps import step_of

SAMPLES = Path(__file__).with_name("samples")
FAILING = 'echo "1 test failed" >&2; exit 3'
WORK = [
    {"kind": "tool", "tool": "Bash", "action": "shell", "args": "cat app.py", "result": 'print("helo")', "ok": True},
    {"kind": "tool", "tool": "Bash", "action": "shell", "args": FAILING, "result": "1 test failed", "ok": False},
]
PLAYS = {
    "claude-code": "SessionStart UserPromptSubmit PostToolUse PostToolUseFailure PostToolUse.edit Stop SessionEnd",
    "codex": "SessionStart UserPromptSubmit PostToolUse PostToolUse.shell-failed PostToolUse.edit Stop SessionEnd",
    "gemini": "SessionStart BeforeAgent AfterTool AfterTool.shell-failed AfterTool.edit AfterAgent SessionEnd",
    "copilot": (
        "sessionStart userPromptSubmitted postToolUse postToolUse.shell-failed postToolUse.edit agentStop sessionEnd"
    ),
}


def sample(harness, name):
    return json.loads((SAMPLES / harness / f"{name}.json").read_text())


def steps_in(harness, path, cursor=None, size=None):
    found = read_entries(agent_named(harness).reader(), str(path), {} if cursor is None else cursor, size)
    return [step for entry in found if (step := step_of(entry, "/home/dev/shop"))]


def plain(steps):
    return [{key: value for key, value in step.items() if key not in ("seq", "at")} for step in steps]


@pytest.mark.parametrize("harness", PLAYS)
def test_a_transcript_gives_what_was_said_and_done_and_nothing_injected(harness):
    steps = steps_in(harness, SAMPLES / harness / "transcript.jsonl")

    assert steps[0] == {"kind": "prompt", "text": "Fix the greeting in app.py"}
    assert [step for step in steps if step["kind"] == "tool"][:2] == WORK
    assert [step["args"] for step in steps if step.get("tool") == "Edit"] == ["app.py"]
    assert steps.count({"kind": "answer", "text": "All done: the greeting is fixed."}) == 1
    for injected in ("Context from", "Look first", "Summary:", "local-command", "/compact"):
        assert injected not in str(steps)


def test_geminis_compaction_repeats_no_turn():
    steps = steps_in("gemini", SAMPLES / "gemini" / "transcript.compressed.jsonl")

    prompts = ["Fix the greeting in app.py", "second", "more", "after compress"]
    assert [step["text"] for step in steps[::2]] == prompts
    assert [step["kind"] for step in steps] == ["prompt", "answer"] * 4


@given(st.sampled_from(sorted(SAMPLES.glob("*/transcript*.jsonl"))), st.lists(st.integers(0, 28_000), max_size=6))
def test_a_transcript_read_as_it_grows_equals_one_read_whole(path, sizes):
    harness, cursor = path.parent.name, {}

    grown = [step for size in [*sorted(sizes), None] for step in steps_in(harness, path, cursor, size)]

    assert grown == steps_in(harness, path)


@pytest.mark.parametrize("harness", HARNESSES)
def test_rows_of_unknown_shapes_are_skipped(harness, tmp_path):
    rows = ["[]", "7", "not json", "{}", '{"type": "user", "message": null, "payload": 3, "data": [], "role": "user"}']
    (tmp_path / "odd.jsonl").write_text("\n".join(rows) + "\n")

    assert steps_in(harness, tmp_path / "odd.jsonl") == []


@pytest.mark.parametrize("harness", PLAYS)
@pytest.mark.thorough
async def test_payloads_and_transcript_together_record_each_step_once(harness, laptop, kim):
    here = str(laptop.repository)
    rows = (SAMPLES / harness / "transcript.jsonl").read_text().replace("/home/dev/shop", here).splitlines(True)
    first_turn = rows[: next(n for n, row in enumerate(rows) if "All done" in row) + 1]
    transcript = laptop.folder / "transcript.jsonl"
    shown = []
    for name in PLAYS[harness].split():
        payload = json.loads(json.dumps(sample(harness, name)).replace("/home/dev/shop", here))
        payload["transcriptPath" if harness == "copilot" else "transcript_path"] = str(transcript)
        if name in ("Stop", "AfterAgent", "agentStop"):
            transcript.write_text("".join(first_turn))
        elif harness == "codex" and "tool_use_id" in payload:
            # Codex has written the call, with the exit code that its payload lacks.
            last = next(n for n, row in enumerate(rows) if payload["tool_use_id"] in row and "item_completed" in row)
            transcript.write_text("".join(rows[: last + 1]))
        shown.append(await laptop.hook(harness, name.partition(".")[0], payload))
        await laptop.idle()

    session = await stored_session(kim, payload.get("session_id") or payload["sessionId"])
    in_transcript = [step for step in plain(session["steps"]) if step.get("tool") != "Edit"]
    transcript.write_text("".join(first_turn).replace(here, "/home/dev/shop"))
    expected = [step for step in steps_in(harness, transcript) if step.get("tool") != "Edit"]
    assert sorted(json.dumps(step, sort_keys=True) for step in in_transcript) == sorted(
        json.dumps(step, sort_keys=True).replace("/home/dev/shop", here) for step in expected
    )
    assert [step["args"] for step in session["steps"] if step.get("tool") == "Edit"] == ["app.py"]
    assert (session["harness"], session["project"]) == (harness, "github.com/acme/shop")
    assert session["outcome"] == "All done: the greeting is fixed." and session["ended_at"]
    (greeting,) = [output for output in shown if session["id"] in str(output)]
    assert list(greeting) == ["additionalContext" if harness == "copilot" else "hookSpecificOutput"]


async def test_cursor_from_its_documented_payloads_records_once_though_it_runs_claude_codes_hooks_too(laptop, kim):
    common = {"conversation_id": "c1", "cursor_version": "3.20.17", "workspace_roots": [str(laptop.repository)]}
    shell = {"tool_name": "Shell", "tool_input": {"command": "cat app.py"}}
    events = [
        ("sessionStart", "SessionStart", {"session_id": "c1", "composer_mode": "agent"}),
        ("beforeSubmitPrompt", "UserPromptSubmit", {"prompt": "Fix the greeting in app.py", "attachments": []}),
        ("postToolUse", "PostToolUse", shell | {"tool_output": '{"exitCode": 0, "stdout": "print(\\"helo\\")"}'}),
        ("postToolUseFailure", "", shell | {"tool_input": {"command": FAILING}, "error_message": "1 test failed"}),
        ("afterAgentResponse", "", {"text": "All done."}),
        ("sessionEnd", "SessionEnd", {"reason": "completed"}),
    ]
    shown = []
    for name, claudes_name, fields in events:
        payload = common | {"hook_event_name": name, "transcript_path": None} | fields
        shown.append(await laptop.hook("cursor", name, payload))
        if claudes_name:
            assert await laptop.hook("claude-code", claudes_name, payload) == {}
        await laptop.idle()

    (session,) = (await kim.get("/v1/sessions"))["items"]
    steps = plain((await stored_session(kim, "c1"))["steps"])
    assert steps == [
        {"kind": "prompt", "text": "Fix the greeting in app.py"},
        *WORK,
        {"kind": "answer", "text": "All done."},
    ]
    assert (session["harness"], session["project"]) == ("cursor", "github.com/acme/shop")
    assert sum(session["id"] in output.get("additional_context", "") for output in shown) == 1


@pytest.mark.parametrize(
    ("harness", "kind", "name"),
    [
        ("claude-code", "prompt", "claude-code/UserPromptSubmit.task-notification"),
        ("claude-code", "tool", "copilot/pascal-case-PostToolUse"),
        ("copilot", "prompt", "copilot/userPromptSubmitted.subagent"),
        ("copilot", "turn", "copilot/agentStop.subagent"),
        ("gemini", "compact", "gemini/PreCompress"),
    ],
)
def test_events_that_are_no_part_of_the_conversation_are_ignored(harness, kind, name):
    assert agent_named(harness).event(kind, sample(*name.split("/"))) is None


@pytest.mark.parametrize("harness", ["claude-code", "codex"])
def test_a_subagents_calls_belong_to_its_parents_session(harness):
    event = agent_named(harness).event("tool", sample(harness, "PostToolUse.subagent"))

    assert event.agent and event.session == sample(harness, "SessionStart")["session_id"]
    assert "01a2d535-ed47" not in event.transcript
