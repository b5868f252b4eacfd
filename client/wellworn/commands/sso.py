import sys
from typing import Any

import click

from wellworn.terminal import connect, json_option, show


@click.group("sso")
def command() -> None:
    """Your org's single sign-on, through any OpenID Connect provider. For admins."""


@command.command("show")
@json_option
def show_provider(as_json: bool) -> None:
    """Show the provider, and the redirect URI to register with one."""
    found = connect().request("GET", "/v1/sso")
    show(found, as_json, _described(found))


@command.command("set")
@click.argument("issuer")
@click.option("--client-id", required=True)
@click.option("--domain", "domains", multiple=True, help="Admit anyone with a verified address here. May be repeated.")
@click.option("--team", help="The team that they join.  [default: general]")
@json_option
def set_provider(issuer: str, client_id: str, domains: tuple[str, ...], team: str | None, as_json: bool) -> None:
    """Set the provider. The client secret is asked for, or read from stdin; an empty one keeps the saved one.

    Example: wellworn sso set https://accounts.google.com --client-id 1234 --domain example.com
    """
    client, stdin = connect(), sys.stdin
    secret = click.prompt("Client secret", "", True, show_default=False, err=True) if stdin.isatty() else stdin.read()
    draft = {"issuer": issuer, "client_id": client_id, "client_secret": secret, "domains": domains, "team": team}
    saved = client.request("PUT", "/v1/sso", json=draft)
    show(saved, as_json, _described(saved))


@command.command()
def off() -> None:
    """Remove the provider. Members with no password cannot sign in until it is back."""
    connect().request("DELETE", "/v1/sso")
    click.echo("Single sign-on is off.")


def _described(found: dict[str, Any]) -> str:
    register = f"The redirect URI to register with the provider is {found['redirect_uri']}"
    if not found["issuer"]:
        return f"Single sign-on is off.\n{register}"
    admitted = "".join(f", and verified addresses at {domain}" for domain in found["domains"])
    if admitted:
        admitted += f", who join team {found['team']}" if found["team"] else ", who join no team until you set one"
    return (
        f"Single sign-on goes through {found['issuer']}, as client {found['client_id']}.\n"
        f"It admits the invited{admitted}.\n{register}\nPeople sign in at {found['sign_in_url']}"
    )
