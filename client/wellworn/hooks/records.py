"""The shapes of what the hooks pass on and keep. Import it for type checking only."""

from typing import Any, Literal, NotRequired, TypedDict

from wellworn.advice.cards import Cards

Json = dict[str, Any]
"""What an agent or the server wrote, whose shape is not ours to promise."""


class About(TypedDict):
    """Which session an event belongs to, and where and when it took place."""

    harness: str
    external_id: str
    project: str | None
    root: str
    cwd: NotRequired[str]
    scope: str | None
    at: str


class Entry(TypedDict, total=False):
    """What an agent said or did, whole and unredacted. It is never written to disk."""

    kind: str
    """prompt, answer, tool, or a `command` to Wellworn itself, whose answer only repeats memory."""
    text: str
    via: str
    tool: str
    input: object
    output: str
    ok: bool | None
    id: str | None
    cwd: str | None
    agent: str
    at: str | None


class Step(TypedDict, total=False):
    """An entry redacted and shortened, as the server takes it."""

    seq: int
    kind: str
    at: str
    text: str
    via: str
    tool: str
    action: str
    args: str
    result: str
    ok: bool
    folder: str
    paths: list[str]
    commit: str
    agent: str


class TranscriptFile(TypedDict):
    path: str
    size: int


class Record(TypedDict):
    """One file of the spool's events."""

    kind: str
    """An event's kind, or `quote`, or what is posted to the session as `body`: delivered, reward or lessons."""
    about: About
    step: NotRequired[Step | None]
    call_id: NotRequired[str | None]
    is_command: NotRequired[bool]
    transcript: NotRequired[TranscriptFile]
    skip_earlier: NotRequired[bool]
    starter: NotRequired[bool]
    note: NotRequired[bool]
    body: NotRequired[Json]


class Cursor(TypedDict, total=False):
    """A position in an agent's transcript. It is offsets alone, so that no unredacted text is kept."""

    path: str
    end: int
    """Entries were given up to here."""
    open: int
    """Rows are read again from here, to find the calls that awaited their results."""


class TranscriptRange(TranscriptFile):
    """How much of a transcript to upload after a turn."""

    since: str | None
    began: NotRequired[str]
    first_size: NotRequired[int]


Unsent = tuple[str, Any]
"""A kind and its body: `step` has a `Step`, `transcript` a `TranscriptRange`, `starter` an `About`."""


class TraceState(TypedDict, total=False):
    """What the worker keeps of a session."""

    about: About
    outbox: list[Unsent]
    """In the order of sending."""
    folded: list[str]
    """The event files that were last taken in."""
    faults: int
    """How often the server has failed on the first item of the outbox."""
    seq: int
    ended_seq: int
    last: list[str | int]
    """The last step's kind, and which account told of it."""
    last_at: str
    lead: dict[str, int]
    """For each step, by how many one account is ahead of the other."""
    cursor: Cursor
    first_size: int
    since: str
    """Nothing earlier is recorded: capture was off, or the session is a fork."""
    read_since: str | None
    """Nothing earlier is read again from a transcript that was moved or rewritten."""
    prompted_at: str
    has_answered: bool
    muted: bool
    """This turn is a command to Wellworn itself."""
    commit: str


class OpenedSession(TypedDict):
    """The server's session, as it stood when the worker opened it."""

    id: str
    next_seq: int | None
    last_step_at: str | None
    first_id: NotRequired[str]
    """The id that the agent was told, if a failover has changed it."""


class Request(TypedDict):
    method: str
    path: str
    body: Json | None
    query: Json
    about: About | None
    """The session within which the path lies."""
    key: NotRequired[str]
    """Its Idempotency-Key."""


QuestionKind = Literal["lessons", "session", "key_facts", "advice", "memories"]


class QuestionDetails(TypedDict, total=False):
    text: str
    exclude: list[str]
    """Lessons that the model has been told."""
    told: list[str]
    """Everything that it has been told."""
    share: float


class Question(QuestionDetails):
    """What a hook asks the worker to find out from the server."""

    kind: QuestionKind
    about: About
    captures: bool


class LogEntry(TypedDict):
    """What became of a lesson at one moment, for the server's log of advice."""

    id: str
    moment: str | None
    status: NotRequired[str]
    why: NotRequired[str]


class Item(TypedDict):
    """One line that may be put in the context."""

    id: str
    line: str


class Answer(TypedDict, total=False):
    """What there is to tell the model, from the worker or from the local copy."""

    remarks: list[str]
    """Wellworn's own words."""
    moment: str
    lessons: list[Item]
    facts: list[Item]
    episodes: list[Item]
    recorded: str
    """The id of a lesson that this session has just recorded."""
    unanswered: str
    """The kind of question that the server was not there for."""


class Delivered(TypedDict):
    """What a text for the model holds. Facts and episodes are named by id."""

    lessons: list[LogEntry]
    facts: list[str]
    episodes: list[str]


class ToldRule(TypedDict):
    """Enough to withdraw a rule, with none of its words, since it may be forgotten."""

    project: str | None
    checksum: str
    place: int | None
    """Among the lessons listed in this context, from 1. None if it came with a breach of its check."""


class Context(TypedDict, total=False):
    """What one model has been told since it started or was last compacted."""

    told: list[str]
    withheld: list[str]
    lessons_listed: int
    rules: dict[str, ToldRule]
    recorded: list[str]
    greeted: bool
    instructed: bool
    copy: float
    """Which local copy its lessons for the start came from."""


class State(TypedDict, total=False):
    """What the hooks keep of a session. It holds none of the session's words."""

    contexts: dict[str, Context]
    recent: list[int]
    started_at: str
    prompts: int
    noted: int
    starter: bool
    paused: bool
    uncaptured: bool
    cwd: str
    task: list[str]
    """Checksums of the words of the task at hand."""
    searched: list[str]
    """Checksums of the errors that memory was searched for."""
    reminders: int
    spent: int
    """Bytes that the model was given."""
    spent_reported: int
    last_step_at: float
    """A file that a command names, and that has changed since, was edited by it."""
    edited: bool
    """In this turn."""
    ran: list[str]
    """Of the commands that checks ask for, those that have passed since the last edit."""
    owed: list[str]
    """Checks on edited paths that can be judged only when the turn ends."""
    breached: dict[str, str]
    held_turn: bool


class LocalCopy(Cards):
    fetched: float
    held: dict[str, list[str]]
    """For each agent, the lessons that its own instruction files already state."""


class Caller(TypedDict):
    """The session behind a call of `record_lesson`."""

    about: About
    captures: bool
    transcript: str
    key: NotRequired[str]
