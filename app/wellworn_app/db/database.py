"""Connections, and transactions that tell row-level security what they may touch."""

import asyncio
import functools
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import asyncpg
import msgspec
from sqlalchemy import CursorResult, Executable, NullPool, exc
from sqlalchemy.ext.asyncio import AsyncConnection, create_async_engine

from wellworn_app.db.address import Address, ReadOnly, cut, require_writable
from wellworn_app.db.rows import Row

# How long a request waits for a free connection.
WAIT_SECONDS = 30
# How long a connection may be in use before the server is checked for life.
SUSPECT_SECONDS = 3
READY_SECONDS = 3

# Tells servers apart: after a failover or a restore, ids and revisions that we have seen may be given out again.
_SERVER = "extract(epoch FROM pg_postmaster_start_time())"
_WRONG_SERVER = asyncpg.ReadOnlySQLTransactionError | asyncpg.PostgresConnectionError | ReadOnly


@dataclass(frozen=True, slots=True)
class Reach:
    """What one transaction may touch. The default reaches only the identity tables and the job table."""

    org_id: UUID | None = None
    read: Sequence[UUID] = ()
    write: Sequence[UUID] = ()

    def sql(self) -> str:
        # Only UUIDs are written into the statement, which lets it share a round trip with BEGIN.
        read, write = (",".join(space.hex for space in spaces) for spaces in (self.read, self.write))
        org = self.org_id.hex if self.org_id else ""
        return f"SET LOCAL wellworn.org='{org}';SET LOCAL wellworn.read='{{{read}}}';SET LOCAL wellworn.write='{{{write}}}'"  # noqa: E501


class Db:
    """One connection. `raw` is the driver's side of it, for the few statements on a hot path."""

    def __init__(self, connection: AsyncConnection, raw: "asyncpg.Connection[Any]") -> None:
        self.connection = connection
        self.raw = raw

    async def execute(self, statement: Executable, rows: Sequence[dict[str, Any]] | None = None) -> CursorResult[Any]:
        return await self.connection.execute(statement, rows)

    async def all(self, statement: Executable) -> Sequence[Row]:
        return (await self.execute(statement)).all()

    async def first(self, statement: Executable) -> Row | None:
        return (await self.execute(statement)).first()

    async def one(self, statement: Executable) -> Row:
        return (await self.execute(statement)).one()

    async def scalar(self, statement: Executable) -> Any:
        return (await self.execute(statement)).scalar()

    async def scalars(self, statement: Executable) -> list[Any]:
        return list((await self.execute(statement)).scalars())


