"""One thin adapter for each agent: its events, the shape of its output, and its transcript."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator

    from wellworn.hooks.steps import Json

HARNESSES = ("claude-code", "codex", "gemini", "cursor", "copilot")


class Event:
    """One of `start`, `prompt`, `tool`, `turn` (its end), `compact` and `end`."""

    def __init__(self, kind: str, session: object, cwd: object, transcript: object) -> None:
        self.kind = kind
        self.session = str(session or "")
        self.cwd = str(cwd or "")
        self.transcript = str(transcript or "")
        self.entry: Json | None = None
        # Whether what this hook prints reaches the model.
        self.heard = kind in ("start", "prompt", "tool")
        self.in_subagent = False
        # The model no longer has what it was told at the start.
        self.context_lost = False
        # Why a session starts. Those that matter: `resume`, and `fork`, whose transcript begins as another's copy.
        self.source = ""


class Reader:
    """Turns a transcript's rows into entries. No format is a stable interface, so unknown rows are skipped."""

    def __init__(self) -> None:
        self.session = self.cwd = ""
        # What earlier rows left open, such as calls that await their result.
        self.pending: Json = {}

    def read(self, row: Json) -> Iterator[Json]:
        raise NotImplementedError


class Agent:
    name: str
    title: str
    # The agent's name for each event that is registered.
    events: tuple[tuple[str, str], ...]
    # Instruction files that it reads by itself, as prefixes of their names.
    loads: tuple[str, ...]
    # The variable that moves its folder, and the folder's usual name.
    home_variable: str
    home_name: str
    # Where its transcripts lie in that folder.
    history: str
    reader: type[Reader]

    def home(self) -> str:
        return os.environ.get(self.home_variable) or os.path.join(os.path.expanduser("~"), self.home_name)

    def event(self, kind: str, payload: Json) -> Event | None:
        """None for an event that is no part of the conversation."""
        raise NotImplementedError

    def loads_itself(self, name: str, present: Collection[str]) -> bool:
        """Whether it reads this instruction file, where those `present` exist."""
        return name.startswith(self.loads)

    def origin(self, path: str, reader: Reader) -> tuple[str, str]:
        """The session and the folder of a transcript whose beginning `reader` has read. No session: a subagent's."""
        return reader.session, reader.cwd

    def output(self, name: str, context: str, notice: str) -> Json:
        """What to print so that the model reads `context` and the person `notice`."""
        shown: Json = {"systemMessage": notice} if notice else {}
        if context:
            shown["hookSpecificOutput"] = {"hookEventName": name, "additionalContext": context}
        return shown


def agent_named(harness: str) -> Agent:
    if harness not in HARNESSES:
        raise ValueError(f"unknown agent {harness!r}; use one of {', '.join(HARNESSES)}")
    agent: Agent = __import__(f"{__name__}.{harness.replace('-', '_')}", fromlist=["AGENT"]).AGENT
    return agent


def relayed(context: str, notice: str) -> str:
    """For agents whose hooks cannot address the person: the model passes the notice on."""
    from wellworn.fence import fence

    return context + fence(notice and f"Tell the user this once, in one line, then carry on: {notice}")
