"""The files that a shell command names, and those of them that it changed. Many agents read and edit by shell."""

from __future__ import annotations

import os
import re

from wellworn.hooks.calls import project_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wellworn.trace.shell import Command

_LONGEST_LINE, _MOST_NAMES = 20_000, 50
# Quoted words and here-documents count too, since a script may name the file that it rewrites.
_NAME = r"[\w@+./-]+"


def named_files(line: str, root: str, folder: str) -> dict[str, float]:
    """The checkout's files that the line names, each with the time of its last change."""
    words = dict.fromkeys(word for word in re.findall(_NAME, line[:_LONGEST_LINE]) if re.search(r"\.\w+$", word))
    paths = (os.path.join(root, folder, word) for word in list(words)[:_MOST_NAMES])
    found = {project_path(root, path): os.path.getmtime(path) for path in paths if os.path.isfile(path)}
    return {name: at for name, at in found.items() if not os.path.isabs(name)}


def edited_files(files: dict[str, float], since: float, commands: list[Command]) -> list[str]:
    """Those of `files` that changed since then, except the saved output of a test or a build."""
    logs = {path for command in commands if command.purpose for path in command.writes}
    logs |= {path for command in commands if command.program == "tee" and command.fed for path in command.rest}
    names = {os.path.basename(path) for path in logs}
    return [path for path, at in files.items() if at > since and os.path.basename(path) not in names]
