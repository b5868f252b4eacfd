"""What an agent said or did, as an entry, and what a call names: its command, its files and the text that it adds."""

from __future__ import annotations

import os
import re

from wellworn.projects import project_of, root_of
from wellworn.trace.tools import action_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wellworn.hooks.records import Entry, Json

RECORD_LESSON = "record_lesson"
_PATH_FIELDS = ("file_path", "filePath", "path", "notebook_path")
_LONGEST_LINE = 20_000
_PATCHED_FILE = r"(?m)^\*\*\* (?:\w+ File|Move to): (.+?)\r?$"


def message_entry(kind: str, text: object) -> Entry:
    return {"kind": kind, "text": text_of(text)}


def tool_entry(tool: str, arguments: object, output: object, ok: bool | None, call_id: str | None = None) -> Entry:
    return {"kind": "tool", "tool": str(tool), "input": arguments, "output": text_of(output), "ok": ok, "id": call_id}


def text_of(content: object) -> str:
    """The text in a string, or in the content blocks that models and MCP servers return. Never thinking."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        return "" if content.get("thought") else text_of(content.get("text") or content.get("content"))
    return "" if content is None else str(content)


class Call:
    """A tool call. Its folder and paths are named from `root`, or are absolute where they lie outside the project."""

    def __init__(self, entry: Entry, root: str) -> None:
        given = entry.get("input")
        self.fields: Json = given if isinstance(given, dict) else {"command": given}
        self.action, self.root = action_of(entry["tool"]), root
        self.command = text_of(self.fields.get("command")) if self.action == "shell" else ""
        self.cwd = os.path.join(root, _local_path(text_of(entry.get("cwd"))))
        self.paths = [self._name(path) for path in self._files()] if self.action in ("edit", "read") else []

    def folder(self) -> str:
        named = map(self.fields.get, ("dir_path", "workdir", "working_directory", "cwd"))
        folder = next((each for each in named if each and isinstance(each, str)), "")
        return project_path(self.root, os.path.join(self.cwd, _local_path(folder), ""))

    def places(self) -> set[str]:
        """The absolute paths that it may touch: its folder, its files, and what its arguments seem to name."""
        import json

        # An edit's arguments are mostly the text that it adds.
        named = self.command or ("" if self.action == "edit" else json.dumps(self.fields, ensure_ascii=False))
        folder = os.path.join(self.root, self.folder())
        files = {os.path.join(self.cwd, path) for path in self._files()}
        words = {os.path.join(folder, os.path.expanduser(word)) for word in _words(named)}
        return {folder, *files, *filter(os.path.exists, words | set(map(os.path.dirname, words)))}

    def added(self, path: str) -> str | None:
        """The lines that this edit adds to one of its paths, asked before it is made. None if they cannot be seen."""
        parts = re.split(_PATCHED_FILE, self._patch())[1:]
        if parts:
            hunks = zip(parts[::2], parts[1::2], strict=True)
            lines = "".join(hunk for name, hunk in hunks if self._name(name) == path).splitlines()
            old, new = ([line[1:] for line in lines if line.startswith(sign)] for sign in "-+")
        else:
            edits = [each for each in self._edits() if "filePath" not in each or self._name(each["filePath"]) == path]
            old = _lines(edits, "old_string", "old_str", "oldString")
            new = _lines(edits, "new_string", "new_str", "newString", "new_source", "content", "contents", "file_text")
            if not old and os.path.isfile(file := os.path.join(self.root, path)):
                with open(file, encoding="utf-8-sig", errors="replace") as before:
                    old = before.read(1 << 22).splitlines()
        kept = set(map(str.strip, old))
        return "\n".join(line for line in new if line.strip() not in kept) or None

    def _files(self) -> list[str]:
        named = (each.get(key) for each in (self.fields, *self._edits()) for key in _PATH_FIELDS)
        listed = self.fields.get("changes") or self.fields.get("files")
        return (
            list(dict.fromkeys(path for path in named if path and isinstance(path, str)))
            or ([path for path in listed if isinstance(path, str)] if isinstance(listed, dict | list) else [])
            or re.findall(_PATCHED_FILE, self._patch())
        )

    def _edits(self) -> list[Json]:
        edits = self.fields.get("edits") or self.fields.get("replacements") or [self.fields]
        return [each for each in edits if isinstance(each, dict)]

    def _patch(self) -> str:
        return text_of(self.fields.get("command") or self.fields.get("input") or self.fields.get("patchText"))

    def _name(self, path: str) -> str:
        return project_path(self.root, path if path[1:2] == ":" else os.path.join(self.cwd, path))


def project_path(root: str, path: str) -> str:
    """Make a path relative to the checkout of `root`'s project that holds it, if one does.

    Give a folder ending in `/`.
    """
    path = path.encode(errors="replace").decode().replace("\0", "\ufffd")
    if not root:
        return path
    folder, name = os.path.split(path)
    path = os.path.normpath(path)
    if os.path.isdir(folder) and (top := root_of(folder)):
        if top != root and project_of(top) != project_of(root):
            return path
        # The folder is resolved as the root was; the file itself may be a link, and keeps its name.
        root, path = top, os.path.normpath(os.path.join(os.path.realpath(folder), name))
    spelled, prefix = path.replace("\\", "/") + "/", root.replace("\\", "/").rstrip("/") + "/"
    return spelled[len(prefix) : -1] if spelled.lower().startswith(prefix.lower()) else path


def _words(command: str) -> set[str]:
    """A command's words, and its quoted strings, which may be paths with spaces or scripts with paths in them."""
    line = re.sub(r"(?a)\$\{?(\w+)\}?", lambda variable: os.environ.get(variable[1], ""), command[:_LONGEST_LINE])
    return {*re.findall(r"[\w@+~./-]+", line), *(text for _, text in re.findall(r"""(["'])(.+?)\1""", line))}


def _lines(edits: list[Json], *keys: str) -> list[str]:
    return text_of([edit.get(key) for edit in edits for key in keys]).splitlines()


def _local_path(folder: str) -> str:
    if not folder.startswith("file://"):
        return folder
    from urllib.request import url2pathname

    return url2pathname(folder.removeprefix("file://"))
