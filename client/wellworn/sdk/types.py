"""The shapes that go to the server and come back. They are plain dictionaries, and answers may carry more."""

# Written by `make docs` from the API's OpenAPI description. Edit the server's schemas.

from datetime import datetime
from typing import Any, Generic, Literal, NotRequired, Required, TypedDict, TypeVar

T = TypeVar("T")

Json = dict[str, Any]
Scope = Literal["mine", "org", "team"]
Time = datetime | str
ToolFormat = Literal["openai", "anthropic"]


class Page(TypedDict, Generic[T]):
    items: list[T]
    next: str | None


class ToolUse(TypedDict, total=False):
    tool: str | None
    args: str | None
    result: str | None
    ok: bool | None
    paths: list[str]


class AdviceOptions(TypedDict, total=False):
    session_id: str | None
    project: str | None
    moment: Literal["before", "done", "next", "prompt", "start", "stuck"] | None
    step: ToolUse | None
    max_chars: int | None
    threshold: float | None
    exclude: list[str] | None
    confirm: bool | None


class BriefOptions(TypedDict, total=False):
    scope: Scope | None
    project: str | None
    refresh: bool | None


class Proposal(TypedDict, total=False):
    when: Required[str]
    text: Required[str]


class ProposedFact(TypedDict, total=False):
    subject: Required[str]
    attribute: Required[str]
    value: Required[str]


class Ending(TypedDict, total=False):
    reward: float | None
    reason: str | None
    ended_at: Time | None
    lessons: list[Proposal] | None
    facts: list[ProposedFact] | None


class EpisodeChange(TypedDict, total=False):
    text: str | None
    tags: list[str] | None
    importance: float | None
    project: str | None
    scope: Scope | None
    occurred_at: Time | None


class EpisodeDetails(TypedDict, total=False):
    scope: Scope | None
    project: str | None
    occurred_at: Time | None
    captured_at: Time | None
    thread: str | None
    speaker: str | None
    source: str | None
    document: str | None
    tags: list[str] | None
    importance: float | None
    agent: str | None
    end_user: str | None
    session_id: str | None
    origin: str | None


class EpisodeListing(TypedDict, total=False):
    scope: Scope | None
    project: str | None
    tag: list[str] | None
    since: Time | None
    until: Time | None
    kind: Literal["cell", "fact", "note", "text"] | None
    source: str | None
    document: str | None
    thread: str | None
    agent: str | None
    end_user: str | None
    session_id: str | None
    cursor: str | None
    limit: int | None


class FactDetails(TypedDict, total=False):
    valid_from: Time | None
    scope: Scope | None
    project: str | None
    many: bool | None


class FactListing(TypedDict, total=False):
    scope: Scope | None
    project: str | None
    subject: str | None
    episode_id: str | None
    as_of: Time | None
    superseded: bool | None
    cursor: str | None
    limit: int | None


class GraphOptions(TypedDict, total=False):
    hops: int | None
    as_of: Time | None
    scope: Scope | None
    project: str | None
    limit: int | None


class Trigger(TypedDict, total=False):
    prompt: str | None
    command: str | None
    path: str | None
    error: str | None
    finish: bool
    signature: str | None


class Check(TypedDict, total=False):
    has: str | None
    lacks: str | None
    ran: str | None
    changed: str | None


class LessonChange(TypedDict, total=False):
    when: str | None
    text: str | None
    on: Trigger | None
    check: Check | None
    pinned: bool | None
    paused: bool | None
    revision: int | None


class LessonDetails(TypedDict, total=False):
    kind: str | None
    on: Trigger | None
    check: Check | None
    paths: list[str] | None
    scope: Scope | None
    project: str | None


class LessonListing(TypedDict, total=False):
    scope: Scope | None
    project: str | None
    state: Literal["active", "paused", "review"] | None
    kind: str | None
    containing: str | None
    inbox: bool | None
    cursor: str | None
    limit: int | None


class Promotion(TypedDict, total=False):
    scope: Scope | None
    importance: float | None
    agent: str | None
    end_user: str | None
    origin: str | None


class RecordingDetails(TypedDict, total=False):
    on: Trigger | None
    check: Check | None
    paths: list[str] | None
    everywhere: bool | None
    replaces: str | None
    late: bool | None


class SearchOptions(TypedDict, total=False):
    k: int | None
    scope: Scope | None
    project: str | None
    as_of: Time | None
    since: Time | None
    until: Time | None
    tags: list[str] | None
    kind: Literal["cell", "fact", "note", "text"] | None
    source: str | None
    document: str | None
    thread: str | None
    agent: str | None
    end_user: str | None
    session_id: str | None
    exclude_documents: list[str] | None
    exclude_episodes: list[str] | None
    exclude_session: str | None
    relevant_only: bool | None
    max_chars: int | None
    cursor: str | None
    explain: bool | None


class SessionDetails(TypedDict, total=False):
    project: str | None
    scope: Scope | None
    harness: str | None
    external_id: str | None
    started_at: Time | None
    quiet: bool | None
    copied_from: list[str] | None
    max_chars: int | None


