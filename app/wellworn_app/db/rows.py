"""Converts SQLAlchemy's untyped rows to the structs in each feature's `models.py` and `schemas.py`."""

from typing import Any, TypeAlias, TypeVar

import msgspec
import sqlalchemy

Row: TypeAlias = sqlalchemy.Row[*tuple[Any, ...]]
S = TypeVar("S", bound=msgspec.Struct)


def to_struct(row: Row | msgspec.Struct, struct: type[S], **others: Any) -> S:
    """Build a struct from a row. Each field comes from `others`, or else from the column or field of its name."""
    columns = msgspec.structs.asdict(row) if isinstance(row, msgspec.Struct) else row._mapping
    values = {**columns, **others}
    return struct(**{name: values[name] for name in struct.__struct_fields__ if name in values})
