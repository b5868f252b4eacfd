"""Keeps `wellworn serve --local` running, as a systemd user unit or a launchd agent."""

import importlib.util
import os
import plistlib
import subprocess
import sys
import time
from pathlib import Path

from wellworn.errors import WellwornError
from wellworn.installers.definitions import program
from wellworn.settings import home

_UNIT, _LABEL = "wellworn.service", "dev.wellworn.server"
# These are for commands; the rest, such as the model's address, the server needs.
_NOT_THE_SERVERS = ("URL", "ORG", "TOKEN", "SCOPE", "CAPTURE", "RECALL", "STARTER", "PASSPHRASE", "NEW_SECRET_KEY")
# How this machine reaches the network, whom it trusts there, and where it keeps the embedding model.
_MACHINES = (
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
    *("SSL_CERT_", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "HF_", "XDG_CACHE_HOME"),
)
# What a database's address may leave to the environment.
_DATABASES = ("PGHOST", "PGPORT", "PGUSER", "PGPASS", "PGDATABASE", "PGSERVICE", "PGSSL", "PGKRB", "PGGSS", "KRB5")
_FILES = ("FILE", "BUNDLE", "CERT", "PGSSLKEY", "PGSSLCRL")
_STOP_SECONDS = 30


def has_server() -> bool:
    return importlib.util.find_spec("wellworn_cli") is not None


def service_file() -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library" / "LaunchAgents" / f"{_LABEL}.plist"
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user" / _UNIT


def install(port: int | None = None) -> Path:
    if not has_server():
        raise WellwornError("This is the client alone: install the `wellworn` package to run a server here.")
    command = [program("wellworn"), "serve", "--local", *(["--port", str(port)] if port else [])]
    environment = {name: _from_any_folder(name, value) for name, value in os.environ.items() if _is_needed(name)}
    environment["WELLWORN_HOME"] = str(home())
    path, on_mac = service_file(), sys.platform == "darwin"
    # Fails, with nothing written, where there is no service manager to ask.
    _manage("version") if on_mac else _manage("show-environment")
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    # It may hold a model's key.
    path.touch(mode=0o600)
    path.write_bytes(launchd_plist(command, environment) if on_mac else systemd_unit(command, environment).encode())
    if on_mac:
        _boot_out()
        _manage("bootstrap", f"gui/{os.getuid()}", str(path))
    else:
        for words in (["daemon-reload"], ["enable", _UNIT], ["restart", _UNIT]):
            _manage(*words)
    return path


def uninstall() -> bool:
    if not service_file().exists():
        return False
    if sys.platform == "darwin":
        _boot_out()
    else:
        _manage("disable", "--now", _UNIT, check=False)
    service_file().unlink()
    return True


def is_running() -> bool:
    if sys.platform == "darwin":
        return "state = running" in _manage("print", f"gui/{os.getuid()}/{_LABEL}", check=False)
    return _manage("is-active", _UNIT, check=False) == "active"


def where_the_log_is() -> str:
    return str(home() / "server.log") if sys.platform == "darwin" else f"journalctl --user -u {_UNIT}"


def systemd_unit(command: list[str], environment: dict[str, str]) -> str:
    def quoted(word: str) -> str:
        for plain, escaped in (("\\", "\\\\"), ('"', '\\"'), ("%", "%%"), ("\n", "\\n")):
            word = word.replace(plain, escaped)
        return f'"{word}"'

    lines = [
        *("[Unit]", "Description=Wellworn, the memory of your coding agents", "", "[Service]"),
        # The colon turns off the expansion of $ in the command.
        "ExecStart=:" + " ".join(map(quoted, command)),
        *(f"Environment={quoted(f'{name}={value}')}" for name, value in sorted(environment.items())),
        # The server stops its database itself, in order.
        *("KillMode=mixed", "Restart=on-failure", "RestartSec=5", "", "[Install]", "WantedBy=default.target", ""),
    ]
    return "\n".join(lines)


def launchd_plist(command: list[str], environment: dict[str, str]) -> bytes:
    log = str(home() / "server.log")
    return plistlib.dumps(
        {
            "Label": _LABEL,
            "ProgramArguments": command,
            "EnvironmentVariables": environment,
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "StandardOutPath": log,
            "StandardErrorPath": log,
        }
    )


def _is_needed(variable: str) -> bool:
    if variable.startswith("WELLWORN_"):
        return variable.removeprefix("WELLWORN_") not in _NOT_THE_SERVERS
    if variable.startswith(_DATABASES):
        return bool(os.environ.get("WELLWORN_DATABASE_URL"))
    return variable.upper().startswith(_MACHINES)


def _from_any_folder(variable: str, value: str) -> str:
    return os.path.abspath(value) if variable.endswith(_FILES) and os.path.isfile(value) else value


def _boot_out() -> None:
    """Unload the launchd agent, and wait until it has stopped. `bootout` returns sooner, and `bootstrap` would fail."""
    target, deadline = f"gui/{os.getuid()}/{_LABEL}", time.monotonic() + _STOP_SECONDS
    _manage("bootout", target, check=False)
    while _manage("print", target, check=False) and time.monotonic() < deadline:
        time.sleep(0.2)


def _manage(*words: str, check: bool = True) -> str:
    manager = ["launchctl"] if sys.platform == "darwin" else ["systemctl", "--user"]
    instead = "Run `wellworn serve --local` in a terminal instead."
    try:
        done = subprocess.run([*manager, *words], capture_output=True, encoding="utf-8", errors="replace", timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise WellwornError(
            f"A service needs systemd or launchd, and `{manager[0]}` does not run here. {instead}"
        ) from error
    if check and done.returncode:
        raise WellwornError(f"`{' '.join(done.args)}` failed: {done.stderr.strip()}. {instead}")
    return done.stdout.strip()
