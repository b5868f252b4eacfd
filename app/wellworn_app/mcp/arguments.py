"""Reading a tool's arguments as models and their clients really send them."""

from contextlib import suppress
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import msgspec

_LEFT_OUT: tuple[object, ...] = (None, "", "null", "None", [], {})


def normalise(value: Any, kind: Any) -> Any:
    """Normalise a tool's arguments: decode nested JSON strings, and drop the blanks that stand for a field left out."""
    kind = _bare(kind)
    is_list, is_struct = get_origin(kind) is list, isinstance(kind, type) and issubclass(kind, msgspec.Struct)
    if isinstance(value, str) and (is_list or is_struct or get_origin(kind) is dict):
        with suppress(msgspec.DecodeError, RecursionError):
            value = msgspec.json.decode(value)
    if is_list and value not in _LEFT_OUT:
        return [normalise(item, get_args(kind)[0]) for item in (value if isinstance(value, list) else [value])]
    if is_struct and isinstance(value, dict):
        value = dict(value)
        for field in msgspec.structs.fields(kind):
            if field.encode_name in value:
                given = value[field.encode_name] = normalise(value[field.encode_name], field.type)
                if not field.required and given in _LEFT_OUT and not _fits(given, field.type):
                    del value[field.encode_name]
    return value


def _bare(kind: Any) -> Any:
    """The type without its constraints, and without `| None`."""
    if get_origin(kind) is Annotated:
        return _bare(get_args(kind)[0])
    others = [each for each in get_args(kind) if each not in (NoneType, msgspec.UnsetType)]
    return _bare(others[0]) if get_origin(kind) in (Union, UnionType) and len(others) == 1 else kind


def _fits(value: Any, kind: Any) -> bool:
    try:
        msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError:
        return False
    return True
