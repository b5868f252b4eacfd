from sqlalchemy import BigInteger, Column, Date, ForeignKey, Table, Text, Uuid

from wellworn_app.db.schema import metadata

COUNTS = ("calls", "input_tokens", "output_tokens", "failures", "cut_prompts", "rejected")

model_use = Table(
    "model_use",
    metadata,
    Column("org_id", Uuid, ForeignKey("orgs.id", ondelete="CASCADE"), primary_key=True),
    Column("day", Date, primary_key=True),
    Column("job", Text, primary_key=True),
    *(Column(name, BigInteger, nullable=False, server_default="0") for name in COUNTS),
)
