"""The instruction files that coding agents load in a folder, and which agent loads which.

A file's name is its path from the repository's top, or from `~` for a person's own, as if no agent's folder were moved.
"""

from __future__ import annotations

import os
import posixpath
import re
from collections import deque
from fnmatch import fnmatchcase
from itertools import chain, islice

from wellworn.hooks.agents import agent_named
from wellworn.installers import jsonc
from wellworn.projects import git_folder
from wellworn.redaction import clean

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping
    from typing import Any

MAX_FILES, MAX_BYTES = 40, 64 * 1024
MEMORY = "~/.claude/memory"

# In the top folder, and in each on the way down to where the agent works.
_IN_EACH_FOLDER = (
    *("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md", "GEMINI.md"),
    *(".github/copilot-instructions.md", ".cursorrules", ".claude/rules", ".cursor/rules", ".github/instructions"),
)
_ABOVE = ("CLAUDE.md", "CLAUDE.local.md")
# In each agent's own folder.
_PERSONAL = {
    "claude-code": ("CLAUDE.md", "rules"),
    "codex": ("AGENTS.md", "AGENTS.override.md"),
    "gemini": ("GEMINI.md",),
    "copilot": ("copilot-instructions.md", "instructions"),
    "opencode": ("AGENTS.md",),
}
_COPILOT = (
    *("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/rules/*"),
    *(".github/copilot-instructions.md", ".github/instructions/*", "~/.copilot/*"),
)
_LOADS = {
    "claude-code": ("CLAUDE.md", "CLAUDE.local.md", ".claude/*", "~/.claude/*"),
    "codex": ("AGENTS.md", "AGENTS.override.md", "~/.codex/*"),
    "gemini": ("GEMINI.md", "~/.gemini/*"),
    "cursor": ("AGENTS.md", "CLAUDE.md", ".cursorrules", ".cursor/rules/*"),
    "copilot": _COPILOT,
    "vscode": (
        *(name for name in _COPILOT if name != "GEMINI.md"),
        ".claude/CLAUDE.md",
        "~/.claude/CLAUDE.md",
        "~/.claude/rules/*",
    ),
    "opencode": ("AGENTS.md", "~/.config/opencode/*"),
}
# What an agent loads only when it finds none of its own files.
_IN_PLACE_OF = {
    "claude-code": ("AGENTS.md", {"CLAUDE.md", ".claude/CLAUDE.md"}),
    "opencode": ("CLAUDE.md", {"AGENTS.md"}),
}
_FOLLOW_IMPORTS = ("claude-code", "gemini", "copilot")
# Code is matched too, so that an @ inside it is passed over.
_IMPORT = r"(?s)```.*?(?:```|\Z)|`[^`\n]*`|(?<![^\s(])@((?:\\ |[^\s`)])+)"
_PROSE = r"(?i)\.(?:md|mdc|mdx|markdown|txt|rst|cursorrules)$|[/\\](?:README|CONTRIBUTING)$"


class File:
    def __init__(self, path: str, text: str) -> None:
        self.path, self.text = path, text
        self.imports: list[str] = []


def starter_files(root: str, folder: str = "", known: Iterable[str] = ()) -> dict[str, File]:
    """Read the instruction files and those that they import, by name. Those `known` from other folders are read too."""
    root, files = os.path.realpath(root), dict[str, File]()
    imported: deque[tuple[str, str, str]] = deque()
    others = ((name, os.path.join(root, name), root) for name in known)
    for candidate in chain(_candidates(root, folder), others):
        imported.append(candidate)
        while imported and len(files) < MAX_FILES:
            name, path, within = imported.popleft()
            if name in files or not (text := _text(path, within)):
                continue
            files[name] = file = File(path, text)
            for target in (each for each in _imports(path, text) if _is_inside(each, within)):
                file.imports.append(_name(target, name, path))
                imported.append((file.imports[-1], target, within))
        if len(files) == MAX_FILES:
            break
    return files


def loaded_by(harness: str, files: Mapping[str, File], root: str, folder: str = "") -> set[str]:
    """The names of the files that this agent reads by itself."""
    patterns = [*_LOADS.get(harness, ()), *_configured_names(harness, root)]
    if harness in _IN_PLACE_OF and files.keys().isdisjoint(_IN_PLACE_OF[harness][1]):
        patterns.append(_IN_PLACE_OF[harness][0])
    places = [
        *_folder_prefixes(root, folder),
        *(("../" * up for up in range(1, 20)) if harness == "claude-code" else ()),
    ]
    loaded = [name for name in files if any(_matches(name, place, patterns) for place in places)]
    if harness == "codex":
        loaded = [
            name for name in loaded if name.replace("AGENTS.md", "AGENTS.override.md") not in files.keys() - {name}
        ]
    for name in loaded if harness in _FOLLOW_IMPORTS else ():
        loaded += [other for other in files[name].imports if other in files and other not in loaded]
    return set(loaded)


def _matches(name: str, place: str, patterns: list[str]) -> bool:
    return name.startswith(place) and any(fnmatchcase(name[len(place) :], pattern) for pattern in patterns)


