"""The shapes that go to the server and come back. They are plain dictionaries, and answers may carry more."""

from datetime import datetime
from typing import Any, Generic, Literal, NotRequired, TypedDict, TypeVar

T = TypeVar("T")

Scope = Literal["mine", "team", "org"]
Time = datetime | str


class Place(TypedDict, total=False):
    scope: Scope | None
    project: str | None


class EpisodeDetails(Place, total=False):
    occurred_at: Time | None
    thread: str | None
    speaker: str | None
    source: str | None
    document: str | None
    tags: list[str] | None
    importance: float | None


class NewEpisode(EpisodeDetails):
    text: str


class Saved(TypedDict):
    id: str


class SavedEpisode(Saved):
    scope: Scope


class SavedEpisodes(TypedDict):
    ids: list[str]


class Episode(SavedEpisode):
    text: str
    project: str | None
    occurred_at: str


class SearchOptions(Place, total=False):
    k: int | None
    as_of: Time | None


class Result(TypedDict):
    episode_id: str
    text: str
    score: float
    scope: Scope
    project: str | None
    occurred_at: str


class Results(TypedDict):
    results: list[Result]


class SessionDetails(Place, total=False):
    harness: str | None
    external_id: str | None


class ToolUse(TypedDict, total=False):
    tool: str | None
    args: str | None
    result: str | None
    ok: bool | None


class Step(ToolUse):
    seq: int
    kind: Literal["prompt", "answer", "tool"]
    text: NotRequired[str | None]


class Session(Saved):
    steps: list[Step]


class Lesson(Saved):
    text: str


class Advice(TypedDict):
    text: str
    lessons: list[Lesson]


class AdviceOptions(TypedDict, total=False):
    session_id: str | None
    project: str | None
    moment: Literal["start", "next", "stuck", "done"] | None
    step: ToolUse | None
    max_chars: int | None


class StartedSession(Saved):
    advice: Advice
    recalled: list[Result]


class Ending(TypedDict, total=False):
    reward: float | None
    reason: str | None


class FactDetails(Place, total=False):
    valid_from: Time | None


class SavedFact(Saved):
    episode_id: str


class Fact(Saved):
    subject: str
    attribute: str
    value: str


class Listing(TypedDict, total=False):
    project: str | None
    cursor: str | None


class FactListing(Listing, total=False):
    subject: str | None
    as_of: Time | None


class Page(TypedDict, Generic[T]):
    items: list[T]
    next: str | None


class Text(TypedDict):
    text: str


class Jobs(TypedDict):
    pending: int
    failed: int


class Status(TypedDict):
    jobs: Jobs


Json = dict[str, Any]
