"""The protocol's documents. Unknown fields in a request are ignored, as it requires."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, field

from wellworn_app import limits
from wellworn_app.access.audit import Event
from wellworn_app.errors import Conflict, Forbidden, TooLarge

AMP_VERSION = "0.1.0"
MAX_CELL_BYTES = 65_536
MAX_PAGE = 100
MAX_ID_CHARS = 400

CellType = Literal["episodic", "semantic", "procedural"]
Status = Literal["active", "stale", "archived", "deleted"]
OwnerType = Literal["user", "agent", "organization"]
SourceType = Literal["conversation", "document", "inference", "user_explicit"]
ExtractionMethod = Literal["llm_extraction", "rule_based", "user_explicit"]

Name = Annotated[str, Meta(max_length=MAX_ID_CHARS)]
Text = Annotated[str, Meta(pattern=r"\S")]
Query = Annotated[str, Meta(max_length=limits.QUERY_CHARS)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Rate = Annotated[float, Meta(ge=0, le=1e100)]
Limit = Annotated[int, Meta(ge=1, le=MAX_PAGE)]
Offset = Annotated[int, Meta(ge=0)]


class CellEvent(Event):
    CREATED = "cell.created"
    READ = "cell.read"
    LISTED = "cell.listed"
    SEARCHED = "cell.searched"
    CHANGED = "cell.changed"
    DELETED = "cell.deleted"
    AGED = "cell.aged"


class AccessDenied(Forbidden):
    """One answer for a cell that is unknown, deleted, expired or forbidden, so that none can be told from another."""

    def __init__(self, message: str = "The cell does not exist, or this agent may not do that to it.") -> None:
        super().__init__(message)


class InvalidTransition(Conflict):
    pass


class CellTooLarge(TooLarge):
    pass


class Content(Struct):
    text: Text
    metadata: dict[str, Any] = field(default_factory=dict)


class Identity(Struct):
    owner_id: Name
    owner_type: OwnerType
    created_by: Name | None = None
    session_id: Name | None = None


class Lifecycle(Struct):
    created_at: str
    last_accessed_at: str | None
    last_updated_at: str | None
    expires_at: str | None
    status: Status


class Scoring(Struct):
    importance: float
    confidence: float
    decay_rate: float
    access_count: int


class AccessPolicy(Struct):
    readable_by: list[str]
    writable_by: list[str]
    public: bool


class Provenance(Struct):
    source_type: SourceType | None = None
    source_ref: str | None = None
    extraction_method: ExtractionMethod | None = None


class Cell(Struct):
    amp_version: str
    id: str
    type: CellType
    content: Content
    identity: Identity
    lifecycle: Lifecycle
    scoring: Scoring
    access_policy: AccessPolicy
    provenance: Provenance


class ScoringChange(Struct):
    """Without `access_count`, which only reading changes."""

    importance: Fraction | UnsetType = UNSET
    confidence: Fraction | UnsetType = UNSET
    decay_rate: Rate | UnsetType = UNSET


class PolicyChange(Struct):
    readable_by: list[Name] | UnsetType = UNSET
    writable_by: list[Name] | UnsetType = UNSET
    public: bool | UnsetType = UNSET


class ProvenanceChange(Struct):
    source_type: SourceType | UnsetType | None = UNSET
    source_ref: str | UnsetType | None = UNSET
    extraction_method: ExtractionMethod | UnsetType | None = UNSET


class Expiry(Struct):
    expires_at: datetime | UnsetType | None = UNSET


class LifecycleChange(Expiry):
    """Without the clocks: a client that could set them could keep a cell fresh for ever."""

    status: Status | None = None


class NewCell(Struct):
    type: CellType
    content: Content
    identity: Identity
    lifecycle: Expiry | None = None
    scoring: ScoringChange | None = None
    access_policy: PolicyChange | None = None
    provenance: ProvenanceChange | None = None


class CellChange(Struct):
    content: Content | None = None
    lifecycle: LifecycleChange | None = None
    scoring: ScoringChange | None = None
    access_policy: PolicyChange | None = None
    provenance: ProvenanceChange | None = None


class CellQuery(Struct):
    owner_id: Name | None = None
    type: CellType | None = None
    status: Status = "active"
    limit: Limit = 20
    offset: Offset = 0


class CellSearch(Struct):
    query: Query
    owner_id: Name | None = None
    types: list[CellType] | None = None
    status: list[Status] | None = None
    include_stale: bool = False
    limit: Limit = 10
    offset: Offset = 0


class CellPage(Struct):
    results: list[Cell]
    returned: int
    has_more: bool
    offset: int
    limit: int


class FoundCells(CellPage):
    query: str


class Transitions(Struct):
    active_to_stale: int = 0
    stale_to_archived: int = 0
    stale_to_active: int = 0


class PassReport(Struct):
    transitions: Transitions = field(default_factory=Transitions)
    purged: int = 0
