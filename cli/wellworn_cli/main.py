"""The `wellworn` command of the full install: the client's commands and the server's."""

from wellworn.main import Commands


def main() -> None:
    Commands("wellworn.commands", "wellworn_cli.commands")()
