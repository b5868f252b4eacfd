"""The stated limits, and the bounded types that requests share."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

MB = 1024 * 1024
EPISODE_BYTES = MB
REQUEST_BYTES = 16 * MB
TRACE_BYTES = 2 * MB
TRANSCRIPT_BYTES = 32 * MB
CONTEXT_BYTES = 9_000
QUERY_CHARS = 8_000
BATCH_EPISODES = 1_000
JSON_DEPTH = 64
JSON_VALUES = 500_000
REQUEST_TOO_LARGE = f"A request holds at most {REQUEST_BYTES // MB} MB. Send it in parts."

Label = Annotated[str, Meta(min_length=1, max_length=200)]
Key = Annotated[str, Meta(min_length=1, max_length=400)]
Time = Annotated[datetime, Meta(tz=True)]


class Input(Struct, forbid_unknown_fields=True):
    """What a caller sends. A misspelt field is refused, because ignoring one could widen a scope."""
