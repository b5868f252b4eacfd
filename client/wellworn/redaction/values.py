"""Tells a secret from what else may follow its label: a variable, a placeholder, code, or the rest of a sentence."""

from __future__ import annotations

import re

from wellworn.redaction.labels import PASSWORDS

REDACTED = "[redacted]"

# Each of these is matched against a whole value.
STAND_IN = (
    r"\$[A-Z_][A-Z0-9_]*|\$[a-z_]+(?:[A-Z][a-z]+)*|\$env:\w+|\$[{(].*|[#@]?\{.*|<.*|%\(?\w*\)?[s%]|[*xX.…•]+|\[redacted|\[\w+\]+"
    r"|[\w/+-]{0,24}(?:\.\.+|…|xxxx+)[\w/+=]{0,12}|-----BEGIN .*"
    r"|[A-Z]+(?:_[A-Z]+)+|(?:[A-Z]+-)+(?:TOKEN|SECRET|KEY|VALUE)|[a-z]+(?:\.[A-Za-z_]++\d?+[A-Z_]*+){2,}!?"
    r"|.*(?:\$\{\w+\}|<[a-z]+(?:[ _-][a-z]+)+>).*|@\w+\.\w+\(.*|\$\w+->.*|%[a-z][\w.:()]+%"
    # A form's rules for the field, as in `required|min:8`.
    r"|(?:required|nullable|sometimes|string)\|.*|(?:min|max):\d+(?:\|.*)?"
    # What follows a prompt's closing quote, as in `ask("Password: ", hidden)`.
    r"|[,)]? .*|\)[,;:.)]*"
)
PLACEHOLDER = (
    r"(?ai)pass(?:word)?\]?|your[a-z _.-]*|your-[\w-]*|(?:some|example|insert|replace|enter)[ _-][a-z _-]*"
    r"|(?:the[_-]|hashed|some|example|sample|dummy|fake|placeholder)[a-z_-]*(?:pass|password|secret|token|key)"
    r"|[a-z_-]*(?:password|secret|token|key)[_-]from[_-][a-z_-]+"
    r"|[a-z _-]*[ _-](?:here|client[_-]secret)"
    r"|(?:(?:an?|the|new|old|current|user|client|oauth|api|access|refresh|auth|session|token)[ _-]?){1,3}"
    r"(?:password|secret|token|key)"
)
CODE = (
    r"(?:\w+::)?[\w.]*[(\[].*|&?[\w.]+\{|[a-z_]+(?:[A-Z][a-z]+)*(?:\??\.[A-Za-z_]+)+!?"
    r"|(?i:\w+_(?:password|secret|token|key)|passwd|token)|OAuth\w+"
)
PATH = r"(?:~|\.\.?)?(?:/[a-z_.-]+)+/?|--.*|[a-z]+://.*|unix:/.*|/[a-z]+:[a-z]+|\d{2,5}:\d{2,5}"
# What has digits or signs among its letters and is still no password: a file, an address, an amount, an algorithm.
NAME = (
    r"(?:[\w.~-]*/)*[\w-]+(?:\.[a-z]{1,5})+(?:[:#].*)?|(?:[a-z_.~-]*/)+[a-z0-9_./#-]*|0x\w{1,8}:?|password\d\*?|[\w.+-]+@[a-z-]+(?:\.[a-z]+)+"
    r"|[a-z-]+:\d+(?:\.\d+)*(?:-[a-z]+)?|[\d.:+-]+(?:/?[a-z-]{1,12}|[A-Z]{1,3})?|(?ai:(?:[a-z]+4?[-_]){0,2}"
    r"(?:sha|md|aes|rsa|[hrep]s|ed|utf|base|oauth|argon|pbkdf|pkcs|rfc|iso|tls|http|fido|saml|u?int|v|x)"
    r"[-#/]?v?\d[\d.]{0,5}[a-z]{0,2}(?:[-_/][a-z]+\d{0,3}){0,3})"
)
CHAR = r"[A-Za-z0-9!@#$%^&*+_-]"
# What only a password looks like: both cases, and then a sign and a digit, or no order, or words and a number.
STRONG = (
    rf"(?={CHAR}{{0,64}}?[a-z])(?={CHAR}{{0,64}}?[A-Z])"
    rf"(?=(?={CHAR}{{0,64}}?\d){CHAR}{{0,64}}?[A-Za-z0-9]"
    rf"(?:[!@^+]|&(?!#)|%(?![23][\dA-F])|#(?![A-Z][a-z]{{3}})|\*(?!\*))"
    rf"|{CHAR}{{0,64}}?(?:\d[A-Za-z]{{1,9}}+\d{{1,3}}+[A-Za-z]|(?:[a-z]{{1,2}}+[A-Z\d]{{1,4}}+){{4}})"
    rf"|[a-z]{{1,20}}+-[A-Z][a-z]{{1,20}}+-\d\d){CHAR}{{8,64}}+"
)
LINE_END = r"(?s)[\r\n\\].?| [ #]|</|"
NOT_VALUES = {
    *(
        "none",
        "null",
        "nil",
        "undefined",
        "true",
        "false",
        "yes",
        "no",
        "required",
        "optional",
        "await",
        "lambda:",
        "new",
    ),
    *("str", "string", "bytes", "int", "bool", "boolean", "text", "secretstr", "password", "hidden", "empty", "0", "1"),
}
# These are searched for.
MIXED = r"[A-Za-z][^A-Za-z\d]?\d|\d[^A-Za-z\d]?[A-Za-z]|[A-Za-z][!@#$%^&*+~]+[A-Za-z]|(?:[a-z]{1,2}[A-Z]{1,4}){3}"
UNLIKE_A_NAME = r"[a-z\d][!@#$%^&*]|[a-z][_-]?\d{2}|\d[A-Z]|\d[a-z]{1,9}[A-Z\d]|[a-z][A-Z]{1,4}[a-z]?[A-Z\d]"
PROSE = (
    r"(?ai)(?<![^ ])(?<!-\w )(?:an?|the|and|or|not|is|are|be|to|on|in|of|for|as|at|if|it|with|when|that"
    r"|use|must|flag|option)(?=[.,]?(?![^ ]))"
)
MESSAGE = rf"(?<![^ ])(?i:{'|'.join(PASSWORDS)})s?(?![^ .])|[a-z] [a-z]{{1,20}}[.?](?![^ ])"


