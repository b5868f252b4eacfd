"""The `wellworn` command."""

import importlib
import pkgutil

import click

from wellworn.version import VERSION


class Commands(click.Group):
    """One module a command, imported only when it runs, so that no command pays for another's libraries."""

    def __init__(self, *packages: str) -> None:
        super().__init__("wellworn", help="A memory that your coding agents share, and that learns from their work.")
        click.version_option(VERSION, message="wellworn %(version)s")(self)
        self.modules = {
            module.name.rstrip("_"): f"{package}.{module.name}"
            for package in packages
            for module in pkgutil.iter_modules(importlib.import_module(package).__path__)
        }

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self.modules)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.modules:
            return None
        command: click.Command = importlib.import_module(self.modules[cmd_name]).command
        return command


def main() -> None:
    Commands("wellworn.commands")()
