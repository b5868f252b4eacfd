"""All that touches arq. A message only says "look at the job table", so losing Redis delays jobs and loses none."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

import arq.worker
import structlog
from arq import Worker, create_pool, func
from arq.connections import RedisSettings
from redis.exceptions import RedisError

from wellworn_app.errors import CannotStart

_QUEUE = "wellworn:wake"
_MOST_WAITING = 10
_JSON: dict[str, Any] = {
    "job_serializer": lambda job: json.dumps(job, default=repr).encode(),
    "job_deserializer": json.loads,
}

log = structlog.get_logger()


async def _no_banner(*_: object) -> None:
    """Stands in for arq's start-up banner, which runs INFO and stops the worker where an ACL forbids that."""


arq.worker.log_redis_info = _no_banner  # type: ignore[attr-defined,assignment]


class Wakeups:
    def __init__(self, url: str) -> None:
        try:
            named = RedisSettings.from_dsn(url)
        except (RuntimeError, ValueError):
            raise CannotStart("WELLWORN_REDIS_URL must look like redis://:password@host:6379/0.") from None
        # arq leaves a URL's %40 undecoded, and would take a certificate for any host.
        user, password = (each and unquote(each) for each in (named.username, named.password))
        self._settings = replace(named, username=user, password=password, ssl_check_hostname=True, conn_retries=0)
        self._wanted = asyncio.Event()

    def request(self) -> None:
        """Ask for a wake-up, without waiting for Redis. Requests made while one is on its way are sent as one."""
        self._wanted.set()

    async def send(self) -> None:
        await self._reconnecting(self._send)

    async def receive(self, wake: Callable[[], None]) -> None:
        async def woken(_: dict[str, Any]) -> None:
            wake()

        async def work(redis: Any) -> None:
            task = func(woken, name="wake", keep_result=0)  # type: ignore[arg-type]
            worker = Worker(
                [task],
                redis_pool=redis,
                queue_name=_QUEUE,
                handle_signals=False,
                poll_delay=0.05,
                keep_result=0,
                **_JSON,
            )
            await worker.main()

        await self._reconnecting(work)

    async def _send(self, redis: Any) -> None:
        while await self._wanted.wait():
            self._wanted.clear()
            await redis.enqueue_job("wake", _queue_name=_QUEUE, _expires=60)
            # An expired message stays in arq's queue, which would grow for as long as no worker runs.
            await redis.zremrangebyrank(_QUEUE, 0, -_MOST_WAITING - 1)
            await asyncio.sleep(0.02)

    async def _reconnecting(self, use: Callable[[Any], Any]) -> None:
        while True:
            try:
                async with await create_pool(self._settings, **_JSON) as redis:
                    await use(redis)
            except (RedisError, OSError) as error:
                log.warning("redis unavailable; workers poll the job table", error=type(error).__name__)
                await asyncio.sleep(5)
