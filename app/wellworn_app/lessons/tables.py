from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    PrimaryKeyConstraint,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from wellworn_app.db.schema import id_column, in_space, metadata, time_column
from wellworn_app.sessions.tables import of_session


def _required(kind: Any, *names: str, default: str | None = None) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False, server_default=default) for name in names]


def _optional(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind) for name in names]


generations = Table(
    "lesson_generations",
    metadata,
    *in_space(),
    *_required(BigInteger, "generation", "cleared"),
    PrimaryKeyConstraint("space_id"),
)

lessons = Table(
    "lessons",
    metadata,
    id_column(),
    *in_space(),
    Column("project", Text),
    *_required(Text, "key", "kind", "source", "when", "text", "state"),
    *_required(BigInteger, "generation"),
    *_required(Integer, "revision", default="1"),
    *_required(JSONB, "delivery", default="{}"),
    *_required(JSONB, "edits", "earlier", default="[]"),
    *_optional(Text, "reason", "origin", "replaces", "embedded_by"),
    *_required(Boolean, "pinned", "curated", "confirmed", default="false"),
    Column("author_id", Uuid, ForeignKey("members.id", ondelete="SET NULL")),
    *_required(Integer, "sessions", "people", "chances", "delivered", "followed", "failed", default="0"),
    *_required(Double, "weight", default="2"),
    time_column("seen_at", now=True),
    time_column("created_at", now=True),
    *_required(DateTime(timezone=True), "measured_since", default="1970-01-01Z"),
    Column("effect", JSONB(none_as_null=True)),
    Column("vector", LargeBinary),
    UniqueConstraint("space_id", "key", "project", postgresql_nulls_not_distinct=True),
    Index("lessons_by_generation", "space_id", "generation"),
)

evidence = Table(
    "lesson_evidence",
    metadata,
    id_column(),
    *in_space(),
    Column("session_id", Uuid, ForeignKey("sessions.id", ondelete="CASCADE")),
    Column("member_id", Uuid, ForeignKey("members.id", ondelete="CASCADE"), nullable=False),
    *_required(Text, "key", "source"),
    *_optional(Text, "project", "origin", "kind", "replaces", "doubt"),
    *_required(LargeBinary, "sealed"),
    *_required(Boolean, "echo"),
    *_required(DateTime(timezone=True), "at"),
    Column("event", BigInteger),
    *_required(ARRAY(BigInteger), "cues", default="{}"),
    UniqueConstraint(
        *("session_id", "space_id", "key", "member_id", "origin", "project"),
        name="lesson_evidence_once",
        postgresql_nulls_not_distinct=True,
    ),
)

advice_log = Table(
    "advice_log",
    metadata,
    *in_space(),
    of_session(primary_key=True),
    Column("lesson_id", Uuid, primary_key=True),  # It outlives its lesson, and holds none of its words.
    Column("moment", Text, primary_key=True),
    *_required(Integer, "revision", default="1"),
    *_required(Text, "status", "why"),
    *_required(Double, "score"),
    Column("held_out", Boolean),
    time_column("at", now=True),
)

trials = Table(
    "lesson_trials",
    metadata,
    *in_space(),
    of_session(primary_key=True),
    Column("lesson_id", Uuid, ForeignKey("lessons.id", ondelete="CASCADE"), primary_key=True),
    *_required(Uuid, "member_id"),
    *_optional(Boolean, "served", "worked"),
    *_required(Boolean, "delivered"),
    *_required(BigInteger, "baseline"),
    Column("reward", Double),
    *_required(Double, "weight"),
    *_required(DateTime(timezone=True), "at"),
    Index("lesson_trials_by_lesson", "lesson_id", "at"),
    Index("lesson_trials_by_member", "space_id", "member_id"),
    Index("lesson_trials_rated", "space_id", "at", postgresql_where=text("reward IS NOT NULL")),
)

results = Table(
    "session_results",
    metadata,
    *in_space(),
    of_session(primary_key=True),
    Column("project", Text),
    *_required(Integer, "advice", "errors", "recurred"),
    *_required(Integer, "repeated", "reminded", "stopped", default="0"),
    Column("context_bytes", Integer),
    Column("held_out", Boolean),
    Column("reward", Double),
    *_required(Boolean, "judged"),
    *_required(DateTime(timezone=True), "at"),
    Index("session_results_by_time", "space_id", "at"),
)

sightings = Table(
    "sightings",
    metadata,
    *in_space(),
    Column("session_id", Uuid, ForeignKey("sessions.id", ondelete="CASCADE")),
    *_required(Text, "key", "kind"),
    Column("project", Text),
    *_required(BigInteger, "seq"),
    *_required(Integer, "calls"),
    *_required(Boolean, "known"),
    *_required(DateTime(timezone=True), "at"),
    PrimaryKeyConstraint("session_id", "space_id", "key"),
    Index("sightings_by_key", "space_id", "key", "at"),
    Index("sightings_by_time", "space_id", "at"),
)
