"""What the chat and embedding clients share about OpenAI-compatible endpoints."""

import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any

from wellworn.sdk.network import proxy_for
from wellworn.version import VERSION

if TYPE_CHECKING:
    import openai

LONGEST_WAIT = 3600
# The statuses of a request that would be refused again.
REFUSED = (400, 413, 422)


def connect(url: str, key: str | None) -> "openai.AsyncOpenAI":
    """Text and key go to `url` alone, with nothing else. Callers set the deadline, and the job table retries."""
    import httpx2
    import openai

    # The library's own client would follow redirects, and send plain HTTP through HTTP_PROXY.
    http = httpx2.AsyncClient(transport=httpx2.AsyncHTTPTransport(proxy=proxy_for(url)))
    client = openai.AsyncOpenAI(base_url=url, api_key=key or "none", http_client=http, max_retries=0, timeout=None)
    # Its own headers describe this machine, and carry what OPENAI_* variables hold for another endpoint.
    ours = dict.fromkeys(["accept", "content-type"], "application/json")
    ours |= {"authorization": f"Bearer {client.api_key}", "user-agent": f"wellworn/{VERSION}"}
    headers: dict[str, Any] = ours | {name: ours.get(name.lower(), openai.omit) for name in client.default_headers}
    return client.with_options(default_headers=headers)


def asked_wait(error: "openai.APIStatusError") -> float:
    """The seconds that the answer asks for, or 0. Requests made sooner are refused too, and count against the limit."""
    after = error.response.headers.get("retry-after", "")
    waits = [0.0]
    with suppress(ValueError):
        waits.append(float(error.response.headers.get("retry-after-ms", "")) / 1000)
    with suppress(ValueError):
        waits.append(float(after))
    with suppress(ValueError, OverflowError):
        waits.append(parsedate_to_datetime(after).timestamp() - time.time())
    return min(max(waits), LONGEST_WAIT)
