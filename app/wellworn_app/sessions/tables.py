from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    DateTime,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
)
from sqlalchemy.dialects.postgresql import ARRAY

from wellworn_app.db.schema import id_column, in_space, metadata, time_column


def of_session(*, primary_key: bool = False) -> Column[Any]:
    """The column by which a row goes with its session."""
    gone_with = ForeignKey("sessions.id", ondelete="CASCADE")
    return Column("session_id", Uuid, gone_with, primary_key=primary_key, nullable=False)


sessions = Table(
    "sessions",
    metadata,
    id_column(),
    *in_space(),
    Column("scope_space_id", Uuid, nullable=False),
    Column("project", Text),
    Column("harness", Text, nullable=False),
    Column("external_id", Text, nullable=False),
    Column("task", LargeBinary),
    Column("outcome", LargeBinary),
    Column("reward", Double),
    Column("reason", LargeBinary),
    Column("started_at", DateTime(timezone=True), nullable=False),
    time_column("active_at", now=True),
    time_column("ended_at"),
    time_column("rewarded_at"),
    Column("trace_bytes", Integer, nullable=False, server_default="0"),
    Column("step_count", Integer, nullable=False, server_default="0"),
    Column("next_seq", BigInteger, nullable=False, server_default="0"),
    time_column("last_step_at"),
    Column("digest", LargeBinary),
    Column("analysed_seq", BigInteger, nullable=False, server_default="0"),
    Column("catch_up_seq", BigInteger, nullable=False, server_default="0"),
    UniqueConstraint("space_id", "harness", "external_id"),
    Index("sessions_by_start", "space_id", "started_at", "id"),
)

steps = Table(
    "steps",
    metadata,
    *in_space(),
    of_session(primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    Column("sealed", LargeBinary),
)

rewards = Table(
    "rewards",
    metadata,
    *in_space(),
    of_session(primary_key=True),
    Column("source", Text, primary_key=True),
    Column("value", Double, nullable=False),
    Column("weight", Double, nullable=False),
    time_column("at", now=True),
)

transcript_parts = Table(
    "transcript_parts",
    metadata,
    id_column(),
    *in_space(),
    of_session(),
    Column("part", Integer, nullable=False),
    Column("sealed", LargeBinary),
    Column("bytes", Integer, nullable=False),
    time_column("updated_at", now=True),
    UniqueConstraint("session_id", "part"),
    Index("transcript_parts_by_space", "space_id", "session_id"),
)
working_items = Table(
    "working_items",
    metadata,
    *in_space(),
    of_session(primary_key=True),
    Column("key", Text, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
    Column("bytes", Integer, nullable=False),
    Column("expires_at", DateTime(timezone=True), nullable=False),
    Column("episode_ids", ARRAY(Uuid), nullable=False, server_default="{}"),
)
