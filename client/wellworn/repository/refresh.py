"""Starts the daily background reads of a repository, and records when each last ran."""

from __future__ import annotations

import os
from zlib import crc32

from wellworn.hooks.spool import Lock, Spool, now
from wellworn.projects import git_folder, project_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wellworn.hooks.records import Json

_DAY = 86_400
ROOT = "WELLWORN_REFRESHED_REPOSITORY"


class ImportRecord:
    """When a clone was last imported into this server. Another clone that claims the same remote has its own."""

    def __init__(self, spool: Spool, root: str, folder: str = "repositories") -> None:
        self.folder = spool / folder
        self.name = f"{crc32(os.fsencode(f'{project_of(root)} {git_folder(root)}')):08x}.json"

    def read(self) -> Json:
        record: Json = self.folder.read(self.name)
        return record

    def update(self, **fields: object) -> None:
        self.folder.write(self.name, self.read() | fields)

    def is_due(self) -> bool:
        return _DAY <= self.folder.age(self.name) < float("inf")


def refresh_daily(spool: Spool, root: str) -> None:
    """Start the daily background reads of a repository: its lessons, and the fates of commits.

    The hooks' worker calls it where capture is on. It learns again only where its person has done so by hand.
    """
    _daily(spool, ImportRecord(spool, root), "wellworn.repository.importer", root)
    if project_of(root) and git_folder(root):
        followed = ImportRecord(spool, root, "followed")
        if not followed.read():
            followed.update(since=now())
        _daily(spool, followed, "wellworn.repository.commit_fates", root)


def _daily(spool: Spool, record: ImportRecord, module: str, root: str) -> None:
    """Run a module in the background, at most once a day, even if it fails."""
    lock = Lock(spool, "repositories.lock")
    if record.is_due() and lock.acquire():
        from wellworn.background import start_detached

        try:
            if record.is_due():
                record.update()
                start_detached(module, **{ROOT: root})
        finally:
            lock.release()
