"""Names of orgs, teams and people, each in the one spelling that is stored."""

import re

from wellworn_app.errors import Invalid


def slug(name: str) -> str:
    name = name.strip().lower()
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,62}", name):
        raise Invalid(f"{name[:80]!r} is not a usable name. Use up to 63 letters, digits, dots, dashes or underscores.")
    return name


def email(address: str) -> str:
    address = address.strip().lower()
    if len(address) > 254 or not re.fullmatch(r"[^@\s<>,;\"]+@[^@\s<>,;\"]+", address) or not address.isprintable():
        raise Invalid(f"{address[:80]!r} is not an email address. Write it like kim@example.com.")
    return address
