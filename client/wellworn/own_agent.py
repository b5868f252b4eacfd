"""The person's own Claude Code or Codex, run headless on this machine to answer the server's model requests.

It runs with no hooks, tools or saved session, so that its calls are never captured.
"""

import json
import os
import shutil
import subprocess
import tempfile
import time
import tomllib
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypedDict

import click
import msgspec

from wellworn import settings
from wellworn.errors import NotConfigured, WellwornError
from wellworn.hooks.agents import agent_named
from wellworn.redaction import redact

PROGRAMS = ("claude", "codex")
DAILY_CALLS = 40
_PATIENCE = 300  # seconds
# A session holds text that anyone may have written, so the model that reads it can reach nothing.
_CODEX_FEATURES = (
    *("hooks", "plugins", "apps", "memories", "multi_agent", "goals", "tool_suggest", "shell_tool", "unified_exec"),
    *("view_image", "image_generation", "browser_use", "computer_use"),
)


class ModelRequest(TypedDict):
    """A request for a model, as the server prepares it. The instructions hold the reply's schema too."""

    instructions: str
    material: str
    schema: dict[str, Any]
    tokens: int


class DailyCapReached(WellwornError):
    """Today's calls are used up."""


@dataclass(frozen=True)
class OwnAgent:
    program: str
    since: str
    """When the person chose it."""
    model: str | None = None
    daily_calls: int = DAILY_CALLS

    @classmethod
    def chosen(cls, program: str | None = None, model: str | None = None, daily_calls: int | None = None) -> "OwnAgent":
        """Load the saved choice of agent, with these overrides. `confirm` saves it."""
        try:
            saved = msgspec.convert(settings.read().get("reflect"), cls | None)
        except msgspec.ValidationError as error:
            raise NotConfigured(f"Mend or delete `reflect` in {settings.settings_file()}: {error}.") from None
        program = program or (saved.program if saved else "")
        if program not in PROGRAMS:
            raise NotConfigured("Choose the agent that is to read, with --with claude or --with codex.")
        if not shutil.which(program):
            raise NotConfigured(f"`{program}` is not on the PATH. Install it, or choose the other agent.")
        saved = saved or cls(program, datetime.now(UTC).isoformat())
        model = model or (saved.model if program == saved.program else None)
        return cls(program, saved.since, model, saved.daily_calls if daily_calls is None else daily_calls)

    def calls_left(self) -> int:
        return max(0, self.daily_calls - _calls_today(settings.read()))

    def cost(self, requests: list[ModelRequest]) -> str:
        tokens = round(sum(request["tokens"] for request in requests), -2)
        return (
            f"This takes {len(requests)} of today's {self.calls_left()} remaining calls to `{self.program}`: about "
            f"{tokens:,} tokens, and what it adds to each, on your own account."
        )

    def confirm(self, requests: list[ModelRequest], *, yes: bool) -> None:
        """Show the cost, ask unless `yes`, and keep the choice."""
        click.echo(self.cost(requests), err=True)
        if requests and not yes:
            click.confirm("Go on?", abort=True, err=True)
        settings.update(lambda saved: saved.update(reflect=asdict(self)))

    def answer(self, request: ModelRequest) -> str:
        """Run the agent on a request, and return its reply.

        A call counts against the cap whether or not it succeeds.
        """
        settings.update(self._count_call)
        with tempfile.TemporaryDirectory(prefix="wellworn-") as folder:
            instructions = Path(folder, "instructions.txt")
            instructions.write_text(request["instructions"], "utf-8")
            ask = self._ask_claude if self.program == "claude" else self._ask_codex
            return ask(instructions, request["material"])

    def _ask_claude(self, instructions: Path, material: str) -> str:
        alone = ["--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence"]
        words = ["-p", *alone, "--system-prompt-file", str(instructions), "--model", self.model or "sonnet"]
        return self._run(words, material, instructions.parent)

    def _ask_codex(self, instructions: Path, material: str) -> str:
        # The person's configuration stays in force, since it says which provider may see their work.
        values = [f"model_instructions_file={json.dumps(str(instructions))}", 'web_search="disabled"', "notify=[]"]
        values += [f"features.{name}=false" for name in _CODEX_FEATURES]
        values += [f"mcp_servers.{name}.enabled=false" for name in _codex_servers()]
        words = ["exec", "--ephemeral", "--ignore-rules", "--skip-git-repo-check", "--sandbox", "read-only"]
        words += [word for value in values for word in ("-c", value)] + (["--model", self.model] if self.model else [])
        return self._run([*words, "-"], material, instructions.parent)

    def _run(self, words: list[str], material: str, folder: Path) -> str:
        command, env = [shutil.which(self.program) or self.program, *words], os.environ | {"WELLWORN_CAPTURE": "off"}
        try:
            done = subprocess.run(
                command, input=material.encode(), cwd=folder, env=env, capture_output=True, timeout=_PATIENCE
            )
        except subprocess.TimeoutExpired:
            raise WellwornError(f"`{self.program}` gave no answer in {_PATIENCE} seconds. Try again later.") from None
        except OSError as error:
            raise WellwornError(f"Cannot run `{self.program}`: {error.strerror}.") from None
        if done.returncode:
            lines = (done.stdout.strip() or done.stderr.strip() or b"nothing").decode(errors="replace").splitlines()
            raise WellwornError(
                f"`{self.program}` failed and said {redact(lines[-1])[:300]!r}. Check that it is signed in and current."
            )
        return done.stdout.decode(errors="replace")

    def _count_call(self, saved: dict[str, Any]) -> None:
        if (made := _calls_today(saved)) >= self.daily_calls:
            raise DailyCapReached(
                f"Today's {self.daily_calls} calls are used up. Go on tomorrow, or raise --daily-calls."
            )
        saved["reflect_calls"] = {_today(): made + 1}


def _calls_today(saved: dict[str, Any]) -> int:
    return int(saved.get("reflect_calls", {}).get(_today(), 0))


def _today() -> str:
    return time.strftime("%Y-%m-%d")


def _codex_servers() -> list[str]:
    try:
        text = Path(agent_named("codex").home(), "config.toml").read_text("utf-8-sig")
        return list(tomllib.loads(text).get("mcp_servers", {}))
    except (OSError, ValueError):
        return []  # Codex itself says what is wrong with its file.
