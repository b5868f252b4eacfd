"""The notes that Claude Code and Codex keep for themselves, as private rules and findings for the other agents."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from zlib import crc32

from wellworn.advice.words import content_words
from wellworn.fence import strip_served
from wellworn.hooks.agents import agent_named
from wellworn.hooks.instructions import MEMORY, claude_memory
from wellworn.hooks.records import Json
from wellworn.hooks.server import Server
from wellworn.projects import project_of
from wellworn.redaction import redact
from wellworn.repository.evidence import Lesson

_CODEX_MEMORY = "~/.codex/memories/MEMORY.md"
_CLAUDE_KINDS = {"feedback": "rule", "project": "finding"}
_CODEX_KINDS = {
    "user preferences": "rule",
    "reusable knowledge": "finding",
    "failures and how to do differently": "finding",
}
_MOST, _LONGEST, _LARGEST_FILE = 200, 500, 1 << 20
# when SITUATION, the user asked: "QUOTE" -> GUIDANCE
_PREFERENCE = re.compile(r"(?i)when (?P<when>.{1,200}?), the user \w.*?(?:->|→) (?P<guidance>.+)")


def memories(root: str, project: str) -> dict[str, dict[str, list[Lesson]]]:
    """For each agent, the lessons in each of its files that are about this project."""
    notes = sorted(Path(claude_memory(root)).glob("*.md"))[:_MOST]
    handbook = Path(agent_named("codex").home(), "memories", "MEMORY.md")
    return {
        "claude-code": {f"{MEMORY}/{path.name}"[:200]: list(_claude_note(path)) for path in notes},
        "codex": {_CODEX_MEMORY: list(_codex_groups(handbook, project))[:_MOST]},
    }


def ledger_name(project: str | None) -> str:
    """The spool's file that lists, by origin, the files whose lessons the server has."""
    return f"memories-{crc32(str(project).encode()):08x}.json"


def send_memories(server: Server, root: str, project: str) -> bool:
    """Make the server's lessons follow the files that changed or went. Returns whether any did."""
    ledger = ledger_name(project)
    sent, files = server.spool.read(ledger), memories(root, project).values()
    found = {origin: lessons for each in files for origin, lessons in each.items() if lessons}
    # A file's date changes with every note that is added to it, and alone is no reason to send it.
    digests = {
        origin: crc32(json.dumps([each | {"at": ""} for each in lessons]).encode()) for origin, lessons in found.items()
    }
    changed = [origin for origin in sorted({*sent, *found}) if sent.get(origin) != digests.get(origin)]
    for origin in changed:
        document: Json = {"project": project, "origin": origin, "lessons": found.get(origin, [])}
        server.write("PUT", "/v1/lessons/evidence", document)
        sent = {name: digest for name, digest in (sent | {origin: digests.get(origin)}).items() if digest is not None}
        server.spool.write(ledger, sent)
    return bool(changed)


def _claude_note(path: Path) -> Iterator[Lesson]:
    """Parse one of Claude Code's notes. It opens with its rule or fact, and gives the reason on a line of its own."""
    from wellworn.packs.frontmatter import split_header, split_lines  # YAML is slow to import, and few have notes.

    text, at = _read(path)
    header, start = split_header(lines := split_lines(text))
    details = header.get("metadata")
    kind = _CLAUDE_KINDS.get(str((details if isinstance(details, dict) else {}).get("type") or header.get("type")))
    body = "\n".join(line for line in lines[start:] if not line.startswith("#")).strip()
    lead = re.split(r"\n\s*\n|\n(?=\W*(?:Why|How to apply)\W*:)", body)[0]
    why, summary = re.search(r"(?m)^\W*Why\W*:\W*? (.+)", body), str(header.get("description") or "")
    # An opening that only announces a list or a block of code says nothing alone.
    wordings = [summary] if lead.endswith(":") or "```" in lead else [lead, summary]
    if kind == "finding" and why:
        wordings.insert(0, f"{wordings[0]} Why: {why[1]}")
    if kind and (lesson := _lesson(kind, wordings, body or summary, summary, at)):
        yield lesson | {"start": kind == "rule"}


def _codex_groups(path: Path, project: str) -> Iterator[Lesson]:
    """Parse Codex's memory file. Each task group names its folders, and ends with lists of what was learned."""
    text, at = _read(path)
    for group in re.split(r"(?m)^# Task Group:", text)[1:]:
        applies = re.search(r"(?m)^applies_to:\s*cwd=([^;\n]+)", group)
        if not applies or project not in map(_project_at, re.split(r",| and | or ", applies[1])):
            continue
        for section in re.split(r"(?m)^## ", group)[1:]:
            title, _, bullets = section.partition("\n")
            kind = _CODEX_KINDS.get(title.strip().lower(), "")
            for bullet in re.split(r"(?m)^- ", bullets)[1:] if kind else ():
                words = " ".join(re.sub(r"\[Task \d+\]", "", bullet).split())
                parts = _PREFERENCE.match(words[:2000])
                wording = f"When {parts['when']}, {parts['guidance']}" if parts else words
                # They are about one family of tasks, so none is due at every start.
                topic = parts["when"] if parts else group.partition("\n")[0].strip()
                if (
                    kind
                    and not words.startswith("Related skill")
                    and (one := _lesson(kind, [wording], words, topic, at))
                ):
                    yield one


def _lesson(kind: str, wordings: list[str], quote: str, topic: str, at: str) -> Lesson | None:
    """Make a lesson of the first wording that is short enough, since one that is cut may lose its exception."""
    plain = (" ".join(each.replace("**", "").split()) for each in wordings)
    if not (text := next((each for each in plain if len(each) <= _LONGEST and len(content_words(each)) > 1), None)):
        return None
    lesson = Lesson(kind=kind, text=text, quote=quote[:2000], at=at)
    needs_topic = kind == "rule" and content_words(topic[:_LONGEST])  # A finding is found by its own words.
    return lesson | {"on": {"prompt": topic[:_LONGEST]}} if needs_topic else lesson


def _project_at(folder: str) -> str | None:
    path = os.path.expanduser(folder.strip(" `'\"*"))
    return project_of(path) if os.path.isabs(path) and os.path.isdir(path) else None


def _read(path: Path) -> tuple[str, str]:
    """Read a file's text, without secrets or what we served, and its time. Both are empty if it cannot be read."""
    with suppress(OSError):
        if path.is_file() and (status := path.stat()).st_size <= _LARGEST_FILE:
            text = redact(strip_served(path.read_text("utf-8-sig", "replace")))
            return text, datetime.fromtimestamp(status.st_mtime, UTC).isoformat()
    return "", ""
