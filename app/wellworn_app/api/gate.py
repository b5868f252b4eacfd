"""What every request passes first: the Host and Origin check, a request id, the log and the metrics."""

import asyncio
import os
import re
import time
from contextlib import AsyncExitStack
from typing import Any

import msgspec
import structlog
from litestar.types import ASGIApp

from wellworn.version import VERSION
from wellworn_app.api import problems
from wellworn_app.api.metrics import REQUEST_SECONDS
from wellworn_app.context import Runtime
from wellworn_app.errors import Stalled

_LOOPBACK = re.compile(rb"(localhost|127\.\d+\.\d+\.\d+|\[::1\])(:\d+)?", re.IGNORECASE)
_REQUEST_ID = re.compile(rb"[\w-]{8,64}")
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
# An upload that was cut off must not keep its turn.
STALLED_SECONDS = 30
EXTENSIONS = ("chrome-extension://", "moz-extension://")

log = structlog.get_logger()


class Gate:
    def __init__(self, app: ASGIApp, runtime: Runtime) -> None:
        self._app = app
        self._runtime = runtime
        self._log = log.debug if runtime.local else log.info

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        started, status = time.perf_counter(), 500
        headers = dict(scope["headers"])
        given = headers.get(b"x-request-id", b"")
        request_id = given.decode() if _REQUEST_ID.fullmatch(given) else os.urandom(8).hex()
        # What the guard takes for the request is given back when it ends.
        held = AsyncExitStack()
        scope["state"] = {"request_id": request_id, "held": held}
        # PostgreSQL refuses NUL, and we replace it rather than refuse.
        scope["query_string"] = scope["query_string"].replace(b"%00", b"%EF%BF%BD")
        scope["path"] = scope["path"].replace("\0", "\ufffd")

        more_body = True

        async def unless_stalled() -> Any:
            nonlocal more_body
            try:
                async with asyncio.timeout(STALLED_SECONDS if more_body else None):
                    message = await receive()
            except TimeoutError:
                raise Stalled(f"The body stopped for {STALLED_SECONDS} seconds. Send the request again.") from None
            more_body = message.get("more_body", False)
            return message

        async def stamped(message: Any) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message["headers"],
                    (b"x-request-id", request_id.encode()),
                    (b"wellworn-version", VERSION.encode()),
                    (b"x-content-type-options", b"nosniff"),
                ]
                # The hooks send their latest writes again when this changes. The embedded database has no standby.
                if self._runtime.config.database_url and (database := self._runtime.database.server):
                    message["headers"].append((b"wellworn-database", database.encode()))
            await send(message)

        try:
            if refusal := self._refusal(headers):
                kind = [(b"content-type", problems.MEDIA_TYPE.encode())]
                await stamped({"type": "http.response.start", "status": 403, "headers": kind})
                await send({"type": "http.response.body", "body": msgspec.json.encode(problems.document(403, refusal))})
            else:
                async with held:
                    await self._app(scope, unless_stalled, stamped)
        finally:
            # The route's template, because a path can hold a subject's name or a secret link.
            route, seconds = scope.get("path_template", ""), time.perf_counter() - started
            method = scope["method"] if scope["method"] in _METHODS else "OTHER"
            REQUEST_SECONDS.labels(method, route, status).observe(seconds)
            ms = round(seconds * 1000, 1)
            self._log("request", request_id=request_id, method=method, route=route, status=status, ms=ms)

    def _refusal(self, headers: dict[bytes, bytes]) -> str | None:
        """Check Host and Origin.

        A web page can point its own name at loopback, or post there, and a local server has no sign-in.
        """
        host, origin = headers.get(b"host", b""), headers.get(b"origin", b"").decode("latin-1")
        if not self._runtime.config.public_url and not _LOOPBACK.fullmatch(host):
            return "This server answers only as localhost or 127.0.0.1. A team server takes WELLWORN_PUBLIC_URL."
        if self._runtime.local and origin not in ("", f"http://{host.decode()}") and not origin.startswith(EXTENSIONS):
            return "A local server refuses requests from other sites."
        return None
