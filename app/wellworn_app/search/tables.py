from pgvector.sqlalchemy import HALFVEC
from sqlalchemy import (
    REAL,
    BigInteger,
    Column,
    DateTime,
    ForeignKey,
    Identity,
    Index,
    Integer,
    LargeBinary,
    SmallInteger,
    Table,
    Text,
    Uuid,
)

from wellworn_app.db.schema import in_space, metadata, time_column

passages = Table(
    "passages",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    *in_space(),
    Column("episode_id", Uuid, ForeignKey("episodes.id", ondelete="CASCADE"), nullable=False),
    Column("thread", BigInteger, nullable=False),
    Column("wording", BigInteger, nullable=False),
    Column("occurred_at", DateTime(timezone=True), nullable=False),
    time_column("replaced_at"),
    Column("used_at", DateTime(timezone=True), nullable=False),
    Column("importance", REAL, nullable=False),
    Column("traits", SmallInteger, nullable=False),
    # Failed tries at embedding it, and the model whose vector it has.
    Column("failures", Integer, nullable=False, server_default="0"),
    Column("embedded_by", Text(collation="C"), nullable=False, server_default=""),
    Column("heading", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("postings", LargeBinary, nullable=False),
    Index("passages_by_episode", "episode_id"),
    Index("passages_by_space", "space_id", "failures", "embedded_by", "id"),
)

vectors = Table(
    "vectors",
    metadata,
    Column("passage_id", BigInteger, ForeignKey("passages.id", ondelete="CASCADE"), primary_key=True),
    Column("model", Text, primary_key=True),
    Column("space_id", Uuid, nullable=False),
    Column("embedding", HALFVEC, nullable=False),
)
