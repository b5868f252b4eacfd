"""A browser's forms and query strings, read into the types that the features take."""

import functools
import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from wellworn.redaction import clean
from wellworn_app.access.caller import Scope
from wellworn_app.context import Context
from wellworn_app.errors import Invalid, NotFound

T = TypeVar("T", bound=msgspec.Struct)


def read(pairs: Iterable[tuple[str, object]], kind: type[T]) -> T:
    """A blank field counts as left out, and so does one that `kind` lacks. A list is repeated, or has commas."""
    takes_many = _fields(kind)
    values: dict[str, Any] = {}
    for name, value in pairs:
        if name not in takes_many or not isinstance(value, str) or not value.strip():
            continue
        text = clean(value).replace("\r\n", "\n")
        if takes_many[name]:
            values.setdefault(name, []).extend(listed(text))
        else:
            values[name] = text
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        raise Invalid(_in_words(str(error))) from None


def listed(text: str) -> list[str]:
    return list(filter(None, map(str.strip, text.split(","))))


def at(ctx: Context, place: str | None) -> tuple[Context, Scope | None]:
    """A place is how one menu names a space: `mine`, `org` or `team:NAME`."""
    if place is None:
        return ctx, None
    if place in ("mine", "org"):
        return ctx, "mine" if place == "mine" else "org"
    for team in ctx.caller.teams:
        if place == f"team:{team.name}":
            return ctx.acting_as(msgspec.structs.replace(ctx.caller, chosen_team=team)), "team"
    raise NotFound("You are not in that team. Choose another scope.")


def period(first: date | None, last: date | None) -> tuple[datetime | None, datetime | None]:
    """Whole days in UTC, the last one included."""
    since = datetime.combine(first, time.min, UTC) if first else None
    return since, datetime.combine(last, time.max, UTC) if last else None


@functools.cache
def _fields(kind: type[msgspec.Struct]) -> dict[str, bool]:
    """Each field's name, and whether it takes a list."""
    described = inspect.type_info(kind)
    assert isinstance(described, inspect.StructType)
    return {field.name: _is_list(field.type) for field in described.fields}


def _is_list(kind: inspect.Type) -> bool:
    if isinstance(kind, inspect.Metadata):
        return _is_list(kind.type)
    return any(map(_is_list, kind.types)) if isinstance(kind, inspect.UnionType) else isinstance(kind, inspect.ListType)


def _in_words(fault: str) -> str:
    if missing := re.search(r"missing required field `(\w+)`", fault):
        return f"The field “{missing[1]}” is empty. Fill it in."
    problem, _, field = fault.partition(" - at `$.")
    return f"The field “{field.rstrip('`')}” is not valid ({problem.replace('`', '')[:200]}). Correct it."
