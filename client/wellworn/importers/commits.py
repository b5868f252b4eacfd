"""A repository's commit messages as episodes, with their authors and dates."""

from pathlib import Path

from wellworn.importers import git
from wellworn.importers.files import EPISODE_BYTES, Draft


def read(repository: Path) -> list[Draft]:
    """Read the commits of the checked-out branch, oldest first, without merges."""
    options = ["--no-merges", "--no-show-signature", "--reverse", "--encoding=UTF-8", "-z", "--format=%H%n%aI%n%aN%n%B"]
    log = git.output_of(repository, "log", *options)
    drafts = []
    for record in filter(None, log.split(b"\0")):
        commit, when, author, message = record[: EPISODE_BYTES // 4].decode(errors="replace").split("\n", 3)
        about = {"occurred_at": when, "speaker": author[:200] or None, "source": f"commit {commit[:12]}"}
        if message.strip():
            drafts.append({"text": message.strip(), "document": f"commit:{commit}", **about})
    return drafts
