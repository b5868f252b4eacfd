import click

from wellworn.sdk.routes import segment
from wellworn.terminal import connect, json_option, printable, show
from wellworn.text_tables import table


@click.group("member")
def command() -> None:
    """The org's members and their roles. `wellworn invite` adds one."""


@command.command("list")
@json_option
def list_members(as_json: bool) -> None:
    """Show every member."""
    found = connect().request("GET", "/v1/members")
    show(found, as_json, table(found["items"], "email", "role", "teams", "joined_at"))


@command.command()
@click.argument("email")
@click.argument("role", type=click.Choice(["owner", "admin", "member"], case_sensitive=False))
def role(email: str, role: str) -> None:
    """Change a member's role.

    Example: wellworn member role sam@example.com admin
    """
    connect().request("PATCH", f"/v1/members/{segment(email)}", json={"role": role})
    click.echo(f"{email} is now: {role}.")


@command.command()
@click.argument("email")
@click.option("--keep-keys", is_flag=True, help="Take over the service keys that they made.")
def remove(email: str, keep_keys: bool) -> None:
    """End a member's access at once, and the service keys that they made.

    What they shared stays, and their own memory stays unreadable.
    """
    client = connect()
    made = [key for key in client.request("GET", "/v1/keys")["items"] if key.get("made_by") == email.strip().lower()]
    for key in made if keep_keys else []:
        client.request("POST", f"/v1/keys/{key['id']}/keep")
    client.request("DELETE", f"/v1/members/{segment(email)}")
    click.echo(f"Removed {email}.")
    for key in made:
        click.echo(printable(f"{'Kept' if keep_keys else 'Ended'} the service key {key['name']}."))


@command.command()
@click.argument("email")
@click.confirmation_option(prompt="Delete their own memory and all that they shared, for good?")
@json_option
def forget(email: str, as_json: bool) -> None:
    """Remove a present or past member with their own memory and all that they wrote in shared spaces."""
    answer = connect(timeout=600).request("POST", f"/v1/members/{segment(email)}/forget")
    show(answer, as_json, f"Forgot {email}, with {answer['removed'].get('episodes', 0):,} episodes.")
