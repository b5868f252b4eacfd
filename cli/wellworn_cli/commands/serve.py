import errno
import gc
import ipaddress
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import click
import uvloop

from wellworn_app import logs
from wellworn_app.config import Config
from wellworn_app.errors import CannotStart
from wellworn_cli import startup
from wellworn_cli.postgres import try_lock


@click.command("serve")
@click.option("--local", is_flag=True, help="For one person on this machine, with no sign-in.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Beyond loopback, set WELLWORN_PUBLIC_URL.")
@click.option("--port", default=8765, show_default=True, type=click.IntRange(0, 65535), help="0 takes a free one.")
def command(local: bool, host: str, port: int) -> None:
    """Run the memory: a team's, or with --local your own.

    \b
    wellworn serve --local
    WELLWORN_PUBLIC_URL=https://memory.example.com wellworn serve --host 0.0.0.0
    """
    gc.disable()  # Until the start is over: imports make many objects and little garbage.
    with startup.plain_failures(), ExitStack() as stack:
        config = Config.from_environment()
        _check_address(config, local, host)
        logs.configure(config.log_level, readable=local or os.isatty(2))
        embedder = startup.embedder_for(config)
        if local or not config.database_url:
            stack.enter_context(_alone_in_home(config))
        listener = stack.enter_context(_listen(host, port))
        url = config.public_url or f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        embedder.start()
        owner = stack.enter_context(startup.database(config, own=True))

        def announce(has_org: bool) -> None:
            if not (config.public_url and config.database_url):
                startup.make_home(config)
                address = config.folder / ("local-url" if local else "server-url")
                address.write_text(url)
                # Another program may take the port next, and clients must not send it memory.
                stack.callback(address.unlink, missing_ok=True)
            click.echo(f"Wellworn is running at {url}")
            click.echo(f"The console is at {url}/admin/")
            if local:
                click.echo("Connect your coding agents with `wellworn setup`. Ctrl-C stops the server.")
            elif not has_org:
                click.echo(
                    "Nobody can sign in yet. Run `wellworn operator create-org NAME --owner EMAIL` on this machine,"
                )
                click.echo("or, for a memory of your own with no sign-in, stop this and run `wellworn serve --local`.")

        async def main() -> None:
            from wellworn_cli.server import serve

            async with startup.open_runtime(config, owner, "local" if local else "team", embedder) as runtime:
                await serve(runtime, listener, announce)

        uvloop.run(main())


def _check_address(config: Config, local: bool, host: str) -> None:
    try:
        loopback = host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        loopback = False
    if local and (not loopback or config.public_url):
        raise CannotStart("--local has no sign-in, so it takes no WELLWORN_PUBLIC_URL and no --host beyond loopback.")
    if not loopback and not config.public_url:
        raise CannotStart("To serve beyond loopback, set WELLWORN_PUBLIC_URL to the address that people will use.")


@contextmanager
def _alone_in_home(config: Config) -> Iterator[None]:
    startup.make_home(config)
    with (config.folder / "serve.lock").open("w") as lock:
        if not try_lock(lock):
            raise CannotStart(f"Wellworn is already running on {config.folder}; stop it, or set another WELLWORN_HOME.")
        yield


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise CannotStart(f"Port {port} is taken; choose another with --port.") from None
        raise CannotStart(f"Cannot listen on {host} port {port}: {error.strerror}.") from None
