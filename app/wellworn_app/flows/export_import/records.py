"""The export format. What a release has written must import into every later one, so fields are only ever added."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, TypeVar
from uuid import UUID

from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import astuple

from wellworn_app.access.caller import Scope
from wellworn_app.accounts.settings import SettingsChange
from wellworn_app.cells import schemas as amp
from wellworn_app.episodes.schemas import Importance, Tags
from wellworn_app.facts.schemas import FoundBy, SubjectKind
from wellworn_app.lessons.kinds.base import Source
from wellworn_app.lessons.models import Revision
from wellworn_app.lessons.schemas import Moment, Status
from wellworn_app.lessons.serializers import FirstTrigger
from wellworn_app.lessons.usefulness.repeats import RepeatKind
from wellworn_app.limits import Input, Key, Label, Time
from wellworn_app.notes.summaries import Summary
from wellworn_app.registry import schemas as registry
from wellworn_app.sessions import digest as sessions
from wellworn_app.sessions.schemas import Reward, RewardSource, Step
from wellworn_app.sessions.transcripts import MAX_PARTS

VERSION = 2
T = TypeVar("T")

Count = Annotated[int, Meta(ge=0, lt=2**31)]
Hash = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
Digest = Annotated[bytes, Meta(min_length=32, max_length=32)]
Words = Annotated[str, Meta(min_length=1, max_length=10_000)]
Situation = Annotated[str, Meta(max_length=10_000)]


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


class Settings(Record, tag="settings"):
    """Of the org, or of a team. Every team has one."""

    values: SettingsChange
    projects: list[Label]


class Tombstone(Record, tag="tombstone"):
    digest: Digest
    target_id: UUID
    created_at: Time
    episode_ids: list[UUID] | None = None
    """Of a fact: the episodes that stated it."""


class FormerProject(Record, tag="former_project"):
    name: Label
    now: Label


class Edit(Input):
    editor: str
    before: tuple[Situation, Words] | None
    delivery: dict[str, Any] | None = None


class Lesson(Record, tag="lesson"):
    id: UUID
    author: str | None
    project: Label | None
    key: Label
    kind: Label
    source: Source
    when: Situation
    text: Words
    state: Literal["active", "review", "paused"]
    reason: Words | None
    pinned: bool
    curated: bool
    edits: list[Edit]
    origin: Label | None
    sessions: Count
    people: Count
    weight: Annotated[float, Meta(ge=0, le=1e6)]
    seen_at: Time
    created_at: Time
    measured_since: Time
    delivery: dict[str, Any] | None = None
    """Its trigger and its check. Format 1 has `trigger` instead."""
    trigger: FirstTrigger | None = None
    revision: Count = 1
    earlier: list[Revision] = []
    confirmed: bool = False
    replaces: Label | None = None


class Fact(Input):
    """What one episode says."""

    id: UUID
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
    adds: bool = False
    kept_until: Time | None = None


class Subject(Input):
    subject: Words
    kind: SubjectKind


class Episode(Record, tag="episode"):
    id: UUID
    author: str | None
    coauthors: list[str]
    project: Label | None
    kind: Literal["text", "note", "fact"]
    text: str
    occurred_at: Time
    created_at: Time
    used_at: Time | None
    thread: Label | None
    speaker: Label | None
    source: Key | None
    document: Key | None
    version: Count
    tags: Tags
    importance: Importance
    agent: Label | None
    end_user: Label | None
    session_id: UUID | None
    origin: Label | None
    facts: list[Fact]
    subjects: list[Subject]
    unread_by: Literal["rules", "model"] | None
    edited: bool = False
    retired_at: Time | None = None
    moved_to: UUID | None = None
    """Of a version that stayed behind in a move: the episode that it is forgotten with."""


class Evidence(Placed):
    """What a session or a document shows towards a lesson."""

    candidate: dict[str, Any]
    key: Label
    source: Source
    echo: bool
    at: Time
    kind: Label | None = None
    project: Label | UnsetType | None = UNSET
    """By default, the session's."""
    origin: Label | None = None
    event: Hash | None = None
    replaces: Label | None = None
    doubt: Words | None = None
    good: bool = False
    """Only in format 1."""


