"""The projects that each checkout on this machine has been, so that a changed remote is noticed."""

from zlib import crc32

from wellworn.hooks.spool import hooks_folder
from wellworn.projects import git_folder


def projects_of(folder: str) -> list[str]:
    """The projects that a checkout has been, oldest first."""
    names: list[str] = (hooks_folder() / "checkouts").read(_file(folder)).get("projects", [])
    return names


def notice_of_change(folder: str, project: str) -> str:
    """Record the folder's project. If it has changed since the last time, return what to tell the person."""
    names = projects_of(folder)
    if names[-1:] == [project]:
        return ""
    (hooks_folder() / "checkouts").write(_file(folder), {"projects": [*(n for n in names if n != project), project]})
    return f"This repository was {names[-1]} and is now {project}. {how_to_move(names[-1], project)}" if names else ""


def how_to_move(old: str, new: str) -> str:
    import shlex

    return f"To bring its memory along, run `{shlex.join(['wellworn', 'project', 'rename', old, new])}`."


def _file(folder: str) -> str:
    return f"{crc32(str(git_folder(folder)).encode(errors='replace')):08x}.json"