class SessionListing(TypedDict, total=False):
    project: str | None
    cursor: str | None
    limit: int | None


class SubjectListing(TypedDict, total=False):
    scope: Scope | None
    project: str | None
    containing: str | None
    cursor: str | None
    limit: int | None


class NewEpisode(TypedDict, total=False):
    text: Required[str]
    scope: Scope | None
    project: str | None
    occurred_at: Time | None
    captured_at: Time | None
    thread: str | None
    speaker: str | None
    source: str | None
    document: str | None
    tags: list[str]
    importance: float
    agent: str | None
    end_user: str | None
    session_id: str | None
    origin: str | None


class Step(TypedDict, total=False):
    seq: Required[int]
    kind: Required[Literal["answer", "prompt", "tool"]]
    text: str | None
    tool: str | None
    args: str | None
    result: str | None
    ok: bool | None
    at: Time | None
    action: Literal["edit", "other", "read", "shell"] | None
    folder: str | None
    paths: list[str]
    commit: str | None
    agent: str | None
    via: Literal["declined", "program", "queued"] | None


class Advised(TypedDict):
    id: str
    when: str
    text: str
    line: str
    kind: str
    scope: Scope
    score: float
    why: str
    breach: str | None


class Advice(TypedDict):
    text: str
    lessons: list[Advised]


class Line(TypedDict):
    part: Literal["changed", "open", "said", "stands"]
    text: str
    date: str
    author: str | None
    scope: Scope
    episode_ids: list[str]
    evidence: list[str]
    project: str | None


class Section(TypedDict):
    title: str
    lines: list[Line]


class Brief(TypedDict):
    subject: str
    text: str
    sections: list[Section]
    written_at: str | None
    out_of_date: bool


class EndedSession(TypedDict):
    id: str
    lessons: list[str]
    facts: list[str]


class Episode(TypedDict):
    id: str
    text: str
    scope: Scope
    team: str | None
    author: str | None
    project: str | None
    kind: Literal["cell", "fact", "note", "text"]
    occurred_at: str
    created_at: str
    thread: str | None
    speaker: str | None
    source: str | None
    document: str | None
    version: int
    replaced_at: str | None
    tags: list[str]
    importance: float
    agent: str | None
    end_user: str | None
    session_id: str | None
    origin: str | None


class SavedEpisodes(TypedDict):
    ids: list[str]
    forgotten: NotRequired[int]


class SavedEpisode(TypedDict):
    id: str
    scope: Scope
    team: NotRequired[str | None]
    forgotten: NotRequired[bool]


class Source(TypedDict):
    episode_id: str
    quote: str
    occurred_at: str
    author: str | None
    found_by: Literal["agent", "model", "person", "rule", "trace"]


class Fact(TypedDict):
    id: str
    subject: str
    attribute: str
    value: str
    statement: str
    valid_from: str
    valid_to: str | None
    superseded_by: str | None
    restorable: bool
    support: int
    scope: Scope
    team: str | None
    project: str | None
    end_user: str | None
    sources: list[Source]


class FactHistory(TypedDict):
    id: str
    subject: str
    attribute: str
    value: str
    statement: str
    valid_from: str
    valid_to: str | None
    superseded_by: str | None
    restorable: bool
    support: int
    scope: Scope
    team: str | None
    project: str | None
    end_user: str | None
    sources: list[Source]
    history: list[Fact]


class SavedFact(TypedDict):
    id: str
    episode_id: str
    scope: Scope


class Item(TypedDict):
    key: str
    bytes: int
    expires_at: str
    text: str


class ItemRef(TypedDict):
    key: str
    bytes: int
    expires_at: str


class Evidence(TypedDict):
    sessions: int
    people: int
    last_seen: str


class Usefulness(TypedDict):
    eligible: int
    delivered: int
    followed: int
    failed: int
    rated_with: int
    rated_without: int
    effect: float | None
    low: float | None
    high: float | None
    verdict: Literal["harms", "helps", "not enough evidence yet"]


class Suggestion(TypedDict):
    reason: str
    on: Trigger | None
    check: Check | None


class Lesson(TypedDict):
    id: str
    scope: Scope
    state: Literal["active", "paused", "review"]
    team: str | None
    project: str | None
    kind: str
    source: Literal["agent", "document", "mined", "model", "person"]
    when: str
    worded: bool
    text: str
    on: Trigger | None
    check: Check | None
    start: bool
    paths: list[str]
    revision: int
    reason: str | None
    pinned: bool
    confirmed: bool
    replaced_by: str | None
    author: str | None
    origin: str | None
    quote: str | None
    created_at: str
    evidence: Evidence
    usefulness: Usefulness
    suggestion: Suggestion | None


class OwnEvidence(TypedDict):
    session_id: str
    at: str
    rated_good: bool
    was_advised: bool


