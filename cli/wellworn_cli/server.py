"""Assembles the server, and the worker."""

import asyncio
import gc
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn
from litestar import Litestar

from wellworn_admin.routes import routes as console
from wellworn_app.accounts import orgs, settings
from wellworn_app.amp.routes import routes as amp
from wellworn_app.api.app import create_app
from wellworn_app.api.gate import Gate
from wellworn_app.context import Runtime
from wellworn_app.jobs.job import all_jobs
from wellworn_app.mcp.endpoint import load_sdk
from wellworn_app.mcp.routes import routes as mcp
from wellworn_app.oauth.routes import routes as oauth
from wellworn_workers.runner import Runner
from wellworn_workers.schedule import catch_spaces_up, keep_schedule

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        # uvicorn's own version raises the signal again, which would skip stopping the jobs and the database.
        for stop in _STOP_SIGNALS:
            asyncio.get_running_loop().add_signal_handler(stop, self.handle_exit, stop, None)
        yield


def application(runtime: Runtime) -> Litestar:
    return create_app(runtime, [route for face in (mcp, oauth, amp, console) for route in face(runtime)])


async def serve(runtime: Runtime, listener: socket.socket, announce: Callable[[bool], None]) -> None:
    if runtime.local:
        await orgs.ensure_local_org(runtime)
    await settings.note_server_default(runtime)
    if runtime.config.redis_url:
        from wellworn_workers.wakeups import Wakeups

        wakeups = Wakeups(runtime.config.redis_url)
        runtime.wake_workers = wakeups.request
        runtime.spawn(wakeups.send())
    else:
        _run_jobs(runtime)
    config = uvicorn.Config(
        Gate(application(runtime), runtime),
        lifespan="off",
        ws="none",
        # A local server knows its user by the connection's real address, which no header may replace.
        proxy_headers=not runtime.local,
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=10,
    )
    runtime.spawn(load_sdk(after_seconds=5))
    _enable_gc()
    # A request wins the interpreter back from a busy thread dozens of times, by default after 5 ms each.
    sys.setswitchinterval(0.0002)
    announce(await orgs.any_exists(runtime))
    await Server(config).serve([listener])


async def work(runtime: Runtime) -> None:
    from wellworn_workers.wakeups import Wakeups

    wakeups = Wakeups(runtime.config.redis_url)
    runtime.spawn(wakeups.receive(_run_jobs(runtime).wake))
    stopped = asyncio.Event()
    for stop in _STOP_SIGNALS:
        asyncio.get_running_loop().add_signal_handler(stop, stopped.set)
    _enable_gc()
    await stopped.wait()


def _enable_gc() -> None:
    """Enable garbage collection, but not of what the start built: walking that would stall requests by 100 ms."""
    gc.freeze()
    gc.set_threshold(10_000)
    gc.enable()


def _run_jobs(runtime: Runtime) -> Runner:
    runner = Runner(runtime, all_jobs())
    runtime.wake_workers = runner.wake
    runtime.spawn(runner.run())
    runtime.spawn(keep_schedule(runtime, all_jobs().values()))
    runtime.spawn(catch_spaces_up(runtime, all_jobs().values()))
    return runner
