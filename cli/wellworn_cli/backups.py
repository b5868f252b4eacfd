"""Backups are pg_dump archives. They hold the data keys, wrapped, and never the secret that unwraps them."""

import asyncio
import os
import subprocess
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import unquote, urlsplit

import wellworn_migrations
from wellworn_app.errors import CannotStart
from wellworn_cli.postgres import program

KEPT_AFTER_MIGRATION = timedelta(days=7)


def dump(url: str, target: Path) -> None:
    with tempfile.NamedTemporaryFile(dir=target.parent, prefix=".backup-") as draft:
        _finish(_connected("pg_dump", url, "--format=custom", "--no-owner", "--no-privileges", f"--file={draft.name}"))
        os.fsync(draft.fileno())
        os.link(draft.name, target)  # Whole or absent, and never over another file.


def wrapped_keys(archive: Path) -> dict[int, bytes]:
    """Also refuses an archive that this release cannot open."""
    if (revisions := _rows(archive, "alembic_version")) and revisions[0][0] not in wellworn_migrations.REVISIONS:
        raise CannotStart(f"This backup is from a newer Wellworn (format {revisions[0][0]}). Upgrade Wellworn.")
    keys = {int(key_id): bytes.fromhex(wrapped.lstrip("\\x")) for key_id, wrapped in _rows(archive, "data_keys")}
    if not keys:
        raise CannotStart(f"{archive} is not a backup of Wellworn.")
    return keys


def load(archive: Path, url: str) -> None:
    """In one transaction, which commits only if the whole archive was read."""
    reader = _reading(archive, "--no-owner", "--no-privileges", "--no-comments")
    writer = _connected("psql", url, "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", stdin=subprocess.PIPE)
    assert reader.stdout and writer.stdin
    try:
        writer.stdin.write(b"SET client_min_messages = error; BEGIN;\n")
        # PostgreSQL 16 has no such setting, and our pg_restore is newer.
        writer.stdin.writelines(line for line in reader.stdout if line != b"SET transaction_timeout = 0;\n")
        _finish(reader)
        writer.stdin.write(b"COMMIT; ANALYZE;\n")
    except BrokenPipeError:
        reader.kill()
    finally:
        _finish(writer)


def before_migration(url: str, folder: Path) -> None:
    folder.mkdir(mode=0o700, exist_ok=True)
    dump(url, folder / f"before-migration-{datetime.now(UTC):%Y%m%d-%H%M%S}.dump")


async def expire(folder: Path) -> None:
    """Forgetting does not reach into backups, so those that nobody asked for must not linger."""
    while True:
        _remove_old(folder)
        await asyncio.sleep(3600)


def _remove_old(folder: Path) -> None:
    for backup in folder.glob("before-migration-*.dump"):
        if time.time() - backup.stat().st_mtime > KEPT_AFTER_MIGRATION.total_seconds():
            backup.unlink(missing_ok=True)


def _rows(archive: Path, table: str) -> list[list[str]]:
    script = _finish(_reading(archive, "--data-only", f"--table={table}"))
    return [line.split("\t") for line in script.partition("FROM stdin;\n")[2].partition("\\.\n")[0].splitlines()]


def _reading(archive: Path, *options: str) -> "subprocess.Popen[bytes]":
    command = [str(program("pg_restore")), "--file=-", *options, str(archive.absolute())]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def _connected(name: str, url: str, *options: str, stdin: int | None = None) -> "subprocess.Popen[bytes]":
    # Other users can read a command line, so the password goes in the environment.
    password = urlsplit(url).password
    env = os.environ | ({"PGPASSWORD": unquote(password)} if password else {})
    command = [str(program(name)), *options, "--no-password", f"--dbname={url.replace(f':{password}@', '@', 1)}"]
    return subprocess.Popen(command, env=env, stdin=stdin, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


def _finish(process: "subprocess.Popen[bytes]") -> str:
    output, errors = process.communicate()
    if process.returncode:
        raise CannotStart(" ".join(errors.decode(errors="replace").split())[:500])
    return (output or b"").decode()
