"""Which project a folder belongs to. Hooks ask at every event, so git's files are read without starting git."""

import os
import re

_MAX_LOCAL_CLONES = 5
_OTHER_HOSTS = (
    *("ssh.github.com", "www.github.com", "altssh.gitlab.com", "www.gitlab.com", "altssh.bitbucket.org"),
    *("ssh.bitbucket.org", "www.bitbucket.org"),
)


def normalise(remote_or_name: str) -> str:
    """Normalise a git remote to a project's name.

    Both `git@github.com:Acme/shop.git` and `https://token@github.com/acme/shop` give `github.com/acme/shop`.
    """
    name = remote_or_name
    while (simpler := _simplified(name)) != name:
        name = simpler
    return name


def project_of(folder: str | os.PathLike[str]) -> str | None:
    """The project of the repository that holds `folder`; None outside a repository."""
    git = git_folder(folder)
    if git is None:
        return None
    for _ in range(_MAX_LOCAL_CLONES):
        remote = _remote(git)
        if not remote:
            break
        if not remote.startswith("file://") and ":" in remote.partition("/")[0][2:]:
            return normalise(_without_alias(remote))
        # A clone of a folder on this machine belongs to that folder's project.
        source = os.path.join(os.path.dirname(git), remote.removeprefix("file://"))
        cloned = _git_in(source) or (os.path.realpath(source) if os.path.isfile(f"{source}/HEAD") else None)
        if cloned is None:
            return _local_name(os.path.realpath(source))
        git = cloned
    return _local_name(git)


def former_names(folder: str | os.PathLike[str]) -> set[str]:
    """What git's files show that the project was called: before it had a remote, and when it was cloned."""
    git = git_folder(folder)
    if git is None:
        return set()
    cloned = re.search(r"\tclone: from (.*:.*)", _text(os.path.join(git, "logs", "HEAD")).partition("\n")[0])
    return {_local_name(git), *([normalise(_without_alias(cloned[1]))] if cloned else [])}


def git_folder(folder: str | os.PathLike[str]) -> str | None:
    """The `.git` folder that all worktrees of `folder`'s repository share."""
    root = root_of(folder)
    return _git_in(root) if root else None


def root_of(folder: str | os.PathLike[str]) -> str | None:
    """The top of the work tree that holds `folder`."""
    here = os.path.realpath(folder)
    while _git_in(here) is None:
        if here == os.path.dirname(here):
            return None
        here = os.path.dirname(here)
    return here


def _simplified(name: str) -> str:
    if "<" in name:
        from wellworn.redaction import without_private  # Slow to import, and a remote has no such sign.

        name = without_private(name)
    name = name.strip().lower().replace("\\", "/")
    scheme, is_url, rest = name.partition("://")
    if is_url and scheme.startswith("codecommit::"):
        name = f"git-codecommit.{scheme.removeprefix('codecommit::')}.amazonaws.com/v1/repos/{rest.rpartition('@')[2]}"
    elif is_url and scheme.replace("+", "").isalnum():
        # Up to the last @, since a password may hold a slash.
        host, _, path = rest.rpartition("@")[2].partition("?")[0].partition("#")[0].partition("/")
        name = f"{host.rpartition(':')[0] if ':' in host and not host.endswith(']') else host}/{path}"
    elif "@" in name.partition("/")[0][1:] and " " not in name and (":" in name or "/" in name):
        name = name.rpartition("@")[2].replace(":", "/", 1)
    elif "." in name.partition(":")[0] and ":" in name.partition("/")[0] and " " not in name:
        name = name.replace(":", "/", 1)
    return "/".join(_usual_form([part for part in name.split("/") if part])).removesuffix(".git")


