"""A route that speaks MCP over streamable HTTP."""

import asyncio
import importlib
from collections.abc import Sequence
from typing import Any

import msgspec
from litestar import Request, asgi
from litestar.handlers import ASGIRouteHandler
from litestar.types import Receive, Scope, Send

from wellworn_app import limits
from wellworn_app.access.policy import Policy
from wellworn_app.api import bodies
from wellworn_app.api.addresses import base_url, runtime_of
from wellworn_app.context import Runtime
from wellworn_app.errors import Forbidden, Invalid, TooLarge
from wellworn_app.mcp.tool import Tool


def endpoint(path: str, tools: Sequence[Tool], instructions: str, **opt: Any) -> ASGIRouteHandler:
    """Build the route that serves these tools. It admits any member; each tool then applies its own policy."""

    def start(runtime: Runtime) -> "asyncio.Future[Any]":
        started = asyncio.get_running_loop().create_future()

        async def run() -> None:
            manager = (await load_sdk()).session_manager(tools, instructions)
            async with manager.run():
                started.set_result(manager)
                await asyncio.Event().wait()

        runtime.spawn(run())
        return started

    @asgi(path, name=path, copy_scope=False, opt={"policy": Policy.MEMBER, **opt})
    async def speak_mcp(scope: Scope, receive: Receive, send: Send) -> None:
        request: Request[Any, Any, Any] = Request(scope, receive)
        if request.headers.get("origin") not in (None, base_url(request)):
            raise Forbidden("MCP requests from other sites' pages are refused.")
        pending = [{"type": "http.request", "body": await _body(receive)}]

        async def replay() -> Any:
            return pending.pop() if pending else await receive()

        manager = await asyncio.shield(runtime_of(request).shared(start))
        await manager.handle_request(scope, replay, send)

    return speak_mcp


async def load_sdk(after_seconds: float = 0) -> Any:
    """Import the MCP SDK.

    Importing the SDK takes half as long as the rest of the start, so it waits for a request or a quiet moment.
    """
    await asyncio.sleep(after_seconds)
    return await asyncio.to_thread(importlib.import_module, "wellworn_app.mcp.protocol")


async def _body(receive: Any) -> bytes:
    body = bytearray()
    while True:
        message = await receive()
        body += message.get("body", b"")
        if len(body) > limits.REQUEST_BYTES:
            raise TooLarge(limits.REQUEST_TOO_LARGE)
        if not message.get("more_body"):
            break
    try:
        return msgspec.json.encode(bodies.decode(bytes(body)))
    except Invalid:
        return bytes(body)  # The SDK answers with the protocol's own parse error.