def always(match: re.Match[str]) -> bool:
    return True


def is_literal(match: re.Match[str]) -> bool:
    """Whether a value is literal text, and not a variable, a template's slot or a mask."""
    return _is_literal(match["secret"])


def is_random(match: re.Match[str]) -> bool:
    """Whether a value looks random. It tells `sk-` and a key from `sk-learn-compatible-estimators`."""
    value = match["secret"]
    mixed = not value.islower() and (_has_digit(value) or (len(value) >= 40 and not value.isupper()))
    return mixed or any(len(run) >= 16 for run in re.split("[-_.]", value))


def is_generated(match: re.Match[str]) -> bool:
    """Whether a value has digits among letters of both cases, which a hash, an id and a name seldom have."""
    runs = re.split("[-_/=]", match["secret"])
    return any(
        len(run) >= 12 and not run.islower() and not run.isupper() and len(re.findall(r"\d\D", run)) > 1 for run in runs
    )


def is_assigned_password(match: re.Match[str]) -> bool:
    value = match["secret"]
    if not could_be_password(value):
        return False
    if match["quote"]:
        return not (re.search(MESSAGE, value) if " " in value else "://" in value)
    if value.endswith(("(", "[")) or re.fullmatch(PATH, value):
        return False
    if match["sign"] == "=" and match[0][:3].isupper():
        return True  # An environment variable, whose value is never code.
    if re.fullmatch(CODE, value):
        return False
    if match["sign"] in ("=", ":-") or looks_like_password(value):
        return True
    # A plain word or number is a password in a file, where it ends the line, and the start of a sentence elsewhere.
    ends_line = re.fullmatch(LINE_END, match.string[match.end() : match.end() + 2])
    return len(value) > 3 and bool(ends_line) and not value.endswith((".", "?", ":"))


def is_assigned_short_password(match: re.Match[str]) -> bool:
    """Whether the value of `pass` is a password. After `pass` may come a count, a file, or a list of tests."""
    value = match["secret"]
    if len(value) < 6 or re.fullmatch(NAME, value) or re.fullmatch(CODE, value):
        return False
    return is_assigned_password(match) and (match[0][0] in "_.-" or looks_like_password(value))


def is_assigned_key(match: re.Match[str]) -> bool:
    """Whether the value of a key or token is a secret.

    Parsers and caches speak of tokens and keys too, so the value has to look like a credential.
    """
    value = match["secret"]
    if len(value) < 8 or " " in value or re.fullmatch(PATH, value) or not is_assigned_password(match):
        return False
    in_environment = match[0][:2].isupper()
    if not (in_environment or match["quote"]) and re.fullmatch("[a-z]+(?:_[a-z]+)+", value):
        return False
    return in_environment or _has_digit(value) or len(value) >= (12 if match["quote"] or match["sign"] == "=" else 16)


def is_nearby_password(match: re.Match[str]) -> bool:
    return looks_like_password(match["secret"])


def is_distant_password(match: re.Match[str]) -> bool:
    """Whether a value far from its label is a password.

    With only a hint of what it is, it has to mix cases or hold a sign, as names with a number seldom do.
    """
    value = match["secret"]
    return looks_like_password(value) and bool(re.search(UNLIKE_A_NAME, value))


def is_strong(match: re.Match[str]) -> bool:
    """With no label at all, it has to look like nothing else."""
    return looks_like_password(match["secret"]) and bool(re.fullmatch(STRONG, match["secret"]))


def is_nearby_key(match: re.Match[str]) -> bool:
    return looks_like_key(match["secret"])


def is_argument(match: re.Match[str]) -> bool:
    """Whether a flag's value is a password.

    A plain word after a password's flag is the password in a command, but not in a sentence about the flag.
    """
    value, text, start = match["secret"], match.string, match.start("secret")
    if looks_like_password(value):
        return True
    if not could_be_password(value) or re.fullmatch(PATH, value):
        return False
    before = text[max(start - 60, 0) : start].rpartition("\n")[2].rpartition("`")[2]
    if before.endswith(("'", '"')):
        return True
    after = text[start : match.end() + 30].partition("\n")[0].partition("`")[0]
    return len(value) > 3 and not value.endswith((".", ",", ":")) and not re.search(PROSE, before + after)


def could_be_password(value: str) -> bool:
    return _is_literal(value) and value.lower() not in NOT_VALUES and any(map(str.isalnum, value))


def looks_like_password(value: str) -> bool:
    """Whether a value is so unlike any word or name that a label nearby is enough."""
    if not 6 <= len(value) <= 4096 or " " in value or not re.search(MIXED, value) or not _is_literal(value):
        return False
    return len(value) > 256 or not any(re.fullmatch(shape, value) for shape in (NAME, PATH, CODE))


def looks_like_key(value: str) -> bool:
    return len(value) >= 12 and len(re.findall(r"\d\D", value)) > 1 and looks_like_password(value)


def _is_literal(value: str) -> bool:
    return REDACTED not in value and not re.fullmatch(STAND_IN, value) and not re.fullmatch(PLACEHOLDER, value)


def _has_digit(value: str) -> bool:
    return any(map(str.isdecimal, value))
