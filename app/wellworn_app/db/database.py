"""Connections, and transactions that tell row-level security what they may touch."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import asyncpg
import msgspec
from sqlalchemy import CursorResult, Executable, NullPool, exc
from sqlalchemy.ext.asyncio import AsyncConnection, create_async_engine

from wellworn_app.db.rows import Row

# How long a request waits for a free connection.
WAIT_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Address:
    """A connection URL, and a role to use in place of the URL's own."""

    url: str
    user: str | None = None
    password: str | None = None

    async def connect(self) -> "asyncpg.Connection[Any]":
        # JIT compilation costs more than any of our queries.
        settings = {"jit": "off", "application_name": "wellworn"}
        return await asyncpg.connect(
            self.url, user=self.user, password=self.password, timeout=10, server_settings=settings
        )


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
    """Keeps its connections checked out: a turn through SQLAlchemy's pool costs more than most of our queries."""

    def __init__(self, address: Address, connections: int) -> None:
        self._engine = create_async_engine(
            "postgresql+asyncpg://",
            async_creator=address.connect,
            isolation_level="AUTOCOMMIT",  # `transaction` sends BEGIN itself.
            poolclass=NullPool,
            hide_parameters=True,  # Errors are logged, and logs hold no memory text.
            json_serializer=lambda value: msgspec.json.encode(value).decode(),
            json_deserializer=msgspec.json.decode,
        )
        self._turns = asyncio.Semaphore(connections)
        # The last one used goes out first: each server process costs memory and warms its own caches.
        self._idle: list[Db] = []

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Db]:
        """No transaction and no reach: each statement commits by itself."""
        async with asyncio.timeout(WAIT_SECONDS):
            await self._turns.acquire()
        try:
            db = await self._take()
            try:
                yield db
            finally:
                # The next user of the connection must never inherit a transaction and its reach.
                if not db.raw.is_closed() and db.raw.is_in_transaction():
                    db.raw.terminate()
                self._idle.append(db)
        finally:
            self._turns.release()

    async def _take(self) -> Db:
        while self._idle:
            db = self._idle.pop()
            if not db.raw.is_closed() and not db.connection.invalidated:
                return db
            await db.connection.invalidate()
            await db.connection.close()
        connection = await self._engine.connect()
        raw = (await connection.get_raw_connection()).driver_connection
        assert raw is not None
        return Db(connection, raw)

    @asynccontextmanager
    async def transaction(self, reach: Reach | None = None, *, snapshot: bool = False) -> AsyncIterator[Db]:
        """With `snapshot`, every statement sees the same moment, and none may write."""
        begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" if snapshot else "BEGIN"
        async with self.connect() as db:
            try:
                await db.raw.execute(f"{begin};{reach.sql()}" if reach else begin)
                yield db
            except BaseException:
                if not db.raw.is_closed():
                    await db.raw.execute("ROLLBACK")
                raise
            if await db.raw.execute("COMMIT") != "COMMIT":
                raise RuntimeError("A statement failed and its error was swallowed, so nothing was committed.")

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop().connection.close()


def driver_error(error: BaseException) -> BaseException:
    """The driver's own error, whether the statement went through SQLAlchemy or `raw`."""
    if isinstance(error, exc.DBAPIError) and error.orig:
        return error.orig.__cause__ or error.orig
    return error


def is_outage(error: BaseException) -> bool:
    """Whether the database is down, full or overloaded, so that the same call may work later."""
    return isinstance(
        driver_error(error),
        OSError
        | asyncpg.InterfaceError
        | asyncpg.InternalClientError  # What the driver raises after the server has said goodbye.
        | asyncpg.PostgresConnectionError
        | asyncpg.OperatorInterventionError
        | asyncpg.InsufficientResourcesError
        | asyncpg.TransactionRollbackError,
    )
