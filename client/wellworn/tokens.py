"""The bearer token now."""

from wellworn.settings import Settings


def bearer_token(settings: Settings, rejected: str | None = None) -> str | None:
    """Asked before each request, and once more with the `rejected` token after a 401."""
    return settings.token
