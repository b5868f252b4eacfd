"""Litestar ignores query parameters that it does not know, and the bounds on the types of those that it does."""

import functools
from typing import Any

import msgspec
from litestar.handlers import BaseRouteHandler
from litestar.params import QueryParameter

from wellworn_app.api.addresses import Connection
from wellworn_app.errors import Invalid


def check_parameters(connection: Connection, handler: BaseRouteHandler) -> None:
    for name, values in connection.query_params.dict().items():
        known = _known(handler)
        if name not in known:
            raise Invalid(f"Unknown parameter {name[:80]!r}. This route takes {', '.join(sorted(known))}.")
        kind, repeats = known[name]
        if len(values) > 1 and not repeats:
            raise Invalid(f"The parameter {name!r} is given more than once. Give one value.")
        try:
            msgspec.convert(values if repeats else values[0], kind, strict=False)
        except msgspec.ValidationError as error:
            raise Invalid(f"The parameter {name!r} is not valid: {str(error)[:200]}.") from None


@functools.cache
def _known(handler: BaseRouteHandler) -> dict[str, tuple[Any, bool]]:
    """Each parameter's type, and whether it may be repeated."""
    return {"org": (str, False), "team": (str, False)} | {
        field.kwarg_definition.name or name: (
            field.raw,
            any(each.is_non_string_sequence for each in (field, *field.inner_types)),
        )
        for name, field in handler.parsed_fn_signature.parameters.items()
        if isinstance(field.kwarg_definition, QueryParameter)
    }
