"""The client's settings: `settings.json` under the home, overridden by the environment.

Hooks import this at every event, so pathlib, typing and filelock load only when they are used.

    {"server": URL,
     "servers": {URL: {"org", "token", "refresh_token", "expires_at", ...}},
     "scope": "team", "capture": true, "recall": "first", "starter": true, "checks": true, "checks_off": [LESSON_ID],
     "projects": {PROJECT: {"capture": false}}}
"""

from __future__ import annotations

import json
import os

from wellworn.errors import NotConfigured
from wellworn.projects import normalise

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from pathlib import Path
    from typing import Any

_SWITCH = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(("0", "false", "no", "off"), False)


class Settings:
    """The settings in force for one server: the one named here, else by WELLWORN_URL, the file or `serve --local`."""

    def __init__(self, url: str | None = None) -> None:
        self.saved = read()
        env_url = _env("URL")
        named = url or env_url or self.saved.get("server")
        self.url_is_named = bool(named)
        named = named or _local_url()
        self.url: str | None = server_url(str(named)) if named else None
        # Sign-ins are keyed by address, so that a token goes only to the server that issued it.
        self.sign_in: dict[str, Any] = self.saved.get("servers", {}).get(self.url, {})
        env_applies = not env_url or server_url(env_url) == self.url
        self.env_token = _env("TOKEN") if env_applies else None
        if not all(isinstance(self.sign_in.get(name) or "", str) for name in ("token", "org")):
            raise NotConfigured(f"In {settings_file()}, write the token and the org of {self.url} in quotes.")
        self.token: str | None = self.env_token or self.sign_in.get("token")
        self.org: str | None = (_env("ORG") if env_applies else None) or self.sign_in.get("org")
        self.scope: str | None = str(_env("SCOPE") or self.saved.get("scope") or "").lower() or None
        if self.scope not in (None, "mine", "team", "org"):
            raise NotConfigured(f"Set scope (WELLWORN_SCOPE) to mine, team or org; it is {self.scope!r}.")
        self.capture = self._switch("capture")
        self.recall = self._recall()
        self.starter = self._switch("starter")
        self.checks = self._switch("checks")

    def checks_rule(self, lesson_id: str) -> bool:
        return self.checks and lesson_id not in self.saved.get("checks_off", ())

    def captures(self, project: str | None) -> bool:
        return self.capture and not self.switched_off(project)

    def switched_off(self, project: str | None) -> bool:
        """Whether capture is off for a project. A switch that cannot be read counts as off."""
        projects: dict[str | None, Any] = self.saved.get("projects", {})
        # A name may have been saved in another spelling.
        spelt = (own for name, own in projects.items() if normalise(str(name)) == project)
        switch = (projects.get(project) or next(spelt, None) or {}).get("capture", True)
        return not _SWITCH.get(str(switch).strip().lower(), False)

    def _recall(self) -> str:
        """With which prompts memories are recalled: `first`, `every` or `off`."""
        value = (_env("RECALL") or str(self.saved.get("recall", "first"))).lower()
        if value in _SWITCH:
            return "first" if _SWITCH[value] else "off"
        if value not in ("first", "every"):
            raise NotConfigured(f"Set recall (WELLWORN_RECALL) to first, every or off; it is {value!r}.")
        return value

    def _switch(self, name: str) -> bool:
        value = _env(name.upper()) or str(self.saved.get(name, True))
        if value.lower() not in _SWITCH:
            raise NotConfigured(f"Set {name} (WELLWORN_{name.upper()}) to on or off; it is {value!r}.")
        return _SWITCH[value.lower()]


def home_folder() -> str:
    """`home()` as text, for hooks."""
    return os.path.abspath(os.path.expanduser(_env("HOME") or os.path.join("~", ".wellworn")))


def home() -> Path:
    from pathlib import Path

    return Path(home_folder())


def server_url(url: str) -> str:
    """Validate a server's URL, and normalise it to one spelling."""
    scheme, _, rest = url.strip().partition("://")
    scheme = scheme.lower()
    host, slash, path = rest.partition("/")
    if "@" in host:
        raise NotConfigured("The server's address must not hold a user or password: put the key in WELLWORN_TOKEN.")
    port = host.rpartition("]")[2].partition(":")[2] or "80"
    if scheme not in ("http", "https") or not host or " " in rest or not (port.isdecimal() and int(port) < 65536):
        raise NotConfigured(f"{url!r} is not a server's address: write it like https://memory.example.com.")
    host = host.lower().removesuffix(":443" if scheme == "https" else ":80")
    return f"{scheme}://{host}{slash}{path}".rstrip("/")


def read() -> dict[str, Any]:
    """Read the settings file, without the environment's overrides."""
    try:
        with open(settings_file(), "rb") as file:
            saved = json.load(file)
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, RecursionError) as error:
        raise NotConfigured(f"Cannot read {settings_file()} ({error}): mend it or delete it.") from error
    if not isinstance(saved, dict) or not all(_is_table(saved.get(key, {})) for key in ("servers", "projects")):
        raise NotConfigured(f"{settings_file()} does not have the shape of Wellworn's settings: mend it or delete it.")
    return saved


def update(change: Callable[[dict[str, Any]], object]) -> None:
    """Let `change` edit the saved settings in place, under a lock that all processes share."""
    from filelock import FileLock

    os.makedirs(home_folder(), mode=0o700, exist_ok=True)
    with FileLock(settings_file() + ".lock"):
        saved = read()
        change(saved)
        draft = settings_file() + ".new"
        with open(draft, "w", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            json.dump(saved, file, indent=2)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, settings_file())


def save_server(url: str, **sign_in: object) -> None:
    """Make this the server in use. Given fields (org, token, refresh_token, ...), they replace its sign-in."""

    def change(saved: dict[str, Any]) -> None:
        saved["server"] = server_url(url)
        if sign_in:
            saved.setdefault("servers", {})[saved["server"]] = sign_in

    update(change)


def set_capture(project: str, on: bool) -> None:
    update(lambda saved: saved.setdefault("projects", {}).setdefault(project, {}).update(capture=on))


def set_checks(lesson_id: str | None, on: bool) -> None:
    """Turn one rule's check on or off or, with no id, all checks."""

    def change(saved: dict[str, Any]) -> None:
        if lesson_id is None:
            saved["checks"] = on
        else:
            saved["checks_off"] = [id for id in saved.get("checks_off", ()) if id != lesson_id] + [lesson_id] * (not on)

    update(change)


def _is_table(value: object) -> bool:
    return isinstance(value, dict) and all(isinstance(row, dict) for row in value.values())


def _env(name: str) -> str | None:
    return os.environ.get(f"WELLWORN_{name}", "").strip() or None


def settings_file() -> str:
    return os.path.join(home_folder(), "settings.json")


def _local_url() -> str | None:
    try:
        with open(os.path.join(home_folder(), "local-url"), encoding="utf-8") as file:
            return file.read().strip()
    except FileNotFoundError:
        return None
