"""Validation of OAuth redirect URIs."""

import re
from urllib.parse import urlsplit

# A browser would run or read these itself, or send them in the clear. Any other scheme opens an installed app.
_NOT_APPS = {"javascript", "vbscript", "data", "blob", "file", "filesystem", "about", "view-source", "jar", "intent"}
_NOT_APPS |= {"ftp", "ws", "wss", "mailto"}
_URI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:[A-Za-z0-9._~:/?@!$&'()*+,;=%\[\]-]{1,1000}")
_LOOPBACK = re.compile(r"(http://(?:localhost|127\.0\.0\.1|\[::1\]))(?::\d{1,5})?(/[^?]*)?(\?.*)?")


def is_allowed(uri: str) -> bool:
    if not _URI.fullmatch(uri):
        return False
    try:
        parts = urlsplit(uri)
        _ = parts.port
    except ValueError:
        return False
    if parts.scheme == "http":
        return is_loopback(uri)
    return "@" not in parts.netloc and parts.scheme not in _NOT_APPS and bool(parts.scheme != "https" or parts.hostname)


def is_loopback(uri: str) -> bool:
    return bool(_LOOPBACK.fullmatch(uri))


def matches(registered: str, asked: str) -> bool:
    """Whether a redirect URI is a registered one. On loopback the port may differ (RFC 8252, 7.3)."""
    return is_allowed(asked) and _without_port(registered) == _without_port(asked)


def destination(uri: str) -> str:
    """The host or scheme of a redirect URI, for the consent page. Unlike a client's name, it cannot be forged."""
    parts = urlsplit(uri)
    return str(parts.hostname) if parts.scheme in ("http", "https") else f"{parts.scheme}:"


def _without_port(uri: str) -> str:
    found = _LOOPBACK.fullmatch(uri)
    return f"{found[1]}{found[2] or '/'}{found[3] or ''}" if found else uri
