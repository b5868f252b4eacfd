"""A pack in memory. It is read once, so the bytes that were checked are the bytes that get installed."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from wellworn.packs.blocks import forges_marker
from wellworn.packs.capabilities import Capability, parse_capability
from wellworn.packs.errors import PackError
from wellworn.packs.manifest import code_units, parse_fields, parse_manifest

MANIFEST = "manifest.json"
ROUTING = "agents.md"
MAX_BYTES = 8 * 2**20
MAX_FILES = 1000
MAX_DEPTH = 8
MAX_MANIFEST_BYTES = 2**19
MAX_ROUTING_BYTES = 2**15  # It is read at the start of every session.
_UNPORTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\\:\ud800-\udfff]")


class Pack:
    """A pack's files by path. Its size and paths are checked when it is made, so it is safe to write into a folder."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        _check_size(len(files), sum(map(len, files.values())))
        _check_paths(files)
        self.files = files
        self.fields = parse_fields(self._required(MANIFEST, MAX_MANIFEST_BYTES))
        self.manifest = parse_manifest(self.fields)
        self.name = self.manifest.name
        self.routing = decode(ROUTING, self._required(ROUTING, MAX_ROUTING_BYTES))
        if forges_marker(self.routing):
            raise PackError(f"{ROUTING} holds an amp:begin or amp:end marker, which only an installer may write.")
        for name in self.manifest.capability_files:
            if "/" in name or "\\" in name:
                raise PackError(f"Capability file {name!r} must be a bare file name, without a folder or '..'.")
            if f"memory/{name}" not in files:
                raise PackError(f"Missing capability file: memory/{name}")

    def _required(self, path: str, limit: int) -> bytes:
        if path not in self.files:
            raise PackError(f"Missing {path}")
        if len(self.files[path]) > limit:
            raise PackError(f"{path} is larger than the limit of {limit // 1024} KB.")
        return self.files[path]

    @cached_property
    def hashes(self) -> dict[str, str]:
        """The hash of every file but the manifest, in the order that a signature covers them."""
        return {path: sha256(self.files[path]) for path in sorted(self.files, key=code_units) if path != MANIFEST}

    def capabilities(self) -> list[Capability]:
        return [
            parse_capability(name, decode(f"memory/{name}", self.files[f"memory/{name}"]), self.manifest)
            for name in dict.fromkeys(self.manifest.capability_files)
        ]

    def write(self, folder: Path) -> None:
        for path, data in self.files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(data)


def read_pack(folder: Path) -> Pack:
    return Pack(read_files(folder))


def read_files(folder: Path) -> dict[str, bytes]:
    if not folder.is_dir():
        raise PackError(f"Not a directory: {folder}")
    files: dict[str, bytes] = {}
    size = 0
    for path, entry in _walk(folder, ""):
        size += entry.stat().st_size
        _check_size(len(files) + 1, size)
        files[path] = Path(entry).read_bytes()
    return files


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def decode(path: str, data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise PackError(f"{path}:{line}: not UTF-8 text. Save the file as UTF-8.") from None


def _walk(folder: Path, prefix: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    if prefix.count("/") >= MAX_DEPTH:
        raise PackError(f"{prefix!r} is deeper than the limit of {MAX_DEPTH} folders.")
    with os.scandir(folder) as entries:
        for entry in entries:
            path = prefix + entry.name
            if entry.name == ".git":  # A pack may be a repository; its history is no part of it.
                continue
            if entry.is_dir(follow_symlinks=False):
                yield from _walk(Path(entry), f"{path}/")
            elif entry.is_file(follow_symlinks=False):
                yield path, entry
            else:
                raise PackError(f"{path!r} is a symbolic link or a special file. A pack holds plain files only.")


def _check_size(files: int, size: int) -> None:
    if files > MAX_FILES:
        raise PackError(f"The pack has more than the limit of {MAX_FILES:,} files.")
    if size > MAX_BYTES:
        raise PackError(f"The pack is larger than the limit of {MAX_BYTES // 2**20} MB.")


def _check_paths(files: Mapping[str, bytes]) -> None:
    # macOS and Windows fold case, accents and final dots, so there one file could replace another that was checked.
    taken: dict[tuple[str, ...], str] = {}
    for path in files:
        parts = tuple(part.rstrip(". ") for part in unicodedata.normalize("NFC", path).casefold().split("/"))
        if _UNPORTABLE.search(path) or {"", ".git"} & set(parts):
            raise PackError(f"{path!r} is not a safe path inside a pack.")
        if len(parts) > MAX_DEPTH or len(path.encode()) > 255:
            raise PackError(f"{path[:300]!r} is past the limit for a path: {MAX_DEPTH} parts and 255 bytes.")
        if taken.setdefault(parts, path) != path:
            raise PackError(f"{path!r} and {taken[parts]!r} are the same file on some systems. Rename one.")
    for parts, path in taken.items():
        if any(parts[:depth] in taken for depth in range(1, len(parts))):
            raise PackError(f"{path!r} is inside a folder that has the name of a file.")
