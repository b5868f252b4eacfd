"""What each agent's settings need. Codex stops trusting a hook that changes, so releases keep these as they are."""

import json
import re
import shlex
import shutil
import sys
import sysconfig
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wellworn.errors import WellwornError
from wellworn.hooks.agents import Agent, agent_named
from wellworn.hooks.calls import RECORD_LESSON

Json = dict[str, Any]

_TIMEOUT = 5
_VARIABLES = [f"WELLWORN_{name}" for name in ("HOME", "URL", "ORG", "TOKEN", "SCOPE")]

_OUR_LINE = (
    r"""(?:& '(?P<powershell>(?:[^']|'')++)'|(?P<posix>(?:[\w@%+:,./-]|'[^']*+'|"[^"\\]*+(?:\\.[^"\\]*+)*+")++))"""
    r" [a-z-]+ [\w.]+(?: 2>/dev/null \|\| true| 2>\$null; exit 0)?"
)

# Claude Code's names for the tool, from our server and from the plugin's.
ALLOWED = (f"mcp__wellworn__{RECORD_LESSON}", f"mcp__plugin_wellworn_wellworn__{RECORD_LESSON}")
PRE_APPROVED_IN = ("claude-code", "codex", "gemini", "copilot")
_GEMINI_POLICY = f"""\
# Written by `wellworn hooks install`.
[[rule]]
mcpName = "wellworn"
toolName = "{RECORD_LESSON}"
decision = "allow"
priority = 100
"""

TRUST_STEPS = {
    "claude-code": "Restart Claude Code. It runs hooks in folders that you have told it to trust.",
    "codex": "Codex runs no hook until you trust it: start `codex` and accept them under “Hooks need review”.",
    "gemini": "Restart Gemini CLI. It runs hooks only in trusted folders: trust yours when it asks.",
    "cursor": "Cursor reloads its hooks by itself. Turn on the wellworn server under Settings, MCP.",
    "copilot": "Restart Copilot CLI. It runs hooks in folders that you have told it to trust.",
    "vscode": "Reload VS Code's window, and trust the wellworn MCP server when it asks.",
    "opencode": "Restart OpenCode.",
}


@dataclass
class Additions:
    """Our part of one settings file."""

    path: Path
    hooks: dict[str, Json] = field(default_factory=dict)
    mcp_server: Json | None = None
    # What the file holds before anyone adds to it.
    blank: str = "{}\n"
    servers_key: str = "mcpServers"
    # Tools that run with no permission prompt, as `permissions.allow` names them.
    allowed: tuple[str, ...] = ()


@dataclass
class Plugin:
    """A file that is all ours."""

    path: Path
    text: str


def program(name: str) -> str:
    """The absolute path of one of our commands, since agents started from a desktop have another PATH."""
    folders = [str(Path(sys.argv[0]).parent), sysconfig.get_path("scripts")]
    found = next(filter(None, (shutil.which(name, path=folder) for folder in folders)), None) or shutil.which(name)
    if not found:
        raise WellwornError(f"Cannot find the `{name}` command: install Wellworn again.")
    return str(Path(found).absolute())


def plugin(agent: Agent) -> Plugin | None:
    """Our plugin file, for an agent that has plugins in place of hooks."""
    if agent.name != "opencode":
        return None
    setup = {"hook": program("wellworn-hook"), "mcp": [program("wellworn"), "mcp"], "timeout": _TIMEOUT * 1000}
    template = Path(__file__).with_name("opencode.js").read_text(encoding="utf-8")
    text = template.replace("const SETUP = {};", f"const SETUP = {json.dumps(setup)};")
    return Plugin(Path(agent.home(), "plugins", "wellworn.js"), text)


def policy(agent: Agent) -> Plugin | None:
    """Our policy file, for an agent that reads from one which tools need no permission prompt."""
    return Plugin(Path(agent.home(), "policies", "wellworn.toml"), _GEMINI_POLICY) if agent.name == "gemini" else None


