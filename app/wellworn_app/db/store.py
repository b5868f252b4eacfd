"""Opens a store as its owner: checks it, migrates it, and hands back a role that cannot bypass row-level security."""

import asyncio
import os
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

import asyncpg
from cryptography.exceptions import InvalidTag

import wellworn_migrations
from wellworn_app.config import Mode
from wellworn_app.db.database import Address
from wellworn_app.db.sealing import Sealer
from wellworn_app.errors import CannotStart

_ROLE = "left(current_database(), 50) || '_app'"
_OWNER_ONLY = "store, data_keys, alembic_version"
_OTHER_MODE = {
    "local": "This store is one person's and has no sign-in: use `wellworn serve --local`, or another WELLWORN_HOME.",
    "team": "This store is a team's and needs sign-in: leave out --local, or use another WELLWORN_HOME.",
}


@dataclass(frozen=True)
class Store:
    address: Address
    mode: Mode
    sealer: Sealer


async def open_store(
    owner: Address, mode: Mode | None, secret: str, before_migrating: Callable[[], Awaitable[None]] | None = None
) -> Store:
    """With no `mode`, either kind of store opens, and a new one is a team's."""
    async with _as_owner(owner) as db:
        revision = await _revision(db)
        if revision and revision not in wellworn_migrations.REVISIONS:
            raise CannotStart(f"This store was written by a newer Wellworn (format {revision}). Upgrade Wellworn.")
        if revision:
            await _check(db, mode, secret)
        if revision != wellworn_migrations.REVISIONS[-1]:
            await _check_pgvector(db)
            if revision and before_migrating:
                await before_migrating()
            await asyncio.to_thread(wellworn_migrations.upgrade, owner.connect)
        async with db.transaction():
            if not await db.fetchval("SELECT true FROM store"):
                await db.execute("INSERT INTO store VALUES ($1, $2)", mode or "team", secrets.token_hex(24))
                await _add_data_key(db, secret)
            (store,) = await db.fetch("SELECT mode, role_password FROM store")
            role = await _prepare_role(db, store["role_password"])
        sealer = Sealer(await _data_keys(db, secret))
        return Store(Address(owner.url, role, store["role_password"]), store["mode"], sealer)


async def exists(owner: Address) -> bool:
    async with _as_owner(owner) as db:
        return await _revision(db) is not None


async def rotate(owner: Address, old: str, new: str) -> None:
    """Wrap the data keys with `new`, and add one that `old` never wrapped for all that is sealed from now on."""
    async with _as_owner(owner) as db, db.transaction():
        with suppress(CannotStart):
            await _data_keys(db, new)
            return
        # A running server would not know the new data key.
        if await db.fetchval(
            "SELECT true FROM pg_stat_activity WHERE datname = current_database() AND usename = " + _ROLE
        ):
            raise CannotStart("A server or worker is using the store. Stop them all, then rotate the key.")
        for key_id, key in (await _data_keys(db, old)).items():
            await db.execute("UPDATE data_keys SET wrapped = $2 WHERE id = $1", key_id, _wrapped(key, new))
        await _add_data_key(db, new)


def unwrapped(keys: Mapping[int, bytes], secret: str) -> dict[int, bytes]:
    try:
        return {key_id: Sealer.from_secret(secret).open(wrapped, b"key") for key_id, wrapped in keys.items()}
    except InvalidTag:
        raise CannotStart("WELLWORN_SECRET_KEY is not the key that this store was sealed with.") from None


@asynccontextmanager
async def _as_owner(owner: Address) -> AsyncIterator[Any]:
    try:
        db = await owner.connect()
    except (OSError, ValueError, asyncpg.PostgresError) as error:
        raise CannotStart(f"Cannot connect to the database ({error}). Check WELLWORN_DATABASE_URL.") from error
    try:
        # Replicas start together. The lock ends with the connection.
        await db.execute("SELECT pg_advisory_lock(hashtext('wellworn.store'))")
        yield db
    except (asyncpg.InsufficientPrivilegeError, asyncpg.FeatureNotSupportedError) as error:
        raise CannotStart(
            f"Cannot set up the database ({error}). It needs pgvector, and a user that owns it and may create a role."
        ) from error
    finally:
        await db.close()


def _wrapped(key: bytes, secret: str) -> bytes:
    return Sealer.from_secret(secret).seal(key, b"key")


async def _data_keys(db: Any, secret: str) -> dict[int, bytes]:
    return unwrapped(dict(await db.fetch("SELECT id, wrapped FROM data_keys")), secret)


async def _add_data_key(db: Any, secret: str) -> None:
    key = _wrapped(os.urandom(32), secret)
    await db.execute("INSERT INTO data_keys SELECT coalesce(max(id), 0) + 1, $1 FROM data_keys", key)


async def _revision(db: Any) -> str | None:
    if not await db.fetchval("SELECT to_regclass('alembic_version')"):
        return None
    revision: str | None = await db.fetchval("SELECT version_num FROM alembic_version")
    return revision


async def _check_pgvector(db: Any) -> None:
    """Vectors are stored as `halfvec`, which came in 0.7."""
    version = await db.fetchval(
        "SELECT coalesce(installed_version, default_version) FROM pg_available_extensions WHERE name = 'vector'"
    )
    if not version or [int(part) for part in version.split(".")[:2]] < [0, 7]:
        raise CannotStart(f"The database needs pgvector 0.7 or later, and has {version or 'none'}. Install that.")


async def _check(db: Any, mode: Mode | None, secret: str) -> None:
    found = await db.fetchval("SELECT mode FROM store")
    if mode and found and found != mode:
        is_empty = not await db.fetchval("SELECT EXISTS (SELECT FROM orgs)")
        raise CannotStart(_OTHER_MODE[found] + " It has no org yet, so deleting it loses nothing." * is_empty)
    await _data_keys(db, secret)


async def _prepare_role(db: Any, password: str) -> str:
    """Roles belong to the cluster and dumps leave them out, so each start sets ours up again."""
    role: str = await db.fetchval(f"SELECT {_ROLE}")
    name, literal = await db.fetchrow("SELECT quote_ident($1), quote_literal($2::text)", role, password)
    verb = "ALTER" if await db.fetchval("SELECT true FROM pg_roles WHERE rolname = $1", role) else "CREATE"
    await db.execute(f"""
        {verb} ROLE {name} LOGIN PASSWORD {literal};
        GRANT USAGE ON SCHEMA public TO {name};
        GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {name};
        GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO {name};
        REVOKE ALL ON {_OWNER_ONLY} FROM {name};
        REVOKE UPDATE, DELETE ON audit_log FROM {name};
    """)
    if await db.fetchval("SELECT rolsuper OR rolbypassrls FROM pg_roles WHERE rolname = $1", role):
        raise CannotStart(f"The database role {role} can bypass row-level security. Take that right away from it.")
    return role
