"""Reading requests and answering errors in the protocol's way."""

import re
from typing import Any, TypeVar

import msgspec
from litestar import Request, Response

from wellworn_app.amp.identity import MissingAgentId
from wellworn_app.api import problems
from wellworn_app.cells.schemas import CellTooLarge, InvalidTransition
from wellworn_app.errors import Forbidden, Invalid, Throttled

T = TypeVar("T")


class AdminDisabled(Forbidden):
    pass


class Malformed(Invalid):
    def __init__(self, message: str, location: list[str | int], kind: str, given: object) -> None:
        super().__init__(f"{'.'.join(map(str, location))}: {message}")
        self.fault = {"type": kind, "loc": location, "msg": message, "input": given}


_CODE_BY_ERROR: dict[type[Exception], str] = {
    MissingAgentId: "MISSING_AGENT_ID",
    AdminDisabled: "ADMIN_DISABLED",
    InvalidTransition: "INVALID_TRANSITION",
    CellTooLarge: "CELL_TOO_LARGE",
}
_CODE_BY_STATUS = {
    401: "UNAUTHENTICATED",
    403: "ACCESS_DENIED",
    404: "NOT_FOUND",
    405: "METHOD_NOT_ALLOWED",
    409: "CONFLICT",
    413: "CELL_TOO_LARGE",
    422: "VALIDATION_ERROR",
    429: "RATE_LIMITED",
    503: "UNAVAILABLE",
}


def parsed(given: Any, shape: type[T], where: str) -> T:
    try:
        return msgspec.convert(given, shape, strict=False)
    except msgspec.ValidationError as error:
        message, _, path = str(error).partition(" - at `$")
    location: list[str | int] = [name or int(index) for name, index in re.findall(r"\.(\w+)|\[(\d+)\]", path)]
    for step in location:
        given = given[step]
    missing = re.fullmatch(r"Object missing required field `(\w+)`", message)
    shown = given if len(msgspec.json.encode(given)) <= 1000 else None
    if missing:
        raise Malformed("Field required", [where, *location, missing[1]], "missing", shown)
    raise Malformed(message, [where, *location], "value_error", shown)


def respond(request: Request[Any, Any, Any], error: Exception) -> Response[Any]:
    status, message = problems.explain(error, request.state.request_id)
    details: dict[str, Any] = {}
    if status == 400:
        fault = error if isinstance(error, Malformed) else Malformed(message, ["body"], "value_error", None)
        status, details = 422, {"errors": [fault.fault]}
    elif isinstance(error, Throttled):
        details = {"retry_after_seconds": error.retry_after}
    code = _CODE_BY_ERROR.get(type(error)) or _CODE_BY_STATUS.get(status, "INTERNAL_ERROR")
    body = {"error": {"code": code, "message": message, "details": details}}
    return Response(body, status_code=status, headers=problems.retry_after(error, status))
