"""The rows and records that pass between this feature's modules."""

from datetime import datetime
from typing import NamedTuple, Protocol
from uuid import UUID

from wellworn_app.episodes.schemas import Kind
from wellworn_app.facts.schemas import Claim, SubjectKind


class Episode(Protocol):
    """A row of `episodes`, as the source of claims."""

    id: UUID
    seq: int
    space_id: UUID
    kind: Kind
    text: str
    project: str | None
    document: str | None
    version: int
    speaker: str | None
    end_user: str | None
    session_id: UUID | None
    origin: str | None
    tags: list[str]
    occurred_at: datetime
    utc_offset: int
    replaced_at: datetime | None


class StoredFact(Protocol):
    """The row of `claims` that stands for a fact: the first that was written."""

    id: UUID
    space_id: UUID
    episode_id: UUID
    project: str | None
    end_user: str | None
    slot: UUID
    support: int
    subject: str
    attribute: str
    attribute_key: str
    value: str
    valid_from: datetime
    valid_to: datetime | None
    superseded_by: UUID | None
    utc_offset: int


class SourcedClaim(NamedTuple):
    episode: Episode
    claim: Claim


class Mention(NamedTuple):
    """A subject that an episode names."""

    episode: Episode
    name: str
    kind: SubjectKind
