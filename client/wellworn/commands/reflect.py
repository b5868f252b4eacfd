from datetime import datetime
from typing import Any

import click
from tqdm import tqdm

from wellworn.errors import Refused
from wellworn.own_agent import DAILY_CALLS, PROGRAMS, ModelRequest, OwnAgent
from wellworn.sdk.client import Client
from wellworn.terminal import connect, json_option, show

_AT_MOST = 200
_READ_MEANWHILE, _BAD_REPLY = (404, 409), 422


@click.command()
@click.option("--with", "program", type=click.Choice(PROGRAMS), help="Your agent.  [default: the one chosen last]")
@click.option("--model", help="The model that it is to use.  [default: sonnet, or Codex's own]")
@click.option("--daily-calls", type=click.IntRange(0), help=f"The most calls in a day.  [default: {DAILY_CALLS}]")
@click.option("--dry-run", is_flag=True, help="Only show what it would cost.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@json_option
def command(
    program: str | None, model: str | None, daily_calls: int | None, dry_run: bool, yes: bool, as_json: bool
) -> None:
    """Have your own agent read your unread sessions, for rules, findings and notes. It shows the cost first.

    It makes one call a session, on this machine and your account. Run it again to go on where it stopped.

    It remembers --with, --model and --daily-calls, so `wellworn reflect --yes` suits a daily timer.

    Example: wellworn reflect --with claude
    """
    agent, client = OwnAgent.chosen(program, model, daily_calls), connect()
    planned = _planned(client, agent.calls_left())
    requests = [request for _, request in planned if request]
    if dry_run:
        cost = {"calls": len(requests), "tokens": sum(request["tokens"] for request in requests)}
        return show(cost, as_json, agent.cost(requests))
    agent.confirm(requests, yes=yes)
    done = dict.fromkeys(("read", "lessons", "bad_replies"), 0)
    # Oldest first, so that each session is shown the lessons of those before it.
    for session, _ in tqdm(planned[::-1], unit="session", disable=None, leave=False):
        try:
            done["lessons"] += _reflect(client, agent, session)["lessons"].count("kept")
            done["read"] += 1
        except Refused as refusal:
            if refusal.status not in (*_READ_MEANWHILE, _BAD_REPLY):
                raise
            done["bad_replies"] += refusal.status == _BAD_REPLY
    done["unread"] = _unread(client)["total"]
    return show(done, as_json, _report(done, agent))


def _planned(client: Client, calls: int) -> list[tuple[dict[str, Any], ModelRequest | None]]:
    """Choose the newest unread sessions that so many calls cover, except in projects whose capture is off."""
    planned = []
    for session in _unread(client)["items"]:
        if not client.settings.switched_off(session["project"]):
            request = client.request("GET", f"/v1/sessions/{session['id']}/reflection")["request"]
            if (calls := calls - bool(request)) < 0:
                break
            planned.append((session, request))
    return planned


def _unread(client: Client) -> Any:
    return client.request("GET", "/v1/sessions/unread", params={"limit": _AT_MOST})


def _reflect(client: Client, agent: OwnAgent, session: dict[str, Any]) -> Any:
    path = f"/v1/sessions/{session['id']}/reflection"
    prepared = client.request("GET", path)
    reply = prepared["request"] and agent.answer(prepared["request"])
    is_expected = datetime.fromisoformat(session["started_at"]) >= datetime.fromisoformat(agent.since)
    return client.request("POST", path, json={"ticket": prepared["ticket"], "reply": reply, "share": is_expected})


def _report(done: dict[str, int], agent: OwnAgent) -> str:
    lines = [f"Sessions read: {done['read']}. Lessons kept: {done['lessons']}."]
    if done["lessons"]:
        lines.append("See them with `wellworn lesson review`.")
    if done["bad_replies"]:
        lines.append(f"Replies that were not the JSON asked for: {done['bad_replies']}. Try a stronger --model.")
    if done["unread"]:
        next_step = "Run this again" if agent.calls_left() else "Run this again tomorrow, or raise --daily-calls"
        lines.append(f"Still unread: {done['unread']}. {next_step}.")
    return "\n".join(lines)
