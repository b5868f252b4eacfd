"""The embedded database's secret key, in a file that only its user can read."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from wellworn_app.config import Config
from wellworn_app.errors import CannotStart

SHORTEST = 32


def path(config: Config) -> Path:
    return config.folder / "secret-key"


def generate() -> str:
    return secrets.token_hex(SHORTEST)


def checked(secret: str, variable: str = "WELLWORN_SECRET_KEY") -> str:
    if len(secret) < SHORTEST:
        raise CannotStart(f"Set {variable} to {SHORTEST} or more random characters: `openssl rand -hex 32`.")
    return secret


def existing(config: Config) -> str:
    if config.secret_key or config.database_url:
        return checked(config.secret_key)
    try:
        return path(config).read_text(encoding="utf-8-sig").strip()
    except FileNotFoundError:
        raise CannotStart(
            f"The store's secret key is missing. Put it in {path(config)} or WELLWORN_SECRET_KEY."
        ) from None


def save_unless_there(target: Path, secret: str) -> None:
    with tempfile.NamedTemporaryFile("w", dir=target.parent) as draft, suppress(FileExistsError):
        draft.write(secret)
        draft.flush()
        os.fsync(draft.fileno())
        os.link(draft.name, target)
