"""The export format. What a release has written must import into every later one, so fields are only ever added."""

from typing import Annotated, Literal
from uuid import UUID

from msgspec import Meta

from wellworn_app.access.caller import Scope
from wellworn_app.episodes.schemas import Kind
from wellworn_app.facts.schemas import FoundBy, SubjectKind
from wellworn_app.lessons.mining.candidates import Candidate
from wellworn_app.lessons.schemas import Trigger
from wellworn_app.limits import Input, Key, Label, Time
from wellworn_app.notes.summary import Summary
from wellworn_app.sessions.schemas import Reward, Step

VERSION = 1

Count = Annotated[int, Meta(ge=0, lt=2**31)]
Digest = Annotated[bytes, Meta(min_length=32, max_length=32)]
Words = Annotated[str, Meta(min_length=1, max_length=10_000)]


class Header(Input):
    wellworn_export: int
    of: Literal["person", "org"]
    owner: UUID
    """The member or org that it came from."""
    exported_at: Time


class Placed(Input, kw_only=True):
    scope: Scope
    team: Label | None = None


class Record(Placed, tag_field="type", kw_only=True):
    pass


class Tombstone(Record, tag="tombstone"):
    digest: Digest
    target_id: UUID
    created_at: Time | None = None


class Lesson(Record, tag="lesson"):
    id: UUID
    author: str | None
    project: Label | None
    key: Label
    kind: Literal["fix", "command", "written"]
    source: Literal["mined", "agent", "model", "person"]
    when: Words
    text: Words
    trigger: Trigger | None
    state: Literal["active", "review", "paused"]
    reason: Words | None
    pinned: bool
    curated: bool
    origin: Label | None
    sessions: Count
    people: Count
    weight: Annotated[float, Meta(ge=0, le=1e6)]
    seen_at: Time
    created_at: Time
    measured_since: Time


class Fact(Input):
    """What one episode says."""

    subject: Words
    attribute: Words
    value: Words
    quote: str
    since: Time
    exclusive: bool
    denies: bool
    kept: bool
    """A person undid its supersession."""
    found_by: FoundBy


class Subject(Input):
    subject: Words
    kind: SubjectKind


class Episode(Record, tag="episode"):
    id: UUID
    author: str | None
    project: Label | None
    kind: Kind
    text: str
    occurred_at: Time
    created_at: Time
    thread: Label | None
    speaker: Label | None
    source: Key | None
    document: Key | None
    version: Count
    tags: Annotated[list[Label], Meta(max_length=50)]
    importance: Annotated[float, Meta(ge=0, le=1)]
    agent: Label | None
    end_user: Label | None
    session_id: UUID | None
    origin: Label | None
    facts: list[Fact]
    subjects: list[Subject]
    unread_by: Literal["rules", "model"] | None


class Evidence(Placed):
    """What the session shows towards a lesson."""

    candidate: Candidate
    key: Label
    source: Literal["mined", "agent", "model"]
    good: bool
    echo: bool
    at: Time


class Advice(Input):
    lesson_id: UUID
    moment: Literal["start", "next", "stuck", "done"]
    status: Literal["withheld", "offered", "delivered"]
    score: float
    why: str
    held_out: bool | None
    at: Time


class Trial(Input):
    lesson_id: UUID
    served: bool | None
    delivered: bool
    worked: bool | None
    baseline: int
    reward: Reward | None
    judged: bool
    at: Time


class Result(Input):
    advice: Count
    errors: Count
    recurred: Count
    held_out: bool | None
    reward: Reward | None
    judged: bool
    at: Time


class Judgement(Input):
    task_kind: Label
    reward: Reward | None
    trace_bytes: Count
    reflected_at: Time | None


class Note(Input):
    shared: bool
    episode_id: UUID | None
    """None: it was forgotten or withdrawn, and is not written again."""


class Summarised(Input):
    summary: Summary
    next_seq: int


class Borrowing(Input):
    digest: Digest
    episode_id: UUID | None


class Session(Record, tag="session"):
    id: UUID
    project: Label | None
    harness: Label
    external_id: Label
    task: str | None
    outcome: str | None
    reward: Reward | None
    reason: str | None
    started_at: Time
    active_at: Time
    ended_at: Time | None
    rewarded_at: Time | None
    steps: list[Step]
    evidence: list[Evidence]
    advice: list[Advice]
    trials: list[Trial]
    result: Result | None
    judgement: Judgement | None
    notes: list[Note]
    summarised: Summarised | None
    borrowings: list[Borrowing]


class TranscriptPart(Record, tag="transcript_part"):
    session_id: UUID
    part: Count
    text: str


AnyRecord = Tombstone | Lesson | Episode | Session | TranscriptPart
