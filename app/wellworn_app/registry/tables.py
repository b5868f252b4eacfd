from sqlalchemy import (
    Column,
    ForeignKey,
    ForeignKeyConstraint,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from wellworn_app.accounts.tables import org_column
from wellworn_app.db.schema import id_column, metadata, time_column

pack_creators = Table(
    "pack_creators",
    metadata,
    Column("member_id", Uuid, primary_key=True),
    Column("org_id", Uuid, nullable=False),
    Column("creator", Text, nullable=False),
    ForeignKeyConstraint(["org_id", "member_id"], ["members.org_id", "members.id"], ondelete="CASCADE"),
    UniqueConstraint("org_id", "creator"),
)

pack_keys = Table(
    "pack_keys",
    metadata,
    id_column(),
    org_column(),
    Column("member_id", Uuid, ForeignKey("pack_creators.member_id", ondelete="CASCADE"), nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("public_key_pem", Text, nullable=False),
    time_column("registered_at", now=True),
    time_column("revoked_at"),
    UniqueConstraint("member_id", "fingerprint"),
)

packs = Table(
    "packs",
    metadata,
    id_column(),
    org_column(),
    Column("member_id", Uuid, ForeignKey("pack_creators.member_id", ondelete="CASCADE"), nullable=False),
    Column("key_id", Uuid, ForeignKey("pack_keys.id", ondelete="CASCADE"), nullable=False),
    Column("slug", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("title", Text, nullable=False),
    Column("changelog", Text),
    Column("counts", JSONB, nullable=False),
    Column("terms", ARRAY(Text), nullable=False),
    Column("digest", Text, nullable=False),
    Column("archive", LargeBinary, nullable=False),
    time_column("published_at", now=True),
    UniqueConstraint("member_id", "slug", "version"),
)
