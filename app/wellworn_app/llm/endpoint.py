"""What the chat and embedding clients share about OpenAI-compatible endpoints."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import openai

LONGEST_WAIT = 3600


def connect(url: str, key: str | None) -> "openai.AsyncOpenAI":
    """Callers set the deadline, and the job table does the retrying."""
    import openai

    return openai.AsyncOpenAI(
        base_url=url,
        # Left out, these would be read from OPENAI_* variables and sent to whatever endpoint this is.
        api_key=key or "none",
        default_headers={"OpenAI-Organization": openai.omit, "OpenAI-Project": openai.omit},  # type: ignore[dict-item]
        max_retries=0,
        timeout=None,
    )


def asked_wait(error: "openai.APIStatusError") -> int:
    """The seconds that Retry-After names, or 0. Requests made sooner are refused too, and count against the limit."""
    seconds = error.response.headers.get("retry-after", "").partition(".")[0]
    return min(int(seconds), LONGEST_WAIT) if seconds.isdecimal() else 0