class Database:
    """The connection pool.

    Keeps its connections checked out: a turn through SQLAlchemy's pool costs more than most of our queries.
    """

    def __init__(self, address: Address, connections: int) -> None:
        self._address = address
        self._engine = create_async_engine(
            "postgresql+asyncpg://",
            async_creator=self._open,
            isolation_level="AUTOCOMMIT",  # `transaction` sends BEGIN itself.
            poolclass=NullPool,
            hide_parameters=True,  # Errors are logged, and logs hold no memory text.
            json_serializer=lambda value: msgspec.json.encode(value).decode(),
            json_deserializer=msgspec.json.decode,
        )
        self._turns = asyncio.Semaphore(connections)
        # The last one used goes out first: each server process costs memory and warms its own caches.
        self._idle: list[Db] = []
        self._busy_since: dict[Db, float] = {}
        self.server: str | None = None
        self.on_new_server: list[Callable[[], None]] = []

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Db]:
        """A connection with no transaction and no access to spaces: each statement commits by itself."""
        async with asyncio.timeout(WAIT_SECONDS) if self._turns.locked() else nullcontext():
            await self._turns.acquire()
        try:
            db = await self._take()
            self._busy_since[db] = time.monotonic()
            try:
                yield db
            except Exception as error:
                # The address may lead to another server by now.
                if isinstance(driver_error(error), _WRONG_SERVER):
                    _cut([db, *self._idle])
                raise
            finally:
                # The next user of the connection must never inherit a transaction and its reach.
                if not db.raw.is_closed() and db.raw.is_in_transaction():
                    cut(db.raw)
                del self._busy_since[db]
                self._idle.append(db)
        finally:
            self._turns.release()

    async def check(self) -> None:
        """Raise, within seconds, unless the database answers and takes writes."""
        async with asyncio.timeout(READY_SECONDS), self.connect() as db:
            try:
                await require_writable(db.raw, READY_SECONDS)
            except (asyncio.CancelledError, TimeoutError):
                _cut([db, *self._idle])
                raise

    async def watch(self) -> None:
        """Detect a server that vanished and closed nothing: when a connection is long in use, try a new one."""
        while True:
            await asyncio.sleep(1)
            suspect = time.monotonic() - SUSPECT_SECONDS
            if min(self._busy_since.values(), default=suspect) < suspect:
                # A refusal, such as for too many connections, is a sign of life.
                with suppress(Exception):
                    try:
                        await (await self._open()).close(timeout=1)
                    except OSError:
                        _cut([*self._idle, *(db for db, since in self._busy_since.items() if since < suspect)])
                await asyncio.sleep(SUSPECT_SECONDS - 1)

    async def _open(self) -> "asyncpg.Connection[Any]":
        raw = await self._address.connect()
        try:
            self._meet(await raw.fetchval(f"SELECT {_SERVER}::text", timeout=WAIT_SECONDS))
        except BaseException:
            cut(raw)
            raise
        return raw

    def _meet(self, server: str, through: Db | None = None) -> None:
        known, self.server = self.server, server
        if known not in (None, server):
            _cut([db for db in [*self._idle, *self._busy_since] if db is not through])
            for notify in self.on_new_server:
                notify()

    async def _take(self) -> Db:
        while self._idle:
            db = self._idle.pop()
            if not db.raw.is_closed() and not db.connection.invalidated:
                return db
            await _discard(db)
        connection = await self._engine.connect()
        raw = (await connection.get_raw_connection()).driver_connection
        assert raw is not None
        return Db(connection, raw)

    @asynccontextmanager
    async def transaction(self, reach: Reach | None = None, *, snapshot: bool = False) -> AsyncIterator[Db]:
        """Open a transaction under row-level security.

        With `snapshot`, every statement sees the same moment, and none may write.
        """
        begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" if snapshot else "BEGIN"
        async with self.connect() as db:
            try:
                # A pooler keeps our connection through a failover. The status of the last statement gives it away.
                same_server = f"SELECT WHERE {_SERVER} = {self.server}"
                if await db.raw.execute(f"{begin};{reach.sql() if reach else ''};{same_server}") != "SELECT 1":
                    self._meet(await db.raw.fetchval(f"SELECT {_SERVER}::text"), through=db)
                yield db
            except BaseException:
                if not db.raw.is_closed():
                    await db.raw.execute("ROLLBACK")
                raise
            if await db.raw.execute("COMMIT") != "COMMIT":
                raise RuntimeError("A statement failed and its error was swallowed, so nothing was committed.")

    async def read(self, db: Db, reach: Reach, statement: str, *args: object) -> list[Any]:
        """Run one SELECT under row-level security, in a transaction of its own and in one round trip."""
        return await db.raw.fetch(_within_reach(statement, len(args)), *args, reach.org_id, reach.read, self.server)

    async def close(self) -> None:
        _cut(self._idle)
        while self._idle:
            await _discard(self._idle.pop())


@functools.cache
def _within_reach(statement: str, parameters: int) -> str:
    """Wrap a SELECT so that it sets the caller's reach first.

    PostgreSQL tests a condition that names no column once, before it reads a row. OFFSET keeps it outside.
    """
    org, spaces, server = (f"${parameters + number}" for number in (1, 2, 3))
    begin = f"begin_read({org}, {spaces}, {_SERVER}::text = {server})"
    return f"SELECT * FROM (SELECT * FROM ({statement}) given OFFSET 0) reached WHERE (SELECT {begin})"


def _cut(connections: Sequence[Db]) -> None:
    for db in connections:
        cut(db.raw)


async def _discard(db: Db) -> None:
    await db.connection.invalidate()
    await db.connection.close()


def driver_error(error: BaseException) -> BaseException:
    """The driver's own error, whether the statement went through SQLAlchemy or `raw`."""
    if isinstance(error, exc.DBAPIError) and error.orig:
        return error.orig.__cause__ or error.orig
    return error


def is_outage(error: BaseException) -> bool:
    """Whether the database is down, read-only, full or overloaded, so that the same call may work later."""
    return isinstance(
        driver_error(error),
        OSError
        | asyncpg.InterfaceError
        | asyncpg.InternalClientError  # What the driver raises after the server has said goodbye.
        | asyncpg.PostgresConnectionError
        | asyncpg.ReadOnlySQLTransactionError
        | asyncpg.OperatorInterventionError
        | asyncpg.InsufficientResourcesError
        | asyncpg.TransactionRollbackError,
    )
