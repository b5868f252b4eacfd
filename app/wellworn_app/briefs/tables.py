from sqlalchemy import BigInteger, Column, ForeignKey, Index, Table, Text, UniqueConstraint, Uuid
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from wellworn_app.db.schema import id_column, in_space, metadata, time_column

briefs = Table(
    "briefs",
    metadata,
    id_column(),
    *in_space(),
    Column("project", Text),
    Column("subject_key", Text(collation="C"), nullable=False),
    Column("subject", Text, nullable=False),
    Column("lines", JSONB, nullable=False, server_default="[]"),
    # The keys of the evidence that it was written from.
    Column("basis", ARRAY(Text), nullable=False, server_default="{}"),
    # How many mentions and claims the subject had then.
    Column("news", BigInteger, nullable=False, server_default="0"),
    time_column("written_at"),
    time_column("asked_at", now=True),
    time_column("refresh_asked_at"),
    UniqueConstraint("space_id", "subject_key", "project", postgresql_nulls_not_distinct=True),
)

brief_sources = Table(
    "brief_sources",
    metadata,
    Column("space_id", Uuid, nullable=False),
    Column("brief_id", Uuid, ForeignKey("briefs.id", ondelete="CASCADE"), primary_key=True),
    Column("episode_id", Uuid, ForeignKey("episodes.id", ondelete="CASCADE"), primary_key=True),
    Index("brief_sources_by_episode", "episode_id"),
)
