from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Index, LargeBinary, Table, UniqueConstraint, Uuid

from wellworn_app.db.schema import id_column, metadata


def _session(*, primary_key: bool) -> Column[Any]:
    return Column(
        "session_id", Uuid, ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=primary_key, nullable=False
    )


notes = Table(
    "notes",
    metadata,
    _session(primary_key=True),
    Column("shared", Boolean, primary_key=True),
    Column("space_id", Uuid, nullable=False),
    Column("note_space_id", Uuid, nullable=False),
    Column("episode_id", Uuid, ForeignKey("episodes.id", ondelete="SET NULL")),
    Index("notes_by_episode", "episode_id"),
)

summaries = Table(
    "summaries",
    metadata,
    _session(primary_key=True),
    Column("space_id", Uuid, nullable=False),
    Column("next_seq", BigInteger, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
)

borrowings = Table(
    "borrowings",
    metadata,
    id_column(),
    Column("org_id", Uuid, nullable=False),
    Column("space_id", Uuid, nullable=False),
    _session(primary_key=False),
    Column("digest", LargeBinary, nullable=False),
    Column("episode_id", Uuid, ForeignKey("episodes.id", ondelete="SET NULL")),
    UniqueConstraint("session_id", "digest", "episode_id"),
    Index("borrowings_by_episode", "episode_id"),
)
