"""The `wellworn` command."""

import importlib
import pkgutil
import sys

import click

from wellworn.errors import WellwornError
from wellworn.version import VERSION


class Commands(click.Group):
    """One module a command, imported only when it runs, so that no command pays for another's libraries."""

    def __init__(self, name: str, summary: str, *packages: str) -> None:
        super().__init__(name, help=summary)
        self.modules = {
            module.name.rstrip("_").replace("_", "-"): f"{package}.{module.name}"
            for package in packages
            for module in pkgutil.iter_modules(importlib.import_module(package).__path__)
        }

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except WellwornError as error:
            raise click.ClickException(str(error)) from error

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self.modules)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.modules:
            return None
        command: click.Command = importlib.import_module(self.modules[cmd_name]).command
        return command


def root(*packages: str) -> Commands:
    summary = "A memory that your coding agents share, and that learns from how their work went."
    commands = Commands("wellworn", summary, "wellworn.commands", *packages)
    return click.version_option(VERSION, message="wellworn %(version)s")(commands)


def main() -> None:
    if sys.argv[1:2] in (["serve"], ["worker"], ["operator"], ["demo"]):
        sys.exit(f"`{sys.argv[1]}` needs the server, and this is the client alone. Install wellworn in its place.")
    root()()
