"""Digests of the people whom an org has forgotten. Only an invitation admits them again, never their email domain."""

import hashlib

import msgspec
from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from wellworn_app.accounts.models import MemberRow
from wellworn_app.accounts.signin.tables import former_members, identities
from wellworn_app.context import Tx


async def add(tx: Tx, member: MemberRow) -> None:
    linked = await tx.all(select(identities.c.issuer, identities.c.subject).filter_by(member_id=member.id))
    rows = [{"org_id": member.org_id, "digest": _digest(tx, *name)} for name in [[member.name], *linked]]
    await tx.execute(insert(former_members).on_conflict_do_nothing(), rows)


async def contains(tx: Tx, email: str, issuer: str, subject: str) -> bool:
    """Whether the org has forgotten this address or this identity. A person can change either."""
    names = [_digest(tx, email), _digest(tx, issuer, subject)]
    return bool(await tx.first(select(former_members).where(former_members.c.digest.in_(names))))


def _digest(tx: Tx, *name: str) -> bytes:
    return hashlib.sha256(msgspec.json.encode([tx.caller.org_id, *name])).digest()
