import click

from wellworn.diagnostics import examine
from wellworn.terminal import json_option, printable, show

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


@click.command()
@click.option("--resend", is_flag=True, help="Send again what the server rejected.")
@json_option
def command(resend: bool, as_json: bool) -> None:
    """Check the server, the sign-in, a round trip, the spool and each agent's hooks. Exits 1 if memory does not work.

    The round trip stores, finds and forgets a private memory. With --json it prints {ok, checks: [{name, state,
    detail}]}.

    Example: wellworn doctor
    """
    findings = list(examine(resend))
    works = all(finding.state != "fail" for finding in findings)
    if as_json:
        show({"ok": works, "checks": [finding._asdict() for finding in findings]}, as_json, "")
    else:
        for name, state, detail in findings:
            click.echo(f"{click.style(f'{state:4}', fg=_COLOURS[state])}  {name:11}  {printable(detail)}")
    if not works:
        raise SystemExit(1)
