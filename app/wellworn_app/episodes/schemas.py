from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from msgspec import UNSET, Meta, Struct, UnsetType

from wellworn_app.access.audit import Event
from wellworn_app.access.caller import Scope
from wellworn_app.limits import Input, Key, Label, Time

Kind = Literal["text", "note", "fact", "cell"]
Tags = Annotated[list[Label], Meta(max_length=50)]
Importance = Annotated[float, Meta(ge=0, le=1)]

# The columns that a search or a list can be narrowed by, besides project, tags and time.
LABELS = ("kind", "source", "document", "thread", "agent", "end_user", "session_id")


class EpisodeEvent(Event):
    ADDED = "episode.added"
    READ = "episode.read"
    LISTED = "episode.listed"
    SEARCHED = "episode.searched"
    FORGOTTEN = "episode.forgotten"
    RETIRED = "episode.retired"
    PROJECT_RENAMED = "project.renamed"


class NewEpisode(Input):
    text: str
    scope: Scope | None = None
    project: Label | None = None
    occurred_at: Time | None = None
    captured_at: Time | None = None
    """When a client that sends it late captured it. A project shared since then does not make it the team's."""
    thread: Label | None = None
    speaker: Label | None = None
    source: Key | None = None
    document: Key | None = None
    tags: Tags = []
    importance: Importance = 0.5
    agent: Label | None = None
    end_user: Label | None = None
    session_id: UUID | None = None
    origin: Label | None = None
    """What brought it in, such as a pack."""


class NewEpisodes(Input):
    episodes: list[NewEpisode]


class Revision(Input):
    text: str | UnsetType = UNSET
    tags: Tags | UnsetType = UNSET
    importance: Importance | UnsetType = UNSET
    project: Label | UnsetType | None = UNSET
    scope: Scope | UnsetType = UNSET
    occurred_at: Time | UnsetType = UNSET
    """For an edit that brings news. Left out, the edit is a correction, and keeps the episode's time."""


class EpisodeRef(Struct, omit_defaults=True):
    id: UUID
    scope: Scope
    team: str | None = None
    forgotten: bool = False
    """This version of the document was forgotten, so it was not stored again."""


class EpisodeIds(Struct, omit_defaults=True):
    ids: list[UUID]
    forgotten: int = 0
    """How many were versions of documents that were forgotten, and so were not stored again."""


class Episode(Struct):
    id: UUID
    text: str
    scope: Scope
    team: str | None
    author: str | None
    project: str | None
    kind: Kind
    occurred_at: datetime
    created_at: datetime
    thread: str | None
    speaker: str | None
    source: str | None
    document: str | None
    version: int
    replaced_at: datetime | None
    tags: list[str]
    importance: float
    agent: str | None
    end_user: str | None
    session_id: UUID | None
    origin: str | None


class SearchQuery(Input):
    query: str
    k: Annotated[int, Meta(ge=1, le=200)] = 10
    """How many results: 10 by default, and at most 200."""
    scope: Scope | None = None
    """Left out, all that you may read."""
    project: Label | None = None
    """That project's memory, and memory that names no project."""
    as_of: Time | None = None
    """Search the memory as it stood then, with each document in its version of that time."""
    since: Time | None = None
    until: Time | None = None
    """With `since`, it bounds `occurred_at`. This end is excluded."""
    tags: Annotated[list[Label], Meta(max_length=50, description="An episode must have all of them.")] = []
    kind: Kind | None = None
    source: Key | None = None
    document: Key | None = None
    thread: Label | None = None
    agent: Label | None = None
    end_user: Label | None = None
    session_id: UUID | None = None
    exclude_documents: Annotated[list[Key], Meta(max_length=200)] = []
    exclude_episodes: Annotated[list[UUID], Meta(max_length=1000)] = []
    exclude_session: UUID | None = None
    relevant_only: Annotated[bool, Meta(description="Only what is worth saying unasked; often nothing.")] = False
    max_chars: Annotated[int, Meta(ge=1)] | None = None
    """A budget for the results' texts together. One that does not fit gives way to shorter ones."""
    cursor: Annotated[str, Meta(pattern=r"^[0-9]{1,3}$")] | None = None
    """The `next` of the page before. Paging ends at 1,000, and a write between pages can shift a result."""
    explain: bool = False
    """Add what each signal gave to the score. It is empty for a result that a fact brought in."""


class Stated(Struct):
    """A fact that a result's text states."""

    id: UUID
    subject: str
    attribute: str
    value: str
    valid_from: datetime
    valid_to: datetime | None


class Result(Struct):
    episode_id: UUID
    text: str
    partial: Annotated[bool, Meta(description="The text is the best passage of a longer episode.")]
    score: float
    scope: Scope
    team: str | None
    project: str | None
    kind: Kind
    occurred_at: datetime
    author: str | None
    speaker: str | None
    thread: str | None
    source: str | None
    document: str | None
    tags: list[str]
    agent: str | None
    end_user: str | None
    session_id: UUID | None
    duplicates: Annotated[list[UUID], Meta(description="Other episodes that say the same.")]
    explain: Annotated[dict[str, float] | None, Meta(description="What each signal adds to the score.")] = None
    facts: list[Stated] = []
    outdated: Annotated[str | None, Meta(description="What in the text no longer holds, and what does.")] = None


class SearchResults(Struct):
    results: list[Result]
    next: str | None = None
