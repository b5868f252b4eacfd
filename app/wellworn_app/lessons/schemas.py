from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from msgspec import Meta, Struct

from wellworn_app.access.audit import Event
from wellworn_app.access.caller import Scope
from wellworn_app.lessons.usefulness.effects import Verdict
from wellworn_app.limits import Input, Label, Time

Kind = Literal["fix", "command", "names", "written"]
Source = Literal["mined", "agent", "model", "person"]
State = Literal["active", "review", "paused"]
Moment = Literal["start", "next", "stuck", "done"]
Status = Literal["withheld", "offered", "delivered"]

When = Annotated[str, Meta(min_length=1, max_length=500, description="The situation, such as 'changing the schema'.")]
Text = Annotated[str, Meta(min_length=1, max_length=3000, description="What to do, with commands in backticks.")]
MaxChars = Annotated[int, Meta(ge=0)]


class LessonEvent(Event):
    ADDED = "lesson.added"
    CHANGED = "lesson.changed"
    APPROVED = "lesson.approved"
    SHARED = "lesson.shared"
    PAUSED = "lesson.paused"
    FORGOTTEN = "lesson.forgotten"
    READ = "lesson.read"
    ADVISED = "lesson.advised"


class Trigger(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What a mined lesson is matched by, beyond its words."""

    runs: Annotated[tuple[Label, ...], Meta(max_length=8)] = ()
    """The heads of the commands that it advises."""
    signature: Label | None = None
    how: Literal["first", "instead", "next"] | None = None
    certain: bool = False
    """The failing command is not there at all, so it will fail again."""
    purpose: Label | None = None


class Proposal(Input):
    when: When
    text: Text


class NewLesson(Proposal):
    scope: Scope | None = None
    project: Label | None = None
    trigger: Trigger | None = None


class LessonChange(Input):
    when: When | None = None
    text: Text | None = None
    pinned: bool | None = None
    paused: bool | None = None


class Sharing(Input):
    scope: Literal["team", "org"] = "team"


class Edit(Struct):
    """Someone's first edit of a lesson that they did not write."""

    editor_id: UUID
    before: tuple[str, str] | None
    """A written lesson's `when` and `text`. A learned one's can be worked out again."""


class LessonRef(Struct):
    id: UUID
    scope: Scope
    state: State


class Evidence(Struct):
    sessions: int
    """That showed it without having been told it."""
    people: int
    last_seen: datetime


class Usefulness(Struct):
    eligible: int
    delivered: int
    followed: int
    failed: int
    rated_with: int
    rated_without: int
    effect: float | None
    """The change in the chance that a session goes well; null until a session with this lesson is rated."""
    low: float | None
    high: float | None
    verdict: Verdict


class Lesson(LessonRef):
    team: str | None
    project: str | None
    kind: Kind
    source: Source
    when: str
    text: str
    trigger: Trigger | None
    reason: str | None
    """Why it waits for review, or is paused."""
    pinned: bool
    author: str | None
    origin: str | None
    created_at: datetime
    evidence: Evidence
    usefulness: Usefulness


class OwnEvidence(Struct):
    session_id: UUID
    at: datetime
    rated_good: bool
    was_advised: bool


class LessonDetail(Lesson):
    own_sessions: list[OwnEvidence]
    """The caller's newest sessions behind it. Other people's are only counted."""
    may_change: bool


class AskedStep(Input):
    tool: Label | None = None
    args: str | None = None
    result: str | None = None
    ok: bool | None = None


class AdviceQuery(Input):
    question: str | None = None
    session_id: UUID | None = None
    project: Label | None = None
    moment: Moment | None = None
    """By default `stuck` with a step that failed, `next` with another step, and else `start`."""
    step: AskedStep | None = None
    max_chars: MaxChars = 4000
    threshold: Annotated[float, Meta(ge=0, le=1)] | None = None
    exclude: Annotated[list[UUID], Meta(max_length=1000)] = []
    confirm: bool = False
    """Nothing counts as served until the client reports it delivered."""


class Advised(Struct):
    id: UUID
    when: str
    text: str
    line: str
    """Dated and attributed, but not fenced."""
    kind: Kind
    scope: Scope
    score: float
    why: str


class Advice(Struct):
    text: str = ""
    lessons: list[Advised] = []


class PassedOver(Advised):
    because: str


class Preview(Advice):
    moment: Moment = "start"
    threshold: float = 0
    passed_over: list[PassedOver] = []


class KnownFix(Struct):
    id: UUID
    line: str
    signature: str


class KnownFixes(Struct):
    fixes: list[KnownFix]


class DeliveredLesson(Input):
    id: UUID
    moment: Moment = "stuck"


class Delivery(Input):
    lessons: Annotated[list[DeliveredLesson], Meta(max_length=1000)] = []
    at: Time | None = None


class Given(Struct):
    """A lesson that applied at one moment of a session."""

    lesson_id: UUID
    when: str
    text: str
    moment: Moment
    status: Status
    score: float
    why: str
    worked: bool | None
    """Whether its command worked in the session; null if it was not run."""
    at: datetime
