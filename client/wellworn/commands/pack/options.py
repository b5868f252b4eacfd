"""Options and output that several pack commands share."""

import os
from pathlib import Path

import click
import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from wellworn.packs import keys
from wellworn.packs.capabilities import Capability
from wellworn.terminal import printable

FOLDER = click.Path(path_type=Path)
public_key_option = click.option(
    "--public-key", metavar="FILE|PEM", help="The signer's public key. AMP_PUBLIC_KEY, when set, wins."
)
allow_unverified_option = click.option(
    "--allow-unverified", is_flag=True, help="Accept a folder that lacks the signature which was expected of it."
)
scope_option = click.option(
    "--scope",
    type=click.Choice(["project", "user"]),
    default="project",
    help="This project (default), or all of yours.",
)
yes_option = click.option("--yes", "-y", is_flag=True, help="Go ahead without asking.")


def say(text: str, *, err: bool = False) -> None:
    click.echo(printable(text), err=err)


def warn(text: str) -> None:
    say(f"Warning: {text}", err=True)


def warn_of_skipped_text(capabilities: list[Capability]) -> None:
    skipped = [warning for capability in capabilities for warning in capability.warnings]
    if skipped:
        warn(skipped[0] + (f", and {len(skipped) - 1} more lines (see `wellworn pack check`)" if skipped[1:] else ""))


def print_json(value: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(value)))


def key_from_environment(variable: str, flag: object) -> str | None:
    pem = os.environ.get(variable, "").strip()
    if pem:
        say(f"Using the key in {variable}{', not the one on the command line' if flag else ''}.", err=True)
    return pem or None


def named_public_key(flag: str | None) -> Ed25519PublicKey | None:
    pem = key_from_environment("AMP_PUBLIC_KEY", flag)
    if not pem and flag is not None:
        pem = flag if "-----BEGIN" in flag else keys.read_pem(Path(flag).expanduser())
    return None if pem is None else keys.load_public(pem)
