from typing import BinaryIO

import click

from wellworn_app.accounts import orgs
from wellworn_app.cells import keyfile
from wellworn_app.context import Runtime
from wellworn_cli.startup import operate


@click.command("import-amp-keys")
@click.argument("org")
@click.argument("file", type=click.File("rb"))
@click.option(
    "--team", help="The team whose memory the keys reach, and that recalls their public cells. Default: a new one, amp."
)
def command(org: str, file: BinaryIO, team: str | None) -> None:
    """Make each key in an AMP key file a service key for its agent.

    \b
    wellworn operator import-amp-keys acme "$AMP_API_KEYS_FILE" --team support
    """

    async def add(runtime: Runtime) -> str:
        digests = keyfile.parse(file.read())
        added = await keyfile.import_keys(await orgs.as_operator(runtime, org), digests, team)
        return f"Imported {len(added)} of {len(digests)} keys; {len(digests) - len(added)} were there already."

    click.echo(operate(add))
