"""One request and its answer, with no network in it, so that the blocking and the async client share all of it."""

import json
import os
from collections.abc import Callable, Mapping
from typing import Any, Generic, NamedTuple, TypeVar
from urllib.parse import quote, urlencode

from wellworn.errors import NotConfigured, NotSignedIn, Refused, Unreachable, WellwornError, refusal
from wellworn.redaction import clean
from wellworn.settings import Settings, home
from wellworn.tokens import PostOAuth, bearer_token
from wellworn.version import VERSION

T = TypeVar("T")

_BUSY = (429, 502, 503, 504)
_LONGEST_PAUSE = 5.0
_NO_SERVER = "No server is set: start one with `wellworn serve --local`, or sign in with `wellworn login URL`."
_LOCAL_IS_STOPPED = (
    "Your local server is not running: start it with `wellworn serve --local`, "
    "or with `wellworn service install` to keep it running."
)


class Call(NamedTuple, Generic[T]):
    """A request whose answer is a `T`."""

    method: str
    path: str
    json: object = None
    params: Mapping[str, object] | None = None
    headers: Mapping[str, str] | None = None
    idempotency_key: str | None = None
    content: bytes | None = None
    raw: bool = False
    then: Callable[[Any], T] | None = None


class Reply(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes


class Target:
    """Which server is asked, as whom, and how patiently."""

    def __init__(
        self,
        url: str | None = None,
        *,
        token: str | None = None,
        org: str | None = None,
        team: str | None = None,
        timeout: float = 30,
        retries: int = 2,
    ) -> None:
        self.settings = Settings(url)
        if self.settings.url is None:
            raise NotConfigured(_LOCAL_IS_STOPPED if _has_stopped_server() else _NO_SERVER)
        self.url = self.settings.url
        self.token = token
        # A saved org goes with the saved sign-in, not with a key that the caller brings.
        self.org = org or (None if token else self.settings.org)
        self.team = team
        self.timeout = timeout
        self.retries = retries
        self.server_version: str | None = None
        self.server_database: str | None = None


class Blocking(Target):
    """Marks the client whose methods block. Types tell the two clients apart by this, without importing either."""


class Asynchronous(Target):
    """Marks the client whose methods return a coroutine."""


class Exchange:
    """A call on its way. Every attempt carries the same Idempotency-Key, so that trying again is safe."""

    def __init__(self, target: Target, call: Call[Any], post_oauth: PostOAuth) -> None:
        if not call.path.startswith("/"):
            raise WellwornError(f"A path begins with a slash, like /v1/status; this one is {call.path!r}.")
        self.target, self.call, self.post_oauth = target, call, post_oauth
        self.method = call.method.upper()
        self.body = call.content if call.json is None else encode(call.json)
        self.key = call.idempotency_key or os.urandom(16).hex()
        self.token: str | None = None
        self.rejected: str | None = None
        self.failures = 0

    @property
    def path(self) -> str:
        chosen = {"org": self.target.org, "team": self.target.team} if self.call.path.startswith("/v1/") else {}
        params = {**chosen, **(self.call.params or {})}
        query = urlencode({name: _parameter(value) for name, value in params.items() if value is not None}, doseq=True)
        return self.call.path + (f"{'&' if '?' in self.call.path else '?'}{query}" if query else "")

    def headers(self) -> dict[str, str]:
        """Build the request's headers. This may block, to renew a sign-in."""
        headers = {"User-Agent": f"wellworn/{VERSION}", "Accept": "application/json"}
        if self.method not in ("GET", "HEAD"):
            headers["Idempotency-Key"] = self.key
        if self.call.json is not None:
            headers["Content-Type"] = "application/json"
        self.token = self.target.token or bearer_token(self.target.settings, self.post_oauth, self.rejected)
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        headers.update(self.call.headers or {})
        for name, value in headers.items():
            # The HTTP libraries would put the value, perhaps a token, in their own error.
            if not (value.isascii() and value.isprintable()):
                raise WellwornError(f"The {name} header cannot hold line ends or letters beyond ASCII.")
        return headers

    def answer(self, reply: Reply) -> Any:
        self.target.server_version = reply.headers.get("wellworn-version")
        self.target.server_database = reply.headers.get("wellworn-database")
        if 300 <= reply.status < 400:
            # Following it would take the token to a server that did not issue it.
            moved = reply.headers.get("location", "elsewhere")
            raise Unreachable(f"{self.target.url} redirects to {moved}: name the server by its final address.")
        if reply.status < 300 and (self.call.raw or not reply.body):
            return reply.body if self.call.raw else None
        try:
            answer = json.loads(reply.body)
        except ValueError:
            answer = None
            if reply.status < 300:
                raise Unreachable(f"{self.target.url} does not answer as Wellworn does: check the address.") from None
        if reply.status < 300:
            return self.call.then(answer) if self.call.then else answer
        problem = answer if isinstance(answer, dict) else {}
        said = problem.get("detail") or problem.get("title") or problem.get("error_description")
        error = refusal(reply.status, str(said or f"{self.target.url} answered with status {reply.status}."), problem)
        if reply.headers.get("retry-after", "").isdecimal():
            error.retry_after = int(reply.headers["retry-after"])
        raise error

    def pause_after(self, error: Exception) -> float:
        """Seconds to wait before the next attempt; raises the error to report when there is none."""
        if isinstance(error, NotSignedIn) and self.renewable and not self.rejected and self.token:
            self.rejected = self.token
            return 0
        self.failures += 1
        pause = min(0.05 * 2.0**self.failures, _LONGEST_PAUSE)
        if isinstance(error, Refused):
            pause = max(pause, error.retry_after or 0)
        passing = isinstance(error, ConnectionError) or (isinstance(error, Refused) and error.status in _BUSY)
        if passing and self.failures <= self.target.retries and pause <= _LONGEST_PAUSE:
            return pause
        if isinstance(error, WellwornError):
            raise error
        if isinstance(error, TimeoutError):
            raise Unreachable(f"{self.target.url} did not answer within {self.target.timeout:g} s.") from error
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        if "CERTIFICATE" in cause.upper():
            hint = "renew it, or name its authority's file in SSL_CERT_FILE"
            raise Unreachable(f"The certificate of {self.target.url} is not trusted ({cause}): {hint}.") from error
        raise Unreachable(f"Cannot reach {self.target.url} ({cause}): check that the server is running.") from error

    @property
    def renewable(self) -> bool:
        settings = self.target.settings
        return not (self.target.token or settings.env_token) and "refresh_token" in settings.sign_in


def _has_stopped_server() -> bool:
    """Whether a local server ran here and has stopped: it leaves its lock file, and takes its address away."""
    return (home() / "serve.lock").exists() and not (home() / "server-url").exists()


def segment(value: object) -> str:
    """Quote a value as one segment of a URL's path."""
    if str(value).strip() in ("", ".", ".."):
        raise WellwornError(f"{value!r} is not an id or a name.")
    return quote(clean(str(value)), safe="")


def encode(value: object) -> bytes:
    try:
        return clean(json.dumps(value, ensure_ascii=False, allow_nan=False, default=_text)).encode()
    except (TypeError, ValueError) as error:
        raise WellwornError(f"This cannot be sent as JSON: {error}.") from error


def _text(value: object) -> str:
    if hasattr(value, "isoformat"):
        return str(value.isoformat())
    if type(value).__name__ == "UUID":
        return str(value)
    raise TypeError(f"it holds a {type(value).__name__}")


def _parameter(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return clean(value)
    return _text(value) if hasattr(value, "isoformat") else value