class LessonDetail(TypedDict):
    id: str
    scope: Scope
    state: Literal["active", "paused", "review"]
    team: str | None
    project: str | None
    kind: str
    source: Literal["agent", "document", "mined", "model", "person"]
    when: str
    worded: bool
    text: str
    on: Trigger | None
    check: Check | None
    start: bool
    paths: list[str]
    revision: int
    reason: str | None
    pinned: bool
    confirmed: bool
    replaced_by: str | None
    author: str | None
    origin: str | None
    quote: str | None
    created_at: str
    evidence: Evidence
    usefulness: Usefulness
    suggestion: Suggestion | None
    own_sessions: list[OwnEvidence]
    may_change: bool


class LessonRef(TypedDict):
    id: str
    scope: Scope
    state: Literal["active", "paused", "review"]


class ListedItem(TypedDict):
    key: str
    bytes: int
    expires_at: str
    preview: str


class MyTeam(TypedDict):
    name: str
    admin: bool
    projects: list[str]
    accepted: bool


class Me(TypedDict):
    member_id: str | None
    name: str
    org: str
    role: Literal["admin", "member", "owner"]
    service: bool
    abilities: list[Literal["manage", "read", "record", "write"]]
    teams: list[MyTeam]
    local: bool


class Node(TypedDict):
    name: str
    kind: Literal["name", "path", "service", "ticket"]
    hops: int


class Edge(TypedDict):
    id: str
    subject: str
    attribute: str
    value: str
    valid_from: str
    valid_to: str | None
    episode_id: str
    scope: Scope


class Neighbours(TypedDict):
    nodes: list[Node]
    edges: list[Edge]
    truncated: bool


class Note(TypedDict):
    episode_id: str
    text: str
    version: int
    outdated: str | None


class Notes(TypedDict):
    own: Note | None
    team: Note | None
    team_withdrawn: bool


class Paths(TypedDict):
    paths: list[list[Edge]]
    truncated: bool


class RemovedEpisodes(TypedDict):
    removed: dict[str, int]
    copies: list[str]
    repeated_by: list[str]


class Stated(TypedDict):
    id: str
    subject: str
    attribute: str
    value: str
    valid_from: str
    valid_to: str | None


class Result(TypedDict):
    episode_id: str
    text: str
    partial: bool
    score: float
    scope: Scope
    team: str | None
    project: str | None
    kind: Literal["cell", "fact", "note", "text"]
    occurred_at: str
    author: str | None
    speaker: str | None
    thread: str | None
    source: str | None
    document: str | None
    tags: list[str]
    agent: str | None
    end_user: str | None
    session_id: str | None
    duplicates: list[str]
    explain: dict[str, float] | None
    facts: list[Stated]
    outdated: str | None


class Results(TypedDict):
    results: list[Result]
    next: str | None


class ListedSession(TypedDict):
    id: str
    scope: Scope
    team: str | None
    project: str | None
    harness: str
    external_id: str
    task: str | None
    outcome: str | None
    reward: float | None
    reason: str | None
    started_at: str
    ended_at: str | None
    step_count: int


class Saved(TypedDict):
    id: str


class KeyFact(TypedDict):
    id: str
    line: str


class StartedSession(TypedDict):
    id: str
    scope: Scope
    advice: Advice
    recalled: list[Result]
    facts: list[KeyFact]
    next_seq: int
    last_step_at: str | None


class Backlog(TypedDict):
    pending: int
    failed: int
    errors: dict[str, int]


class Embeddings(TypedDict):
    model: str | None
    problem: str | None


class Use(TypedDict):
    day: str
    job: str
    calls: int
    input_tokens: int
    output_tokens: int
    failures: int
    cut_prompts: int
    rejected: int


class ModelStatus(TypedDict):
    model: str | None
    tokens_today: int
    daily_tokens: int
    paused: bool
    problem: str | None
    warning: str | None
    today: list[Use]


class Status(TypedDict):
    version: str
    mode: Literal["local", "team"]
    jobs: Backlog
    embeddings: Embeddings
    model: ModelStatus


class Subject(TypedDict):
    name: str
    kind: Literal["name", "path", "service", "ticket"]
    episodes: int
    last_mentioned_at: str
    facts: int


class TaskCommit(TypedDict):
    id: str
    fate: Literal["merged", "reverted", "survived"] | None


class Task(TypedDict):
    first_seq: int
    title: str
    started_at: str
    pushed_back: bool
    committed: bool
    commits: list[TaskCommit]


class SourcedReward(TypedDict):
    source: Literal["branch", "commit", "model", "person", "pushback"]
    value: float
    weight: float


class Session(TypedDict):
    id: str
    scope: Scope
    team: str | None
    project: str | None
    harness: str
    external_id: str
    task: str | None
    outcome: str | None
    reward: float | None
    reason: str | None
    started_at: str
    ended_at: str | None
    step_count: int
    tasks: list[Task]
    rewards: list[SourcedReward]
    steps: list[Step]


class TranscriptPart(TypedDict):
    id: str
    part: int
    bytes: int
    updated_at: str
    text: str