def plugin_program(text: str | None) -> str | None:
    """The hook that a plugin of ours runs. None for any other text."""
    found = re.search(r'(?m)^const SETUP = \{"hook": ("(?:[^"\\]|\\.)*")', text or "")
    return str(json.loads(found[1])) if found else None


def additions(agent: Agent) -> list[Additions]:
    home, hook = Path(agent.home()), program("wellworn-hook")
    hooks = {event: definition(agent.name, event, hook, sys.platform == "win32") for event, _ in agent.events}
    bridge: Json = {"command": program("wellworn"), "args": ["mcp"]}
    versioned = '{\n  "version": 1\n}\n'
    match agent.name:
        case "claude-code":
            is_moved = home != Path.home() / agent.home_name
            user_file = (home if is_moved else Path.home()) / ".claude.json"
            return [Additions(home / "settings.json", hooks, allowed=ALLOWED), Additions(user_file, mcp_server=bridge)]
        case "codex":
            bridge |= {"env_vars": _VARIABLES, "tools": {RECORD_LESSON: {"approval_mode": "approve"}}}
            return [Additions(home / "hooks.json", hooks), Additions(home / "config.toml", {}, bridge, blank="")]
        case "gemini":
            bridge["env"] = {"WELLWORN_TOKEN": "$WELLWORN_TOKEN"}
            return [Additions(home / "settings.json", hooks, bridge)]
        case "cursor":
            return [Additions(home / "hooks.json", hooks, blank=versioned), Additions(home / "mcp.json", {}, bridge)]
        case "copilot":
            return [
                Additions(home / "hooks" / "wellworn.json", hooks, blank=versioned),
                Additions(home / "mcp-config.json", mcp_server=bridge | {"tools": ["*"]}),
            ]
        case "vscode":
            # Where it looks for a person's hooks, wherever Copilot CLI's own folder has been moved.
            folder = Path.home() / agent_named("copilot").home_name / "hooks"
            return [
                Additions(folder / "wellworn-vscode.json", hooks),
                Additions(home / "mcp.json", mcp_server={"type": "stdio"} | bridge, servers_key="servers"),
            ]
        case "opencode":
            return []
    raise WellwornError(f"Wellworn does not know where {agent.title} keeps its settings.")


def definition(harness: str, event: str, hook: str, windows: bool) -> Json:
    """One entry of an event's list. The guard keeps a missing command from blocking the person's prompt."""
    posix = f"{shlex.quote(hook)} {harness} {event} 2>/dev/null || true"
    powershell = "& '{}' {} {} 2>$null; exit 0".format(hook.replace("'", "''"), harness, event)
    handler: Json = {"type": "command", "command": powershell if windows else posix, "timeout": _TIMEOUT}
    match harness:
        case "copilot":
            shell = {"powershell": powershell} if windows else {"bash": posix}
            # A permission is denied when its hook fails, so ours is asked about our own tool alone.
            only = {"matcher": f".*{RECORD_LESSON}"} if event == "permissionRequest" else {}
            return {"type": "command", **shell, **only, "timeoutSec": _TIMEOUT}
        case "cursor":
            return {"command": handler["command"], "timeout": _TIMEOUT}
        case "vscode":
            return handler
        case "gemini":
            handler["timeout"] = _TIMEOUT * 1000
        case "codex":
            handler["timeout"] = 3 if event == "SessionEnd" else _TIMEOUT
        case "claude-code" if windows:
            handler |= {"command": hook, "args": [harness, event]}
    return {"hooks": [handler]}


def hook_program(handler: object) -> str | None:
    """The program of a handler that only runs our hook. One that does more, or mentions it, is the person's own."""
    if not isinstance(handler, dict):
        return None
    line = str(handler.get("command") or handler.get("bash") or handler.get("powershell"))
    if "args" in handler:
        path = line
    elif found := re.fullmatch(_OUR_LINE, line):
        path = found["powershell"].replace("''", "'") if found["powershell"] else shlex.split(found["posix"])[0]
    else:
        return None
    return path if re.search(r"(?i)(^|[/\\])wellworn-hook(\.exe)?$", path) else None
