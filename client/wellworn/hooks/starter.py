"""Starter memory: keeps the instruction files that a repository and its person already have in their own memory."""

from __future__ import annotations

from contextlib import suppress
from zlib import crc32

from wellworn.errors import Refused, WellwornError
from wellworn.hooks.instructions import MEMORY, loaded_by, starter_files
from wellworn.redaction import redact

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wellworn.hooks.instructions import File
    from wellworn.hooks.records import About, Json
    from wellworn.hooks.server import Server
    from wellworn.hooks.spool import Spool


def document_key(name: str) -> str:
    return f"file:{name}"


def send_starter(server: Server, about: About) -> None:
    """Send the files that changed since they were last sent, and retire those that are gone."""
    assert about["project"]
    ledger = _ledger_name(about["project"])
    sent = server.spool.read(ledger)
    files = starter_files(about["root"], about.get("cwd", ""), sent)
    times = _times({name: file for name, file in files.items() if name not in sent})
    refusal, digests = None, set()
    for name in [*files, *sorted(sent.keys() - files.keys())]:
        file = files.get(name)
        digest = file and f"{len(file.text)}-{crc32(file.text.encode())}"
        # AGENTS.md is often a link to CLAUDE.md, or a copy of it: one of them is enough.
        is_copy = name not in sent and digest in digests
        digests.add(digest)
        if is_copy or sent.get(name) == digest:
            continue
        is_personal = name.startswith("~/") and not name.startswith(f"{MEMORY}/")
        place = {"scope": "mine", "project": None if is_personal else about["project"]}
        try:
            _send(server, place, name, file, times.get(name))
        except Refused as error:
            if error.status == 500:
                raise
            refusal = refusal if error.status == 410 else error
        sent = {other: was for other, was in (sent | {name: digest}).items() if was}
        server.spool.write(ledger, sent)
    if refusal:
        raise refusal


def documents_loaded_by(harness: str, root: str, spool: Spool, project: str | None, folder: str = "") -> list[str]:
    """The documents whose text the agent has already, under whatever name they were sent."""
    if not project:
        return []
    sent = spool.read(_ledger_name(project))
    files = starter_files(root, folder, sent)
    texts = {files[name].text for name in loaded_by(harness, files, root, folder)}
    same = {name for name, file in files.items() if file.text in texts}
    # The server may not have heard yet that a file has been deleted, or is on another branch.
    gone = sent.keys() - files.keys()
    return [document_key(name) for name in [*sorted(same), *sorted(gone)][:200]]


def _send(server: Server, place: Json, name: str, file: File | None, at: str | None) -> None:
    state = {"removed": [document_key(name)]}
    if file:
        episode = {"text": redact(file.text), "source": name, "document": document_key(name), "occurred_at": at}
        state = {"current": [server.write("POST", "/v1/episodes", place | episode)["id"]]}
    server.write("POST", "/v1/documents/sync", place | state)


def _times(files: dict[str, File]) -> dict[str, str]:
    """Date the files that are sent for the first time. A later change is dated when it is seen."""
    from pathlib import Path

    from wellworn.importers.dates import times_of

    with suppress(WellwornError):
        times = times_of({Path(file.path): file.text for file in files.values()})
        return {name: times[Path(file.path)] for name, file in files.items() if Path(file.path) in times}
    return {}


def _ledger_name(project: str) -> str:
    return f"starter-{crc32(project.encode()):08x}.json"