def _candidates(root: str, folder: str) -> Iterator[tuple[str, str, str]]:
    """Each possible instruction file's name and path, and the folder that a link or an import may not leave."""
    names = [*_IN_EACH_FOLDER, *(name for harness in _PERSONAL for name in _configured_names(harness, root))]
    home, memory = os.path.expanduser("~"), claude_memory(root)
    sources = [
        (place + name, os.path.join(root, place, name), root)
        for place in _folder_prefixes(root, folder)
        for name in names
    ]
    for harness, own in _PERSONAL.items():
        agent = agent_named(harness)
        # These are often links into a person's dotfiles.
        within = home if _is_inside(agent.home(), home) else agent.home()
        sources += [(f"~/{agent.home_name}/{name}", os.path.join(agent.home(), name), within) for name in own]
    above, up = root, ""
    while above != (above := os.path.dirname(above)):
        up += "../"
        sources += [(up + name, os.path.join(above, name), above) for name in _ABOVE]
    # Single files first, so that a large folder of rules does not crowd them out.
    yield from (source for source in sources if os.path.isfile(source[1]))
    for name, path, within in [*sources, (MEMORY, memory, memory)]:
        for parent, folders, file_names in os.walk(path) if _is_inside(path, within) else ():
            folders.sort()
            for file in (os.path.join(parent, each) for each in sorted(file_names)):
                yield f"{name}/{_relative(file, path)}", file, within


def _folder_prefixes(root: str, folder: str) -> list[str]:
    """The prefixes from the repository's top down to a folder. For `a/b` they are nothing, `a/` and `a/b/`."""
    inside = folder and _is_inside(folder, root)
    parts = _relative(os.path.realpath(folder), os.path.realpath(root)).split("/") if inside else ["."]
    return ["", *("/".join(parts[:depth]) + "/" for depth in range(1, len(parts) + 1) if parts != ["."])]


def _configured_names(harness: str, root: str) -> list[str]:
    """The names that the project, or else the person, has given an agent for its instruction files."""
    if harness == "opencode":
        return _listed_for_opencode(root)
    if harness not in ("codex", "gemini"):
        return []
    agent = agent_named(harness)
    for folder in (os.path.join(root, agent.home_name), agent.home()):
        try:
            if harness == "gemini":
                names = _settings(folder)["context"]["fileName"]
            else:
                import tomllib

                with open(os.path.join(folder, "config.toml"), "rb") as file:
                    names = tomllib.load(file)["project_doc_fallback_filenames"]
            return [names] if isinstance(names, str) else list(map(str, names))
        except (OSError, ValueError, LookupError, TypeError):
            continue
    return []


def _listed_for_opencode(root: str) -> list[str]:
    """The repository's files that match the `instructions` of its OpenCode settings."""
    for name in ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"):
        try:
            globs = [
                each for each in _settings(root, name)["instructions"] if _is_inside(os.path.join(root, each), root)
            ]
            from pathlib import Path

            found = islice((path for each in globs for path in Path(root).glob(each)), MAX_FILES)
            return sorted(_relative(str(path), root) for path in found)
        except (OSError, ValueError, LookupError, TypeError, NotImplementedError):
            continue
    return []


def claude_memory(root: str) -> str:
    """The folder of Claude Code's own notes. Worktrees share the memory of the main checkout."""
    try:
        return os.path.expanduser(str(_settings(agent_named("claude-code").home())["autoMemoryDirectory"]))
    except (OSError, ValueError, LookupError, TypeError):
        checkout = os.path.dirname(git_folder(root) or os.path.join(root, ".git"))
        return os.path.join(
            agent_named("claude-code").home(), "projects", re.sub(r"[^A-Za-z0-9]", "-", checkout), "memory"
        )


def _settings(folder: str, name: str = "settings.json") -> Any:
    with open(os.path.join(folder, name), encoding="utf-8-sig") as file:
        return jsonc.loads_leniently(file.read())


def _text(path: str, within: str) -> str:
    """Read a prose file that lies inside `within`.

    A cloned repository must not be able to point at the person's other files, nor at its own secrets.
    """
    if not (os.path.isfile(path) and _is_inside(path, within) and re.search(_PROSE, os.path.realpath(path))):
        return ""
    try:
        with open(path, "rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError:
        return ""
    return raw.decode("utf-8-sig", "replace").replace("\r\n", "\n").strip() if len(raw) <= MAX_BYTES else ""


def _imports(path: str, text: str) -> Iterator[str]:
    for target in dict.fromkeys(filter(None, re.findall(_IMPORT, text))):
        target = clean(target).replace("\\ ", " ").partition("#")[0].rstrip(".,;:")
        yield os.path.normpath(os.path.join(os.path.dirname(path), os.path.expanduser(target)))


def _name(path: str, importer: str, importer_path: str) -> str:
    """Name an imported file, from the same base as its importer's name."""
    return posixpath.normpath(
        posixpath.join(posixpath.dirname(importer), _relative(path, os.path.dirname(importer_path)))
    )


def _relative(path: str, start: str) -> str:
    return os.path.relpath(path, start).replace(os.sep, "/")


def _is_inside(path: str, folder: str) -> bool:
    return os.path.join(os.path.realpath(path), "").startswith(os.path.join(os.path.realpath(folder), ""))
