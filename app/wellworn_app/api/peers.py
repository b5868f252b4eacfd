"""Whether the other end of a loopback connection is a program of the server's own user."""

import asyncio
import errno
import os
import socket
import struct
import sys
from collections import deque
from contextlib import suppress
from ipaddress import ip_address

import psutil

Address = tuple[str, int]

# From linux/netlink.h, linux/sock_diag.h and linux/inet_diag.h.
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _REQUEST, _ERROR = 4, 20, 1, 2
_HEADER = struct.Struct("=IHHII")
_ANY_STATE, _ANY_COOKIE = b"\xff" * 4, b"\xff" * 8
_PORTS, _OWNER = slice(4, 8), struct.Struct("=64xII")

# A browser or an agent calls again and again, so it is looked at first.
_recent_callers: deque[int] = deque(maxlen=8)
# The server makes one `client` object for each connection. An equal address is no proof, since ports are used again.
_own_connections: deque[Address] = deque(maxlen=16)


async def is_own_user(client: Address, server: Address) -> bool:
    """Whether the peer runs as the server's user. The system is asked once for a connection that is kept open.

    Root counts too where the system names it. False if the account cannot be told.
    """
    if any(known is client for known in _own_connections):
        return True
    if is_own := await _ask_the_system(client, server):
        _own_connections.appendleft(client)
    return is_own


async def _ask_the_system(client: Address, server: Address) -> bool:
    if sys.platform == "linux":
        with suppress(OSError):  # Sandboxes may lack the socket table.
            return owner_of(client, server) in (os.geteuid(), 0)
    return await asyncio.to_thread(held_by_own_process, client, server)


def owner_of(client: Address, server: Address) -> int | None:
    """The user id that Linux has for the client's socket."""
    source, target = ip_address(client[0]), ip_address(server[0])
    family = socket.AF_INET if source.version == 4 else socket.AF_INET6
    ends = struct.pack("!HH16s16s4x", client[1], server[1], source.packed, target.packed)
    question = struct.pack("=BB2x", family, socket.IPPROTO_TCP) + _ANY_STATE + ends + _ANY_COOKIE
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(_HEADER.pack(_HEADER.size + len(question), _SOCK_DIAG_BY_FAMILY, _REQUEST, 0, 0) + question)
        answer = kernel.recv(4096, socket.MSG_DONTWAIT)
    found = answer[_HEADER.size :]
    if _HEADER.unpack_from(answer)[1] == _ERROR:
        raise OSError(errno.ENOENT, "The kernel does not know this socket.")
    user, inode = _OWNER.unpack_from(found)
    # A socket that its program has closed has no inode, and reads as root's. A listener may answer for a missing one.
    return user if inode and found[_PORTS] == ends[:4] else None


def held_by_own_process(client: Address, server: Address) -> bool:
    """Whether one of our user's processes has the socket.

    macOS shows a user the sockets of their own processes, and no others.
    """
    for pid in [*_recent_callers, *reversed(psutil.pids())]:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if process.uids().effective == os.geteuid() and (client, server) in _connections(process):
                if pid not in _recent_callers:
                    _recent_callers.appendleft(pid)
                return True
    return False


def _connections(process: psutil.Process) -> list[tuple[Address, ...]]:
    """Java reaches 127.0.0.1 through an IPv6 socket."""
    connected = [(each.laddr, each.raddr) for each in process.net_connections("tcp") if each.raddr]
    return [tuple((end[0].removeprefix("::ffff:"), end[1]) for end in ends if end) for ends in connected]
