"""The server's address, for the links that operator commands print."""

import click

from wellworn_app.config import Config

_USUAL = "http://127.0.0.1:8765"


def base_url(config: Config) -> str:
    recorded = config.folder / "server-url"
    if config.public_url or recorded.exists():
        return config.public_url or recorded.read_text().strip()
    click.echo(f"No server is running here and WELLWORN_PUBLIC_URL is unset, so a link assumes {_USUAL}.", err=True)
    return _USUAL
