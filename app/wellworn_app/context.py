"""What every operation is handed: the process's services, the caller, and transactions within the caller's reach."""

import asyncio
import functools
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, Concatenate, ParamSpec, TypeVar, cast, get_type_hints
from uuid import UUID
from weakref import WeakValueDictionary

import asyncpg
import msgspec

from wellworn_app.access import audit, receipts
from wellworn_app.access.caller import Caller, Scope
from wellworn_app.compute import INLINE_CHARS, Arguments, compute
from wellworn_app.config import Config
from wellworn_app.db.database import Database, Db, driver_error
from wellworn_app.db.store import Store
from wellworn_app.jobs import queue
from wellworn_app.jobs.job import Job, Work, all_jobs
from wellworn_app.llm.embed import Embedder

P = ParamSpec("P")
T = TypeVar("T")
# Past this, doing a transaction's work again would hold a connection for longer than its text does.
MOST_RESTARTS = 10


class Runtime:
    """One per process."""

    def __init__(self, config: Config, store: Store, embedder: Embedder) -> None:
        self.config = config
        self.embedder = embedder
        self.local = store.mode == "local"
        self.sealer = store.sealer
        self.database = Database(store.address, config.database_connections)
        self.audit_batch = audit.AuditBatch(self.database)
        self.wake_workers: Callable[[], None] = lambda: None
        self._shared: dict[object, Any] = {}
        self._caches: dict[object, Any] = {}
        self.database.on_new_server.append(self._caches.clear)
        self._tasks: list[asyncio.Task[None]] = []
        self._wake_timer: asyncio.TimerHandle | None = None
        self._wake_again = False
        self._shares = WeakValueDictionary[UUID, asyncio.Semaphore]()

    def connection_share(self, member_id: UUID | None) -> AbstractAsyncContextManager[None]:
        """One member holds at most half of the connections, so that others always find one."""
        if member_id is None:
            return nullcontext()
        return self._shares.setdefault(member_id, asyncio.Semaphore(self.config.database_connections // 2))

    def wake_workers_soon(self) -> None:
        """Wake the workers, at most once for each `queue.SOON`."""

        def wake() -> None:
            self._wake_timer = None
            self.wake_workers()
            if self._wake_again:
                self.wake_workers_soon()

        self._wake_again = self._wake_timer is not None
        if self._wake_timer is None:
            self._wake_timer = asyncio.get_running_loop().call_later(queue.SOON.total_seconds(), wake)

    def shared(self, make: Callable[["Runtime"], T]) -> T:
        """The process's one `make(runtime)`: for a feature's client or counters."""
        if make not in self._shared:
            self._shared[make] = make(self)
        made: T = self._shared[make]
        return made

    def cache(self, make: Callable[["Runtime"], T]) -> T:
        """Like `shared`, for a copy of what the database holds. It is made anew after a failover."""
        if make not in self._caches:
            self._caches[make] = make(self)
        made: T = self._caches[make]
        return made

    def spawn(self, loop: Coroutine[Any, Any, None]) -> None:
        """Run `loop` until the process stops. It is then cancelled while the database is still open."""
        self._tasks.append(asyncio.create_task(loop))

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.audit_batch.flush()
        await self.embedder.close()
        await self.database.close()


class Reader:
    """Reads within the caller's reach. Each statement sees what was committed before it began."""

    def __init__(self, db: Db, ctx: "Context") -> None:
        self.ctx = ctx
        self.caller = ctx.caller
        self.runtime = ctx.runtime
        self._db = db

    async def fetch(self, statement: str, *args: object) -> list[Any]:
        return await self.runtime.database.read(self._db, self.caller.reach, statement, *args)


class _StartAgain(BaseException):
    """Ends a transaction, so that a function can be computed with no connection held."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...], chars: int) -> None:
        self.function, self.arguments, self.chars = function, arguments, chars


class Tx(Db, Reader):
    """A transaction that commits a change, its audit rows and its jobs together."""

    def __init__(self, db: Db, ctx: "Context") -> None:
        Db.__init__(self, db.connection, db.raw)
        Reader.__init__(self, db, ctx)
        self.entries: list[audit.Entry] = []
        self.jobs: dict[Work, timedelta] = {}
        self.after_commit: list[Callable[[], None]] = []
        self.may_start_again = False
        # What earlier attempts left to be computed: the function, its arguments and its result.
        self.computed: list[tuple[Callable[..., Any], tuple[Any, ...], Any]] = []

    async def fetch(self, statement: str, *args: object) -> list[Any]:
        return await self.raw.fetch(statement, *args)

    async def compute(self, function: Callable[[*Arguments], T], *arguments: *Arguments, chars: int) -> T:
        """`compute`, for text that only the transaction knows of.

        If it is long, `Context.run` rolls back, computes it, and starts again with the result at hand.
        """
        for place, (earlier, given, result) in enumerate(self.computed):
            if (earlier, given) == (function, arguments):
                del self.computed[place]
                return cast(T, result)
        if chars > INLINE_CHARS and self.may_start_again:
            raise _StartAgain(function, arguments, chars)
        return await compute(function, *arguments, chars=chars)

    async def lock(self, name: str) -> None:
        """Wait for any other transaction that holds this name, and hold it until this one ends."""
        await self.raw.execute("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", name)

    def audit(self, event: audit.Event, target: object = None, **details: object) -> None:
        self.entries.append(self.ctx.audit_entry(event, target, details))

    def enqueue(
        self, job: Job | str, space_id: UUID, target: UUID | None = None, *, delay: timedelta = timedelta()
    ) -> None:
        """Ask for a job, by its name if it is defined above the caller. With no target, it gets its space's id."""
        work = Work(all_jobs()[job] if isinstance(job, str) else job, space_id, target or space_id)
        self.jobs[work] = min(delay, self.jobs.get(work, delay))


@dataclass(frozen=True, slots=True)
class Context:
    runtime: Runtime
    caller: Caller
    request_id: str | None = None
    idempotency_key: str | None = None
    project: str | None = None
    """The project that the client works in, for tools whose model leaves it out."""
    scope: Scope | None = None
    """Likewise, the scope that the client is set to write to."""
    claim: queue.Claim | None = None

    @asynccontextmanager
    async def transaction(self, *, snapshot: bool = False) -> AsyncIterator[Tx]:
        """Only the outermost call opens one, and none stays open during a model call."""
        async with self._share(), self._transaction(snapshot) as tx:
            yield tx

    @asynccontextmanager
    async def _transaction(self, snapshot: bool = False) -> AsyncIterator[Tx]:
        async with self.runtime.database.transaction(self.caller.reach, snapshot=snapshot) as db:
            tx = Tx(db, self)
            yield tx
            if tx.entries:
                await audit.write(tx, tx.entries)
            if tx.jobs:
                await queue.enqueue(tx, self.caller.org_id, tx.jobs)
        for notify in tx.after_commit:
            notify()
        if not all(tx.jobs.values()):
            self.runtime.wake_workers()
        if queue.SOON in tx.jobs.values():
            self.runtime.wake_workers_soon()

    @asynccontextmanager
    async def reading(self) -> AsyncIterator[Reader]:
        """Open a `Reader` in place of a transaction, for a hot path that only reads. It saves two round trips."""
        async with self._share(), self.runtime.database.connect() as db:
            yield Reader(db, self)

    def _share(self) -> AbstractAsyncContextManager[None]:
        return self.runtime.connection_share(None if self.claim else self.caller.member_id)

    @asynccontextmanager
    async def finishing(self) -> AsyncIterator[Tx]:
        """A job's last transaction: its result commits with its completion, or not at all."""
        async with self.transaction() as tx:
            yield tx
            if self.claim:
                await queue.complete(tx, self.claim)

    async def run(self, change: Callable[[Tx], Awaitable[T]]) -> T:
        """Call `change` in a transaction, and again after a deadlock or `Tx.compute`. It may change nothing else."""
        computed: list[tuple[Callable[..., Any], tuple[Any, ...], Any]] = []
        deadlocks = 0
        # Kept between attempts, so that a member's waiting requests have not all read their text into memory.
        async with self._share():
            while True:
                try:
                    async with self._transaction() as tx:
                        tx.computed, tx.may_start_again = list(computed), len(computed) < MOST_RESTARTS
                        return await change(tx)
                except _StartAgain as call:
                    result = await compute(call.function, *call.arguments, chars=call.chars)
                    computed.append((call.function, call.arguments, result))
                except Exception as error:
                    # Forgetting cascades through rows that a job may lock in another order. The loser is rolled back.
                    deadlocks += 1
                    if deadlocks > 2 or not isinstance(driver_error(error), asyncpg.DeadlockDetectedError):
                        raise

    async def once(
        self, change: Callable[[Tx], Awaitable[T]], reply_type: type[T], name: str, /, *args: object, **kwargs: object
    ) -> T:
        """Run a write once for each Idempotency-Key, as `@idempotent` does, where it first prepares its text.

        The other arguments say what was asked.
        """

        async def unless_done(tx: Tx) -> T:
            if not self.idempotency_key:
                return await change(tx)
            receipt = self.caller.mine, self.idempotency_key
            if (earlier := await receipts.take(tx, *receipt, name, args, kwargs)) is not None:
                return msgspec.json.decode(earlier, type=reply_type)
            reply = await change(tx)
            await receipts.keep(tx, *receipt, msgspec.json.encode(reply))
            return reply

        return await self.run(unless_done)

    def acting_as(self, caller: Caller) -> "Context":
        return replace(self, caller=caller)

    def audit_later(self, event: audit.Event, target: object = None, **details: object) -> None:
        """Write an audit row after the request, for reads and refusals."""
        self.runtime.audit_batch.add(self.audit_entry(event, target, details))

    def audit_entry(self, event: audit.Event, target: object, details: dict[str, Any]) -> audit.Entry:
        who = self.caller
        named = None if target is None else str(target)
        return audit.Entry(
            who.org_id, event, who.member_id, who.credential_id, named, self.request_id, details, who.credential
        )


def idempotent(
    change: Callable[Concatenate[Tx, P], Awaitable[T]],
) -> Callable[Concatenate[Context, P], Coroutine[Any, Any, T]]:
    """Give a write its transaction, and run it once for each Idempotency-Key.

    The reply is kept for replays and forgetting does not reach it, so it must hold no memory text and no secret.
    """
    reply_type: type[T] = get_type_hints(change)["return"]

    @functools.wraps(change)
    async def once(ctx: Context, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await ctx.once(lambda tx: change(tx, *args, **kwargs), reply_type, change.__qualname__, *args, **kwargs)

    return once
