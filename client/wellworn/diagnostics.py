"""What `wellworn doctor` looks at, from the settings to the server and back."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from wellworn import project_history
from wellworn.errors import NotSignedIn, WellwornError
from wellworn.hooks.agents import HARNESSES, Agent, agent_named
from wellworn.hooks.flush import flush
from wellworn.hooks.origin import Origin
from wellworn.hooks.server import which_to_upgrade
from wellworn.hooks.spool import Spool, hooks_folder
from wellworn.installers import agents
from wellworn.installers.definitions import TRUST_STEPS
from wellworn.projects import former_names, normalise, project_of
from wellworn.sdk.client import Client
from wellworn.sdk.types import Json, Me, Status
from wellworn.settings import Settings
from wellworn.shared_projects import teams_sharing
from wellworn.version import VERSION

_REJECTED_SHOWN = 5


class Finding(NamedTuple):
    name: str
    state: Literal["ok", "warn", "fail"]
    detail: str


def examine(resend: bool = False) -> Iterator[Finding]:
    try:
        settings = Settings()
    except WellwornError as error:
        yield Finding("settings", "fail", str(error))
        return
    about_server = list(_server(settings))
    yield from about_server
    if all(finding.state != "fail" for finding in about_server):
        flush(settings, rejected_too=resend)
    yield from _spool(Spool(settings))
    for harness in HARNESSES:
        yield from _agent(agent_named(harness))


def _server(settings: Settings) -> Iterator[Finding]:
    checking = "server"
    try:
        with Client(timeout=5, retries=0) as client:
            client.request("GET", "/health")
            status, me = client.request("GET", "/v1/status"), client.request("GET", "/v1/me")
            yield Finding("server", "ok", f"{client.url} ({status['mode']})")
            advice = which_to_upgrade(client.server_version)
            yield Finding(
                "versions", "warn" if advice else "ok", advice or f"client {VERSION}, server {status['version']}"
            )
            teams = ", ".join(team["name"] for team in me["teams"]) or "none"
            signed_in = f"{me['name']}, {me['role']} of {me['org']}; teams: {teams}"
            yield Finding("sign-in", "ok", "none needed on a local server" if me["local"] else signed_in)
            checking = "round trip"
            yield _round_trip(client)
            yield from _workers(status)
            yield _project(settings, me)
            yield from _orphans(client.request("GET", "/v1/projects"))
    except NotSignedIn as error:
        yield Finding("sign-in", "fail", f"{settings.url}: {error}")
    except WellwornError as error:
        yield Finding(checking, "fail", str(error))
    except (LookupError, TypeError):
        yield Finding(
            checking, "fail", f"{settings.url} does not answer as Wellworn {VERSION} does: check the address."
        )


def _round_trip(client: Client) -> Finding:
    word, began = f"doctor{os.urandom(8).hex()}", time.monotonic()
    # With no scope and no project it is private, whatever the settings say.
    episode = client.request("POST", "/v1/episodes", json={"text": f"A test by wellworn doctor: {word}"})["id"]
    try:
        found = [result["episode_id"] for result in client.search(word)["results"]]
    finally:
        client.forget(episode)
    if episode not in found:
        return Finding("round trip", "fail", "a memory was stored, but a search did not find it. See the server's log.")
    return Finding(
        "round trip", "ok", f"stored, found and forgot a memory in {(time.monotonic() - began) * 1000:.0f} ms"
    )


def _workers(status: Status) -> Iterator[Finding]:
    embeddings, llm, jobs = status["embeddings"], status["model"], status["jobs"]
    if embeddings["problem"] or not embeddings["model"]:
        yield Finding("search", "warn", f"by keyword only. {embeddings['problem'] or ''}".strip())
    else:
        yield Finding("search", "ok", f"by keyword and meaning ({embeddings['model']})")
    if llm["model"]:
        troubles = [each for each in (llm["problem"], llm["warning"]) if each]
        used = f"{llm['model']}, {llm['tokens_today']:,} of {llm['daily_tokens']:,} tokens today."
        yield Finding("model", "warn" if troubles else "ok", " ".join([used, *troubles]))
    else:
        yield Finding("model", "ok", "none; it learns without one (WELLWORN_LLM_URL adds one)")
    backlog = f"{jobs['pending']} jobs pending, {jobs['failed']} failed"
    yield (
        Finding("backlog", "warn", f"{backlog}. The console shows why, and retries them.")
        if jobs["failed"]
        else Finding("backlog", "ok", backlog)
    )


def _project(settings: Settings, me: Me) -> Finding:
    project = project_of(os.getcwd())
    sharing = teams_sharing(me["teams"], project)
    if not settings.capture or Origin(os.getcwd()).is_switched_off(settings):
        where = "capture is off; advice goes on"
    elif settings.scope:
        where = f"sessions go to scope {settings.scope}"
    else:
        where = f"shared with team {sharing[0]}" if len(sharing) == 1 else "private to you"
    return Finding("project", "ok", f"{project or 'none in this folder'}: {where}")


def _orphans(known: Json) -> Iterator[Finding]:
    """Warn of memory that this repository has under a former project name."""
    folder = os.getcwd()
    if not (project := project_of(folder)):
        return
    earlier = former_names(folder).union(project_history.projects_of(folder))
    is_new = project not in known["projects"]
    for name in known["projects"]:
        is_namesake = is_new and name.rpartition("/")[2] == project.rpartition("/")[2]
        if name != project and known["renamed"].get(project) != name:
            if name in earlier or normalise(name) == project:
                yield Finding("project", "warn", f"it used to be {name}. {project_history.how_to_move(name, project)}")
            elif is_namesake:
                advice = project_history.how_to_move(name, project)
                yield Finding("project", "warn", f"it has no memory, but {name} has. Has it moved? {advice}")
    if now := known["renamed"].get(project):
        yield Finding("project", "warn", f"its memory has moved to {now}: point the remote `origin` there")


def _spool(spool: Spool) -> Iterator[Finding]:
    unsent = len(spool.events.names()) + sum(
        len((spool.sessions / key).read("trace.json").get("outbox", ())) for key in spool.waiting.names()
    )
    problem = spool.read("problem.json").get("message", "")
    if unsent or problem:
        yield Finding("spool", "warn", f"{unsent} items wait to be sent. {problem}".strip())
    else:
        yield Finding("spool", "ok", "everything has been sent")
    if spool.age("unanswered.json") < 86_400:
        asked = spool.read("unanswered.json")
        yield Finding("context", "warn", f"a hook got no {asked['what']} {_ago(asked['at'])}: {asked['reason']}")
    if names := spool.rejected.names():
        yield Finding(
            "rejected",
            "warn",
            f"{len(names)} set aside in {spool.rejected.path}; `wellworn doctor --resend` tries again",
        )
    for item in map(spool.rejected.read, names[-_REJECTED_SHOWN:]):
        yield Finding(
            "rejected",
            "warn",
            f"{item['what']} from {item['about'].get('harness')}, {_ago(item['at'])}: {item['reason']}",
        )
    for other in (hooks_folder() / name for name in hooks_folder().names()):
        if other.path != spool.path and os.path.isdir(other.path) and (waiting := (other / "waiting").names()):
            yield Finding("spool", "warn", f"{len(waiting)} sessions wait for another server, in {other.path}")


def _agent(agent: Agent) -> Iterator[Finding]:
    last = (hooks_folder() / "last").read(f"{agent.name}.json")
    try:
        programs, obstacle = agents.installed_programs(agent), agents.why_hooks_cannot_run(agent)
        installed, bridges = bool(programs) or agents.has_plugin(agent), agents.installed_bridges(agent)
    except WellwornError as error:
        programs, bridges, installed, obstacle = set(), set(), False, str(error)
    gone = [f"its MCP server is {bridge}, which is gone" for bridge in sorted(bridges) if not shutil.which(bridge)]
    if trouble := next(filter(None, [*map(_trouble_running, sorted(programs)), *gone]), None):
        yield Finding(agent.name, "fail", f"{trouble}. Run `wellworn hooks install --harness {agent.name}`.")
    elif obstacle:
        yield Finding(agent.name, "warn", obstacle)
    elif "error" in last:
        yield Finding(
            agent.name, "warn", f"its last hook ({last['event']}, {_ago(last['at'])}) failed: {last['error']}"
        )
    elif last:
        ran = f"its last hook ({last['event']}) ran {_ago(last['at'])}"
        yield Finding(agent.name, "ok", ran if installed else f"{ran}; none is in your own settings now")
    elif installed:
        yield Finding(agent.name, "warn", f"installed, but its hooks never ran. {TRUST_STEPS[agent.name]}")
    elif agents.is_present(agent):
        yield Finding(agent.name, "warn", f"not set up: run `wellworn hooks install --harness {agent.name}`")


def _trouble_running(program: str) -> str | None:
    """Run an installed hook, and return what is wrong with it, if anything.

    In use, it hides its failures from the agent.
    """
    try:
        done = subprocess.run([program], input="", capture_output=True, text=True, errors="replace", timeout=20)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"its hooks run {program}, which does not start ({getattr(error, 'strerror', 'it hangs')})"
    if "Usage: wellworn-hook" in done.stderr:
        return None
    last_line = done.stderr.strip().rpartition("\n")[2] or "it prints nothing"
    return f"its hooks run {program}, which fails ({last_line})"


def _ago(at: str) -> str:
    seconds = (datetime.now(UTC) - datetime.fromisoformat(at)).total_seconds()
    units = [(86_400, "d"), (3600, "h"), (60, "min")]
    size, unit = next(((size, unit) for size, unit in units if seconds >= size), (1, "s"))
    return f"{max(seconds, 0) // size:.0f} {unit} ago"
