"""The one place where errors become HTTP answers."""

from http import HTTPStatus
from typing import Any

import asyncpg
import structlog
from litestar import Request, Response
from litestar.exceptions import HTTPException

from wellworn_app import errors, limits
from wellworn_app.api.addresses import resource_metadata_url, runtime_of
from wellworn_app.db.database import driver_error, is_outage

MEDIA_TYPE = "application/problem+json"
_NEXT_STEP = {
    404: "There is no such route. /docs lists them.",
    405: "This route does not take that method. /docs lists what it takes.",
    413: limits.REQUEST_TOO_LARGE,
}

log = structlog.get_logger()


def explain(error: Exception, request_id: str | None) -> tuple[int, str]:
    """Map any error to an HTTP status and a message. Interfaces that render errors their own way start from these."""
    cause = driver_error(error)
    if isinstance(error, errors.Problem):
        return error.status, str(error)
    if isinstance(error, HTTPException) and error.status_code < 500:
        if isinstance(error.extra, list):
            if error.extra[0]["message"] == "'data'":
                return error.status_code, "The body is empty. Send a JSON object, as /docs describes."
            faults = "; ".join(f"{fault.get('key', 'body')}: {fault['message']}" for fault in error.extra[:5])
            return error.status_code, f"{faults[:1000]}."
        return error.status_code, _NEXT_STEP.get(error.status_code, error.detail)
    if isinstance(cause, asyncpg.DataError | asyncpg.ProgramLimitExceededError):
        log.debug("value refused", exc_info=error)
        return 400, "A number, time or name in the request is out of range. Check it and send it again."
    if isinstance(cause, asyncpg.UniqueViolationError | asyncpg.ForeignKeyViolationError):
        log.warning("conflict", request_id=request_id, exc_info=error)
        return 409, "Another request changed the same thing at the same moment. Send this one again."
    if is_outage(error):
        log.warning("database unavailable", request_id=request_id, error=type(cause).__name__)
        return 503, "The database is down, full or busy. Send the request again shortly, with the same Idempotency-Key."
    log.error("request failed", request_id=request_id, exc_info=error)
    return 500, f"The server failed. Its log has the cause under request id {request_id}."


def document(status: int, detail: str) -> dict[str, Any]:
    return {"title": HTTPStatus(status).phrase, "status": status, "detail": detail}


def retry_after(error: Exception, status: int) -> dict[str, str]:
    """The `Retry-After` header, for an error that a wait may mend."""
    seconds = error.retry_after if isinstance(error, errors.Throttled) else 2 if status == 503 else None
    return {} if seconds is None else {"Retry-After": str(seconds)}


def respond(request: Request[Any, Any, Any], error: Exception) -> Response[Any]:
    status, detail = explain(error, request.state.request_id)
    if detail == _NEXT_STEP[404] and runtime_of(request).local:
        detail = "A local server has no such route. Invitations, connected apps and single sign-on need a team server."
    headers = dict(error.headers or {}) if isinstance(error, HTTPException) else {}
    headers |= retry_after(error, status)
    if status == 401:
        invalid = 'error="invalid_token", ' if "authorization" in request.headers else ""
        headers["WWW-Authenticate"] = _challenge(request, invalid, "read write record")
    elif isinstance(error, errors.LacksAbility):
        headers["WWW-Authenticate"] = _challenge(request, 'error="insufficient_scope", ', error.ability)
    return Response(document(status, detail), status_code=status, media_type=MEDIA_TYPE, headers=headers)


def _challenge(request: Request[Any, Any, Any], error: str, scope: str) -> str:
    return f'Bearer {error}resource_metadata="{resource_metadata_url(request)}", scope="{scope}"'
