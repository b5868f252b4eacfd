"""The form for the figures: the real hooks, spool and worker, against a real server.

To spare an interpreter for each event, the hook's handler is called in this process, and the worker runs when the hook
wakes it instead of beside it. So the replay measures what is served, and not whether a slow server's answer is late.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

from benchmarks.recall.systems import Wellworn
from benchmarks.replay.scores import Delivery, Replayed
from benchmarks.replay.sessions import text_of
from wellworn import Client
from wellworn.errors import WellwornError
from wellworn.hooks import main, respond
from wellworn.hooks.agents import agent_named
from wellworn.hooks.callers import caller_of
from wellworn.hooks.record_lesson import record_lesson
from wellworn.hooks.spool import Spool
from wellworn.hooks.worker import work
from wellworn.settings import Settings
from wellworn.trace.shell import paths_in
from wellworn_app.sessions.digest import in_repository
from wellworn_cli.throwaway import wait_until_learned

_ORG, _OWNER, _HARNESS = "replay", "owner@example.com", "claude-code"
# The headings that follow the lessons in what a hook prints.
_NOT_LESSONS = ("Key facts", "Memories")


def replay(sessions, recorded, llm_url, llm_model, share=False):
    model = {"URL": llm_url, "MODEL": llm_model, "KEY": os.environ.get("WELLWORN_LLM_KEY")}
    settings = {f"WELLWORN_LLM_{name}": value for name, value in model.items() if value and llm_url}
    with (
        tempfile.TemporaryDirectory(prefix="wellworn-") as folder,
        Wellworn.started(Path(folder, "server"), mode=(), WELLWORN_RATE_LIMIT="0", **settings) as server,
        patch.object(respond, "wake_worker", lambda spool: _work(spool) if spool.questions.names() else None),
    ):
        url = f"http://127.0.0.1:{server.port}"
        owner, keys = _team(url, Path(folder, "server", "wellworn"), sessions)
        results, files = [], defaultdict(set)
        for session in sessions:
            with _machine(Path(folder, session.person).resolve(), url, keys[session.person]) as home:
                agent = Agent(session, home)
                _check_out(agent.checkout, session.remote, files[session.remote])
                results.append(agent.run(recorded.get((session.project, session.number), ())))
                files[session.remote] |= agent.files_named()
                wait_until_learned(owner, 3600)
                if share:
                    _share_inbox()
        return results


class Agent:
    """Does what Claude Code would: it grows the transcript, calls the hooks and takes in what they print."""

    def __init__(self, session, home):
        self.session, self.result = session, Replayed(session)
        self.root, self.events = session.events()
        self.checkout = home / hashlib.sha256(self.root.encode()).hexdigest()[:8] / session.remote.rpartition("/")[2]
        self.transcript = home / f"{session.id}.jsonl"
        self.registered = dict(agent_named(_HARNESS).events)
        self.step, self.cwd, self.rested_on = -1, self.root, set()

    def run(self, calls):
        self.transcript.touch()
        self.hook("SessionStart", source="startup")
        for event in self.events:
            self.step, self.cwd = event.step, event.cwd or self.cwd
            self.play(event)
        for call in calls:
            self.record(call)
        self.hook("SessionEnd", reason="other")
        self.transcript.unlink()
        return self.result

    def play(self, event):
        call = event.call or {}
        tool = {"tool_name": call.get("name"), "tool_input": call.get("input"), "tool_use_id": call.get("id")}
        tool |= {"agent_id": "subagent"} if event.in_subagent else {}
        if event.kind == "prompt" and not event.via:
            self.hook("UserPromptSubmit", prompt=event.text)
        elif event.kind == "compact":
            self.hook("PreCompact", trigger="auto")
        elif event.kind == "tool" and event.ok:
            self.edit(call.get("input") or {})
            response = event.row.get("toolUseResult") if event.row else None
            self.hook("PostToolUse", **tool, tool_response=response or {"stdout": event.text})
        elif event.kind == "tool":
            self.hook("PostToolUseFailure", **tool, error=event.text)
        if event.row:
            # The hooks compare the transcript's times with their own.
            row = event.row | {"timestamp": datetime.now(UTC).isoformat(), "sessionId": self.session.id}
            with self.transcript.open("a") as file:
                file.write(self.moved(row) + "\n")
        if event.kind == "call":
            self.hook("PreToolUse", **tool)
        elif event.kind == "stop":
            self.hook("Stop", last_assistant_message=event.text, stop_hook_active=False)
        elif event.kind == "compact":
            self.result.compactions.append(self.step)
            self.hook("SessionStart", source="compact")

    def hook(self, name, **fields):
        if name not in self.registered:
            return
        if (cwd := Path(json.loads(self.moved(self.cwd))).resolve()).is_relative_to(self.checkout):
            cwd.mkdir(parents=True, exist_ok=True)
        about = {"session_id": self.session.id, "transcript_path": str(self.transcript), "cwd": self.cwd}
        shown = main._handle(_HARNESS, name, self.moved(about | {"hook_event_name": name} | fields)) or {}
        if self.registered[name] in ("turn", "end"):
            _work(Spool(Settings()))
        specific = shown.get("hookSpecificOutput", {})
        context = text_of(
            [specific.get("additionalContext"), specific.get("permissionDecisionReason"), shown.get("reason")]
        )
        self.result.bytes += len(context.encode(errors="replace"))
        is_lesson = True
        for line in context.splitlines():
            if line.startswith(_NOT_LESSONS):
                is_lesson = False
            elif is_lesson and line.startswith("- "):
                self.result.lessons.append(Delivery(self.step, name, line))

    def edit(self, given):
        """Checks read the working tree, so an edit leaves a changed file there."""
        text = given.get("content") or given.get("new_string")
        path = Path(json.loads(self.moved(given.get("file_path") or "/"))).resolve()
        if (
            isinstance(text, str)
            and path.is_relative_to(self.checkout)
            and ".git" not in path.parts
            and not path.is_dir()
        ):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8", "replace")

    def files_named(self):
        """Those of the repository that recorded lessons, and calls which worked, have named."""
        inputs = (event.call.get("input") or {} for event in self.events if event.kind == "tool" and event.ok)
        named = (path for each in inputs for path in (each.get("file_path"), *paths_in(each.get("command", ""))))
        relative = {path.removeprefix(f"{self.root}/") for path in named if path} | self.rested_on
        return {path for path in relative if in_repository(path) and not path.startswith(".git")}

    def record(self, call):
        """As the MCP bridge takes the call. Answers what the agent is told."""
        lesson, settings = json.loads(self.moved(call["lesson"])), Settings()
        self.rested_on.update(lesson.get("paths", ()))
        self.hook("PreToolUse", tool_name="mcp__wellworn__record_lesson", tool_input=lesson, tool_use_id="record")
        try:
            return record_lesson(settings, caller_of(Spool(settings), lesson, self.session.remote), lesson)
        except WellwornError as error:
            print(f"Session {self.session.number}: {lesson['text']!r}: {error}")
            return str(error)

    def moved(self, value):
        """As JSON, with the paths of the replay's checkout."""
        return json.dumps(value).replace(json.dumps(self.root)[1:-1], json.dumps(str(self.checkout))[1:-1])


