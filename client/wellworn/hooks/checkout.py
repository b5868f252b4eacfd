"""What git says of a checkout. Each answer is None or empty where git cannot tell."""

from __future__ import annotations

import os
import subprocess
from datetime import datetime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wellworn.hooks.records import Step

_TIMEOUT = 2
_DEFAULT_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
# A step is dated when its command ends, and checks or a push in the same line can take long.
_SECONDS_BEFORE, _SECONDS_AFTER = 900, 2


def git(root: str, *words: str, timeout: float = _TIMEOUT) -> str | None:
    # A partial clone would fetch what it lacks, and a refreshed index would lock out the agent's own git.
    env = os.environ | {"GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1"}
    command = ["git", "-C", root, "-c", "core.fsmonitor=false", "-c", "log.showSignature=false", *words]
    try:
        done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout.decode(errors="replace").rstrip("\n\0")


def head(root: str) -> str | None:
    return git(root, "rev-parse", "--verify", "--quiet", "HEAD")


def commit_made_by(step: Step, root: str, at: datetime) -> tuple[str, list[str]] | None:
    """The commit that a command made in this repository, and its paths.

    It is known by the id that git printed or else, after `--quiet` or a rebase, by its subject and its time.
    """
    commit = "commit" in step and git(root, "rev-parse", "--verify", "--quiet", f"{step['commit']}^{{commit}}")
    if not commit:
        earliest, latest = int(at.timestamp()) - _SECONDS_BEFORE, at.timestamp() + _SECONDS_AFTER
        log = git(root, "log", "--all", "--reflog", "--no-merges", f"--since=@{earliest}", "--format=%H %at %s") or ""
        rows = (row.split(" ", 2) for row in log.split("\n") if row.count(" ") > 1)
        named = (id for id, time, subject in rows if earliest <= int(time) <= latest and _is_in(subject, step["args"]))
        commit = next(named, None)
    paths = commit and git(root, "diff-tree", "--root", "-r", "-z", "--name-only", "--no-commit-id", commit)
    return (commit, paths.split("\0")) if commit and paths else None


def changes(root: str, base: str | None = None, timeout: float = _TIMEOUT) -> list[str] | None:
    """The paths that differ between the working tree and `base`, or else the merge base with the default branch."""
    base = base or next(filter(None, (git(root, "merge-base", "HEAD", branch) for branch in _DEFAULT_BRANCHES)), None)
    changed = base and git(root, "diff", "--name-only", "--no-renames", "-z", base, "--", timeout=timeout)
    new = git(root, "ls-files", "--others", "--exclude-standard", "-z", timeout=timeout)
    return None if changed is None or new is None else [path for path in f"{changed}\0{new}".split("\0") if path]


def _is_in(subject: str, command: str) -> bool:
    """Whether a command has this subject as a whole message or first line, so that "Fix" is not "Fix the totals"."""
    plain = command.replace("\\", "") + "\n"
    return bool(subject) and any(f"{subject}{end}" in plain for end in "\"'\n")
