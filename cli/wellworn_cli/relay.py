"""Lends an open connection to one of PostgreSQL's programs, through a private socket.

The bundled programs are built without TLS. This way they reach the database exactly as the server does, and are never
told its password.
"""

import asyncio
import struct
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from wellworn_app.db.address import cut, transport_of

_ANNOUNCED = ("server_version", "client_encoding", "server_encoding", "standard_conforming_strings")


class _Pipe(asyncio.Protocol):
    """Passes what one side sends on to the other, no faster than that takes it."""

    def __init__(self, other: Any) -> None:
        self.other = other

    def data_received(self, data: bytes) -> None:
        self.other.write(data)

    def pause_writing(self) -> None:
        self.other.pause_reading()

    def resume_writing(self) -> None:
        self.other.resume_reading()

    def connection_lost(self, error: Exception | None) -> None:
        self.other.close()


class _Greeter(asyncio.Protocol):
    """Answers the program's startup message as a server that needs no password, then steps aside."""

    def __init__(self, database: Any, greeting: bytes) -> None:
        self._database, self._greeting, self._received = database, greeting, b""

    def connection_made(self, transport: Any) -> None:
        self._program = transport

    def data_received(self, data: bytes) -> None:
        self._received += data
        if len(self._received) >= max(int.from_bytes(self._received[:4]), 4):
            self._database.set_protocol(_Pipe(self._program))
            self._program.set_protocol(_Pipe(self._database))
            self._program.write(self._greeting)


@asynccontextmanager
async def serve_connection(connection: Any) -> AsyncIterator[str]:
    """Serve a connection on a private socket, and yield the `--dbname` for one program.

    Within a transaction, a pooler keeps it on one server process.
    """
    settings = connection.get_settings()
    greeting = _message(b"R", bytes(4))
    for name in _ANNOUNCED:
        greeting += _message(b"S", f"{name}\0{getattr(settings, name)}\0".encode())
    greeting += _message(b"Z", b"T" if connection.is_in_transaction() else b"I")
    try:
        # Under /tmp, since a socket's path must be short.
        with tempfile.TemporaryDirectory(prefix="wellworn-", dir="/tmp") as folder:
            listener = await asyncio.get_running_loop().create_unix_server(
                lambda: _Greeter(transport_of(connection), greeting), f"{folder}/.s.PGSQL.5432"
            )
            try:
                yield f"host={folder} port=5432 user=wellworn dbname=wellworn"
            finally:
                listener.close()
    finally:
        cut(connection)


def _message(kind: bytes, body: bytes) -> bytes:
    return kind + struct.pack("!i", len(body) + 4) + body
