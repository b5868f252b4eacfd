from typing import Any

from sqlalchemy import (
    Boolean,
    Column,
    DateTime,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
    func,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from wellworn_app.db.schema import id_column, metadata, time_column


def org_column() -> Column[Any]:
    return Column("org_id", Uuid, ForeignKey("orgs.id", ondelete="CASCADE"), nullable=False)


orgs = Table(
    "orgs",
    metadata,
    id_column(),
    Column("name", Text, nullable=False, unique=True),
    Column("settings", JSONB, nullable=False, server_default="{}"),
    time_column("created_at", now=True),
)

people = Table(
    "people",
    metadata,
    id_column(),
    Column("email", Text, nullable=False, unique=True),
    time_column("created_at", now=True),
)

teams = Table(
    "teams",
    metadata,
    id_column(),
    org_column(),
    Column("name", Text, nullable=False),
    Column("settings", JSONB, nullable=False, server_default="{}"),
    time_column("created_at", now=True),
    UniqueConstraint("org_id", "name"),
    UniqueConstraint("org_id", "id"),
)

members = Table(
    "members",
    metadata,
    id_column(),
    org_column(),
    Column("person_id", Uuid, ForeignKey("people.id")),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    time_column("joined_at", now=True),
    time_column("removed_at"),
    UniqueConstraint("person_id", "org_id"),
    UniqueConstraint("org_id", "id"),
)

team_members = Table(
    "team_members",
    metadata,
    Column("org_id", Uuid, nullable=False),
    Column("member_id", Uuid, primary_key=True),
    Column("team_id", Uuid, primary_key=True),
    Column("admin", Boolean, nullable=False, server_default="false"),
    Column("joined_at", DateTime(timezone=True), nullable=False, server_default=func.clock_timestamp()),
    time_column("accepted_at"),
    ForeignKeyConstraint(["org_id", "member_id"], ["members.org_id", "members.id"], ondelete="CASCADE"),
    ForeignKeyConstraint(["org_id", "team_id"], ["teams.org_id", "teams.id"], ondelete="CASCADE"),
)

spaces = Table(
    "spaces",
    metadata,
    id_column(),
    org_column(),
    Column("scope", Text, nullable=False),
    time_column("transcripts_off_at"),
    UniqueConstraint("org_id", "id"),
)

shares = Table(
    "shares",
    metadata,
    id_column(),
    Column("team_id", Uuid, ForeignKey("teams.id", ondelete="CASCADE"), nullable=False),
    Column("pattern", Text, nullable=False),
    time_column("shared_at", now=True),
    UniqueConstraint("team_id", "pattern"),
)

credentials = Table(
    "credentials",
    metadata,
    id_column(),
    Column("digest", LargeBinary, nullable=False, unique=True),
    Column("kind", Text, nullable=False),
    Column("member_id", Uuid, ForeignKey("members.id", ondelete="CASCADE"), nullable=False),
    Column("name", Text, nullable=False),
    Column("abilities", ARRAY(Text), nullable=False),
    Column("space_id", Uuid, ForeignKey("spaces.id", ondelete="CASCADE")),
    Column("agent", Text),
    Column("resource", Text),
    # Of a service key: the member with whom it ends.
    Column("made_by", Uuid, ForeignKey("members.id", ondelete="SET NULL")),
    time_column("created_at", now=True),
    time_column("expires_at"),
    time_column("last_used_at"),
    Index("credentials_by_member", "member_id"),
)
