"""Backups are pg_dump archives. They hold the data keys, wrapped, and never the secret that unwraps them."""

import asyncio
import os
import re
import subprocess
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import asyncpg

import wellworn_migrations
from wellworn_app.db import privileges
from wellworn_app.db.address import Address
from wellworn_app.db.store import unreachable
from wellworn_app.errors import CannotStart
from wellworn_cli import relay
from wellworn_cli.postgres import program

KEPT_AFTER_MIGRATION = timedelta(days=7)
# Providers keep pgvector in different schemas. No row of data matches, since its fields are parted by tabs.
_VECTOR_COLUMN = re.compile(rb"(    \w+ )\w+(\.(?:halfvec|vector)\b[^\t]*)")


async def dump(url: str, target: Path) -> None:
    """Write a backup. Other programs' tables are left out."""
    with tempfile.NamedTemporaryFile(dir=target.parent, prefix=".backup-") as draft:
        connection = await _connect(url, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        others = [f"--exclude-table={name}" for name in await privileges.foreign_relations(connection)]
        options = ["--format=custom", "--no-owner", "--no-privileges", "--schema=public", f"--file={draft.name}"]
        async with relay.serve_connection(connection) as address:
            await asyncio.to_thread(_finish, _connected("pg_dump", address, *options, *others))
        os.fsync(draft.fileno())
        os.link(draft.name, target)  # Whole or absent, and never over another file.


def wrapped_keys(archive: Path) -> dict[int, bytes]:
    """Read an archive's wrapped data keys, and refuse an archive that this release cannot open."""
    if (revisions := _rows(archive, "alembic_version")) and revisions[0][0] not in wellworn_migrations.REVISIONS:
        raise CannotStart(f"This backup is from a newer Wellworn (format {revisions[0][0]}). Upgrade Wellworn.")
    keys = {int(key_id): bytes.fromhex(wrapped.lstrip("\\x")) for key_id, wrapped in _rows(archive, "data_keys")}
    if not keys:
        raise CannotStart(f"{archive} is not a backup of Wellworn.")
    return keys


async def load(archive: Path, url: str) -> None:
    """Restore an archive in one transaction, which commits only if all of it was read."""
    connection = await _connect(url, "BEGIN; SET client_min_messages = error")
    try:
        await connection.execute("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public")
    except Exception as error:
        raise CannotStart(f"Cannot add pgvector ({error}). Run `CREATE EXTENSION vector` as a superuser.") from error
    vectors = await connection.fetchval(f"SELECT {privileges.VECTOR_SCHEMA}")
    # A pooler hands the server process on, so the script's settings must not outlast it.
    ending = f"{privileges.revoke_from_others()} RESET ALL; COMMIT; ANALYZE;\n"
    async with relay.serve_connection(connection) as address:
        await asyncio.to_thread(_replay, archive, address, vectors, ending)


async def before_migration(url: str, folder: Path) -> None:
    await asyncio.to_thread(folder.mkdir, mode=0o700, exist_ok=True)
    await dump(url, folder / f"before-migration-{datetime.now(UTC):%Y%m%d-%H%M%S}.dump")


async def expire(folder: Path) -> None:
    """Delete old automatic backups, since forgetting does not reach into them."""
    while True:
        _remove_old(folder)
        await asyncio.sleep(3600)


async def _connect(url: str, begin: str) -> Any:
    try:
        connection = await Address(url).connect(writable="READ ONLY" not in begin)
    except (OSError, ValueError, asyncpg.PostgresError) as error:
        raise unreachable(error) from error
    await connection.execute(begin)
    return connection


def _replay(archive: Path, address: str, vectors: str, ending: str) -> None:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as contents:
        contents.writelines(filter(_is_ours, _finish(_reading(archive, "--list")).splitlines(keepends=True)))
        contents.flush()
        only_ours = "--schema=public", f"--use-list={contents.name}"
        reader = _reading(archive, "--no-owner", "--no-privileges", "--no-comments", *only_ours)
        writer = _connected("psql", address, "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", stdin=subprocess.PIPE)
        assert reader.stdout and writer.stdin
        try:
            for line in reader.stdout:
                # PostgreSQL 16 has no such setting, and our pg_restore is newer.
                if line != b"SET transaction_timeout = 0;\n":
                    column = _VECTOR_COLUMN.fullmatch(line)
                    writer.stdin.write(column[1] + vectors.encode() + column[2] if column else line)
            _finish(reader)
            writer.stdin.write(ending.encode())
        except BrokenPipeError:
            reader.kill()
        finally:
            _finish(writer)


def _is_ours(entry: str) -> bool:
    """Whether to restore an entry of the archive. pg_dump cannot leave out other programs' functions and types."""
    named = re.match(r"\d+; \d+ \d+ (?:FUNCTION|PROCEDURE|AGGREGATE|TYPE|DOMAIN) public ([^ (]+)", entry)
    return not named or named[1] in wellworn_migrations.names(ever=True)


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


def _connected(name: str, address: str, *options: str, stdin: int | None = None) -> "subprocess.Popen[bytes]":
    # The user's PG* variables describe the way to the database, which the relay has already taken.
    env = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    command = [str(program(name)), *options, "--no-password", f"--dbname={address}"]
    return subprocess.Popen(command, env=env, stdin=stdin, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


def _finish(process: "subprocess.Popen[bytes]") -> str:
    output, errors = process.communicate()
    if process.returncode:
        raise CannotStart(" ".join(errors.decode(errors="replace").split())[:500])
    return (output or b"").decode()
