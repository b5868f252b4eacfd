"""The tables of the audit log, idempotency receipts, tombstones and former project names."""

from sqlalchemy import (
    BigInteger,
    Column,
    ForeignKey,
    Identity,
    Index,
    LargeBinary,
    PrimaryKeyConstraint,
    Table,
    Text,
    Uuid,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from wellworn_app.db.schema import in_space, metadata, time_column

audit_log = Table(
    "audit_log",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("org_id", Uuid, ForeignKey("orgs.id", ondelete="CASCADE"), nullable=False),
    time_column("at", now=True),
    Column("event", Text(collation="C"), nullable=False),
    Column("member_id", Uuid),
    Column("credential_id", Uuid),
    Column("credential", Text),
    Column("target", Text),
    Column("request_id", Text),
    Column("details", JSONB, nullable=False),
    Index("audit_log_by_org", "org_id", "id"),
    Index("audit_log_by_event", "org_id", "event", "id"),
)

receipts = Table(
    "receipts",
    metadata,
    *in_space(),
    Column("key", LargeBinary, primary_key=True),
    Column("request", LargeBinary, nullable=False),
    Column("reply", LargeBinary),
    time_column("created_at", now=True),
    Index("receipts_by_age", "space_id", "created_at"),
)

tombstones = Table(
    "tombstones",
    metadata,
    *in_space(),
    Column("digest", LargeBinary, primary_key=True),
    Column("target_id", Uuid, nullable=False),
    # Of a forgotten fact: the episodes that stated it, which take the tombstone along when they move.
    Column("episode_ids", ARRAY(Uuid)),
    time_column("created_at", now=True),
    time_column("expires_at"),
    Index("tombstones_by_expiry", "expires_at", postgresql_where=text("expires_at IS NOT NULL")),
    Index("tombstones_by_space", "space_id"),
    Index("tombstones_by_target", "target_id"),
)

former_projects = Table(
    "former_projects",
    metadata,
    *in_space(),
    Column("name", Text, nullable=False),
    Column("now", Text, nullable=False),
    PrimaryKeyConstraint("space_id", "name"),
)