def _share_inbox():
    with Client() as client:
        for lesson in client.request("GET", "/v1/lessons", params={"inbox": "true", "scope": "mine"})["items"]:
            if lesson["state"] == "active":
                client.request("POST", f"/v1/lessons/{lesson['id']}/share", json={})


def _team(url, home, sessions):
    """The owner's client, and a key for each person. Their team shares the projects."""

    def operator(*words):
        command = [Path(sys.executable).with_name("wellworn"), "operator", *words]
        return subprocess.check_output(
            command, env={"PATH": os.environ["PATH"], "WELLWORN_HOME": str(home)}, text=True
        ).strip()

    operator("create-org", _ORG, "--owner", _OWNER)
    owner, keys = Client(url, token=operator("create-key", _ORG, _OWNER), timeout=300), {}
    for remote in {session.remote for session in sessions}:
        owner.request("POST", "/v1/teams/general/projects", json={"project": remote})
    for person in {session.person for session in sessions}:
        operator("add-member", _ORG, f"{person}@example.com")
        keys[person] = operator("create-key", _ORG, f"{person}@example.com")
    return owner, keys


@contextmanager
def _machine(home, url, key):
    """One person's home and sign-in. The checkout's files are empty, so it has no guides to read."""
    home.mkdir(exist_ok=True)
    settings = {"HOME": home / ".wellworn", "URL": url, "TOKEN": key, "STARTER": "off"}
    variables = {f"WELLWORN_{name}": str(value) for name, value in settings.items()}
    with patch.dict(os.environ, variables, HOME=str(home), CLAUDE_CONFIG_DIR=str(home / ".claude")):
        yield home


def _check_out(folder, remote, files):
    """With an empty file for each that earlier sessions named, so that no lesson's files seem to be gone."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for path in sorted(files, reverse=True):
        with suppress(OSError):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).touch()
    author = ["-c", "user.name=Replay", "-c", f"user.email={_OWNER}"]
    for words in (
        ["init", "-qb", "main", "--template="],
        ["remote", "add", "origin", f"https://{remote}.git"],
        ["add", "."],
        [*author, "commit", "-qm", "Begin", "--allow-empty"],
    ):
        subprocess.run(["git", "-C", folder, *words], check=True)


def _work(spool):
    for _ in range(5):
        os.close(spool.open("wake"))
        lock = spool.worker_lock()
        lock.acquire(60)
        work(spool, lock)
        if not (problem := spool.read("problem.json")):
            return
        print(f"The worker reports: {problem['message']}", file=sys.stderr)
        time.sleep(1)
    raise RuntimeError("The worker cannot reach the server, so the figures would be wrong.")
