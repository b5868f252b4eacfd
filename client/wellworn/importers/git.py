"""What git knows about a work tree's files: which it ignores, and when each last changed."""

import os
import subprocess
from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory

from wellworn.errors import WellwornError


def output_of(root: Path | str, *words: str) -> bytes:
    try:
        done = subprocess.run(["git", "-C", root, *words], capture_output=True)
    except OSError as error:
        raise WellwornError(f"Reading the repository at {root} needs git, which is not on the PATH.") from error
    if done.returncode:
        raise WellwornError(f"git cannot read {root}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def ignored(root: str, *options: str) -> set[Path]:
    """The files and folders that ignore rules keep out of the repository. A folder stands for all that it holds."""
    names = _names(root, *options, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    return {Path(root, name) for name in names}


def would_ignore(folder: str) -> set[Path]:
    """The same for a folder that has ignore rules and no repository, such as an unpacked archive."""
    with TemporaryDirectory() as empty:
        output_of(empty, "init", "--quiet", "--bare")
        return ignored(folder, f"--git-dir={empty}", "--work-tree=.")


def head_time(root: str) -> str | None:
    """When the checked-out commit was made; None before the first."""
    return (
        output_of(root, "log", "-1", "--no-show-signature", "--format=%cI", "--ignore-missing", "HEAD").decode().strip()
        or None
    )


def commit_times(root: str, names: Collection[str]) -> dict[str, str]:
    """When the text of each file was committed. One that is untracked, or has changed since, has no such time."""
    if not names or not head_time(root):
        return {}
    committed = _names(root, "ls-files", "-z") - _names(root, "diff", "-z", "--name-only", "--no-renames", "HEAD")
    # Each file under the name that it had at this point of the history: moving it does not make it new.
    wanted = {name: name for name in committed.intersection(names)}
    endings = {f"*{Path(name).suffix or Path(name).name}" for name in wanted}
    log = ["log", "--no-show-signature", "--format=%aI", "--name-status", "--root", "-M100%", "--", *endings]
    times: dict[str, str] = {}
    command = ["git", "-C", root, "-c", "core.quotePath=false", "-c", "log.follow=false", *log]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as git:
        at = ""
        for line in git.stdout or ():
            match os.fsdecode(line).rstrip("\n").split("\t"):
                case [time] if time:
                    at = time
                case ["R100", old, new] if new in wanted:
                    wanted[old] = wanted.pop(new)
                case [_, *_, name] if name in wanted:
                    times[wanted.pop(name)] = at
            if not wanted:
                git.terminate()
                break
    return times


def _names(root: str, *words: str) -> set[str]:
    return set(os.fsdecode(output_of(root, *words)).split("\0")) - {""}
