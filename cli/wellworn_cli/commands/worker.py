import gc
import os

import click
import uvloop

from wellworn_app import logs
from wellworn_app.config import Config
from wellworn_app.errors import CannotStart
from wellworn_cli import startup


@click.command("worker")
def command() -> None:
    """Run jobs for a team server. Start as many as needed, with the server's environment.

    \b
    WELLWORN_REDIS_URL=redis://localhost wellworn worker
    """
    gc.disable()  # Until the start is over: imports make many objects and little garbage.
    with startup.plain_failures():
        config = Config.from_environment()
        if not config.redis_url:
            raise CannotStart("A worker needs WELLWORN_REDIS_URL. Without it, `wellworn serve` runs the jobs itself.")
        if not config.database_url and not any(
            (config.folder / f"{kind}-url").exists() for kind in ("local", "server")
        ):
            raise CannotStart("Set WELLWORN_DATABASE_URL, or start `wellworn serve` first to use its database.")
        logs.configure(config.log_level, readable=os.isatty(2))
        embedder = startup.embedder_for(config)
        embedder.start()

        async def main(owner: startup.Owner) -> None:
            from wellworn_cli.server import work

            async with startup.open_runtime(config, owner, None, embedder) as runtime:
                click.echo("Wellworn's worker is running")
                await work(runtime)

        with startup.database(config) as owner:
            uvloop.run(main(owner))
