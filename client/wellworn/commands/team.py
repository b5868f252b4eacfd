import os
from typing import Any

import click

from wellworn.errors import WellwornError
from wellworn.projects import project_of
from wellworn.sdk.client import Client
from wellworn.sdk.routes import segment
from wellworn.terminal import connect, json_option, printable, show
from wellworn.text_tables import table


@click.group("team")
def command() -> None:
    """Teams, who is in them, and the projects that they share."""


@command.command("list")
@json_option
def list_teams(as_json: bool) -> None:
    """Show every team."""
    found = connect().request("GET", "/v1/teams")
    rows = [
        {
            "name": team["name"],
            "projects": [shared["project"] for shared in team["projects"]],
            "members": [
                member["email"] + " (admin)" * member["admin"] + " (not accepted)" * (not member["accepted"])
                for member in team["members"]
            ],
        }
        for team in found["items"]
    ]
    show(found, as_json, table(rows, "name", "projects", "members"))


@command.command()
@click.argument("team")
def create(team: str) -> None:
    """Create an empty team."""
    name = connect().request("POST", "/v1/teams", json={"name": team})["name"]
    click.echo(f"Created {name}. Add people with `wellworn team add {name} EMAIL`.")


@command.command()
@click.argument("team")
@click.argument("name")
def rename(team: str, name: str) -> None:
    """Give a team a new name."""
    click.echo(f"Renamed to {connect().request('PATCH', _path(team), json={'name': name})['name']}.")


@command.command()
@click.argument("team")
@click.confirmation_option(prompt="Delete the team, its memory and its services, for good?")
def delete(team: str) -> None:
    """Delete a team with its memory. Its members keep their own."""
    removed = connect(timeout=600).request("DELETE", _path(team))["removed"]
    click.echo(f"Deleted {team}, with {removed.get('episodes', 0):,} episodes.")


@command.command()
@click.argument("team")
@click.argument("email")
@click.option("--admin", is_flag=True, help="As one of the team's admins.")
def add(team: str, email: str, admin: bool) -> None:
    """Put a member of the org in a team, or change whether they are its admin.

    They read its memory at once. Its shared projects take their writes once they accept.

    Example: wellworn team add payments sam@example.com --admin
    """
    client = connect()
    client.request("PUT", f"{_path(team)}/members/{segment(email)}", json={"admin": admin})
    click.echo(f"{email} is {'an admin of' if admin else 'in'} {team}.")
    if any(each["email"] == email.lower() and not each["accepted"] for each in _found(client, team)["members"]):
        click.echo(f"Their work stays private until they run `wellworn team accept {team}`.")


@command.command()
@click.argument("team")
def accept(team: str) -> None:
    """Let a team that you were added to take what you capture in its shared projects."""
    client = connect()
    client.request("POST", f"{_path(team)}/accept")
    shared = ", ".join(each["project"] for each in _found(client, team)["projects"]) or "none yet"
    click.echo(printable(f"What you capture in the projects that {team} shares now goes to it: {shared}."))


@command.command()
@click.argument("team")
@click.argument("email")
def remove(team: str, email: str) -> None:
    """Take a member out of a team."""
    connect().request("DELETE", f"{_path(team)}/members/{segment(email)}")
    click.echo(f"{email} has left {team}.")


@command.command()
@click.argument("team")
@click.argument("project", required=False)
def share(team: str, project: str | None) -> None:
    """Send what members capture in PROJECT, by default this folder's, to the team from now on.

    Example: wellworn team share payments 'github.com/acme/*'
    """
    shared = connect().request("POST", f"{_path(team)}/projects", json={"project": _named(project)})
    click.echo(f"{team} shares {shared['project']}. Traces and transcripts stay private.")
    if "/" not in shared["project"]:
        click.echo("That is no repository's name, which is its remote, as in github.com/acme/shop.", err=True)


@command.command()
@click.argument("team")
@click.argument("project", required=False)
def unshare(team: str, project: str | None) -> None:
    """Make new captures in PROJECT private again. What the team has already stays."""
    connect().request("DELETE", f"{_path(team)}/projects", params={"project": _named(project)})
    click.echo(f"{team} no longer shares {_named(project)}.")


def _path(team: str) -> str:
    return f"/v1/teams/{segment(team)}"


def _found(client: Client, team: str) -> Any:
    return next(each for each in client.request("GET", "/v1/teams")["items"] if each["name"] == team.lower())


def _named(project: str | None) -> str:
    if not (project := project or project_of(os.getcwd())):
        raise WellwornError("This folder is in no git repository. Name the project.")
    return project
