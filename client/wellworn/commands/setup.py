import os
import sys
import time
from contextlib import suppress

import click

from wellworn import settings
from wellworn.commands import doctor
from wellworn.commands.hooks import PRE_APPROVED, install_into
from wellworn.commands.import_ import import_repository
from wellworn.errors import Forbidden, NotConfigured, NotFound, NotSignedIn, Unreachable, WellwornError
from wellworn.hooks import checkout
from wellworn.hooks.agents import HARNESSES, agent_named
from wellworn.installers import agents, service
from wellworn.login import address, sign_in
from wellworn.projects import project_of, root_of
from wellworn.sdk.client import Client
from wellworn.sdk.routes import segment
from wellworn.sdk.types import Me
from wellworn.shared_projects import teams_sharing
from wellworn.terminal import printable

_SERVER_START_SECONDS = 60

_LOCAL = "The memory is on this machine, and only you can see it. Nothing leaves unless you give the server a model."
_WHAT_TEAMMATES_SEE = """\
What your teammates see:
  Never     Your prompts, the agents' answers, commands' output and transcripts. No admin can read them either,
            though whoever operates the database can.
  In a project that your team shares
            A note of each session: the paths changed, commit subjects and, if the server has a model, decisions
            and findings about the project. Commands that worked for both you and a teammate, as advice.
            What you tell it to remember there.
            What your agent finds out about the repository's files, under your name. Your rules only if you share them,
            or a teammate says the same.
  Elsewhere Nothing, unless you name the scope team or org.
`wellworn hooks capture off` stops recording in a project, and advice goes on."""


@click.command()
@click.argument("server", required=False)
@click.option("--org", help="Your org on that server.")
@click.option(
    "--share/--no-share", default=None, help="As an admin, share this project with your team.  [default: ask]"
)
@click.option("--service/--no-service", "as_service", default=None, help="Keep a local server running.  [default: ask]")
@click.option("--repo/--no-repo", "from_repo", default=None, help="Learn this repository's rules.  [default: ask]")
@click.pass_context
def command(
    ctx: click.Context,
    server: str | None,
    org: str | None,
    share: bool | None,
    as_service: bool | None,
    from_repo: bool | None,
) -> None:
    """Sign in, connect every coding agent on this machine, and check that it all works.

    With no SERVER, it uses the one that you last signed in to, else a local one.

    With nobody to ask, it shares and starts nothing.

    Example: wellworn setup https://memory.example.com --org acme
    """
    is_named = server or settings.Settings().url_is_named
    if org and not is_named:
        raise click.UsageError("--org goes with a SERVER.")
    me = _sign_in(server, org) if is_named else _local_server(as_service)
    failures = _connect_agents()
    click.echo(f"\n{_WHAT_TEAMMATES_SEE if me and not me['local'] else _LOCAL}\n")
    if me and not me["local"]:
        _offer_sharing(me, share)
    _offer_learning(from_repo if me else False)
    click.echo("To learn from your earlier sessions too: wellworn import --history\n")
    ctx.invoke(doctor.command)
    if failures:
        raise SystemExit(1)


def _sign_in(server: str | None, org: str | None) -> Me:
    url = settings.Settings(server and address(server)).url or ""
    if (overriding := settings.Settings().url) != url and os.environ.get("WELLWORN_URL"):
        raise WellwornError(f"WELLWORN_URL names {overriding}, and would outrank {url}: unset it.")
    try:
        me = _me(url, org)
    except (NotSignedIn, Forbidden, NotFound):
        # A sign-in is for one org, so naming another needs a new one too.
        if settings.Settings(url).env_token:
            raise
        sign_in(url, org, say=click.echo)
        return _me(url, org)
    # Agents do not pass their environment on reliably, so a key from it is saved too.
    known = settings.Settings(url)
    token = {"token": known.env_token} if known.env_token else known.sign_in
    settings.save_server(url, **token | ({} if me["local"] else {"org": me["org"]}))
    return me


