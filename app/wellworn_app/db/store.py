"""Opens a store as its owner: checks it, migrates it, and hands back a role that cannot bypass row-level security."""

import os
import secrets
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import asyncpg
from cryptography.exceptions import InvalidTag

import wellworn_migrations
from wellworn_app.config import Mode
from wellworn_app.db import privileges
from wellworn_app.db.address import Address
from wellworn_app.db.database import Database, Db, driver_error, is_outage
from wellworn_app.db.encryption import Sealer
from wellworn_app.errors import CannotStart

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
    """Check, migrate and open the store. With no `mode`, either kind of store opens, and a new one is a team's."""
    async with _as_owner(owner) as session:
        db = session.raw
        revision = await _revision(db)
        if revision and revision not in wellworn_migrations.REVISIONS:
            raise CannotStart(f"This store was written by a newer Wellworn (format {revision}). Upgrade Wellworn.")
        if revision:
            await _check(db, mode, secret)
        if revision != wellworn_migrations.REVISIONS[-1]:
            await _check_pgvector(db)
            if revision and before_migrating:
                await before_migrating()
            # Waiting for a lock would queue every running replica's queries behind the migration.
            await db.execute("SET LOCAL lock_timeout = '20s'")
            await session.connection.run_sync(wellworn_migrations.upgrade)
        if not await db.fetchval("SELECT true FROM store"):
            await db.execute("INSERT INTO store VALUES ($1, $2)", mode or "team", secrets.token_hex(24))
            await _add_data_key(db, secret)
        ((found_mode, password),) = await db.fetch("SELECT mode, role_password FROM store")
        role = await privileges.prepare_role(db, password)
        sealer = Sealer(await _data_keys(db, secret))
        address = await _address_of(role, password, owner, db)
    await _ensure_login(address, owner)
    return Store(address, found_mode, sealer)


async def exists(owner: Address) -> bool:
    async with _as_owner(owner) as session:
        return await _revision(session.raw) is not None


async def rotate(owner: Address, old: str, new: str) -> None:
    """Wrap the data keys with `new`, and add one that `old` never wrapped for all that is sealed from now on."""
    async with _as_owner(owner) as session:
        db = session.raw
        with suppress(CannotStart):
            await _data_keys(db, new)
            return
        # A running server would not know the new data key.
        if await db.fetchval(
            "SELECT true FROM pg_stat_activity WHERE datname = current_database() AND usename = " + privileges.ROLE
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


def unreachable(error: BaseException) -> CannotStart:
    if isinstance(error, ssl.SSLCertVerificationError):
        return CannotStart(
            f"The database's certificate is not trusted ({error.verify_message}). "
            "Name its provider's root certificate with sslrootcert=FILE in WELLWORN_DATABASE_URL."
        )
    return CannotStart(f"Cannot connect to the database ({str(error) or 'no answer'}). Check WELLWORN_DATABASE_URL.")


@asynccontextmanager
async def _as_owner(owner: Address) -> AsyncIterator[Db]:
    """Connect as the owner.

    One transaction, so that a pooler keeps it on one server process, and its lock and settings end with it.
    """
    database, connected = Database(owner, 1), False
    try:
        async with database.transaction() as db:
            connected = True
            # Replicas start together.
            await db.raw.execute("SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0")
            await db.raw.execute("SELECT pg_advisory_xact_lock(hashtext('wellworn.store'))")
            path = f"concat_ws(', ', 'public', nullif({privileges.VECTOR_SCHEMA}, 'public'))"
            await db.raw.execute(f"SELECT set_config('search_path', {path}, true)")
            yield db
    except CannotStart:
        raise
    except Exception as error:
        cause = driver_error(error)
        if not connected or is_outage(cause):
            raise unreachable(cause) from error
        if isinstance(cause, asyncpg.DuplicateTableError | asyncpg.DuplicateFunctionError):
            raise CannotStart(f"Another program uses this database ({cause}). Give Wellworn one of its own.") from error
        if isinstance(cause, asyncpg.InsufficientPrivilegeError | asyncpg.FeatureNotSupportedError):
            raise CannotStart(
                f"Cannot set up the database ({cause}). It needs pgvector, and an owner who may create a role."
            ) from error
        raise
    finally:
        await database.close()


async def _address_of(role: str, password: str, owner: Address, db: Any) -> Address:
    owner_role, process = await db.fetchrow("SELECT session_user::text, pg_backend_pid()")
    # A shared pooler routes by what follows the role's name, as in Supabase's `postgres.projectref`.
    login = owner.parameters.get("user", "")
    routing = login.removeprefix(owner_role) if login.startswith(owner_role) else ""
    # A pooler makes up the process id that it announces.
    pooled = {"true": True, "false": False}.get(owner.parameters.get("pgbouncer", ""), process != db.get_server_pid())
    return replace(owner, user=role + routing, password=password, prepares=not pooled)


async def _ensure_login(address: Address, owner: Address) -> None:
    """Make sure that our role can log in.

    The password is set only if it is refused: setting it again would void what a pooler remembers of it.
    """
    with suppress(OSError, asyncpg.PostgresError):
        return await (await address.connect()).close()
    async with _as_owner(owner) as db:
        await privileges.set_password(db.raw, address.password or "")
    try:
        await (await address.connect()).close()
    except (OSError, asyncpg.PostgresError) as error:
        raise CannotStart(
            f"Cannot connect as Wellworn's own role, {address.user} ({error}). "
            "pg_hba.conf must admit it by password, and a pooler must look its users up with auth_query."
        ) from error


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
    if not await db.fetchval("SELECT to_regclass('data_keys')"):
        raise CannotStart("Another program keeps its migrations in this database. Give Wellworn one of its own.")
    revision: str | None = await db.fetchval("SELECT version_num FROM alembic_version")
    return revision


async def _check_pgvector(db: Any) -> None:
    """Require pgvector 0.7, which brought the `halfvec` type that vectors are stored in."""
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
