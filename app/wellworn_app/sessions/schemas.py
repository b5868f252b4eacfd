from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from msgspec import Meta, Struct

from wellworn_app.access.audit import Event
from wellworn_app.access.caller import Scope
from wellworn_app.limits import Input, Label, Time

Reward = Annotated[float, Meta(ge=-1, le=1)]
RewardSource = Literal["person", "model", "branch", "pushback", "commit"]
Fate = Literal["merged", "survived", "reverted"]
CommitId = Annotated[str, Meta(pattern="^[0-9a-f]{7,64}$")]
Path = Annotated[str, Meta(max_length=1000)]


class SessionEvent(Event):
    OPENED = "session.opened"
    STEPS_ADDED = "session.steps_added"
    ENDED = "session.ended"
    REWARDED = "session.rewarded"
    READ = "session.read"
    FORGOTTEN = "session.forgotten"


class NewSession(Input):
    task: str | None = None
    project: Label | None = None
    scope: Scope | None = None
    harness: Label = "api"
    external_id: Label | None = None
    started_at: Time | None = None
    """When a client that sends it late saw it start. A project shared since then does not make it the team's."""
    quiet: bool = False
    """Only open or find the session: serve nothing, and leave an ended one ended."""
    copied_from: Annotated[list[Label], Meta(max_length=1000)] = []
    """The external ids of sessions whose steps this one repeats. If any was forgotten, the answer is 410."""


class Step(Input, omit_defaults=True):
    seq: Annotated[int, Meta(ge=0, le=2**53)]
    kind: Literal["prompt", "answer", "tool"]
    text: str | None = None
    tool: Label | None = None
    args: str | None = None
    result: str | None = None
    ok: bool | None = None
    """A command's exit status. Whether it worked is read from its output too."""
    at: Time | None = None
    action: Literal["shell", "edit", "read", "other"] | None = None
    """What a tool call did. By default it follows from the tool's exact name."""
    folder: Path | None = None
    """Where it ran, from the repository's root, which is the default. Absolute if it lies outside."""
    paths: Annotated[tuple[Path, ...], Meta(max_length=500)] = ()
    """The files read or edited, or those in the commit that a command made, named like `folder`."""
    commit: CommitId | None = None
    """The checkout's commit after the step."""
    agent: Label | None = None
    """The subagent that took it."""
    via: Literal["queued", "declined", "program"] | None = None
    """For a prompt: typed while the agent worked, given as the reason for declining a call, or written by a program."""


class NewSteps(Input):
    steps: list[Step]
    make_room: bool = False
    """At the trace's limit, let the oldest uneventful steps give way instead of refusing."""


class StepsAdded(Struct):
    added: int


class Ending(Input):
    outcome: str | None = None
    reward: Reward | None = None
    reason: str | None = None
    ended_at: Time | None = None


class Rating(Input):
    reward: Reward
    reason: str | None = None


class SessionRef(Struct):
    id: UUID


class Session(SessionRef):
    scope: Scope
    team: str | None
    project: str | None
    harness: str
    external_id: str
    task: str | None
    outcome: str | None
    reward: float | None
    reason: str | None
    started_at: datetime
    ended_at: datetime | None
    step_count: int


class TaskCommit(Struct, frozen=True):
    id: CommitId
    fate: Fate | None = None
    """On the default branch. Null until it is known to have got there."""


class Task(Struct, frozen=True):
    """A stretch of a session on one topic."""

    first_seq: int
    title: str
    started_at: datetime
    pushed_back: bool = False
    """The person objected to its work, during it or with their next prompt."""
    committed: bool = False
    commits: tuple[TaskCommit, ...] = ()
    """Those whose ids are known."""


class SourcedReward(Struct, frozen=True):
    source: RewardSource
    value: float
    weight: float
    """As a share of a person's rating."""


class TracedSession(Session):
    tasks: list[Task]
    rewards: list[SourcedReward]
    steps: list[Step]
