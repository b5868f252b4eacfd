"""The context of a request that is not yet authenticated."""

import secrets
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import ColumnElement, Table, delete, func, select

from wellworn_app.access import audit
from wellworn_app.access.caller import Caller
from wellworn_app.context import Context, Runtime
from wellworn_app.db.database import Db, Reach


@dataclass(frozen=True, slots=True)
class Visit:
    runtime: Runtime
    request_id: str
    ip: str
    base_url: str

    def in_org(self, org_id: UUID, member_id: UUID | None = None) -> Context:
        """A context that reaches the org's accounts and audit log, and none of its memory."""
        return Context(self.runtime, Caller(org_id=org_id, member_id=member_id), self.request_id)

    async def audit(
        self, db: Db, org_id: UUID, member_id: UUID, event: audit.Event, target: object = None, **details: object
    ) -> None:
        """Write an audit row, in a transaction that learns its orgs only as it goes."""
        await db.raw.execute(Reach(org_id).sql())
        await audit.write(db, [self.in_org(org_id, member_id).audit_entry(event, target, details | {"ip": self.ip})])


def new_secret() -> str:
    """A random secret, with the prefix by which redaction knows it."""
    return f"ww_{secrets.token_urlsafe(32)}"


async def delete_expired(db: Db, table: Table, *conditions: ColumnElement[bool]) -> None:
    """Delete some expired rows, skipping locked ones. Whoever adds a row calls it, so the table needs no job."""
    (key,) = table.primary_key
    expired = select(key).where(table.c.expires_at < func.now(), *conditions).limit(100)
    await db.execute(delete(table).where(key.in_(expired.with_for_update(skip_locked=True))))
