import click

from wellworn import login, settings


@click.command()
@click.argument("server", required=False)
@click.option("--all", "everywhere", is_flag=True, help="Sign out of every saved server.")
def command(server: str | None, everywhere: bool) -> None:
    """End your sign-in to a server, by default the one in use, and delete its tokens here.

    Example: wellworn logout https://memory.example.com
    """
    current = settings.Settings()
    chosen = login.address(server) if server else current.url
    saved = [url for url in current.saved.get("servers", {}) if everywhere or url == chosen]
    for url in saved:
        if login.sign_out(url):
            click.echo(f"Signed out of {url}.")
        else:
            click.echo(f"Signed out here, but {url} could not be told. Disconnect this machine in its console.")
    if not saved:
        click.echo("There is no saved sign-in to end.")
    if current.env_token:
        click.echo("WELLWORN_TOKEN is set, and its key still works.", err=True)
