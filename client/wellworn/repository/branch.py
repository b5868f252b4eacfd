"""The default branch as git has it. The working tree is never read, since it may be a stranger's pull request."""

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

from tqdm import tqdm

from wellworn.errors import WellwornError
from wellworn.importers.git import output_of

_MOST_COMMITS, _LARGEST_FILE = 10_000, 500_000
_USUAL_NAMES = ("main", "master", "trunk", "develop")
_BOT = re.compile(
    r"\[bot\]|\b(?:ro)?bot\b|(?:dependa|renovate|release|snyk|pyup|ci)-?bot|\brenovate\b|github[ -]actions?\b"
    r"|pre-commit-ci|semantic-release|greenkeeper|weblate|crowdin|transifex|^jenkins <",
    re.IGNORECASE,
)
# A coding agent's commits are work like a person's, whatever its account is called.
_AGENT = re.compile(r"\b(?:claude|copilot|codex|cursor|devin|jules|gemini)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Commit:
    id: str
    at: datetime
    author: str
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0].strip()


@dataclass(frozen=True)
class Change:
    """What reached the branch in one step: a commit, or all that a merge brought."""

    at: datetime
    author: str
    paths: frozenset[str]
    added: frozenset[str]


@dataclass(frozen=True)
class History:
    """The branch's commits and changes, newest first, without those of bots."""

    commits: list[Commit]
    changes: list[Change]


class Branch:
    def __init__(self, root: str, ref: str | None = None) -> None:
        self.root, self.ref = root, ref or default_branch(root)
        self.commit, seconds = self._git("log", "-1", "--no-show-signature", "--format=%H %ct", self.ref, "--").split()
        self.at = _time(seconds)

    @property
    def name(self) -> str:
        return re.sub(r"^refs/(?:heads|remotes/[^/]+)/", "", self.ref)

    @cached_property
    def is_shallow(self) -> bool:
        return self._git("rev-parse", "--is-shallow-repository").strip() == "true"

    @cached_property
    def files(self) -> dict[str, int]:
        """The size of each tracked file. Links and submodules are left out."""
        rows = (row.partition("\t") for row in self._git("ls-tree", "-rlz", "--full-tree", self.commit).split("\0"))
        sizes = ((path, about.split()[-1]) for about, _, path in rows if about.startswith("100"))
        return {path: int(size) for path, size in sizes if size.isdecimal()}

    def read(self, path: str) -> str:
        """Read a file. Empty for one that is not tracked, or too large to be written by hand."""
        if not 0 < self.files.get(path, 0) <= _LARGEST_FILE:
            return ""
        return self._git("cat-file", "blob", f"{self.commit}:{path}").removeprefix("\ufeff").replace("\r\n", "\n")

    def history(self, since: str | None = None, most_changes: int = _MOST_COMMITS) -> History:
        """Read the newest 10,000 commits, or those after the commit `since`."""
        span = f"{since}..{self.commit}" if since else self.commit
        total = int(self._git("rev-list", "--count", f"--max-count={_MOST_COMMITS}", span, "--"))
        commits, authors, changes = [], {}, list[Change]()
        log = self._log(span, "%H%n%P%n%ct%n%aN <%aE>%n%B")
        for record in tqdm(log, total=total, unit=" commits", disable=None, leave=False):
            id, parents, seconds, authors[id], message = record.rstrip("\0").split("\n", 4)
            if " " not in parents and not _is_bot(authors[id]):
                commits.append(Commit(id, _time(seconds), authors[id], message))
        options = ("--first-parent", "-m", "--name-status", "--no-renames", "--no-relative")
        for record in self._log(span, "%H %ct %P", *options):
            about, *fields = record.rstrip("\0").split("\0")
            id, seconds, *merged = about.split()
            # Whoever merged, a person or a queue, the work is that of the branch's author.
            author = authors.get(merged[1] if len(merged) > 1 else id)
            if id not in authors or len(changes) == most_changes:
                break
            if author and fields and not _is_bot(author):
                statuses = dict(zip(fields[1::2], map(str.strip, fields[::2]), strict=False))
                added = frozenset(path for path, status in statuses.items() if status == "A")
                changes.append(Change(_time(seconds), author, frozenset(statuses), added))
        return History(commits, changes)

    def _git(self, *words: str) -> str:
        return output_of(self.root, *words).decode(errors="replace")

    def _log(self, span: str, form: str, *options: str) -> Iterator[str]:
        """Stream `git log`, a record a commit. Three NULs part them, which neither a message nor a path can hold."""
        fixed = ("--no-show-signature", "--no-color", "--encoding=UTF-8", "-z", f"--max-count={_MOST_COMMITS}")
        command = ["git", "-C", self.root, "log", *fixed, f"--format=%x00%x00%x00{form}", *options, span, "--"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as git:
            assert git.stdout
            rest = b""
            while block := git.stdout.read(max(1 << 16, len(rest))):
                *records, rest = (rest + block).split(b"\0\0\0")
                yield from (text.decode(errors="replace") for each in records if (text := each.lstrip(b"\0")))
            if rest := rest.lstrip(b"\0"):
                yield rest.decode(errors="replace")
        if git.returncode:
            raise WellwornError(f"git cannot read the history of {self.name} in {self.root}. Try `git fsck`.")


def default_branch(root: str) -> str:
    """The default branch's full ref. The remote's comes first, because a local branch can hold anything."""
    listed = output_of(root, "for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes")
    refs = dict(row.split(" ") for row in listed.decode(errors="replace").splitlines())
    remotes = output_of(root, "remote").decode(errors="replace").split()
    remote = "origin" if "origin" in remotes else next(iter(remotes), None)
    theirs = f"refs/remotes/{remote}/"
    places = [theirs] if any(ref.startswith(theirs) for ref in refs) else ["refs/heads/"]
    names = [refs.get(f"{theirs}HEAD"), *(place + name for place in places for name in _USUAL_NAMES)]
    if found := next((name for name in names if name in refs), None):
        return found
    if not refs:
        raise WellwornError("This repository has no commits yet, so there is nothing to learn from.")
    if not remote and len(refs) == 1:
        return next(iter(refs))
    advice = f"Run `git remote set-head {remote} --auto`." if remote else f"Name it {' or '.join(_USUAL_NAMES)}."
    raise WellwornError(f"git does not know which branch is this repository's default. {advice}")


def _is_bot(author: str) -> bool:
    return bool(_BOT.search(author)) and not _AGENT.search(author)


def _time(seconds: str) -> datetime:
    return datetime.fromtimestamp(min(int(seconds), 2**33), UTC)
