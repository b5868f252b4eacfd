"""The server's own addresses, as its callers know them."""

from typing import Any

from litestar.connection import ASGIConnection

from wellworn_app.context import Runtime

Connection = ASGIConnection[Any, Any, Any, Any]


def runtime_of(connection: Connection) -> Runtime:
    runtime: Runtime = connection.app.state.runtime
    return runtime


def base_url(connection: Connection) -> str:
    """With no public URL, the gate has let only a loopback Host through."""
    return runtime_of(connection).config.public_url or f"http://{connection.headers['host'].lower()}"


def resource_metadata_url(connection: Connection) -> str:
    resource = "/mcp" if connection.scope["path"].rstrip("/") == "/mcp" else ""
    return f"{base_url(connection)}/.well-known/oauth-protected-resource{resource}"
