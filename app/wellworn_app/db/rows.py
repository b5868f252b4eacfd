from typing import Any, TypeAlias, TypeVar

import msgspec
import sqlalchemy

Row: TypeAlias = sqlalchemy.Row[*tuple[Any, ...]]
S = TypeVar("S", bound=msgspec.Struct)


def to_struct(row: Row, struct: type[S], **others: Any) -> S:
    """Each field comes from `others` or else from the column of its name."""
    values = {**row._mapping, **others}
    return struct(**{name: values[name] for name in struct.__struct_fields__ if name in values})
