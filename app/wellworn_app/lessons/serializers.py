"""A lesson's kind and triggers as packs and exports hold them beside its words."""

import re
from typing import Any, Literal

import msgspec
from msgspec import Struct

from wellworn_app.lessons.kinds.base import Statement
from wellworn_app.lessons.kinds.registry import all_kinds
from wellworn_app.lessons.schemas import Paths
from wellworn_app.lessons.triggers import Check, Trigger


class FirstTrigger(Struct, frozen=True, forbid_unknown_fields=True):
    """A mined lesson's trigger in the packs and exports of the first release."""

    runs: tuple[str, ...] = ()
    signature: str | None = None
    how: Literal["first", "instead", "next"] | None = None
    certain: bool = False
    purpose: str | None = None

    def statement(self, when: str, text: str) -> Statement:
        """Convert it to a statement. Its old signature matches no error now, so a fix is triggered by its command."""
        failed = re.fullmatch(r"running `([^`]*\S[^`]*)`", when) if self.signature else None
        return Statement(text, when, failed and Trigger(command=failed[1]), start=self.certain or bool(self.purpose))


class PackedTrigger(Struct, forbid_unknown_fields=True):
    kind: str
    on: Trigger | None = None
    check: Check | None = None
    start: bool = False
    paths: Paths = []
    worded: bool = True
    """False if the directive's occasion only spells out `on`."""


def unpack(when: str, text: str, trigger: str | None) -> tuple[str, Statement]:
    """Parse a pack's directive into a kind and a statement. Raises `msgspec.DecodeError` for a malformed trigger."""
    fields: dict[str, Any] | None = msgspec.json.decode(trigger or "null", type=dict[str, Any] | None)
    if not fields:
        return "written", Statement(text, when)
    if "kind" not in fields:
        first = msgspec.convert(fields, FirstTrigger)
        return "fix" if first.signature else "command" if first.purpose else "written", first.statement(when, text)
    packed = msgspec.convert(fields, PackedTrigger)
    statement = Statement(text, when * packed.worded, packed.on, packed.check, packed.start, paths=tuple(packed.paths))
    return packed.kind if packed.kind in all_kinds() else "written", statement