def _me(url: str | None, org: str | None = None) -> Me:
    with Client(url, org=org, timeout=10, retries=0) as client:
        me: Me = client.request("GET", "/v1/me")
    return me


def _local_server(as_service: bool | None) -> Me | None:
    with suppress(NotConfigured, Unreachable):
        if not as_service:
            return _me(None)
    if not service.has_server():
        raise WellwornError(
            "Name your team's server: wellworn setup SERVER --org ORG. This client has none of its own."
        )
    if not _confirm("No server is running. Start a local one, now and at every login?", as_service, default=True):
        click.echo("No server is running: start one with `wellworn service install` or `wellworn serve --local`.")
        return None
    try:
        click.echo(f"Wrote {service.install()}. Waiting for the server to start.")
    except WellwornError as error:
        click.echo(str(error), err=True)
        return None
    deadline = time.monotonic() + _SERVER_START_SECONDS
    while time.monotonic() < deadline:
        with suppress(NotConfigured, Unreachable):
            return _me(None)
        time.sleep(0.25)
    click.echo(f"It has not started. Its log: {service.where_the_log_is()}", err=True)
    return None


def _connect_agents() -> int:
    """Install the hooks in each agent that is present, going on past broken settings. Returns how many failed."""
    present, failures = [agent for agent in map(agent_named, HARNESSES) if agents.is_present(agent)], 0
    agents.record_client()
    for agent in present:
        try:
            if agents.has_plugin(agent):
                agents.apply(agents.plan_permissions(agent))
                click.echo(f"{agent.title}: the plugin is installed, and brings its own hooks.\n  {PRE_APPROVED}")
            else:
                install_into(agent)
        except WellwornError as error:
            click.echo(f"{agent.title}: {error}", err=True)
            failures += 1
    if not present:
        click.echo("Found no coding agent here. Run `wellworn setup` again once you have one.")
    return failures


def _offer_sharing(me: Me, share: bool | None) -> None:
    project = project_of(os.getcwd())
    # A repository with no remote has a name that no teammate's clone would have.
    if not project or project.startswith("local/"):
        return
    for name in (each["name"] for each in me["teams"] if not each["accepted"]):
        click.echo(f"Team {name} gets none of your work until you run `wellworn team accept {name}`.")
    accepted = [each for each in me["teams"] if each["accepted"]]
    mine_to_share = [team["name"] for team in accepted if team["admin"] or me["role"] != "member"]
    if sharing := teams_sharing(me["teams"], project):
        click.echo(printable(f"{project} is shared with team {' and '.join(sharing)}."))
    elif not mine_to_share:
        click.echo(printable(f"{project} is not shared, so your work in it is private. A team's admin can share it."))
    elif team := next(
        (t for t in mine_to_share if _confirm(printable(f"Share {project} with team {t}?"), share)), None
    ):
        with Client() as client:
            client.request("POST", f"/v1/teams/{segment(team)}/projects", json={"project": project})
        click.echo(printable(f"{project} is now shared with team {team}."))
    else:
        click.echo(printable(f"{project} stays private. `wellworn setup --share` shares it."))


def _offer_learning(chosen: bool | None) -> None:
    root = root_of(os.getcwd())
    has_history = root and checkout.head(root)
    question = "Learn this repository's rules from its history, CI and guides and, through `gh`, its reviews?"
    if has_history and _confirm(question, chosen, default=True):
        try:
            import_repository()
            click.echo()
            return
        except WellwornError as error:
            click.echo(printable(str(error)), err=True)
    click.echo("To learn a repository's rules, run this inside it: wellworn import --repo")


def _confirm(question: str, chosen: bool | None, default: bool = False) -> bool:
    """Ask a yes-or-no question, unless an option has `chosen` already. With nobody to ask, the answer is no."""
    if chosen is not None:
        return chosen
    try:
        return click.confirm(question, default=default and sys.stdin.isatty())
    except click.Abort:
        if sys.stdin.isatty():
            raise
        click.echo()
        return False
