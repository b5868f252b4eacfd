"""What the chat and embedding clients share about OpenAI-compatible endpoints."""

import json
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any, Literal, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from wellworn.sdk.network import proxy_for
from wellworn.version import VERSION

if TYPE_CHECKING:
    import httpx2
    import openai

LONGEST_WAIT = 3600

Cause = Literal["refused", "too_long", "key_refused", "not_found", "out_of_credit", "rate_limited", "unavailable"]

_CAUSES: dict[int, Cause] = {
    400: "refused",
    401: "key_refused",
    402: "out_of_credit",
    403: "key_refused",
    404: "not_found",
    413: "too_long",
    422: "refused",
    429: "rate_limited",
}
# What the status hides: Anthropic answers 400 for no credit, OpenAI 429 and others 403; Gemini 400 for a bad key.
_SAID: list[tuple[Cause, Cause, re.Pattern[str]]] = [
    ("refused", "out_of_credit", re.compile("(?i)credit balance|api usage limits|budget_exceeded")),
    ("key_refused", "out_of_credit", re.compile(r"(?i)\bcredits?\b|(?:key|spending) limit")),
    ("refused", "key_refused", re.compile("(?i)api.key.(?:not valid|invalid|expired)|(?:valid|incorrect) api key")),
    ("refused", "too_long", re.compile("context|too long|number of tokens", re.IGNORECASE)),
    ("rate_limited", "out_of_credit", re.compile("insufficient_quota|billing_not_active")),
]
# Gemini's google.rpc.RetryInfo.
_RETRY_DELAY = re.compile(r'"retryDelay": *"(\d+(?:\.\d+)?)s"')


class Fault(NamedTuple):
    """An error that an endpoint answered, without its words: they may quote the prompt."""

    cause: Cause
    status: int
    wait: float
    """The seconds that it asks for, or 0. Requests made sooner are refused too, and count against the limit."""


def connect(url: str, key: str | None) -> "openai.AsyncOpenAI":
    """Create a client that sends text and key to `url` alone. Callers set the deadline, and the job table retries."""
    import httpx2
    import openai

    # The library's own client would follow redirects, and send plain HTTP through HTTP_PROXY.
    http = httpx2.AsyncClient(transport=httpx2.AsyncHTTPTransport(proxy=proxy_for(url)))
    # Azure hands out a whole request's address, with `?api-version=`.
    parts = urlsplit(url)
    path, query = re.sub("/(?:chat/completions|embeddings)/?$", "", parts.path), dict(parse_qsl(parts.query))
    client = openai.AsyncOpenAI(
        base_url=parts._replace(path=path, query="").geturl(),
        default_query=query,
        api_key=key or "none",
        http_client=http,
        max_retries=0,
        timeout=None,
    )
    # Its own headers describe this machine, and carry what OPENAI_* variables hold for another endpoint.
    ours = dict.fromkeys(["accept", "content-type"], "application/json")
    ours |= {"authorization": f"Bearer {client.api_key}", "user-agent": f"wellworn/{VERSION}"}
    if "api-version" in query:
        ours["api-key"] = client.api_key
    headers: dict[str, Any] = ours | {name: ours.get(name.lower(), openai.omit) for name in client.default_headers}
    return client.with_options(default_headers=headers)


def fault_in(response: "httpx2.Response") -> Fault | None:
    status = _status_in_body(response.content) if response.is_success else response.status_code
    if status is None:
        return None
    cause = _CAUSES.get(status, "unavailable")
    cause = next((meant for given, meant, said in _SAID if given == cause and said.search(response.text)), cause)
    return Fault(cause, status, _asked_wait(response))


def _status_in_body(body: bytes) -> int | None:
    """The error status inside a 200 response, if any.

    OpenRouter answers 200 once a model has begun, and puts a later error in the body or in its choice.
    """
    if b'"error"' in body:
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            answer = json.loads(body)
            code = (answer.get("error") or answer["choices"][0]["error"])["code"]
            return 429 if "rate_limit" in str(code) else int(code)
    return None


def _asked_wait(response: "httpx2.Response") -> float:
    after = response.headers.get("retry-after", "")
    waits = [0.0, *map(float, _RETRY_DELAY.findall(response.text))]
    with suppress(ValueError):
        waits.append(float(response.headers.get("retry-after-ms", "")) / 1000)
    with suppress(ValueError):
        waits.append(float(after))
    with suppress(ValueError, OverflowError):
        waits.append(parsedate_to_datetime(after).timestamp() - time.time())
    return min(max(waits), LONGEST_WAIT)
