"""The async client."""

import asyncio
from functools import cached_property
from typing import Self, TypeVar

import httpx2

from wellworn.errors import Refused
from wellworn.sdk.client import post_oauth
from wellworn.sdk.exchange import Asynchronous, Call, Exchange, Reply
from wellworn.sdk.network import proxy_for, tls_context
from wellworn.sdk.routes import Routes

T = TypeVar("T")


class AsyncClient(Routes, Asynchronous):
    """`await AsyncClient().search("how do we deploy?")`, with every method of `Client`."""

    async def send(self, call: Call[T]) -> T:
        exchange = Exchange(self, call, post_oauth)
        while True:
            try:
                answer: T = exchange.answer(await self._carry(exchange))
                return answer
            except (OSError, httpx2.HTTPError, Refused) as error:
                await asyncio.sleep(exchange.pause_after(error))

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()

    @cached_property
    def _http(self) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(verify=tls_context(), proxy=proxy_for(self.url), trust_env=False)

    async def _carry(self, exchange: Exchange) -> Reply:
        headers = await asyncio.to_thread(exchange.headers) if exchange.renewable else exchange.headers()
        try:
            response = await self._http.request(
                exchange.method, self.url + exchange.path, content=exchange.body, headers=headers, timeout=self.timeout
            )
        except httpx2.TimeoutException as error:
            raise TimeoutError from error
        except (httpx2.NetworkError, httpx2.RemoteProtocolError) as error:
            raise ConnectionError(str(error)) from error
        return Reply(response.status_code, dict(response.headers), response.content)
