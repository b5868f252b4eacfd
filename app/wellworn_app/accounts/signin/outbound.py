"""HTTP requests to untrusted addresses, which must not reach the server's own network (SSRF)."""

import asyncio
import socket
from collections.abc import Collection
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx2

from wellworn_app.config import Config

MOST_BYTES = 256 * 1024
SECONDS = 8

_GLOBAL_IPV6, _NAT64 = ip_network("2000::/3"), ip_network("64:ff9b::/96")
# Tunnels, and special-purpose blocks that some versions of Python count as global.
_SPECIAL = [ip_network(block) for block in ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "3fff::/20")]
_tls_context = cache(httpx2.create_ssl_context)


class NotFetched(httpx2.TransportError):
    """A request that was refused or failed. Its message is ours, and safe to show."""


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if address in _NAT64:
        return is_public(IPv4Address(int(address) & 0xFFFFFFFF))
    if address.version == 6 and address not in _GLOBAL_IPV6:
        return False
    return address.is_global and not address.is_multicast and not any(address in block for block in _SPECIAL)


def private_hosts(config: Config) -> set[str]:
    return {host.strip().lower() for host in config.private_hosts.split(",")}


def cause(error: Exception) -> str:
    return str(error) if isinstance(error, NotFetched) else "it did not answer as expected"


class PublicOnly(httpx2.AsyncBaseTransport):
    """An HTTP transport for public addresses only.

    It connects to the address that it checked, against DNS rebinding.
    """

    def __init__(self, private_hosts: Collection[str]) -> None:
        self._private_hosts = private_hosts

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            async with asyncio.timeout(SECONDS):
                for address in await self._addresses(request.url):
                    try:
                        return await _send(request, address)
                    except (httpx2.ConnectError, httpx2.ConnectTimeout):
                        continue
        except TimeoutError:
            raise NotFetched(f"it did not answer within {SECONDS} s") from None
        raise NotFetched("there is no connection to it, or its certificate is not trusted")

    async def _addresses(self, url: httpx2.URL) -> list[str]:
        try:
            found = await asyncio.get_running_loop().getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            found = []
        addresses = [ip_address(each[4][0]) for each in found]
        # One answer for both, so that a stranger cannot learn which internal names exist.
        if not addresses or (url.host not in self._private_hosts and not all(map(is_public, addresses))):
            raise NotFetched("its host is unknown, or its address is not public and not in WELLWORN_PRIVATE_HOSTS")
        if url.scheme != "https" and not all(address.is_loopback for address in addresses):
            raise NotFetched("it does not use HTTPS")
        return [str(address) for address in addresses]


async def _send(request: httpx2.Request, address: str) -> httpx2.Response:
    headers = request.headers.copy()
    headers["Accept-Encoding"] = "identity"
    extensions = {"sni_hostname": request.url.raw_host.decode(), "timeout": {"connect": SECONDS / 2}}
    url = request.url.copy_with(host=address)
    pinned = httpx2.Request(request.method, url, headers=headers, stream=request.stream, extensions=extensions)
    async with httpx2.AsyncHTTPTransport(verify=_tls_context()) as transport:
        answer, body = await transport.handle_async_request(pinned), b""
        async for chunk in answer.aiter_raw():
            body += chunk
            if len(body) > MOST_BYTES:
                raise NotFetched(f"its answer is larger than {MOST_BYTES // 1024} KB")
    answer.headers.pop("Content-Encoding", None)  # Nothing is unpacked past the limit.
    return httpx2.Response(answer.status_code, headers=answer.headers, content=body)
