from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from msgspec import UNSET, Meta, Struct, UnsetType

from wellworn_app.access.audit import Event
from wellworn_app.access.caller import Scope
from wellworn_app.lessons.kinds.base import Source
from wellworn_app.lessons.triggers import Check, Trigger
from wellworn_app.lessons.usefulness.effects import Verdict
from wellworn_app.limits import Input, Key, Label, Time

State = Literal["active", "review", "paused"]
Moment = Literal["start", "prompt", "before", "next", "stuck", "done"]
# In the order in which it may rise. The last two are breaches of a check.
Status = Literal["withheld", "offered", "delivered", "reminded", "stopped"]

When = Annotated[str, Meta(min_length=1, max_length=500, description="The situation, such as 'changing the schema'.")]
Text = Annotated[str, Meta(min_length=1, max_length=3000, description="What to do, with commands in backticks.")]
Paths = Annotated[list[Key], Meta(max_length=10, description="The files that it rests on, from the repository's root.")]
MaxChars = Annotated[int, Meta(ge=0, description="With the fence. The text is always under 9,000 bytes.")]
Revision = Annotated[int, Meta(description="The revision that was read. Any other is refused.")]


class LessonEvent(Event):
    ADDED = "lesson.added"
    CHANGED = "lesson.changed"
    APPROVED = "lesson.approved"
    SHARED = "lesson.shared"
    PAUSED = "lesson.paused"
    FORGOTTEN = "lesson.forgotten"
    READ = "lesson.read"
    ADVISED = "lesson.advised"


class NewLesson(Input, kw_only=True):
    kind: Annotated[Label, Meta(description="`rule`, `finding` or `written`.")] = "written"
    when: When | None = None
    text: Text
    on: Trigger | None = None
    check: Check | None = None
    paths: Paths = []
    scope: Scope | None = None
    project: Label | None = None


class Proposal(Input):
    """A written lesson that an agent gives at a session's end."""

    when: When
    text: Text


class Quoted(Input):
    """A lesson with the words that it rests on."""

    kind: Annotated[Label, Meta(description="`rule`: how the person wants work done. `finding`: what was found out.")]
    text: Annotated[str, Meta(min_length=1, max_length=600, description="One or two sentences that stand alone.")]
    quote: Annotated[
        str,
        Meta(
            min_length=1,
            max_length=2000,
            description="Copied exactly: the person's words for a rule, any step's for a finding.",
        ),
    ]
    on: Annotated[Trigger, Meta(description="When it is due. A rule with none comes at every start.")] | None = None
    check: Annotated[Check, Meta(description="For a rule that a literal test can check.")] | None = None
    paths: Paths = []


class Recorded(Quoted):
    everywhere: Annotated[bool, Meta(description="The person wants it in all their projects.")] = False
    replaces: Annotated[UUID, Meta(description="A lesson that this one overturns.")] | None = None


class Recording(Recorded):
    late: Annotated[bool, Meta(description="A refused lesson waits in its person's inbox.")] = False


class Documented(Quoted):
    start: Annotated[bool, Meta(description="It is due at the start too, whatever `on` says.")] = False
    at: Time | None = None


class Document(Input, kw_only=True):
    origin: Annotated[Label, Meta(description="What the lessons come from, as advice will name it.")]
    project: Annotated[Label, Meta(description="With none, they are for every project.")] | None = None
    lessons: Annotated[list[Documented], Meta(max_length=200)]


class Filed(Struct):
    lessons: list[str]
    """For each, `kept` or why it was not."""


class LessonChange(Input):
    when: When | None = None
    text: Text | None = None
    on: Trigger | UnsetType | None = UNSET
    check: Check | UnsetType | None = UNSET
    pinned: Annotated[bool, Meta(description="It comes at every start, whatever the budget.")] | None = None
    paused: Annotated[bool, Meta(description="A pause holds if the lesson is learned again.")] | None = None
    revision: Revision | None = None


