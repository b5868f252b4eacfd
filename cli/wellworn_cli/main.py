"""The `wellworn` command of the full install: the client's commands and the server's."""

import os

from wellworn.main import root


def main() -> None:
    # numpy reads this at import. Its spinning threads slow the small products that a search makes.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    root("wellworn_cli.commands")()
