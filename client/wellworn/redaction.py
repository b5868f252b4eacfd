"""Removes secrets from text, for client and server alike.

A rule is tried only where one of its hints occurs, and compiled only then: hooks start fast, and a long text costs
little more than the search for the hints. A pattern that can fail reads a bounded stretch, so time is linear.

After a change, `python -m web.redaction_rules` carries the patterns over to JavaScript. The functions have twins in
`web/extension/redaction.js`, and a test holds the two to the same output.
"""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

REDACTED = "[redacted]"


def clean(text: str) -> str:
    """Replace NUL and half characters, which PostgreSQL and JSON encoders refuse."""
    if not text.isascii():
        text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return text.replace("\0", "\ufffd")


def redact(text: str) -> str:
    """`text`, cleaned, with each secret replaced by `[redacted]`. Redacting again changes nothing."""
    text = clean(text)
    while (shorter := _without_secrets(text)) != text:
        text = shorter
    return text


def redact_values(value: object) -> object:
    """A JSON value with every string in it redacted."""
    if isinstance(value, dict):
        return {key: REDACTED if _names_secret(key, item) else redact_values(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [redact_values(item) for item in value]
    return redact(value) if isinstance(value, str) else value


def _names_secret(key: object, value: object) -> bool:
    """Some values are known as secrets only by their field, as in `{"password": "…"}`."""
    if not isinstance(value, str) or not re.search(SECRET_FIELD, str(key)):
        return False
    return redact(f'"{key}": "{value[:256]}"').endswith(f'{REDACTED}"') and not redact(value[:256]).endswith(REDACTED)


def _without_secrets(text: str) -> str:
    pieces, done = [], 0
    for start, end in sorted(_secrets(text)):
        if start >= done:
            pieces += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _secrets(text: str) -> Iterator[tuple[int, int]]:
    # Unlike str.lower, this keeps every position.
    lowered = text.encode("ascii", "replace").lower().decode()
    if "@tcp(" in lowered or "@unix(" in lowered:  # The one hint that follows its secret.
        yield from (match.span("secret") for match in re.finditer(GO_DSN, text) if _is_literal(match))
    for hints, pattern, is_secret in RULES:
        for hint in hints:
            if hint not in lowered:
                continue
            match_at, at = re.compile(pattern).match, 0
            while (at := lowered.find(hint, at)) >= 0:
                match = match_at(text, at)
                if match and is_secret(match):
                    yield match.span("secret")
                    at = match.end()
                else:
                    # The end of a harmless value may name a secret: `token = read(token="…")`.
                    at = max(at + len(hint), match.end() - 40 if match else 0)


def _always(match: re.Match[str]) -> bool:
    return True


def _is_literal(match: re.Match[str]) -> bool:
    """Not a variable, a template's slot or a mask."""
    value = match["secret"]
    return REDACTED not in value and not re.fullmatch(STAND_IN, value)


def _is_random(match: re.Match[str]) -> bool:
    """Tells `sk-` and a key from `sk-learn-compatible-estimators`."""
    value = match["secret"]
    mixed = not value.islower() and (_has_digit(value) or (len(value) >= 40 and not value.isupper()))
    return mixed or any(len(run) >= 16 for run in re.split("[-_.]", value))


def _is_generated(match: re.Match[str]) -> bool:
    """Digits among letters of both cases, which a hash, an id and a name seldom have."""
    runs = re.split("[-_/=]", match["secret"])
    return any(
        len(run) >= 12 and not run.islower() and not run.isupper() and len(re.findall(r"\d\D", run)) > 1 for run in runs
    )


def _is_assigned_password(match: re.Match[str]) -> bool:
    value = match["secret"]
    if not _is_literal(match) or value.lower() in NOT_VALUES:
        return False
    if match["quote"]:
        return True
    if value.endswith(("(", "[")) or re.fullmatch(PATH, value):
        return False
    if match["sign"] == "=" and match[0][:3].isupper():
        return True  # An environment variable, whose value is never code.
    if re.fullmatch(CODE, value):
        return False
    if match["sign"] == "=" or not value.rstrip(".:!?").replace("_", "").replace("-", "").isalpha():
        return True
    # A plain word after a colon is a password in YAML, where it ends the line, and the start of a sentence elsewhere.
    return ":" in match["sign"] and match.string[match.end() : match.end() + 1] in ("", "\n", "\r", "\\")


def _is_assigned_key(match: re.Match[str]) -> bool:
    """Parsers and caches speak of tokens and keys too, so the value has to look like a credential."""
    value = match["secret"]
    if len(value) < 8 or " " in value or not _is_assigned_password(match):
        return False
    in_environment = match[0][0].isupper() and match[0][1].isupper()
    if not (in_environment or match["quote"]) and re.fullmatch("[a-z]+(?:_[a-z]+)+", value):
        return False
    return in_environment or _has_digit(value) or len(value) >= (12 if match["quote"] or match["sign"] == "=" else 16)


def _is_spoken_secret(match: re.Match[str]) -> bool:
    value = match["secret"]
    return _is_literal(match) and _has_digit(value) and not value.replace("-", "").isdecimal() and value not in HASHES


def _has_digit(value: str) -> bool:
    return any(map(str.isdecimal, value))


SECRET_FIELD = "(?i)pass|pwd|secret|token|key|credential|auth"
STAND_IN = r"\$[A-Z_][A-Z0-9_]*|\$[a-z_]+|\$[{(].*|\{.*|<.*|%\(?\w*\)?[s%]|[*xX.…]+|\[redacted"
CODE = r"[\w.]*[(\[].*|[a-z_]+(?:\.[A-Za-z_]+)+|(?i:\w+_(?:password|secret|token|key)|passwd|token)|OAuth\w+"
PATH = r"(?:~|\.\.?)?(?:/[a-z_.-]+)+|--.*"
NOT_VALUES = {
    *("none", "null", "nil", "undefined", "true", "false", "yes", "no", "required", "optional", "await", "new"),
    *("str", "string", "bytes", "int", "bool", "boolean", "text", "secretstr", "password"),
}
HASHES = {"argon2", "argon2id", "base64", "pbkdf2", "sha256", "sha-256", "sha512", "ed25519"}

# A word starts here, or after an escaped line end in JSON.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
# Quotes may be escaped, as in JSON within JSON.
_VALUE = (
    r"""(?P<quote>\\{0,3}["'`])?"""
    r"""(?P<secret>(?<=["'`])(?:(?!(?P=quote))(?:\\.|[^\n])){1,4096}+"""
    # Unquoted, it ends at a space, a tag, or a separator before the next name.
    r"""|(?<!["'`])(?:[^\s"'`\\,;&)}<]|<(?!/?[a-z-]{1,40}>)|[,;&)}](?=\w++(?!=))){1,4096}+)"""
)
_ASSIGNED = r"""\\{0,3}["']?(?:\]|\*\*)?(?P<sign>[ \t]{0,40}(?::=|=>|=(?!=)|:(?!:))(?:\*\* )?[ \t]{0,40})""" + _VALUE
_ARGUMENT = r"""["']?(?P<secret>(?<=["'])[^"'\n]{1,256}+|[^\s"'\\-][^\s"'\\]{0,256}+)"""
_SAME_COMMAND = r"[^\n|;&]{0,200}?"
GO_DSN = r"""(?<![\w.-])[\w.-]{1,64}+:(?!//)(?P<secret>[^\s"'`]{1,128}?)@(?:tcp|unix)\("""
_KEY_TAIL = r"[\w-]{16,}+(?:\.[\w-]{6,}+)*+"

_VENDORS = (
    *("sk-ant-", "sk-proj-", "sk-or-", "sk-svcacct-", "github_pat_", "glpat-", "glrt-", "gldt-", "xoxb-", "xoxp-"),
    *("xoxa-", "xoxs-", "xoxr-", "xoxe-", "xapp-", "pypi-age", "gocspx-", "age-secret-key-", "ya29.", "sk_live_"),
    *("sk_test_", "rk_live_", "rk_test_", "whsec_"),
)
# These also begin ordinary names.
_SHORT_VENDORS = (
    *("sk-", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "hf_", "npm_", "gsk_", "xai-", "pplx-", "r8_", "dop_v1_"),
    *("shpat_", "shpss_", "lin_api_", "ntn_", "sbp_", "sntrys_", "glsa_", "dckr_pat_", "hvs.", "sg.", "tskey-"),
    *("nvapi-", "atatt3", "pmak-", "ww_"),
)


def _prefixed(prefixes: tuple[str, ...]) -> str:
    return rf"(?a){_START}(?P<secret>(?i:{'|'.join(prefixes).replace('.', '[.]')}){_KEY_TAIL})"


RULES: tuple[tuple[tuple[str, ...], str, Callable[[re.Match[str]], bool]], ...] = (
    (
        ("-----begin ",),
        # To its last line or, where the text was cut, for as long as it looks like a key.
        r"(?P<secret>-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
        r"(?:(?:[^-]++|-(?!----[BE]))*+-----END [A-Z0-9 ]{0,50}-----"
        r"|(?:(?:\\[nr]|[\s\d→>+|-]){0,20}(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info): [\w,-]++))*+))",
        _always,
    ),
    (
        ("://",),
        r"""://[^\s:/"'<>]{0,256}+:(?!\d++[/?#])(?P<secret>(?:[^\s"'<>@:]|:(?!//)){1,256}+(?:@[^\s"'<>@/,]{0,256}+(?=@))*+)@""",
        _is_literal,
    ),
    (("://",), r"://(?P<secret>[\w%-]{20,256}+):?(?:x-oauth-basic)?@", _is_random),
    (
        ("hooks.slack.com/", "/api/webhooks/"),
        r"(?:hooks.slack.com/\w++|/api/webhooks)/(?P<secret>[\w/-]{20,}+)",
        _always,
    ),
    (_VENDORS, _prefixed(_VENDORS), _always),
    (_SHORT_VENDORS, _prefixed(_SHORT_VENDORS), _is_random),
    (("akia", "asia", "aiza"), _START + r"(?P<secret>A[KS]IA[A-Z0-9]{16,}+|AIza[\w-]{30,}+)", _always),
    (("dapi", "sk"), _START + r"(?P<secret>(?:dapi|SK)[0-9a-f]{32}(?:-\d)?)\b", _always),
    ((":aa",), r"(?<=\d{8}):(?P<secret>AA[\w-]{30,}+)", _always),
    (("eyj",), r"(?<![\w-])(?P<secret>eyJ[\w-]{8,}+\.[\w-]{2,}+(?:\.[\w-]*+)++)", _always),
    (
        ("authorization",),
        r"""(?i)authorization\\?["']?\]?[ \t]?[:=][ \t]{0,9}\\?["']?(?:(?:bearer|basic|token|apikey|bot) )?+"""
        r"(?P<secret>[\w.~+/=|:-]{8,}+)(?![(\[]| [a-z]++ )",
        _always,
    ),
    (("bearer ",), r"(?i)bearer (?P<secret>[\w.~+/=-]{16,}+)", _is_random),
    (("cookie:",), r"""(?i)cookie: ?(?P<secret>[\w.-]{1,64}+=[^\n"'\\]++)""", _always),
    (
        ("password", "passwd", "passphrase", "_pass", "_pwd", ";pwd"),
        r"(?i:pass(?:word|wd|phrase)|(?<!fail_to)(?<!pass_to)_pass|[_;]pwd)" + _ASSIGNED,
        _is_assigned_password,
    ),
    (
        ("secret", "token", "apikey", "api_key", "api-key", "credential", "_auth"),
        r"(?i:secret(?:[_-]?(?:access[_-]?)?key(?:_base)?)?|token|api[_-]?key|credentials?|_auth)" + _ASSIGNED,
        _is_assigned_key,
    ),
    (
        ("access", "account", "private", "signing", "encryption", "master", "license", "client-key-data"),
        r"(?i:[a-z]{6,10}[_-]?key(?:-data)?)" + _ASSIGNED,
        _is_assigned_key,
    ),
    (("_key", '"auth"'), r"""(?:_KEY|"auth")(?=[=: "']{1,4}[\w+/=-]{20})""" + _ASSIGNED, _is_random),
    (("sig=", "signature=", "key="), r"(?i)(?<=[?&-])(?:sig|signature|key)=(?P<secret>[\w%+/=-]{20,}+)", _is_random),
    (
        # Whatever the syntax, a generated string right after such a word.
        ("passw", "pass:", "pwd", "secret", "token", "apikey", "api_key", "api key"),
        r"(?i)(?:pass|pwd|secret|token|api.?key)\w{0,24}+(?:\\n|\W){1,24}+(?:(?:value|str|string)\W{1,9}+)?"
        r"(?P<secret>[a-z0-9][\w+/=-]{15,}+)",
        _is_generated,
    ),
    (("<password>",), r"(?i)<password>(?P<secret>[^<\n]{1,256}+)</", _is_literal),
    (
        ("password ", "passphrase ", "token ", "secret ", " key "),
        r"""(?i)(?:pass\w++|token|secret|(?<=api) key) (?:(?:for|of|to) (?:[\w.-]{1,40} ){1,3}?)?(?:is:? |was )"""
        r"""["'`]?(?P<secret>[^\s"'`]{5,256}[^\s"'`.,;)])""",
        _is_spoken_secret,
    ),
    (
        ("--password ", "-token ", "-secret ", "--api-key "),
        r"(?:--password|--api-key|-token|-secret) " + _ARGUMENT,
        _is_spoken_secret,
    ),
    (("--password ",), "--password " + _ARGUMENT, _is_literal),
    (
        ("curl ",),
        rf"""curl{_SAME_COMMAND} (?:-u ?|--user[ =])["']?[^\s:]{{0,99}}+:(?P<secret>[^\s"'\\]++)""",
        _is_literal,
    ),
    (("mysql", "mariadb"), rf"(?:mysql|mariadb)[\w-]{{0,9}}+(?= ){_SAME_COMMAND} -p{_ARGUMENT}", _is_literal),
    (("sshpass ", "docker login"), rf"(?:sshpass(?= -p)|docker login){_SAME_COMMAND} -p ?{_ARGUMENT}", _is_literal),
    (("redis-cli",), rf"redis-cli{_SAME_COMMAND} -a {_ARGUMENT}", _is_literal),
    (("password '", "identified by '"), r"(?:PASSWORD|(?i:identified by)) '(?P<secret>[^'\n]{1,256}+)'", _is_literal),
)
