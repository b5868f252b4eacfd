"""Adds our hooks and MCP server to an agent's settings, and removes them, leaving the rest byte for byte."""

import difflib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit

from wellworn.atomic_files import write_files
from wellworn.errors import WellwornError
from wellworn.hooks.agents import Agent
from wellworn.hooks.spool import hooks_folder
from wellworn.installers import jsonc
from wellworn.installers.definitions import (
    ALLOWED,
    Additions,
    Json,
    additions,
    hook_program,
    plugin,
    plugin_program,
    policy,
    program,
)

_SERVER = "wellworn"
_PROGRAMS = {"claude-code": "claude", "cursor": "cursor-agent", "vscode": "code"}


@dataclass
class Change:
    """One file's text before and after. None stands for no file."""

    path: Path
    before: str | None
    after: str | None
    backup: str | None

    def diff(self) -> str:
        before, after = ((text or "").splitlines() for text in (self.before, self.after))
        return "\n".join(difflib.unified_diff(before, after, str(self.path), str(self.path), lineterm=""))

    def apply(self) -> None:
        try:
            if self.backup is not None:
                _write(backup_of(self.path), self.backup)
            if self.after is None:
                self.path.resolve().unlink()
            else:
                _write(self.path.resolve(), self.after)
            if self.backup is None:
                backup_of(self.path).unlink(missing_ok=True)
        except OSError as error:
            raise WellwornError(f"Cannot change {self.path}: {error.strerror}.") from error


def plan_install(agent: Agent) -> list[Change]:
    """Plan the changes that install Wellworn in an agent. Every file is read before any is written."""
    changes = []
    if (file := plugin(agent)) and (before := _read(file.path)) != file.text:
        backup = _read(backup_of(file.path)) if plugin_program(before) else before
        changes.append(Change(file.path, before, file.text, backup))
    if (file := policy(agent)) and _read(file.path) is None:
        changes.append(Change(file.path, None, file.text, None))
    return changes + _plan_additions(additions(agent))


def plan_permissions(agent: Agent) -> list[Change]:
    """Plan only the tool permissions. Claude Code's plugin brings the hooks and the server, but cannot grant those."""
    return _plan_additions([Additions(ours.path, allowed=ours.allowed) for ours in additions(agent) if ours.allowed])


def _plan_additions(files: list[Additions]) -> list[Change]:
    changes = []
    for ours in files:
        before = _read(ours.path)
        after = _with(_checked(before, ours), ours)
        if after != before:
            _check_edit(before, after, ours)
            untouched, original = _original(before, ours)
            holds_ours = _without(_checked(before, ours), ours) != _checked(before, ours)
            changes.append(Change(ours.path, before, after, original if untouched and holds_ours else before))
    return changes


def plan_uninstall(agent: Agent) -> list[Change]:
    changes = []
    if (file := plugin(agent)) and plugin_program(before := _read(file.path)):
        changes.append(Change(file.path, before, _read(backup_of(file.path)), None))
    if (file := policy(agent)) and _read(file.path) == file.text:
        changes.append(Change(file.path, file.text, None, None))
    for ours in additions(agent):
        before = _read(ours.path)
        after = _without(_checked(before, ours), ours)
        if before is not None and after != _checked(before, ours):
            untouched, original = _original(before, ours)
            _check_edit(before, original if untouched else after, ours)
            changes.append(
                Change(ours.path, before, original, None) if untouched else Change(ours.path, before, after, before)
            )
    return changes


def apply(changes: list[Change]) -> None:
    for change in changes:
        change.apply()


def record_client() -> None:
    """Save the client's path, where the plugin looks when the agent's PATH does not have it."""
    folder = hooks_folder()
    os.close(folder.open("client"))
    Path(folder.file("client")).write_text(f"{Path(program('wellworn-hook')).parent}\n", encoding="utf-8")


def backup_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.wellworn-backup")


def is_present(agent: Agent) -> bool:
    return Path(agent.home()).is_dir() or bool(shutil.which(_PROGRAMS.get(agent.name, agent.name)))


def installed_programs(agent: Agent) -> set[str]:
    """The copies of `wellworn-hook` that the agent's settings run."""
    if file := plugin(agent):
        return set(filter(None, [plugin_program(_read(file.path))]))
    ours = additions(agent)[0]
    events = _parsed(_checked(_read(ours.path), ours), ours).get("hooks", {}).values()
    return {str(hook_program(_at(entries, place))) for entries in events for place in _our_handlers(entries)}


def installed_bridges(agent: Agent) -> set[str]:
    """The copies of `wellworn` that the agent's settings start as its MCP server."""
    files = [(ours, _parsed(_checked(_read(ours.path), ours), ours)) for ours in additions(agent) if ours.mcp_server]
    servers = (
        settings.get("mcp_servers" if ours.path.suffix == ".toml" else ours.servers_key, {}).get(_SERVER)
        for ours, settings in files
    )
    return {str(server["command"]) for server in servers if _is_our_bridge(server)}


