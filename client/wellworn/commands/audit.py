from datetime import datetime

import click

from wellworn.terminal import connect, json_option, show
from wellworn.text_tables import table


@click.command("audit")
@click.option("--event", help="An event such as `key.created`, or the part before its dot.")
@click.option("--member", metavar="EMAIL", help="What one member did.")
@click.option("--since", type=click.DateTime(), metavar="DATE", help="In local time, such as 2027-01-31.")
@click.option("--until", type=click.DateTime(), metavar="DATE", help="Up to, and not including.")
@click.option("--export", is_flag=True, help="Print every matching row as JSON Lines, not the newest 100.")
@json_option
def command(
    event: str | None, member: str | None, since: datetime | None, until: datetime | None, export: bool, as_json: bool
) -> None:
    """Read the org's audit log. For admins.

    Example: wellworn audit --event settings --since 2027-01-01
    """
    times = {name: time.astimezone().isoformat() for name, time in (("since", since), ("until", until)) if time}
    params = {"event": event, "member": member, **times}
    if export:
        click.echo(connect().request("GET", "/v1/audit/export", params=params, raw=True), nl=False)
        return
    found = connect().request("GET", "/v1/audit", params=params)
    show(found, as_json, table(found["items"], "at", "event", "member", "target"))
