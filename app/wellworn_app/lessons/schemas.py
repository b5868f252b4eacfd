from typing import Literal

import msgspec

Kind = Literal["fix", "command", "names", "written"]


class Trigger(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    runs: tuple[str, ...] = ()
    signature: str | None = None
    how: str | None = None
    purpose: str | None = None
