"""A browser's forms and query strings, read into the types that the features take."""

import functools
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from wellworn.redaction import clean
from wellworn_admin.filters import words
from wellworn_app.access.caller import Scope
from wellworn_app.context import Context
from wellworn_app.errors import Invalid, NotFound

T = TypeVar("T", bound=msgspec.Struct)

# What msgspec expected, and how to tell a person.
_REMEDIES = [
    (r"`str` of length <= (\d+)", "is too long. Use at most {} characters"),
    (r"`array` of length <= (\d+)", "has too many entries. Give at most {}"),
    (r">= (\S+?)(?:\.0)?$", "is not valid. Give {} or more"),
    (r"<= (\S+?)(?:\.0)?$", "is not valid. Give {} or less"),
    (r"Expected `int", "is not valid. Give a whole number"),
    (r"Expected `float", "is not valid. Give a number"),
    (r"date", "is not valid. Give a date such as 2027-01-31"),
    (r"enum", "is not valid. Choose from the list"),
    (r"", "is not valid. Correct it"),
]


def read(pairs: Iterable[tuple[str, object]], kind: type[T]) -> T:
    """Parse a form's fields into `kind`. Blank and unknown fields are ignored. A list is repeated, or has commas."""
    fields = _fields(kind)
    values: dict[str, Any] = {}
    for name, value in pairs:
        if name not in fields or not isinstance(value, str) or not value.strip():
            continue
        text = clean(value).replace("\r\n", "\n")
        if inspect.ListType in fields[name]:
            values.setdefault(name, []).extend(listed(text))
        elif not fields[name].isdisjoint({inspect.IntType, inspect.FloatType}):
            values[name] = _number(text)
        else:
            values[name] = text
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        raise Invalid(_in_words(str(error))) from None


def listed(text: str) -> list[str]:
    return list(filter(None, map(str.strip, text.split(","))))


def scope_of(ctx: Context, place: str | None) -> tuple[Context, Scope | None]:
    """The context and scope for a choice in the menu of spaces: `mine`, `org` or `team:NAME`."""
    if place is None:
        return ctx, None
    if place in ("mine", "org"):
        return ctx, "mine" if place == "mine" else "org"
    for team in ctx.caller.teams:
        if place == f"team:{team.name}":
            return ctx.acting_as(msgspec.structs.replace(ctx.caller, chosen_team=team)), "team"
    raise NotFound("You are not in that team. Choose another scope.")


def period(first: date | None, last: date | None) -> tuple[datetime | None, datetime | None]:
    """Turn two dates into a span of whole days in UTC, the last one included."""
    since = datetime.combine(first, time.min, UTC) if first else None
    return since, datetime.combine(last, time.max, UTC) if last else None


@functools.cache
def _fields(kind: type[msgspec.Struct]) -> dict[str, set[type]]:
    """Each field's name, and the types that it takes."""
    described = inspect.type_info(kind)
    assert isinstance(described, inspect.StructType)
    return {field.name: _types(field.type) for field in described.fields}


def _types(kind: inspect.Type) -> set[type]:
    if isinstance(kind, inspect.Metadata):
        return _types(kind.type)
    return set().union(*map(_types, kind.types)) if isinstance(kind, inspect.UnionType) else {type(kind)}


def _number(text: str) -> float | str:
    """Parse a number as people write it, such as `.5` or `030`, which JSON would refuse."""
    for parse in (int, float):
        with suppress(ValueError):
            return parse(text)
    return text


def _in_words(fault: str) -> str:
    if missing := re.search(r"missing required field `(\w+)`", fault):
        return f"The field “{words(missing[1]).lower()}” is empty. Fill it in."
    problem, _, path = fault.rpartition(" - at `$.")
    name, entry, _ = path.rstrip("`").partition("[")
    remedy = next(said.format(*found.groups()) for sign, said in _REMEDIES if (found := re.search(sign, problem)))
    return f"{'An entry of the' if entry else 'The'} field “{words(name).lower()}” {remedy}."
