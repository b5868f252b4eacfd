"""The saved sign-in's bearer token, renewed when it is about to expire or has been rejected."""

import os
import time
from typing import Any, Protocol

from wellworn.errors import NotSignedIn, Refused, WellwornError
from wellworn.settings import Settings, update

CLIENT_ID = "wellworn-cli"
_EARLY = 120


class PostOAuth(Protocol):
    """Sends a form to an OAuth endpoint. It is passed in, since the client that sends it imports this module."""

    def __call__(self, url: str, endpoint: str, **form: str) -> Any: ...


def bearer_token(settings: Settings, post: PostOAuth, rejected: str | None = None) -> str | None:
    """The token to send. Asked before each request, and once more with the `rejected` token after a 401."""
    if settings.env_token or not settings.url or not _due(settings.sign_in, rejected):
        return settings.token
    url = settings.url

    def begin(saved: dict[str, Any]) -> None:
        # Saved first: if the answer is lost, or this process is killed, the server knows the next try as the same one.
        if _due(sign_in := saved.get("servers", {}).get(url, {}), rejected):
            sign_in.setdefault("attempt", os.urandom(16).hex())

    def renew(saved: dict[str, Any]) -> None:
        # Another process may have renewed it while we waited for the lock; sending the old token would end the grant.
        sign_in = saved.get("servers", {}).get(url, {})
        if _due(sign_in, rejected):
            _renew(post, url, sign_in, rejected)
        settings.sign_in, settings.token = sign_in, sign_in.get("token")

    update(begin)
    update(renew)
    if not settings.token:
        raise NotSignedIn(f"Your sign-in to {url} has ended: run `wellworn login`.", 401)
    return settings.token


def as_saved(issued: dict[str, Any]) -> dict[str, Any]:
    return {
        "org": issued["org"],
        "token": issued["access_token"],
        "refresh_token": issued["refresh_token"],
        "expires_at": int(time.time() + issued["expires_in"]),
    }


def _due(sign_in: dict[str, Any], rejected: str | None) -> bool:
    stale = sign_in.get("token") == rejected or sign_in.get("expires_at", 0) < time.time() + _EARLY
    return "refresh_token" in sign_in and stale


def _renew(post: PostOAuth, url: str, sign_in: dict[str, Any], rejected: str | None) -> None:
    proof = {"refresh_token": sign_in["refresh_token"], "attempt": sign_in.get("attempt", "")}
    try:
        sign_in |= as_saved(post(url, "token", grant_type="refresh_token", **proof))
        sign_in.pop("attempt", None)
    except WellwornError as error:
        if isinstance(error, Refused) and error.problem.get("error") == "invalid_grant":
            for field in ("token", "refresh_token", "expires_at", "attempt"):
                sign_in.pop(field, None)
        elif sign_in.get("token") == rejected or sign_in.get("expires_at", 0) < time.time():
            raise
