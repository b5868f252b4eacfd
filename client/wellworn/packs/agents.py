"""The rules file that each agent reads."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

Agent = Literal["claude-code", "codex", "cursor", "windsurf", "openclaw"]
Scope = Literal["project", "user"]
AGENTS: tuple[Agent, ...] = get_args(Agent)
PROJECT_SIGNS = ("package.json", "pyproject.toml", "Cargo.toml", "go.mod", ".git", "CLAUDE.md", "AGENTS.md")
_AGENT_SIGNS: dict[str, Agent] = {
    "CLAUDE.md": "claude-code",
    "AGENTS.md": "codex",
    ".cursor": "cursor",
    ".cursorrules": "cursor",
    ".windsurfrules": "windsurf",
    ".windsurf": "windsurf",
}


@dataclass(frozen=True)
class RulesFile:
    path: Path
    header: bytes | None = None  # What a file of the pack's own needs above the block.
    companions: dict[Path, bytes] = field(default_factory=dict)
    read_limit: int | None = None  # The agent ignores bytes past it.
    former_paths: tuple[Path, ...] = ()  # Where the block may be, if it was written before `path` took over.


def detect(project: Path, scope: Scope) -> Agent:
    found = next((agent for sign, agent in _AGENT_SIGNS.items() if (project / sign).exists()), None)
    # OpenClaw has only a user scope, so its mere presence must not make a project's install global.
    return found or ("openclaw" if scope == "user" and (Path.home() / ".openclaw").exists() else "claude-code")


def rules_file(agent: Agent, scope: Scope, project: Path, slug: str) -> RulesFile:
    in_project = scope == "project"
    match agent:
        case "claude-code":
            return RulesFile((project if in_project else _home("CLAUDE_CONFIG_DIR", ".claude")) / "CLAUDE.md")
        case "codex":
            folder = project if in_project else _home("CODEX_HOME", ".codex")
            # Codex reads the override instead of AGENTS.md, not as well.
            if (folder / "AGENTS.override.md").is_file():
                return RulesFile(folder / "AGENTS.override.md", read_limit=2**15, former_paths=(folder / "AGENTS.md",))
            return RulesFile(folder / "AGENTS.md", read_limit=2**15)
        case "cursor":
            header = f"---\ndescription: Routes tasks to the {slug} pack\nalwaysApply: true\n---\n".encode()
            if in_project:
                return RulesFile(project / f".cursor/rules/amp-{slug}.mdc", header)
            # Cursor does not load ~/.cursor/rules. A local plugin is its way to read a rule from the home folder.
            plugin = Path.home() / f".cursor/plugins/local/amp-{slug}"
            manifest = json.dumps({"name": f"amp-{slug}".rstrip("-")}).encode()
            return RulesFile(
                plugin / f"rules/amp-{slug}.mdc", header, {plugin / ".cursor-plugin/plugin.json": manifest}
            )
        case "windsurf":
            user = Path.home() / ".codeium/windsurf/memories/global_rules.md"
            return RulesFile(project / ".windsurfrules" if in_project else user, read_limit=6000)
        case "openclaw":
            return RulesFile(_home("OPENCLAW_WORKSPACE_DIR", ".openclaw/workspace") / "AGENTS.md")


def _home(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default).expanduser()
