from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Identity, Index, Integer, Table, Text, Uuid, text

from wellworn_app.db.schema import in_space, metadata, time_column

jobs = Table(
    "jobs",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    *in_space(),
    Column("kind", Text, nullable=False),
    Column("target", Uuid, nullable=False),
    Column("state", Text, nullable=False, server_default="waiting"),
    Column("periodic", Boolean, nullable=False),
    time_column("run_at", now=True),
    Column("attempt", Integer, nullable=False, server_default="0"),
    Column("failures", Integer, nullable=False, server_default="0"),
    Column("error", Text),
    time_column("created_at", now=True),
    Index("jobs_one_a_state", "space_id", "kind", "target", "state", unique=True),
    Index("jobs_due", "org_id", "run_at", postgresql_where=text("state <> 'failed' AND NOT periodic")),
    Index("jobs_on_the_clock", "run_at", postgresql_where=text("state <> 'failed' AND periodic")),
)

job_turns = Table(
    "job_turns",
    metadata,
    Column("org_id", Uuid, ForeignKey("orgs.id", ondelete="CASCADE"), primary_key=True),
    time_column("served_at", now=True),
)

catch_up = Table(
    "catch_up", metadata, Column("setup", Text, nullable=False), Column("reached", Uuid), Column("transcripts", Boolean)
)
