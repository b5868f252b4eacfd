"""What became of the commits that sessions made: merged into the default branch, still there a week on, or reverted.

A squash or a rebase gives the work a new id, so it is followed by the lines that it changed. Nothing is fetched.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from wellworn.hooks.checkout import git
from wellworn.projects import project_of
from wellworn.repository.branch import Branch
from wellworn.repository.refresh import ROOT
from wellworn.sdk.client import Client

_WEEK = 7 * 86_400
_MOST_PATHS, _TIMEOUT = 100, 30
_FORM = (
    *("--format=%x00%H %at %ct%n%B%x00", "--patch", "--unified=0", "--no-merges", "--no-renames", "--no-relative"),
    *("--no-color", "--no-ext-diff", "--no-textconv", "--no-follow", "--encoding=UTF-8"),
)
_REVERTS = re.compile(r"^\W*(?:revert|roll ?back|back ?out)\b|\bthis reverts\b", re.IGNORECASE)

Line = tuple[bool, str, str]
"""Whether it was added or else removed, its file, and its text without spaces."""


@dataclass(frozen=True)
class Patch:
    id: str
    authored: int
    committed: int
    message: str
    lines: frozenset[Line]

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0].strip()


def report(client: Client, root: str) -> None:
    followed = client.request("GET", "/v1/commits", params={"project": project_of(root)})["items"]
    if followed:
        branch = Branch(root)
        fates = [each | {"fate": fate_of(each["id"], branch)} for each in followed]
        if news := [now for now, was in zip(fates, followed, strict=True) if now["fate"] not in (None, was["fate"])]:
            client.request("POST", "/v1/commits/fates", json={"commits": news})


def fate_of(commit: str, branch: Branch) -> str | None:
    """Whether a commit was merged, survived or was reverted. None if this clone does not show it on the branch."""
    own = next(_patches(branch.root, "-1", "--end-of-options", commit, "--"), None)
    if not own or not own.id.startswith(commit):
        return None
    names = git(branch.root, "diff-tree", "--root", "-r", "-z", "--name-only", "--no-commit-id", own.id) or ""
    paths = list(filter(None, names.split("\0")))
    if not 0 < len(paths) <= _MOST_PATHS:
        return None
    options = ("--reverse", "--topo-order", "--full-history", f"--since=@{own.authored - 1}")
    # What it was built on is left out, even if that is from the same second.
    parents = (git(branch.root, "rev-parse", f"{own.id}^@") or "").split()
    later = _patches(branch.root, *options, branch.commit, *(f"^{each}" for each in parents), "--", *paths)
    landed = next((each for each in later if _contains_commit(each, own)), None)
    if not landed:
        return None
    arrived = own.lines & landed.lines
    left, is_reverted = set(arrived), False
    for patch in later:
        undone = {line for line in left if (not line[0], *line[1:]) in patch.lines}
        back = arrived & patch.lines
        left = (left - undone) | back
        # A file that only moves or is rewritten loses its lines too, so the message must say so.
        if _REVERTS.search(patch.message) and (2 * len(undone) > len(arrived) or landed.id in patch.message):
            is_reverted = True
        elif 2 * len(back) > len(arrived):
            is_reverted = False
    if is_reverted:
        return "reverted"
    has_lasted = branch.at.timestamp() - landed.committed >= _WEEK and 2 * len(left) >= len(arrived)
    return "survived" if has_lasted else "merged"


def _contains_commit(patch: Patch, own: Patch) -> bool:
    """Whether `patch` is the commit `own`, a rebased copy, or a squash that names it or holds most of it."""
    shared = len(patch.lines & own.lines)
    if (patch.authored, patch.subject) == (own.authored, own.subject) or 2 * shared > len(own.lines):
        return True
    return bool(shared) and own.subject in (line.strip("*- ") for line in patch.message.split("\n"))


def _patches(root: str, *words: str) -> Iterator[Patch]:
    parts = (git(root, "log", *_FORM, *words, timeout=_TIMEOUT) or "").split("\0")[1:]
    for about, diff in zip(parts[::2], [*parts[1::2], ""], strict=False):
        if found := re.fullmatch(r"(?s)([0-9a-f]+) (\d+) (\d+)\n?(.*)", about):
            yield Patch(found[1], int(found[2]), int(found[3]), found[4], frozenset(_lines(diff)))


def _lines(diff: str) -> Iterator[Line]:
    """The lines that a diff adds or removes, except brackets, blank lines and lines that only moved."""
    for file in re.split(r"(?m)^diff --git ", diff)[1:]:
        name, hunks = file.partition("\n")[0], file.partition("\n@@")[2].split("\n")[1:]
        added, removed = ({"".join(line[1:].split()) for line in hunks if line[:1] == sign} for sign in "+-")
        yield from ((text in added, name, text) for text in added ^ removed if re.search(r"\w", text))


if __name__ == "__main__":
    with Client(timeout=120) as _client:
        report(_client, os.environ[ROOT])
