"""The blocking client. It is built on http.client, since loading httpx would more than double a command's time."""

import time
from base64 import b64encode
from functools import cached_property
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from selectors import EVENT_READ, DefaultSelector
from typing import Any, Self, TypeVar
from urllib.parse import unquote, urlencode, urlsplit

from wellworn.errors import Refused
from wellworn.sdk.exchange import Blocking, Call, Exchange, Reply
from wellworn.sdk.network import proxy_for, tls_context
from wellworn.sdk.routes import Routes
from wellworn.tokens import CLIENT_ID

T = TypeVar("T")


class Client(Routes, Blocking):
    """`Client().search("how do we deploy?")`. Safe to share between threads."""

    def send(self, call: Call[T]) -> T:
        exchange = Exchange(self, call, post_oauth)
        while True:
            try:
                answer: T = exchange.answer(self._carry(exchange))
                return answer
            except (OSError, HTTPException, Refused) as error:
                time.sleep(exchange.pause_after(error))

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()

    @cached_property
    def _idle(self) -> list[HTTPConnection]:
        return []

    def _carry(self, exchange: Exchange) -> Reply:
        headers = exchange.headers()
        connection = self._connection()
        try:
            try:
                connection.request(exchange.method, urlsplit(self.url).path + exchange.path, exchange.body, headers)
            except (BrokenPipeError, ConnectionResetError):
                # A server that refuses a large body stops reading it, and its answer says why.
                if connection.sock is None:
                    raise
            response = connection.getresponse()
            reply = Reply(response.status, {k.lower(): v for k, v in response.getheaders()}, response.read())
        except BaseException:
            connection.close()
            raise
        if not response.will_close:
            self._idle.append(connection)
        return reply

    def _connection(self) -> HTTPConnection:
        try:
            while _closed_by_server(connection := self._idle.pop()):
                connection.close()
        except IndexError:
            return self._connect()
        connection.sock.settimeout(self.timeout)
        return connection

    def _connect(self) -> HTTPConnection:
        address = urlsplit(self.url)
        if address.scheme == "http":
            return HTTPConnection(address.netloc, timeout=self.timeout)
        if not (proxy_url := proxy_for(self.url)):
            return HTTPSConnection(address.netloc, timeout=self.timeout, context=tls_context())
        proxy = urlsplit(proxy_url)
        connection = HTTPSConnection(
            proxy.hostname or "", proxy.port or 80, timeout=self.timeout, context=tls_context()
        )
        user = b64encode(unquote(proxy.netloc.rpartition("@")[0]).encode()).decode()
        connection.set_tunnel(address.netloc, headers={"Proxy-Authorization": f"Basic {user}"} if user else {})
        return connection


def anonymous_client(url: str) -> Client:
    """A client that sends no token, and so never renews one."""
    client = Client(url, timeout=15)
    client.org, client.settings.token, client.settings.sign_in = None, None, {}
    return client


def post_oauth(url: str, endpoint: str, **form: str) -> Any:
    body, kind = urlencode(form | {"client_id": CLIENT_ID}).encode(), "application/x-www-form-urlencoded"
    with anonymous_client(url) as client:
        return client.request("POST", f"/oauth/{endpoint}", content=body, headers={"Content-Type": kind})


def _closed_by_server(idle: HTTPConnection) -> bool:
    with DefaultSelector() as selector:
        selector.register(idle.sock, EVENT_READ)
        return bool(selector.select(0))
