import click

from wellworn import login, settings
from wellworn.commands.whoami import describe
from wellworn.errors import NotConfigured, NotSignedIn
from wellworn.sdk.client import Client
from wellworn.terminal import connect, json_option, printable, show


@click.command()
@click.argument("server", required=False)
@click.option("--org", help="Which of your orgs.  [default: you choose in the browser]")
@click.option("--device/--browser", default=None, help="Use a code, or a browser here.  [default: a browser if any]")
@click.option("--force", is_flag=True, help="Sign in anew, even if the saved sign-in works.")
@click.option("--local", is_flag=True, help="Go back to your own `serve --local`. Saved sign-ins stay.")
@json_option
def command(server: str | None, org: str | None, device: bool | None, force: bool, local: bool, as_json: bool) -> None:
    """Sign in to a server and use it from now on. If you are signed in there already, this switches to it.

    Example: wellworn login https://memory.example.com --org acme
    """
    if local:
        if server or org:
            raise click.UsageError("--local takes no server and no --org.")
        settings.update(lambda saved: saved.pop("server", None))
    if not (url := login.address(server) if server else settings.Settings().url):
        start_it = "Your own server is now the one in use, but it is not running: run `wellworn serve --local`."
        raise NotConfigured(start_it if local else "Name a server, as in `wellworn login https://memory.example.com`.")
    org = (org or "").strip().lower() or None
    if not local:
        if force or not _signed_in(url, org):
            login.sign_in(url, org, device=device, say=lambda text: click.echo(printable(text), err=True))
        settings.save_server(url)
    in_force = settings.Settings()
    if in_force.url != url or in_force.env_token:
        click.echo(f"Unset WELLWORN_{'URL' if in_force.url != url else 'TOKEN'}: it overrides this sign-in.", err=True)
    me = _saved_client(url).request("GET", "/v1/me") | {"server": url}
    show(me, as_json, describe(me))


def _signed_in(url: str, org: str | None) -> bool:
    if not settings.Settings(url).sign_in.get("token"):
        return False
    try:
        return org in (None, _saved_client(url).request("GET", "/v1/me")["org"])
    except NotSignedIn:
        return False


def _saved_client(url: str) -> Client:
    """A client that uses the saved sign-in, whatever the environment holds."""
    client = connect(url)
    client.org, client.settings.env_token, client.settings.token = None, None, client.settings.sign_in.get("token")
    return client