def has_plugin(agent: Agent) -> bool:
    if agent.name != "claude-code":
        return False
    ours = additions(agent)[0]
    plugins = jsonc.loads(_checked(_read(ours.path), ours)).get("enabledPlugins", {})
    return any(name.startswith("wellworn@") and on for name, on in plugins.items())


def why_hooks_cannot_run(agent: Agent) -> str:
    """What in the agent's settings keeps it from running any hook."""
    if plugin(agent):
        return ""
    ours = additions(agent)[0]
    path, text = ours.path, _checked(_read(ours.path), ours)
    if agent.name in ("claude-code", "codex", "copilot") and jsonc.has_comments(text):
        return f"{path} has comments, so {agent.title} skips the whole file: remove them."
    if jsonc.loads(text).get("disableAllHooks"):
        return f"{path} sets disableAllHooks: remove it."
    return ""


def _original(current: str | None, ours: Additions) -> tuple[bool, str | None]:
    """Whether only we have changed the file since we first did, and what it was then."""
    original = _read(backup_of(ours.path))
    try:
        base = _checked(original, ours)
    except WellwornError:
        return False, None
    if current is None or _without(base, ours) != base:
        return False, None
    return _without(_with(base, ours), ours) == _without(_checked(current, ours), ours), original


def _check_edit(before: str | None, after: str | None, ours: Additions) -> None:
    """Raise if an edit changed a setting that is not ours. An edit of the text can move one that it did not touch."""
    was, now = (_without_ours(_parsed(_checked(text, ours), ours)) for text in (before, after))
    if repr(was) != repr(now):  # TOML has nan, which equals nothing.
        raise WellwornError(
            f"Editing {ours.path} would change settings that are not Wellworn's. Nothing was changed: write its hooks "
            "and MCP servers in the agent's usual layout, and try again."
        )


def _without_ours(value: Any, key: str = "") -> Any:
    """Settings without our part, and without what is empty, which we make and remove as needed."""
    if hook_program(value) or value in ALLOWED or (key == _SERVER and _is_our_bridge(value)):
        return None
    if isinstance(value, list):
        return [kept for item in value if (kept := _without_ours(item)) is not None] or None
    if isinstance(value, dict):
        rest = {name: kept for name in sorted(value) if (kept := _without_ours(value[name], name)) is not None}
        is_emptied_group = isinstance(value.get("hooks"), list) and "hooks" not in rest
        return None if is_emptied_group else rest or None
    return value


def _with(text: str, ours: Additions) -> str:
    if ours.path.suffix == ".toml":
        return _with_toml_server(text, ours.mcp_server or {})
    for event, entry in ours.hooks.items():
        entries = jsonc.loads(text).get("hooks", {}).get(event, [])
        places = _our_handlers(entries)
        # In place, or last: Codex's trust goes by position.
        if not places:
            text = jsonc.put(text, ["hooks", event, len(entries)], entry)
        elif _at(entries, places[0]) != (handler := entry["hooks"][0] if len(places[0]) > 1 else entry):
            text = jsonc.put(text, ["hooks", event, *places[0]], handler)
    for tool in ours.allowed:
        if tool not in (allowed := _allowed(jsonc.loads(text))):
            text = jsonc.put(text, ["permissions", "allow", len(allowed)], tool)
    if ours.mcp_server:
        server = jsonc.loads(text).get(ours.servers_key, {}).get(_SERVER)
        if server is None:
            text = jsonc.put(text, [ours.servers_key, _SERVER], ours.mcp_server)
        elif _is_our_bridge(server):
            text = jsonc.put(text, [ours.servers_key, _SERVER, "command"], ours.mcp_server["command"])
    return text


def _with_toml_server(text: str, server: Json) -> str:
    document = tomlkit.parse(text.removeprefix("\ufeff"))
    servers = document.get("mcp_servers", {})
    # Inline, so that the server stays one table wherever it stands.
    server = server | {"tools": _inline(server["tools"])}
    if _SERVER in servers:
        if _is_our_bridge(servers[_SERVER]):
            servers[_SERVER]["command"] = server["command"]
            servers[_SERVER].setdefault("tools", server["tools"])
    elif isinstance(servers, tomlkit.items.InlineTable):
        servers[_SERVER] = server
    else:
        # At the very end, where a table's heading can capture no key that follows it.
        gap = "\n" * bool(text) + "\n" * (bool(text) and not text.endswith("\n"))
        table = gap + tomlkit.dumps({"mcp_servers": {_SERVER: server}})
        return text + (table.replace("\n", "\r\n") if "\r\n" in text else table)
    return _toml_text(document, text)


