"""One thin adapter for each agent: its events, the shape of its output, and its transcript."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from wellworn.hooks.records import Entry, Json

HARNESSES = ("claude-code", "codex", "gemini", "cursor", "copilot", "vscode", "opencode")


class Event:
    """One of `start`, `subagent` (its start), `prompt`, `before` (a call), `tool` (after one), `turn` (its end),
    `compact` and `end`. An agent that reports a turn's answer apart from its end also has `finish`.
    `permission` asks whether `record_lesson` may run, in an agent whose settings cannot say so."""

    def __init__(self, kind: str, session: object, cwd: object, transcript: object) -> None:
        self.kind = kind
        self.session = str(session or "")
        self.cwd = str(cwd or "")
        self.transcript = str(transcript or "")
        self.entry: Entry | None = None
        # Whether what this hook prints reaches the model.
        self.heard = kind in ("start", "subagent", "prompt", "before", "tool")
        # The subagent in which it took place.
        self.agent = ""
        # Whether a turn that is about to end can be kept going.
        self.can_continue = False
        # The model no longer has what it was told at the start.
        self.context_lost = False
        # Why a session starts. Those that matter: `resume`, and `fork`, whose transcript begins as another's copy.
        self.source = ""


class Reader:
    """Turns a transcript's rows into entries. No format is a stable interface, so unknown rows are skipped."""

    def __init__(self) -> None:
        self.session = self.cwd = ""
        # A fork copies rows: these are the id of the first, and every session that they name.
        self.opening = ""
        self.sessions: set[str | None] = set()
        # What earlier rows left open, such as calls that await their result.
        self.pending: Json = {}
        # It met rows that it knows and leaves out, such as a subagent's, so finding nothing is no surprise.
        self.left_out = False
        self.met_known_row = self.met_unknown_row = False

    def read(self, row: Json) -> Iterator[Entry]:
        return iter(())


class Agent:
    name: str
    title: str
    # The agent's name for each event that is registered.
    events: tuple[tuple[str, str], ...]
    # The variable that moves its folder, and the folder's usual name.
    home_variable: str
    home_name: str
    # Where its transcripts lie in that folder, if it has any.
    history: str
    reader: type[Reader]

    def home(self) -> str:
        return os.environ.get(self.home_variable) or os.path.join(os.path.expanduser("~"), self.home_name)

    def event(self, kind: str, payload: Json) -> Event | None:
        """Turn a hook's payload into an event. None for one that is no part of the conversation."""
        raise NotImplementedError

    def origin(self, path: str, reader: Reader) -> tuple[str, str]:
        """The session and the folder of a transcript whose beginning `reader` has read. No session: a subagent's."""
        return reader.session, reader.cwd

    def output(self, name: str, context: str, notice: str) -> Json:
        """What to print so that the model reads `context` and the person `notice`."""
        shown: Json = {"systemMessage": notice} if notice else {}
        if context:
            shown["hookSpecificOutput"] = {"hookEventName": name, "additionalContext": context}
        return shown

    def refusal(self, kind: str, reason: str) -> Json:
        """What to print so that the call is not made, or the turn does not end, and the model reads `reason`."""
        if kind != "before":
            return {"decision": "block", "reason": reason}
        denial = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **denial}}


def agent_named(harness: str) -> Agent:
    if harness not in HARNESSES:
        raise ValueError(f"unknown agent {harness!r}; use one of {', '.join(HARNESSES)}")
    agent: Agent = __import__(f"{__name__}.{harness.replace('-', '_')}", fromlist=["AGENT"]).AGENT
    return agent


def with_notice(context: str, notice: str) -> str:
    """Add a notice to the context for the model to pass on, in agents whose hooks cannot address the person."""
    from wellworn.fence import fence

    return context + fence(notice and f"Tell the user this once, in one line, then carry on: {notice}")
