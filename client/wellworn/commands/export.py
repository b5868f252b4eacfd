import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

import click
from tqdm import tqdm

from wellworn import exports
from wellworn.errors import WellwornError
from wellworn.terminal import connect, json_option, show


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), default="-")
@click.option(
    "--org", "whole_org", is_flag=True, help="For admins: the org's and every team's memory, and nobody's own."
)
@click.option(
    "--encrypt", is_flag=True, help="Under a passphrase, which is asked for or taken from WELLWORN_PASSPHRASE."
)
@json_option
def command(file: Path, whole_org: bool, encrypt: bool, as_json: bool) -> None:
    """Write your memory to a new FILE, or to stdout, for `wellworn import`. It holds your traces too.

    Example: wellworn export memory.jsonl --encrypt
    """
    if file.exists():
        raise WellwornError(f"{file} exists already. Name a new file.")
    client, of, passphrase = connect(timeout=120), "org" if whole_org else "person", None
    if encrypt:
        asked = os.environ.get("WELLWORN_PASSPHRASE")
        passphrase = asked or click.prompt("Passphrase", hide_input=True, confirmation_prompt=True, err=True)
    with tqdm(unit=" records", disable=None, leave=False) as bar:
        if file == Path("-"):
            exports.write(client, of, sys.stdout.buffer, passphrase, bar.update)
            return
        try:
            # Private, and whole or absent.
            with tempfile.TemporaryDirectory(dir=file.parent, prefix=".export-") as folder:
                with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
                    counts = exports.write(client, of, draft, passphrase, bar.update)
                Path(draft.name).replace(file)
        except OSError as error:
            raise WellwornError(f"Cannot write {file}: {error.strerror}.") from None
    unsaid = "settings", "former_project", "tombstone", "creator"
    held = Counter({f"{kind}s": n for kind, n in counts.items() if kind not in unsaid})
    show(counts, as_json, f"Wrote {file} ({exports.format_counts(held)}).")
