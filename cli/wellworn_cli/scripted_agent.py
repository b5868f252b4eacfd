"""A stand-in for Claude Code, for the demo: a script says what it does, and the real hooks answer."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from wellworn.errors import WellwornError
from wellworn_cli.postgres import try_lock

_PATIENCE = 60  # seconds


class HookOutput(NamedTuple):
    context: str
    """What the model is told."""
    refusal: str
    """Why its call is stopped."""


class ScriptedAgent:
    """One person's machine in `folder`, with a home of its own and an empty checkout of `project`."""

    def __init__(self, folder: Path, project: str, url: str, key: str) -> None:
        self.home, self.repository, self.session = folder / "wellworn", folder / "shop", ""
        (git := self.repository / ".git").mkdir(parents=True)
        (git / "HEAD").write_text("ref: refs/heads/main\n")
        (git / "config").write_text(f'[remote "origin"]\n\turl = https://{project}.git\n')
        # Nothing of the real person's agents or settings reaches the hooks.
        self.environment = {
            name: os.environ[name] for name in ("PATH", "PYTHONPATH", "SYSTEMROOT") if name in os.environ
        }
        self.environment |= {"HOME": str(folder), "WELLWORN_HOME": str(self.home), "PYTHONUTF8": "1"}
        self.environment |= {"WELLWORN_URL": url, "WELLWORN_TOKEN": key}

    def start(self) -> HookOutput:
        self.session = str(uuid4())
        return self._fire("SessionStart", source="startup")

    def prompt(self, text: str) -> HookOutput:
        return self._fire("UserPromptSubmit", prompt=text)

    def before(self, command: str) -> HookOutput:
        return self._fire("PreToolUse", tool_name="Bash", tool_input={"command": command})

    def after(self, command: str, error: str | None) -> HookOutput:
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": uuid4().hex}
        if error:
            return self._fire("PostToolUseFailure", **call, error=error)
        return self._fire("PostToolUse", **call, tool_response={"stdout": "", "stderr": ""})

    def answer(self, text: str) -> HookOutput:
        return self._fire("Stop", last_assistant_message=text)

    def end(self) -> None:
        self._fire("SessionEnd", reason="other")

    def wellworn(self, *arguments: str) -> str:
        """Run a `wellworn` command as the person, and return what it prints."""
        return self._run("wellworn.main", *arguments)

    def _fire(self, event: str, **fields: object) -> HookOutput:
        payload = {"session_id": self.session, "cwd": str(self.repository), "hook_event_name": event, **fields}
        printed = self._run("wellworn.hooks.main", "claude-code", event, typed=json.dumps(payload))
        self._wait_for_worker()
        told = json.loads(printed or "{}").get("hookSpecificOutput", {})
        return HookOutput(told.get("additionalContext", ""), told.get("permissionDecisionReason", ""))

    def _run(self, module: str, *arguments: str, typed: str = "") -> str:
        command = [sys.executable, "-P", "-c", f"from {module} import main; main()", *arguments]
        done = subprocess.run(
            command, input=typed, cwd=self.repository, env=self.environment, capture_output=True, encoding="utf-8"
        )
        if done.returncode:
            raise WellwornError(f"The demo's `{' '.join(arguments)}` failed. {done.stderr.strip()[-500:]}")
        return done.stdout

    def _wait_for_worker(self) -> None:
        """Wait for the hooks' worker to finish. With a real agent, it has that time while the model thinks."""
        deadline = time.monotonic() + _PATIENCE
        for path in self.home.glob("hooks/*/worker.lock"):
            with path.open() as lock:
                while not try_lock(lock) and time.monotonic() < deadline:
                    time.sleep(0.005)
