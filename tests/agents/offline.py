"""A network namespace with only loopback, so that the real agents reach the test's servers and nothing else."""

import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

# Inside: turn loopback on, listen on each port, hand the listeners out, and keep the namespace until told to go.
_KEEPER = """
import fcntl, socket, struct, sys
outside, ports = socket.socket(fileno=0), sys.argv[1:]
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH14x", b"lo", 1))  # SIOCSIFFLAGS, IFF_UP
listeners = [socket.create_server(("127.0.0.1", int(port))) for port in ports]
socket.send_fds(outside, [b"."], [listener.fileno() for listener in listeners])
outside.recv(1)
"""


@contextmanager
def only_loopback(*ports):
    """The words to put before a command so that it runs there. These ports lead to the same ports out here."""
    ours, theirs = socket.socketpair()
    command = ["unshare", "--map-root-user", "--net", sys.executable, "-c", _KEEPER, *map(str, ports)]
    with subprocess.Popen(command, stdin=theirs) as keeper, ours:
        theirs.close()
        listeners = [socket.socket(fileno=fd) for fd in socket.recv_fds(ours, 1, len(ports))[1]]
        assert listeners, "These tests need Linux's user and network namespaces, to keep the agents offline."
        for listener, port in zip(listeners, ports, strict=True):
            _in_background(_relay, listener, port)
        try:
            yield ["nsenter", f"--target={keeper.pid}", "--user", "--net", "--preserve-credentials"]
        finally:
            for listener in listeners:
                listener.shutdown(socket.SHUT_RDWR)
                listener.close()


def _relay(listener, port):
    while True:
        inside, outside = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
        _in_background(_copy, inside, outside)
        _in_background(_copy, outside, inside)


def _copy(source, target):
    while chunk := source.recv(65536):
        target.sendall(chunk)
    target.shutdown(socket.SHUT_WR)


def _in_background(function, *arguments):
    def until_closed():
        with suppress(OSError):
            function(*arguments)

    threading.Thread(target=until_closed, daemon=True).start()
