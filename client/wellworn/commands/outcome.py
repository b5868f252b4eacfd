import click

from wellworn.errors import WellwornError
from wellworn.terminal import connect, json_option, show

_REWARDS = {"good": 1, "bad": -1}


@click.command()
@click.argument("verdict", type=click.Choice(list(_REWARDS), case_sensitive=False))
@click.argument("why", nargs=-1)
@click.option("--session", metavar="ID", help="The session to rate.  [default: the last one that the hooks opened]")
@json_option
def command(verdict: str, why: tuple[str, ...], session: str | None, as_json: bool) -> None:
    """Say how a session went, so that its advice gains or loses trust. Your newest rating counts.

    Example: wellworn outcome bad it edited the generated files
    """
    client = connect()
    if session is None:
        from wellworn.hooks.flush import latest_session

        session = latest_session(client.settings)
    if session is None:
        raise WellwornError("No session to rate yet: run `wellworn setup` and use your agent, or pass --session ID.")
    client.reward(session, _REWARDS[verdict], " ".join(why) or None)
    show({"id": session, "reward": _REWARDS[verdict]}, as_json, f"Rated session {session} {verdict}.")
