import click

from wellworn.installers import service


@click.group()
def command() -> None:
    """Keep the local server running, through a systemd user unit or launchd."""


@command.command()
@click.option("--port", type=click.IntRange(1, 65535), help="[default: 8765]")
def install(port: int | None) -> None:
    """Start the local server now and at every login, with this shell's WELLWORN_ server settings.

    They are kept, with the proxy, certificate, PostgreSQL and HF_ variables, in a file that only you can read. Run it
    again to change them.

    Example: wellworn service install
    """
    click.echo(f"Wrote {service.install(port)} and started the server. Its log: {service.where_the_log_is()}")


@command.command()
def uninstall() -> None:
    """Stop the local server and remove the service. The memory stays."""
    click.echo("Stopped and removed the service." if service.uninstall() else "No service is installed.")


@command.command()
def status() -> None:
    """Say whether the service is running; exit 1 if it is not."""
    if not service.service_file().exists():
        raise click.ClickException("No service is installed: run `wellworn service install`.")
    if not service.is_running():
        raise click.ClickException(f"The service is not running. Its log: {service.where_the_log_is()}")
    click.echo("The service is running.")