class DocumentEvidence(Record, tag="evidence"):
    evidence: Evidence


class Advice(Input):
    lesson_id: UUID
    moment: Moment
    status: Status
    score: float
    why: str
    held_out: bool | None
    at: Time
    revision: Count = 1
    names: list[Hash] = []
    """Only in format 1."""


class Trial(Input):
    lesson_id: UUID
    served: bool | None
    delivered: bool
    worked: bool | None
    baseline: Hash
    reward: Reward | None
    at: Time
    weight: Annotated[float, Meta(gt=0, le=1)] = 1
    judged: bool = False
    """Only in format 1, for a model's reward."""


class Result(Input):
    advice: Count
    errors: Count
    recurred: Count
    held_out: bool | None
    reward: Reward | None
    judged: bool
    at: Time
    repeated: Count = 0
    reminded: Count = 0
    stopped: Count = 0
    context_bytes: Count | None = None


class Sighting(Input):
    kind: RepeatKind
    key: Label
    seq: Annotated[int, Meta(ge=0, lt=2**62)]
    at: Time
    calls: Count
    known: bool
    shared: bool


class SourcedReward(Input):
    source: RewardSource
    value: Reward


class Judgement(Input):
    """Only in format 1."""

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


class Item(Input):
    """Of the working memory."""

    key: str
    text: str
    expires_at: Time
    episode_ids: list[UUID]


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
    last_step_at: Time | None
    steps: list[Step]
    dropped_steps: list[Annotated[int, Meta(ge=0, lt=2**62)]]
    """The numbers of those that gave way to newer ones."""
    working: list[Item]
    evidence: list[Evidence]
    advice: list[Advice]
    trials: list[Trial]
    result: Result | None
    notes: list[Note]
    summarised: Summarised | None
    borrowings: list[Borrowing]
    rewards: list[SourcedReward] = []
    sightings: list[Sighting] = []
    judgement: Judgement | None = None
    digest: sessions.Digest = sessions.Digest()
    analysed_seq: Annotated[int, Meta(ge=0, lt=2**62)] = 0


class TranscriptPart(Record, tag="transcript_part"):
    id: UUID
    session_id: UUID
    part: Annotated[int, Meta(ge=0, lt=MAX_PARTS)]
    text: str | None
    """None: it was forgotten."""
    updated_at: Time


class Cell(Record, tag="cell"):
    """Its place is that of the key that created it."""

    id: UUID
    author: str | None
    """Of its text, which dates from `written_at`."""
    written_at: Time
    authors: list[str]
    cell_type: amp.CellType
    text: amp.Text
    metadata: dict[str, Any]
    owner_id: amp.Name
    owner_type: amp.OwnerType
    created_by: amp.Name
    session_id: amp.Name | None
    status: Literal["active", "stale", "archived"]
    created_at: Time
    last_accessed_at: Time | None
    last_updated_at: Time | None
    expires_at: Time | None
    importance: amp.Fraction
    confidence: amp.Fraction
    decay_rate: amp.Rate
    access_count: Count
    readable_by: list[amp.Name]
    writable_by: list[amp.Name]
    public: bool
    source_type: amp.SourceType | None
    source_ref: str | None
    extraction_method: amp.ExtractionMethod | None


class SigningKey(Input):
    id: UUID
    public_key_pem: Annotated[str, Meta(max_length=2000)]
    registered_at: Time
    revoked_at: Time | None


class Creator(Record, tag="creator"):
    """A member's name in the pack registry, and their public keys."""

    author: str
    creator: registry.Creator
    keys: list[SigningKey]


class Pack(Record, tag="pack"):
    """One version."""

    id: UUID
    author: str
    files: registry.Files
    published_at: Time


AnyRecord = (
    Settings
    | FormerProject
    | Tombstone
    | Lesson
    | DocumentEvidence
    | Episode
    | Session
    | TranscriptPart
    | Cell
    | Creator
    | Pack
)


def values_in(value: object, kind: type[T]) -> Iterator[T]:
    """Every value of this kind, at any depth of a record."""
    if isinstance(value, kind):
        yield value
    elif isinstance(value, list | Struct):
        for each in value if isinstance(value, list) else astuple(value):
            if each and not isinstance(each, str):
                yield from values_in(each, kind)
