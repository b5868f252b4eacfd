"""Which project a session's folder belongs to, though the folder may be gone by now."""

from __future__ import annotations

import os

from wellworn.hooks.calls import Call
from wellworn.projects import former_names, normalise, project_of, root_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from wellworn.hooks.records import Entry
    from wellworn.settings import Settings


class Origin:
    """The project and checkout of a session's folder.

    A folder that is gone has an unknown project. That is not "no project", whose lessons go everywhere.
    """

    def __init__(self, cwd: str) -> None:
        # Above a folder that has been deleted there may be a repository that it never belonged to, but Claude Code
        # keeps a repository's worktrees inside it.
        main, inside, name = cwd.replace("\\", "/").partition("/.claude/worktrees/")
        is_there = os.path.isdir(cwd)
        self.checkout = root_of(cwd) if is_there else root_of(main) if inside and os.path.isdir(main) else None
        self.is_known = is_there or bool(self.checkout)
        self.project = project_of(self.checkout) if self.checkout else None
        self.root = self.checkout or cwd
        if self.checkout and not is_there:
            self.root = main + inside + name.partition("/")[0]
        elif not self.is_known:
            from zlib import crc32

            self.project = normalise(f"unknown/{os.path.basename(cwd)[:60]}-{crc32(cwd.encode(errors='replace')):08x}")

    def is_switched_off(self, settings: Settings) -> bool:
        """Whether capture is off here. An unknown project may be any of those that are not to be captured."""
        if not _is_any_switched_off(settings):
            return False
        return _is_off_in(self.checkout, settings) if self.checkout else not self.is_known

    def strays(self, entries: Iterable[Entry], settings: Settings) -> bool:
        """Whether any of these was said in, or reaches into, another repository whose capture is off."""
        if not _is_any_switched_off(settings):
            return False
        from wellworn.redaction import clean

        places = {place for entry in entries for place in self._places(entry)}
        checkouts = {root_of(clean(place)) for place in places} - {self.checkout}
        return any(_is_off_in(checkout, settings) for checkout in checkouts if checkout)

    def _places(self, entry: Entry) -> set[str]:
        return Call(entry, self.root).places() if entry["kind"] == "tool" else {str(entry.get("cwd") or self.root)}


def _is_off_in(checkout: str, settings: Settings) -> bool:
    """Whether a checkout's capture is off. A new remote renames it, and it keeps its switch until that is set again.

    With no switch of its own, it follows the repository that it lies in, as a submodule or a vendored clone does.
    """
    from wellworn.project_history import projects_of

    names = [project_of(checkout), *reversed(projects_of(checkout)), *former_names(checkout)]
    switched = {normalise(name) for name in settings.saved["projects"]}
    if own := next((name for name in names if name in switched), None):
        return settings.switched_off(own)
    outer = root_of(os.path.dirname(checkout))
    return outer is not None and outer != checkout and _is_off_in(outer, settings)


def _is_any_switched_off(settings: Settings) -> bool:
    return any(map(settings.switched_off, settings.saved.get("projects", ())))
