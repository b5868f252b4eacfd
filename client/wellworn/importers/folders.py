"""Imports files and folders, so that memory mirrors them: what has gone from a folder is no longer served."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wellworn.errors import WellwornError
from wellworn.hooks.starter import document_key
from wellworn.importers import dates, files, git
from wellworn.importers.batches import documents_in, send, sync
from wellworn.projects import root_of
from wellworn.redaction import REDACTED
from wellworn.sdk.client import Client


@dataclass
class Imported:
    episodes: int = 0
    files: int = 0
    forgotten: int = 0
    retired: int = 0
    problems: list[str] = field(default_factory=list)


class IgnoreRules:
    """The ignore rules of the repositories that an import meets. It asks git once for each."""

    def __init__(self) -> None:
        self._ignored: dict[str, set[Path]] = {}

    def exclude(self, path: Path, *, named: bool = False) -> bool:
        """Whether git ignores the path.

        A repository inside another may be ignored as a whole, unless it was `named`.
        """
        real = path.resolve()
        repository = root_of(real if named else real.parent)
        # With no repository, the rules reach down from the highest folder that has any.
        with_rules = (str(folder) for folder in reversed(real.parents) if os.path.isfile(folder / ".gitignore"))
        if not (root := repository or next(with_rules, None)):
            return False
        if root not in self._ignored:
            self._ignored[root] = git.ignored(root) if repository else git.would_ignore(root)
        return not self._ignored[root].isdisjoint((real, *real.parents))


def import_paths(client: Client, paths: Sequence[Path], project: str | None, scope: str | None) -> Imported:
    done, rules, root = Imported(), IgnoreRules(), root_of(os.getcwd())
    place = {"project": project, "scope": scope}
    read: dict[Path, list[files.Draft]] = {}
    for path in dict.fromkeys(_found_in(paths, rules, scope == "mine", done.problems)):
        try:
            # An export that failed leaves an empty file.
            if not (found := files.read(path, root)) and paths == (path,):
                raise WellwornError("it is empty")
            read[path] = found
        except WellwornError as error:
            done.problems.append(f"Left out {path}: {error}.")
    documents = {path: found[0] for path, found in read.items() if found and files.is_document(path)}
    for path, at in dates.times_of({path: draft["text"] for path, draft in documents.items()}).items():
        documents[path]["occurred_at"] = at
    lines = [draft for path, found in read.items() if path not in documents for draft in found]
    # A scope on the command line outranks one in a file, which may have come from someone else.
    drafts = [place | draft | ({"scope": scope} if scope else {}) for draft in [*documents.values(), *lines]]
    ids, done.forgotten = send(client, drafts)
    done.episodes, done.files = len(drafts) - done.forgotten, len(read)

    emptied = [document_key(files.name_of(path, root)) for path, found in read.items() if not found]
    gone = [key for folder in paths if folder.is_dir() for key in _gone_from(folder, root, client, place, rules)]
    # Files elsewhere have no commit to say how recent this copy of them is.
    as_of = root and all(path.resolve().is_relative_to(root) for path in paths) and git.head_time(root)
    done.retired = sync(client, place, ids[: len(documents)], [*emptied, *gone], as_of or None)
    if not (done.files or done.problems or done.retired):
        raise WellwornError("Found no Markdown, text or JSON Lines file there.")
    return done


def _found_in(paths: Sequence[Path], rules: IgnoreRules, is_private: bool, problems: list[str]) -> Iterator[Path]:
    """List the files to import: those named, and in folders those of a known format.

    What is ignored, hidden, installed or linked is left out.
    """
    for path in paths:
        is_ignored = rules.exclude(path, named=True)
        if is_ignored and not is_private:
            problems.append(f"Left out {path}: git ignores it. To import it for yourself, name it with --scope mine.")
            continue
        if not path.is_dir():
            yield path
        for parent, folders, names in os.walk(path):
            folders[:] = sorted(name for name in folders if name[0] != "." and name not in ("node_modules", "venv"))
            found = [Path(parent, name) for name in sorted(names) if name[0] != "."]
            found = [file for file in found if file.suffix.lower() in files.FORMATS and not file.is_symlink()]
            if not is_ignored:
                folders[:] = [name for name in folders if not rules.exclude(Path(parent, name))]
            yield from (file for file in found if is_ignored or not rules.exclude(file))


def _gone_from(
    folder: Path, root: str | None, client: Client, place: dict[str, str | None], rules: IgnoreRules
) -> Iterator[str]:
    """The keys of the documents whose files in `folder` are now deleted or, for a shared scope, ignored."""
    prefix = document_key(files.name_of(folder / "x", root)[:-1])
    for key in documents_in(client, place, prefix):
        name = key.removeprefix(prefix)
        # At a repository's top the prefix is empty, so files from elsewhere are listed too.
        if name.startswith("~/") or os.path.isabs(name) or REDACTED in name:
            continue
        if not (folder / name).is_file() or (place["scope"] != "mine" and rules.exclude(folder / name)):
            yield key
