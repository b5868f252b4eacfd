"""Maps an import's records to this server's spaces, ids and members."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import Any
from uuid import UUID

import msgspec
from sqlalchemy import Table, func, select

from wellworn_app.access.caller import Space
from wellworn_app.accounts.tables import members, orgs
from wellworn_app.context import Tx
from wellworn_app.flows.export_import.records import Header, Placed, Record, values_in


class Placement:
    def __init__(self, tx: Tx, header: Header, keep_scopes: bool) -> None:
        self.caller, self.header, self.left_out = tx.caller, header, Counter[str]()
        self.owner = self.caller.org_id if header.of == "org" else self.caller.mine.id
        self.at_home = tx.runtime.local or header.owner == self.owner
        # A person's memory is private on a server that is new to it, unless they say otherwise.
        self.shares = header.of == "org" or self.at_home or keep_scopes
        self.members: dict[str, UUID] = {}
        self.in_use: dict[UUID, UUID] = {}
        self._aliases: dict[UUID, Sequence[UUID]] = {}
        self._ids: dict[UUID, UUID] = {}

    async def prepare(self, tx: Tx, given: Sequence[Record]) -> None:
        """Choose the records' ids here.

        The same record always gets the same id, so a second import adds nothing.

        Ids are unique on a server, so where it has other orgs, keeping a free one would tell which ids they use.
        """
        named = select(members.c.name, members.c.id).where(members.c.org_id == self.caller.org_id)
        self.members = {row.name: row.id for row in await tx.all(named)}
        alone = await tx.scalar(select(func.count()).select_from(select(orgs.c.id).limit(2).subquery())) == 1
        self._aliases = {each: self._possible(each) for each in set(values_in(list(given), UUID))}
        every, reached = [*chain(*self._aliases.values())], {space.id for space in self.caller.spaces}
        self.in_use, gone = await in_use(tx, every), await buried(tx, every)
        for exported, aliases in self._aliases.items():
            here = [each for each in aliases if self.in_use.get(each) in reached]
            here += [exported] if self.at_home and exported in self.in_use else []
            free = [each for each in aliases[0 if alone or exported in gone else 1 :] if each not in self.in_use]
            self._ids[exported] = [*here, *(each for each in free if each in gone), *free, aliases[-1]][0]

    def aliases(self, exported: UUID) -> Sequence[UUID]:
        """The ids that the thing may have had here."""
        return self._aliases[exported]

    def id(self, exported: UUID) -> UUID:
        return self._ids[exported]

    def named_space(self, record: Placed) -> Space | None:
        same = (space for space in self.caller.readable() if (space.scope, space.team) == (record.scope, record.team))
        return next(same, None) if self.shares else None

    def space(self, record: Placed) -> Space:
        return self.named_space(record) or self.caller.writable("mine")

    def author(self, name: str | None) -> UUID | None:
        """The member to credit. Only an admin's import of an org speaks for others."""
        return self.members.get(name or "") if self.header.of == "org" else self.caller.member_id

    def known(self, names: Iterable[str]) -> list[UUID]:
        """The member ids of those names that are members here, so that forgetting one of them finds their words."""
        return [self.members[name] for name in names if name in self.members]

    def _possible(self, exported: UUID) -> Sequence[UUID]:
        """A record's candidate ids: the exported one, one derived for this org, and one derived for this owner."""
        in_org = _derived(exported, self.caller.org_id)
        return exported, in_org, _derived(in_org, self.owner)


def _derived(exported: UUID, owner: UUID) -> UUID:
    """Derive a new id from an exported one and its owner. It keeps the timestamp, and so the order."""
    return UUID(bytes=exported.bytes[:9] + hashlib.sha256(owner.bytes + exported.bytes).digest()[:7])


async def in_use(tx: Tx, ids: Collection[UUID]) -> dict[UUID, UUID]:
    """The ids that the org already uses, each with its space, which may be out of the caller's reach."""
    return dict(map(tuple, await tx.raw.fetch("SELECT * FROM ids_in_use($1)", ids)))


async def buried(tx: Tx, ids: Collection[UUID]) -> set[UUID]:
    return {row[0] for row in await tx.raw.fetch("SELECT target_id FROM tombstones WHERE target_id = ANY($1)", ids)}


def columns(record: msgspec.Struct, table: Table, **others: object) -> dict[str, Any]:
    """The record's fields that are columns of the table."""
    return {name: value for name, value in msgspec.structs.asdict(record).items() if name in table.c} | others
