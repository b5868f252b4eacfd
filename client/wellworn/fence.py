"""Served memory is fenced, so that it reads as data and is never learned back."""

import re

OPEN, CLOSE = "<wellworn-memory>", "</wellworn-memory>"

_FORGED = re.compile(r"<(?=[\s/]{0,16}wellworn-memory)", re.IGNORECASE)
# Some agents escape angle brackets in hook output. A block that was cut short runs to the end of the text.
_SERVED = re.compile(r"(?:<|&lt;)wellworn-memory(?:>|&gt;).*?(?:(?:<|&lt;)/wellworn-memory(?:>|&gt;)|\Z)", re.DOTALL)


def fence(text: str) -> str:
    """Wrap served text; nothing inside can close the fence."""
    return f"{OPEN}\n{_FORGED.sub('‹', text)}\n{CLOSE}" if text else ""


def strip_served(text: str) -> str:
    return _SERVED.sub("", text)
