"""Starter memory: the instruction files that a repository and its person already have."""

from __future__ import annotations

import json
import os
import re
import time
from zlib import crc32

from wellworn.errors import Refused
from wellworn.hooks.agents import agent_named
from wellworn.projects import git_folder
from wellworn.redaction import redact

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from wellworn.hooks.server import Server
    from wellworn.hooks.spool import Spool
    from wellworn.hooks.steps import Json

MAX_FILES, MAX_BYTES = 40, 64 * 1024
_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md", "GEMINI.md")
_RULE_FOLDERS = (".claude/rules", ".cursor/rules")
_OWN_INSTRUCTIONS, _MEMORY = "~/.claude/CLAUDE.md", "~/.claude/memory"


def document_key(name: str) -> str:
    return f"file:{name}"


def starter_files(root: str) -> dict[str, tuple[str, float]]:
    """Each file's text and time, by name."""
    files: dict[str, tuple[str, float]] = {}
    for name, path, within in _candidates(root):
        real = os.path.realpath(path)
        if len(files) == MAX_FILES:
            break
        # A cloned repository must not be able to point at the person's other files, nor at its own secrets.
        if real.startswith(os.path.join(os.path.realpath(within), "")) and _is_prose(real) and os.path.isfile(real):
            try:
                with open(real, "rb") as file:
                    raw = file.read(MAX_BYTES + 1)
            except OSError:
                continue
            if len(raw) <= MAX_BYTES and (text := raw.decode("utf-8-sig", "replace").replace("\r\n", "\n").strip()):
                files[name] = text, os.path.getmtime(real)
    return files


def send_starter(server: Server, about: Json) -> None:
    """Send the files that changed since they were last sent."""
    ledger = _ledger_name(about["project"])
    sent = server.spool.read(ledger)
    refusal, digests = None, set()
    for name, (text, changed) in starter_files(about["root"]).items():
        digest = f"{len(text)}-{crc32(text.encode())}"
        # AGENTS.md is often a link to CLAUDE.md, or a copy of it: one of them is enough.
        is_copy = name not in sent and digest in digests
        digests.add(digest)
        if is_copy or sent.get(name) == digest:
            continue
        project = None if name == _OWN_INSTRUCTIONS else about["project"]
        episode = {"text": redact(text), "scope": "mine", "project": project, "source": name}
        # A branch may bring back an older file, which is still the newest version.
        episode["occurred_at"] = None if name in sent else time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(changed))
        try:
            server.request("POST", "/v1/episodes", episode | {"document": document_key(name)})
        except Refused as error:
            if error.status == 500:
                raise
            refusal = refusal if error.status == 410 else error
        sent[name] = digest
        server.spool.write(ledger, sent)
    if refusal:
        raise refusal


def documents_loaded_by(harness: str, root: str, spool: Spool, project: str | None) -> list[str]:
    """The documents whose text the agent has already, under whatever name they were sent."""
    if not project:
        return []
    files = starter_files(root)
    loaded = {name for name in files if agent_named(harness).loads_itself(name, files)}
    # An instruction file can pull in another with @path.
    loaded |= {other for name in loaded for other in files if re.search(rf"@(\./)?{re.escape(other)}", files[name][0])}
    texts = {files[name][0] for name in loaded}
    same = {name for name, (text, _) in files.items() if text in texts}
    # A file that has been deleted, or is on another branch, no longer holds.
    gone = set(spool.read(_ledger_name(project))) - set(files)
    return [document_key(name) for name in [*sorted(same), *sorted(gone)][:200]]


def _ledger_name(project: str) -> str:
    return f"starter-{crc32(project.encode()):08x}.json"


def _candidates(root: str) -> Iterator[tuple[str, str, str]]:
    """Name, path, and the folder that a link may not leave."""
    for name in _FILES:
        yield name, os.path.join(root, name), root
    # The person's own file is often a link into their dotfiles.
    yield _OWN_INSTRUCTIONS, os.path.join(agent_named("claude-code").home(), "CLAUDE.md"), os.path.expanduser("~")
    memory = _claude_memory(root)
    for name, folder, within in [*((f, os.path.join(root, f), root) for f in _RULE_FOLDERS), (_MEMORY, memory, memory)]:
        if not os.path.join(os.path.realpath(folder), "").startswith(os.path.join(os.path.realpath(within), "")):
            continue
        for parent, folders, names in os.walk(folder):
            folders.sort()
            for path in (os.path.join(parent, file) for file in sorted(names)):
                yield f"{name}/{os.path.relpath(path, folder).replace(os.sep, '/')}", path, within


def _is_prose(path: str) -> bool:
    return path.lower().endswith((".md", ".mdc"))


def _claude_memory(root: str) -> str:
    """Worktrees share the memory of the main checkout."""
    home = agent_named("claude-code").home()
    try:
        with open(os.path.join(home, "settings.json"), "rb") as file:
            return os.path.expanduser(str(json.load(file)["autoMemoryDirectory"]))
    except (OSError, ValueError, LookupError, TypeError):
        checkout = os.path.dirname(git_folder(root) or os.path.join(root, ".git"))
        return os.path.join(home, "projects", re.sub(r"[^A-Za-z0-9]", "-", checkout), "memory")
