"""A local server in a folder that is deleted afterwards."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from wellworn import Client
from wellworn.errors import WellwornError

_PATIENCE = 120  # seconds


@contextmanager
def throwaway_server(**settings: str) -> Iterator[Client]:
    """None of the person's settings reach it or its client. `settings` become WELLWORN_* variables."""
    with tempfile.TemporaryDirectory(prefix="wellworn-") as folder:
        home, log = Path(folder, "home"), Path(folder, "log")
        environment = {name: value for name, value in os.environ.items() if not name.startswith("WELLWORN_")}
        environment |= {f"WELLWORN_{name.upper()}": value for name, value in {"home": str(home), **settings}.items()}
        serve = [sys.executable, "-c", "from wellworn_cli.main import main; main()", "serve", "--local", "--port", "0"]
        with (
            patch.dict(os.environ, environment, clear=True),
            log.open("w") as output,
            subprocess.Popen(serve, cwd=folder, stdout=output, stderr=output) as server,
        ):
            try:
                deadline = time.monotonic() + _PATIENCE
                while "is running" not in log.read_text():
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise WellwornError(f"The server did not start. {log.read_text().strip()[-500:]}")
                    time.sleep(0.05)
                with Client() as client:
                    yield client
            finally:
                server.terminate()


def wait_until_learned(client: Client, seconds: float = _PATIENCE) -> None:
    deadline = time.monotonic() + seconds
    while (jobs := client.status()["jobs"])["pending"] or jobs["failed"]:
        if jobs["failed"] or time.monotonic() > deadline:
            raise WellwornError(f"The server's jobs did not finish: {jobs}.")
        time.sleep(0.02)
