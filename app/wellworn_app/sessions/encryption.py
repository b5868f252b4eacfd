"""A session's text, on its way to and from the database."""

from uuid import UUID

from wellworn.fence import strip_served
from wellworn.redaction import redact
from wellworn_app import limits
from wellworn_app.context import Tx
from wellworn_app.errors import TooLarge


def captured(text: str | None) -> str | None:
    """Redact a text, and strip what we served, which must not be learned back."""
    return text and redact(strip_served(text))


async def seal(tx: Tx, session_id: UUID, text: str | None) -> bytes | None:
    if text and len(text.encode(errors="replace")) > limits.EPISODE_BYTES:
        raise TooLarge("A session's task, outcome and reason each hold at most 1 MB. Shorten it.")
    text = await tx.compute(captured, text, chars=len(text or ""))
    return tx.runtime.sealer.seal(text.encode(), session_id.bytes) if text else None


def unseal(tx: Tx, session_id: UUID, sealed: bytes | None) -> str | None:
    return tx.runtime.sealer.open(sealed, session_id.bytes).decode() if sealed else None
