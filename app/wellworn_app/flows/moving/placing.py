"""Where an import's records go, under which ids and in whose name."""

import hashlib
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

import msgspec

from wellworn_app.access.caller import Caller, Space
from wellworn_app.flows.moving.records import Header, Placed


@dataclass(frozen=True)
class Placing:
    caller: Caller
    header: Header
    local: bool
    keep_scopes: bool
    authors: dict[str, UUID] = field(default_factory=dict)

    @property
    def owner(self) -> UUID:
        return self.caller.org_id if self.header.of == "org" else self.caller.mine.id

    @property
    def at_home(self) -> bool:
        """Nobody else's copy of these records can be in this store, and nobody new would see them."""
        return self.local or self.header.owner == self.owner

    def id(self, exported: UUID) -> UUID:
        """The same record always gets the same id, so a second import adds nothing. Its time, and order, stay."""
        if self.at_home:
            return exported
        return UUID(bytes=exported.bytes[:9] + hashlib.sha256(self.owner.bytes + exported.bytes).digest()[:7])

    def space(self, record: Placed) -> Space:
        """A person's memory is private on a server that is new to it, unless they say otherwise."""
        if self.header.of == "org" or self.at_home or self.keep_scopes:
            for space in self.caller.readable():
                if (space.scope, space.team) == (record.scope, record.team):
                    return space
        return self.caller.writable("mine")

    def author(self, name: str | None) -> UUID | None:
        """Only an admin's import of an org speaks for others."""
        return self.authors.get(name or "") if self.header.of == "org" else self.caller.member_id


def columns(record: msgspec.Struct, table: Any, **others: object) -> dict[str, Any]:
    """The record's fields that are columns of the table."""
    return {name: value for name, value in msgspec.structs.asdict(record).items() if name in table.c} | others
