import os

import click

from wellworn import settings
from wellworn.commands.lesson.lookup import copies, find, short_id, whole_id
from wellworn.errors import NotConfigured, NotSignedIn, Unreachable, WellwornError
from wellworn.hooks.agents import HARNESSES, Agent, agent_named
from wellworn.hooks.spool import Spool, hooks_folder
from wellworn.installers import agents
from wellworn.installers.definitions import PRE_APPROVED_IN, TRUST_STEPS
from wellworn.project_history import notice_of_change
from wellworn.projects import normalise, project_of
from wellworn.sdk.client import Client
from wellworn.terminal import project_option

PRE_APPROVED = "One tool, record_lesson, is pre-approved: the agent keeps your corrections without asking each time."

_harness = click.option(
    "--harness", type=click.Choice(HARNESSES, case_sensitive=False), required=True, help="The agent."
)
_dry_run = click.option("--dry-run", is_flag=True, help="Show the changes as a diff, and make none.")


@click.group()
def command() -> None:
    """Connect one coding agent to the memory, or choose what is captured and checked."""


@command.command()
@_harness
@click.option("--url", help="Make this the server in use, for every agent and command.")
@_dry_run
def install(harness: str, url: str | None, dry_run: bool) -> None:
    """Add the hooks and the MCP server to an agent's settings.

    The rest of each file is kept, comments included, and it is first copied to FILE.wellworn-backup. A malformed file
    is refused. CLAUDE_CONFIG_DIR, CODEX_HOME, GEMINI_CLI_HOME, COPILOT_HOME and CURSOR_CONFIG_DIR are honoured.

    Example: wellworn hooks install --harness codex
    """
    agent, url = agent_named(harness), url and settings.server_url(url)
    if dry_run:
        return _show(agents.plan_install(agent))
    install_into(agent)
    if url:
        settings.save_server(url)
        click.echo(f"The server in use is now {url}.")
    return None


@command.command()
@_harness
@click.option("--url", hidden=True, expose_value=False)
@_dry_run
def uninstall(harness: str, dry_run: bool) -> None:
    """Take them out again. A file that nothing else has changed gets its exact bytes back.

    From any other, only Wellworn's entries are removed.

    Example: wellworn hooks uninstall --harness codex
    """
    agent = agent_named(harness)
    changes = agents.plan_uninstall(agent)
    if dry_run:
        return _show(changes)
    agents.apply(changes)
    click.echo(f"{agent.title}: " + (f"removed from {_paths(changes)}." if changes else "no hooks were installed."))
    if agents.has_plugin(agent):
        click.echo("  The plugin has hooks of its own: `claude plugin uninstall wellworn@wellworn` removes them.")
    return None


@command.command()
@click.argument("switch", type=click.Choice(["on", "off"], case_sensitive=False))
@project_option
def capture(switch: str, project: str | None) -> None:
    """Turn the recording of your sessions on or off for one project. Advice goes on either way.

    Example: wellworn hooks capture off
    """
    if not project:
        raise WellwornError("Run this in a repository, or pass --project. WELLWORN_CAPTURE=off stops all capture.")
    settings.set_capture(normalise(project), switch == "on")
    click.echo(f"Capture is {switch} for {normalise(project)}.")
    # The checkout's name is recorded, so that the switch outlasts a change of its remote.
    if (here := project_of(os.getcwd())) and (moved := notice_of_change(os.getcwd(), here)):
        click.echo(moved)


@command.command()
@click.argument("switch", type=click.Choice(["on", "off"], case_sensitive=False))
@click.argument("lesson", required=False)
def checks(switch: str, lesson: str | None) -> None:
    """Turn the check of one LESSON, or all checks, on or off for yourself. The rules are still told.

    Example: wellworn hooks checks off
    """
    for id in [None] if lesson is None else _lesson_ids(lesson):
        settings.set_checks(id, switch == "on")
        click.echo(f"The check of {short_id(id)} is {switch} for you." if id else f"Checks are {switch} for you.")


def _lesson_ids(typed: str) -> list[str]:
    """The ids of a lesson and its copies, since either may be served.

    With no server, the id that this machine knows.
    """
    try:
        with Client(timeout=5, retries=0) as client:
            lesson = find(client, typed)
            return [each["id"] for each in (lesson, *copies(client, lesson))]
    except (NotConfigured, NotSignedIn, Unreachable):
        here = settings.Settings()
        folder = Spool(here).lessons
        served = {card["id"] for name in folder.names() for card in folder.read(name).get("lessons", ())}
        return [whole_id(typed, served.union(here.saved.get("checks_off", ())))]


def install_into(agent: Agent) -> None:
    changes = agents.plan_install(agent)
    agents.apply(changes)
    agents.record_client()
    if changes:
        # That the earlier hooks ran says nothing of these.
        (hooks_folder() / "last").remove(f"{agent.name}.json")
    click.echo(f"{agent.title}: " + (f"installed in {_paths(changes)}." if changes else "already installed."))
    for change in changes:
        if change.backup is not None:
            click.echo(f"  Backup: {agents.backup_of(change.path)}")
    for step in filter(
        None,
        (PRE_APPROVED * (agent.name in PRE_APPROVED_IN), agents.why_hooks_cannot_run(agent), TRUST_STEPS[agent.name]),
    ):
        click.echo(f"  {step}")


def _show(changes: list[agents.Change]) -> None:
    click.echo("\n".join(change.diff() for change in changes) or "Nothing would change.")


def _paths(changes: list[agents.Change]) -> str:
    return " and ".join(str(change.path) for change in changes)
