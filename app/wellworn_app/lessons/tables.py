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


def _required(kind: Any, *names: str, default: str | None = None) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False, server_default=default) for name in names]


def _of_session() -> Column[Any]:
    return Column("session_id", Uuid, ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True)


def _of_lesson() -> Column[Any]:
    return Column("lesson_id", Uuid, ForeignKey("lessons.id", ondelete="CASCADE"), primary_key=True)


shelves = Table(
    "lesson_shelves",
    metadata,
    *in_space(),
    *_required(BigInteger, "revision", "cleared"),
    PrimaryKeyConstraint("space_id"),
)

lessons = Table(
    "lessons",
    metadata,
    id_column(),
    *in_space(),
    Column("project", Text),
    *_required(Text, "key", "kind", "source", "when", "text", "state"),
    *_required(BigInteger, "revision"),
    Column("trigger", JSONB(none_as_null=True)),
    Column("name_index", LargeBinary),
    Column("reason", Text),
    *_required(Boolean, "pinned", "curated", default="false"),
    Column("author_id", Uuid, ForeignKey("members.id", ondelete="SET NULL")),
    *_required(JSONB, "edits", default="[]"),
    Column("origin", Text),
    *_required(Integer, "sessions", "people", "chances", "delivered", "followed", "failed", default="0"),
    *_required(Double, "weight", default="2"),
    time_column("seen_at", now=True),
    time_column("created_at", now=True),
    *_required(DateTime(timezone=True), "measured_since", default="1970-01-01Z"),
    Column("effect", JSONB(none_as_null=True)),
    Column("vector", LargeBinary),
    Column("embedded_by", Text),
    UniqueConstraint("space_id", "key", "project", postgresql_nulls_not_distinct=True),
    Index("lessons_by_revision", "space_id", "revision"),
)

candidates = Table(
    "lesson_candidates",
    metadata,
    *in_space(),
    Column("session_id", Uuid, ForeignKey("sessions.id", ondelete="CASCADE")),
    *_required(Text, "key", "source"),
    *_required(Uuid, "member_id"),
    Column("project", Text),
    *_required(LargeBinary, "sealed"),
    *_required(Boolean, "good", "echo"),
    *_required(DateTime(timezone=True), "at"),
    PrimaryKeyConstraint("session_id", "space_id", "key"),
    Index("lesson_candidates_by_key", "space_id", "key", "project", "at"),
)

advice_log = Table(
    "advice_log",
    metadata,
    *in_space(),
    _of_session(),
    _of_lesson(),
    Column("moment", Text, primary_key=True),
    *_required(Text, "status", "why"),
    *_required(Double, "score"),
    Column("held_out", Boolean),
    *_required(ARRAY(BigInteger), "names"),
    time_column("at", now=True),
    Index("advice_log_by_lesson", "lesson_id"),
)

trials = Table(
    "lesson_trials",
    metadata,
    *in_space(),
    _of_session(),
    _of_lesson(),
    *_required(Uuid, "member_id"),
    Column("served", Boolean),
    *_required(Boolean, "delivered", "judged"),
    Column("worked", Boolean),
    *_required(BigInteger, "baseline"),
    Column("reward", Double),
    *_required(DateTime(timezone=True), "at"),
    Index("lesson_trials_by_lesson", "lesson_id", "at"),
    Index("lesson_trials_by_member", "space_id", "member_id"),
    Index("lesson_trials_rated", "space_id", "at", postgresql_where=text("reward IS NOT NULL")),
)

results = Table(
    "session_results",
    metadata,
    *in_space(),
    _of_session(),
    Column("project", Text),
    *_required(Integer, "advice", "errors", "recurred"),
    Column("held_out", Boolean),
    Column("reward", Double),
    *_required(Boolean, "judged"),
    *_required(DateTime(timezone=True), "at"),
    Index("session_results_by_time", "space_id", "at"),
)

judgements = Table(
    "judgements",
    metadata,
    *in_space(),
    _of_session(),
    *_required(Text, "task_kind"),
    Column("reward", Double),
    *_required(Integer, "trace_bytes"),
    time_column("reflected_at"),
)
