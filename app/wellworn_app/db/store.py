"""Opens a store as its owner: checks it, migrates it, and hands back a role that cannot bypass row-level security."""

import asyncio
import os
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import asyncpg
from cryptography.exceptions import InvalidTag

import wellworn_migrations
from wellworn_app.config import Mode
from wellworn_app.db.database import Address
from wellworn_app.db.sealing import Sealer
from wellworn_app.errors import CannotStart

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
    try:
        db = await owner.connect()
    except (OSError, ValueError, asyncpg.PostgresError) as error:
        raise CannotStart(f"Cannot connect to the database ({error}). Check WELLWORN_DATABASE_URL.") from error
    try:
        # Replicas start together. The lock ends with the connection.
        await db.execute("SELECT pg_advisory_lock(hashtext('wellworn.store'))")
        revision = await _revision(db)
        if revision and revision not in wellworn_migrations.REVISIONS:
            raise CannotStart(f"This store was written by a newer Wellworn (format {revision}). Upgrade Wellworn.")
        if revision:
            await _check(db, mode, secret)
        if revision != wellworn_migrations.REVISIONS[-1]:
            if revision and before_migrating:
                await before_migrating()
            await asyncio.to_thread(wellworn_migrations.upgrade, owner.connect)
        async with db.transaction():
            if not await db.fetchval("SELECT true FROM store"):
                await db.execute("INSERT INTO store VALUES ($1, $2)", mode or "team", secrets.token_hex(24))
                await add_data_key(db, secret)
            (store,) = await db.fetch("SELECT mode, role_password FROM store")
            role = await _prepare_role(db, store["role_password"])
        sealer = Sealer(await data_keys(db, secret))
        return Store(Address(owner.url, role, store["role_password"]), store["mode"], sealer)
    except (asyncpg.InsufficientPrivilegeError, asyncpg.FeatureNotSupportedError) as error:
        raise CannotStart(
            f"Cannot set up the database ({error}). It needs pgvector, and a user that owns it and may create a role."
        ) from error
    finally:
        await db.close()


async def data_keys(db: Any, secret: str) -> dict[int, bytes]:
    wrapper = Sealer.from_secret(secret)
    try:
        return {row["id"]: wrapper.open(row["wrapped"], b"key") for row in await db.fetch("SELECT * FROM data_keys")}
    except InvalidTag:
        raise CannotStart("WELLWORN_SECRET_KEY is not the key that this store was sealed with.") from None


async def add_data_key(db: Any, secret: str) -> None:
    wrapped = Sealer.from_secret(secret).seal(os.urandom(32), b"key")
    await db.execute("INSERT INTO data_keys SELECT coalesce(max(id), 0) + 1, $1 FROM data_keys", wrapped)


async def _revision(db: Any) -> str | None:
    if not await db.fetchval("SELECT to_regclass('alembic_version')"):
        return None
    revision: str | None = await db.fetchval("SELECT version_num FROM alembic_version")
    return revision


async def _check(db: Any, mode: Mode | None, secret: str) -> None:
    found = await db.fetchval("SELECT mode FROM store")
    if mode and found and found != mode:
        raise CannotStart(_OTHER_MODE[found])
    await data_keys(db, secret)


async def _prepare_role(db: Any, password: str) -> str:
    """Roles belong to the cluster and dumps leave them out, so each start sets ours up again."""
    role: str = await db.fetchval("SELECT left(current_database(), 50) || '_app'")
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
