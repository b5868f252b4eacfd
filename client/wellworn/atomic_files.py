"""Writes several files atomically, so that none is ever half written."""

import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

Changes = Mapping[Path, bytes | None]  # None deletes the file.


def write_files(changes: Changes, modes: Mapping[Path, int] | None = None) -> None:
    """Write all the files as drafts, and only then rename them into place, so that a full disk changes nothing."""
    drafts: dict[Path, Path] = {}
    try:
        for path, data in changes.items():
            if data is not None:
                target = path.resolve()  # CLAUDE.md is often a link to AGENTS.md, and stays one.
                drafts[target] = _draft(target)
                _write_draft(drafts[target], target, data, (modes or {}).get(path))
        for path, data in changes.items():
            if data is None:
                path.resolve().unlink(missing_ok=True)
        for target, draft in drafts.items():
            draft.replace(target)
    finally:
        discard_drafts(drafts)


def discard_drafts(paths: Iterable[Path]) -> None:
    """Delete the drafts that a killed process left behind."""
    for draft in filter(Path.exists, [_draft(path.resolve()) for path in paths]):
        draft.unlink()


def _draft(target: Path) -> Path:
    return target.with_name(f".{target.name}.wellworn-draft")


def _write_draft(draft: Path, target: Path, data: bytes, mode: int | None) -> None:
    draft.parent.mkdir(parents=True, exist_ok=True)
    draft.unlink(missing_ok=True)
    with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, mode or 0o666)) as file:
        if mode:
            draft.chmod(mode)
        elif target.exists():
            shutil.copymode(target, draft)
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
