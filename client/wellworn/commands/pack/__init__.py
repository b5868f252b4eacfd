"""`wellworn pack`: create, sign, install, import and publish packs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from wellworn.commands.pack import create, import_, install, registry, sign
from wellworn.errors import WellwornError
from wellworn.version import VERSION


@contextmanager
def _errors_exit_1() -> Iterator[None]:
    """Make every error exit with 1. Click's usage errors exit with 2, which here means a tampered pack."""
    try:
        yield
    except click.UsageError as error:
        raise click.ClickException(f"{error.format_message()} See `wellworn pack --help`.") from None
    except (WellwornError, OSError) as error:
        raise click.ClickException(str(error)) from None


class PackCommands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        aliases = {(): ["--help"], ("help",): ["--help"], ("version",): ["--version"]}
        with _errors_exit_1():
            return super().parse_args(ctx, aliases.get(tuple(args), args))

    def invoke(self, ctx: click.Context) -> Any:
        with _errors_exit_1():
            return super().invoke(ctx)


@click.group("pack", cls=PackCommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, "--version", "-v", message="wellworn %(version)s")
def command() -> None:
    """Hand what your agents have learned to someone else, signed.

    \b
    wellworn pack capture shop-onboarding
    wellworn pack sign workspace/amp-packs/shop-onboarding
    wellworn pack publish workspace/amp-packs/shop-onboarding
    wellworn pack install @kim/shop-onboarding
    """


for _module in (create, import_, install, registry, sign):
    for _command in _module.COMMANDS:
        command.add_command(_command)