def _inline(fields: Json) -> tomlkit.items.InlineTable:
    table = tomlkit.inline_table()
    table.update({name: _inline(value) if isinstance(value, dict) else value for name, value in fields.items()})
    return table


def _without(text: str, ours: Additions) -> str:
    if ours.path.suffix == ".toml":
        document = tomlkit.parse(text.removeprefix("\ufeff"))
        servers = document.get("mcp_servers", {})
        if not _is_our_bridge(servers.get(_SERVER)):
            return text
        if isinstance(servers, tomlkit.items.InlineTable):
            # Deleting from one leaves its comma behind.
            document["mcp_servers"] = rest = tomlkit.inline_table()
            rest.update({name: server for name, server in servers.items() if name != _SERVER})
            return _toml_text(document, text)
        # Comments below a table are parsed as part of it, but belong to what follows.
        trailing = "".join(item.as_string() for key, item in getattr(servers[_SERVER].value, "body", ()) if key is None)
        del servers[_SERVER]
        return _toml_text(document, text) + (trailing if trailing.strip() else "")
    settings = jsonc.loads(text)
    places: list[list[str | int]] = [
        ["hooks", event, *place]
        for event, entries in (settings.get("hooks", {}) if ours.hooks else {}).items()
        for place in _our_handlers(entries)
    ]
    if ours.mcp_server and _is_our_bridge(settings.get(ours.servers_key, {}).get(_SERVER)):
        places.append([ours.servers_key, _SERVER])
    if ours.allowed:
        places += [["permissions", "allow", at] for at, tool in enumerate(_allowed(settings)) if tool in ours.allowed]
    for place in reversed(places):
        # What would be left empty goes too.
        while len(place) > 1 and (len(_at(settings, place[:-1])) == 1 or place[3:] == ["hooks"]):
            place = place[:-1]
        text = jsonc.remove(text, place)
        settings = jsonc.loads(text)
    return text


def _allowed(settings: Json) -> Any:
    return settings.get("permissions", {}).get("allow", [])


def _our_handlers(entries: object) -> list[list[str | int]]:
    """Where our commands are in an event's list, which is flat or has groups."""
    places: list[list[str | int]] = []
    for index, entry in enumerate(entries if isinstance(entries, list) else ()):
        if isinstance(entry, dict) and isinstance(entry.get("hooks"), list):
            places += [[index, "hooks", *place] for place in _our_handlers(entry["hooks"])]
        elif hook_program(entry):
            places.append([index])
    return places


def _is_our_bridge(server: object) -> bool:
    """Whether an MCP server's entry runs our bridge. One that the person pointed elsewhere is theirs."""
    return isinstance(server, dict) and server.get("args") == ["mcp"] and "wellworn" in str(server.get("command"))


def _at(value: Any, path: jsonc.Path) -> Any:
    for key in path:
        value = value[key]
    return value


def _toml_text(document: tomlkit.TOMLDocument, was: str) -> str:
    return "\ufeff" * was.startswith("\ufeff") + tomlkit.dumps(document)


def _parsed(text: str, ours: Additions) -> Any:
    return tomlkit.parse(text.removeprefix("\ufeff")).unwrap() if ours.path.suffix == ".toml" else jsonc.loads(text)


def _checked(text: str | None, ours: Additions) -> str:
    """Return the settings text to edit, or raise if it has a shape that cannot be edited."""
    if text is None or not text.strip("\ufeff \t\r\n"):
        return ours.blank
    try:
        settings = _parsed(text, ours)
        if not isinstance(settings, dict):
            raise ValueError("it is not an object")
        for key in ("hooks", ours.servers_key, "mcp_servers"):
            if not isinstance(settings.get(key, {}), dict):
                raise ValueError(f'"{key}" is not an object')
        if ours.allowed and not (
            isinstance(settings.get("permissions", {}), dict) and isinstance(_allowed(settings), list)
        ):
            raise ValueError('"permissions" is not an object with a list under "allow"')
        for event in ours.hooks:
            if not isinstance(settings.get("hooks", {}).get(event, []), list):
                raise ValueError(f'"{event}" under "hooks" is not a list')
    except (ValueError, tomlkit.exceptions.TOMLKitError) as error:
        raise WellwornError(
            f"{ours.path} is malformed ({error}). Nothing was changed: mend it and try again."
        ) from error
    return text


def _read(path: Path) -> str | None:
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return None
    except (OSError, UnicodeDecodeError) as error:
        raise WellwornError(f"Cannot read {path} as UTF-8 text ({error}). Nothing was changed.") from error


def _write(path: Path, text: str) -> None:
    """Write a file atomically, since an agent may be reading it. A new file is for its owner alone."""
    write_files({path: text.encode()}, modes=None if path.exists() else {path: 0o600})