def _usual_form(parts: list[str]) -> list[str]:
    """Rewrite an address one step towards its usual form, for forges whose addresses differ by more than the scheme."""
    match parts:
        case ["ssh.dev.azure.com" | "vs-ssh.visualstudio.com", "v3", *path]:
            return ["dev.azure.com", *path]
        case [host, *path] if path and host.endswith(".visualstudio.com") and not host.startswith("vs-ssh."):
            return ["dev.azure.com", host.partition(".")[0], *path[path[0] == "defaultcollection" :]]
        # Azure leaves out a project that has its repository's name.
        case ["dev.azure.com", org, "_git" | "_ssh", repository]:
            return ["dev.azure.com", org, repository, repository]
        case [host, *path, "_git" | "_ssh", repository] if path:
            return [host, *path, repository]
        case [host, *path, "_git", "_optimized" | "_full", repository]:
            return [host, *path, "_git", repository]
        case [host, *path] if host in _OTHER_HOSTS:
            return [host.partition(".")[2], *path]
        # Bitbucket Data Center, perhaps under a path of its own.
        case [host, "scm", project, repository] | [host, "bitbucket" | "stash", "scm", project, repository] if (
            "." in host
        ):
            return [host, project, repository]
        # Gerrit's addresses for those who are signed in.
        case [host, "a", *path] if path and (
            host.endswith(".googlesource.com") or host.startswith(("gerrit", "review."))
        ):
            return [host, *path]
    return parts


def _git_in(folder: str) -> str | None:
    git = os.path.join(folder, ".git")
    if os.path.isfile(git):
        git = os.path.join(folder, _text(git).removeprefix("gitdir:").strip())
    if not os.path.isfile(os.path.join(git, "HEAD")):
        return None
    return os.path.realpath(os.path.join(git, _text(os.path.join(git, "commondir")).strip()))


def _remote(git: str) -> str | None:
    """The address of `origin`, else of the first remote."""
    config = _text(os.path.join(git, "config"))
    remotes: dict[str, str] = {}
    section = ""
    for line in map(str.strip, config.splitlines()):
        key, _, value = line.partition("=")
        if line.startswith("["):
            section = line
        elif section.lower().startswith("[remote") and key.strip().lower() == "url":
            remotes.setdefault(section, value.strip())
    remote = remotes.get('[remote "origin"]') or next(iter(remotes.values()), "")
    # Quoting, includes and shorthands such as `gh:acme/shop` are left to git.
    shorthand = ":" in remote and not any(mark in remote.partition(":")[0] for mark in "@.") and "://" not in remote
    if shorthand or any(mark in remote for mark in '"\\#;') or (not remote and "[include" in config.lower()):
        return _ask_git(git) or remote
    return remote


def _ask_git(git: str) -> str | None:
    import subprocess

    def ask(*words: str) -> list[str]:
        command = ["git", f"--git-dir={git}", "remote", *words]
        return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=2).stdout.splitlines()

    try:
        names = ask()
        return ask("get-url", "--", "origin" if "origin" in names else names[0])[0]
    except (OSError, IndexError, subprocess.TimeoutExpired):
        return None


def _without_alias(remote: str) -> str:
    """Replace an SSH host alias such as `github-work` with the real host, as teammates' clones have it."""
    if remote.startswith("http"):
        return remote
    host = normalise(remote).partition("/")[0]
    named = False
    for line in _text(os.path.expanduser("~/.ssh/config")).lower().splitlines():
        key, *values = line.replace("=", " ").split() or [""]
        if key in ("host", "match"):
            named = key == "host" and host in values
        # A real host name that is only routed elsewhere (a tunnel, a mirror) still names the project.
        elif named and key == "hostname" and values and not re.fullmatch(r".+\.[a-z]+", host):
            return f"{values[0]}/{normalise(remote).partition('/')[2]}"
    return remote


def _local_name(git: str) -> str:
    """Name a repository that has no remote.

    A checksum of its path keeps namesakes apart without giving the path away.
    """
    from zlib import crc32

    checkout = git.removesuffix(".git").rstrip("/\\")
    return normalise(f"local/{os.path.basename(checkout)}-{crc32(os.fsencode(os.path.normcase(checkout))):08x}")


def _text(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read()
    except OSError:
        return ""
