"""A server in a folder that is deleted afterwards."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from unittest.mock import patch

from wellworn import Client
from wellworn.errors import WellwornError
from wellworn_cli.startup import operate

if TYPE_CHECKING:
    from wellworn_app.context import Runtime

_PATIENCE = 120  # seconds


@contextmanager
def throwaway_server(**settings: str) -> Iterator[Client]:
    """Run a local server, isolated from the person's settings. `settings` become WELLWORN_* variables."""
    with _serving(["--local"], settings), Client() as client:
        yield client


class ThrowawayTeam(NamedTuple):
    folder: Path
    url: str
    keys: dict[str, str]
    """Each member's API key, by name."""


@contextmanager
def throwaway_team(*names: str, **settings: str) -> Iterator[ThrowawayTeam]:
    """Run a team server with one org, owned by the first of `names`."""

    async def enrol(runtime: "Runtime") -> dict[str, str]:
        from wellworn_app.accounts import keys, members, orgs

        operator, made = await orgs.create_org(runtime, "example", f"{names[0]}@example.com"), {}
        for name in names:
            await members.enrol(operator, f"{name}@example.com")
            made[name] = (await keys.create_for(operator, f"{name}@example.com", "demo")).key
        return made

    with _serving([], settings) as (folder, url):
        yield ThrowawayTeam(folder, url, operate(enrol))


@contextmanager
def _serving(options: list[str], settings: dict[str, str]) -> Iterator[tuple[Path, str]]:
    with tempfile.TemporaryDirectory(prefix="wellworn-") as folder:
        home, log = Path(folder, "home"), Path(folder, "log")
        environment = {name: value for name, value in os.environ.items() if not name.startswith("WELLWORN_")}
        environment |= {f"WELLWORN_{name.upper()}": value for name, value in {"home": str(home), **settings}.items()}
        serve = [sys.executable, "-c", "from wellworn_cli.main import main; main()", "serve", *options, "--port", "0"]
        with (
            patch.dict(os.environ, environment, clear=True),
            log.open("w") as output,
            subprocess.Popen(serve, cwd=folder, stdout=output, stderr=output) as server,
        ):
            try:
                deadline = time.monotonic() + _PATIENCE
                while not (running := re.search(r"is running at (\S+)\n", log.read_text())):
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise WellwornError(f"The server did not start. {log.read_text().strip()[-500:]}")
                    time.sleep(0.05)
                yield Path(folder), running[1]
            finally:
                server.terminate()


def wait_until_learned(client: Client, seconds: float = _PATIENCE) -> None:
    deadline = time.monotonic() + seconds
    while (jobs := client.status()["jobs"])["pending"] or jobs["failed"]:
        if jobs["failed"] or time.monotonic() > deadline:
            raise WellwornError(f"The server's jobs did not finish: {jobs}.")
        time.sleep(0.02)
