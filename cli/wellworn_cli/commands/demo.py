import contextlib
import signal
import sys
import time

import click

from wellworn import Client
from wellworn.errors import WellwornError
from wellworn.fence import CLOSE, OPEN
from wellworn_cli import sample
from wellworn_cli.throwaway import throwaway_server, wait_until_learned

_FIRST_TASKS = [("Round invoice totals to the cent", "totals"), ("Retry refunds that time out", "refunds")]


@click.command("demo")
@click.option("--console", is_flag=True, help="Then add four weeks of sample work and keep the console open on it.")
def command(console: bool) -> None:
    """Watch the memory learn from two sessions and warn the third.

    It runs a real server in a throwaway folder, and touches nothing of yours.

    \b
    wellworn demo
    wellworn demo --console
    """
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    click.secho("Starting a throwaway server, with no model and no key...", dim=True)
    with throwaway_server(embedding_provider="none") as client:
        _tell(client)
        if not console:
            click.echo("\nNext: `wellworn serve --local`, then `wellworn setup` to connect your own agents.")
            return
        click.secho("\nAdding four weeks of made-up sessions...", dim=True)
        sample.add_history(client)
        url = f"{client.settings.url}/admin/"
        click.echo(f"The console is at {url}\nCtrl-C stops the server and deletes the sample data.")
        if sys.stdout.isatty():
            click.launch(url)
        with contextlib.suppress(KeyboardInterrupt):
            while True:
                time.sleep(3600)


def _tell(client: Client) -> None:
    for number, (task, name) in enumerate(_FIRST_TASKS, 1):
        session = _begin(client, f"Session {number}", task, sample.SHOP)
        tests = f"tests/test_{name}.py"
        steps = [sample.no_pytest(tests), sample.ran("ls bin"), sample.ran(f"bin/test {tests}")]
        _show(steps)
        sample.finish(client, session, steps)
        wait_until_learned(client)

    click.secho("\nLearned", bold=True)
    learned = client.request("GET", "/v1/lessons", params={"kind": "fix"})["items"]
    if not learned:
        raise WellwornError("The server learned nothing from the sample sessions, which is a fault in Wellworn.")
    for lesson in learned:
        click.secho(f"  When {lesson['when']}: {lesson['text']}", fg="cyan")
        click.secho(f"  Evidence: {lesson['evidence']['sessions']} sessions.", dim=True)

    session = _begin(client, "Session 3", "Add gift cards to the cart", sample.SHOP)
    steps = [sample.ran("bin/test tests/test_cart.py")]
    _show(steps)
    sample.finish(client, session, steps, reward=1)
    _begin(client, "Another project", "Make the footer teal", sample.STOREFRONT)


def _begin(client: Client, title: str, task: str, project: str) -> sample.Json:
    session = sample.begin(client, task, project)
    click.echo(f"\n{click.style(title, bold=True)}: {task} ({project})")
    for line in session["advice"]["text"].splitlines():
        if line not in (OPEN, CLOSE):
            click.secho(f"  {line}", fg="cyan")
    if not session["advice"]["text"]:
        click.secho("  No advice.", dim=True)
    return session


def _show(steps: list[sample.Json]) -> None:
    for step in steps:
        result = click.style("ok", fg="green") if step["ok"] else click.style(step["result"], fg="red")
        click.echo(f"  $ {step['args']:<34} {result}")
