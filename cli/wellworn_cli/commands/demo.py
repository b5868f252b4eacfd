import contextlib
import signal
import sys
import textwrap
import time
from itertools import takewhile

import click

from wellworn import Client
from wellworn.errors import WellwornError
from wellworn_cli import sample
from wellworn_cli.scripted_agent import HookOutput, ScriptedAgent
from wellworn_cli.throwaway import throwaway_server, throwaway_team, wait_until_learned

_CORRECTION = "No, always open pull requests as drafts."
_WIDTH = 100


@click.command("demo")
@click.option("--console", is_flag=True, help="Then open the console on four weeks of sample work.")
def command(console: bool) -> None:
    """Watch a correction be learned, shared and checked, and a fix reach a newcomer.

    The agents are scripts. The server and the hooks are real, run in a throwaway folder, and touch nothing of yours.

    \b
    wellworn demo
    wellworn demo --console
    """
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    click.secho("Starting a throwaway team server, with no model and no key...", dim=True)
    with throwaway_team("kim", "sam", "rosa", embedding_provider="none") as (folder, url, keys):
        kim, sam, rosa = (ScriptedAgent(folder / name, sample.SHOP, url, key) for name, key in keys.items())
        with Client(url, token=keys["kim"]) as client:
            client.request("POST", "/v1/teams/general/projects", json={"project": sample.SHOP})
            _correct_and_share(kim, client)
            _be_checked(sam, client)
            _arrive(rosa)
    if console:
        _open_console()
    else:
        click.echo("\nNext: `wellworn setup` starts a server of your own and connects your agents.")


def _correct_and_share(kim: ScriptedAgent, client: Client) -> None:
    _begin(kim, "Session 1", "Kim", "Round invoice totals to the cent")
    _find_the_tests(kim, "tests/test_totals.py")
    _run(kim, "gh pr create --fill")
    kim.answer("The totals are rounded, and the pull request is open.")
    click.echo(f"  Kim: {_CORRECTION}")
    kim.prompt(_CORRECTION)
    _run(kim, "gh pr close 7")
    _run(kim, "gh pr create --fill --draft")
    kim.answer("It is a draft now.")
    kim.end()
    wait_until_learned(client)

    if not (rules := client.lessons(kind="rule")["items"]):
        raise WellwornError("The server learned nothing from the correction, which is a fault in Wellworn.")
    click.echo(f"\n{click.style('Learned', bold=True)}, for Kim alone until she shares it")
    sharing = ("lesson", "share", rules[0]["id"][-8:])
    click.echo(f"  $ wellworn {' '.join(sharing)}")
    _quote(kim.wellworn(*sharing), "cyan")


def _be_checked(sam: ScriptedAgent, client: Client) -> None:
    _begin(sam, "Session 2", "Sam", "Retry refunds that time out")
    _find_the_tests(sam, "tests/test_refunds.py")
    _run(sam, "gh pr create --fill")
    _run(sam, "gh pr create --fill --draft")
    sam.answer("Refunds are retried, and a draft pull request is open.")
    sam.end()
    wait_until_learned(client)


def _arrive(rosa: ScriptedAgent) -> None:
    _begin(rosa, "Session 3", "Rosa, who is new", "Add gift cards to the cart")
    _run(rosa, "bin/test tests/test_cart.py")


def _begin(agent: ScriptedAgent, title: str, person: str, task: str) -> None:
    click.echo(f"\n{click.style(title, bold=True)}\n  {person}: {task}")
    _show_advice(agent.start(), agent.prompt(task))


def _find_the_tests(agent: ScriptedAgent, tests: str) -> None:
    _run(agent, f"pytest {tests}", sample.NO_PYTEST)
    _run(agent, f"bin/test {tests}")


def _run(agent: ScriptedAgent, command: str, error: str | None = None) -> None:
    before = agent.before(command)
    result = "stopped" if before.refusal else error or "ok"
    click.echo(f"  $ {command:<34} {click.style(result, fg='green' if result == 'ok' else 'red')}")
    if before.refusal:
        _quote("\n".join(before.refusal.splitlines()[1:-1]), "yellow")
    else:
        _show_advice(before, agent.after(command, error))


def _show_advice(*heard: HookOutput) -> None:
    """Print the lessons among what the hooks told the model."""
    for each in heard:
        lines = each.context.partition("\nAdvice:\n")[2].splitlines()
        _quote("\n".join(takewhile(lambda line: line.startswith("- "), lines)), "cyan")


def _quote(text: str, colour: str) -> None:
    for line in filter(None, text.splitlines()):
        wrapped = textwrap.fill(line, _WIDTH, initial_indent="    ", subsequent_indent="      ", break_on_hyphens=False)
        click.secho(wrapped, fg=colour)


def _open_console() -> None:
    """Serve the console with sample data, on a local server that needs no sign-in."""
    click.secho("\nStarting a local server with four weeks of made-up sessions...", dim=True)
    with throwaway_server(embedding_provider="none") as client:
        sample.add_history(client)
        url = f"{client.settings.url}/admin/"
        click.echo(f"The console is at {url}\nCtrl-C stops the server and deletes the sample data.")
        if sys.stdout.isatty():
            click.launch(url)
        with contextlib.suppress(KeyboardInterrupt):
            while True:
                time.sleep(3600)