class Approval(Input):
    revision: Revision | None = None


class Sharing(Approval):
    scope: Annotated[Scope, Meta(description="`mine` takes back a lesson that you shared.")] = "team"


class LessonRef(Struct):
    id: UUID
    scope: Scope
    state: State


class Evidence(Struct):
    sessions: int
    """That showed it without having been told it, or in which a rule was said. Up to 20 for each person."""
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


class Suggestion(Struct):
    reason: str
    on: Trigger | None = None
    check: Check | None = None
    """To take it up, send these two as the lesson's change. With neither, the reason says what to do."""


class Lesson(LessonRef):
    team: str | None
    project: str | None
    kind: str
    source: Source
    when: str
    """Its situation, in its own words or, unless `worded`, in its trigger's. It may be empty."""
    worded: bool
    text: str
    on: Trigger | None
    check: Check | None
    start: bool
    """It comes at the start, whatever else triggers it."""
    paths: tuple[str, ...]
    revision: int
    reason: str | None
    """Why it waits for review, or is paused."""
    pinned: bool
    confirmed: bool
    """A person has written, approved or shared it, so its check may stop a call."""
    replaced_by: UUID | None
    """The lesson that you are given in its place."""
    author: str | None
    origin: str | None
    quote: str | None
    """The newest words of yours that it rests on."""
    created_at: datetime
    evidence: Evidence
    usefulness: Usefulness
    suggestion: Suggestion | None
    """For a rule that keeps being breached."""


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
    paths: Annotated[list[Key], Meta(max_length=100)] = []


class AdviceQuery(Input):
    question: str | None = None
    session_id: Annotated[UUID, Meta(description="Its project is the default, and its log is kept.")] | None = None
    project: Label | None = None
    moment: Annotated[Moment, Meta(description="By default `stuck` or `next` for a step, else `start`.")] | None = None
    step: AskedStep | None = None
    max_chars: MaxChars = 4000
    threshold: Annotated[float, Meta(ge=0, le=1, description="By default `advice_threshold`.")] | None = None
    exclude: Annotated[list[UUID], Meta(max_length=1000, description="Lessons to leave out.")] = []
    confirm: Annotated[bool, Meta(description="Nothing counts as served until the client reports it so.")] = False


class Advised(Struct):
    id: UUID
    when: str
    text: str
    line: str
    """Dated and attributed, but not fenced."""
    kind: str
    scope: Scope
    score: float
    why: str
    breach: str | None
    """What its check finds wrong with the step."""


class Advice(Struct):
    text: str = ""
    lessons: list[Advised] = []


class PassedOver(Advised):
    because: str


class Preview(Advice):
    moment: Moment = "start"
    threshold: float = 0
    passed_over: list[PassedOver] = []


class LocalCopy(Struct):
    """What `wellworn.advice.selection.select` takes."""

    lessons: list[dict[str, Any]]
    budgets: dict[str, int]
    holdout: float
    threshold: float
    learning: bool
    """Whether the server has yet to learn from some of the caller's turns, so that the copy may soon change."""


class DeliveredLesson(Input):
    id: UUID
    moment: Moment = "stuck"
    status: Literal["withheld", "delivered", "reminded", "stopped"] = "delivered"
    why: Label = "the client matched it"
    revision: Annotated[int, Meta(ge=1, lt=2**31)] | None = None


class Delivery(Input):
    lessons: Annotated[list[DeliveredLesson], Meta(max_length=1000)] = []
    at: Time | None = None
    context_bytes: Annotated[int, Meta(ge=0, lt=2**31, description="All that was served so far.")] | None = None


class Given(Struct):
    """A lesson that was due at one moment of a session, in the words that it had then."""

    lesson_id: UUID
    when: str
    text: str | None
    """Null once those words have been forgotten."""
    moment: Moment
    status: Status
    score: float
    why: str
    worked: bool | None
    """Whether its command worked, or its rule was kept; null if the session did not put it to the test."""
    at: datetime
