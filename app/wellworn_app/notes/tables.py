from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Index, LargeBinary, Table, UniqueConstraint, Uuid

from wellworn_app.db.schema import id_column, metadata
from wellworn_app.sessions.tables import of_session

notes = Table(
    "notes",
    metadata,
    of_session(primary_key=True),
    Column("shared", Boolean, primary_key=True),
    Column("space_id", Uuid, nullable=False),
    Column("note_space_id", Uuid, nullable=False),
    Column("episode_id", Uuid, ForeignKey("episodes.id", ondelete="SET NULL")),
    Index("notes_by_episode", "episode_id"),
)

summaries = Table(
    "summaries",
    metadata,
    of_session(primary_key=True),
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
    of_session(),
    Column("digest", LargeBinary, nullable=False),
    Column("episode_id", Uuid, ForeignKey("episodes.id", ondelete="SET NULL")),
    UniqueConstraint("session_id", "digest", "episode_id"),
    Index("borrowings_by_episode", "episode_id"),
)
