"""Where secrets stand. A rule is its hints, a pattern that is tried where each hint occurs, and a test of the value."""

from __future__ import annotations

from wellworn.redaction import values
from wellworn.redaction.labels import KEYS, KINDS_OF_KEY, PASSWORDS, SHORT_PASSWORDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re
    from collections.abc import Callable

    Rule = tuple[tuple[str, ...], str, Callable[[re.Match[str]], bool]]

SECRET_FIELD = "|".join((*PASSWORDS, *SHORT_PASSWORDS, *KEYS, "key", "auth"))
COLOUR = r"\x1b(?:\[[\d;?]{0,40}[A-Za-z])?"

# A word starts here, or after an escaped line end in JSON.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
# Chinese and Japanese put no space after a value, so one without quotes ends with the alphabets.
_ALPHABETIC = r"(?=[!-\u04ff])"
# Quotes may be escaped, as in JSON within JSON.
_VALUE = (
    r"""(?P<quote>\\{0,3}["'`])?"""
    r"""(?P<secret>(?<=["'`])(?:(?!(?P=quote))(?:\\.|[^\n])){1,4096}+"""
    # Unquoted, it ends at a space, a tag, or a separator before the next name.
    rf"""|(?<!["'`])(?:{_ALPHABETIC}[^\s"'`\\,;&)}}<]|<(?!/?[A-Za-z-]{{1,40}}>)|[,;&)}}](?=[!#$%*@^]|\w++(?!=))){{1,4096}}+)"""
)
_SIGN = r"(?:\]|\*\*)?(?P<sign>[ \t]{0,40}(?:[:?]=|=>|=(?!=)|:(?!:)(?:(?<=[A-Z]:)-)?|：)(?:\*\*? )?[ \t]{0,40})"
# The label is one field and the secret the next: `name: DB_PASSWORD`, then `value: …`.
_NEXT_FIELD = (
    r"""(?:</\w{1,9}>|# [^\n]{1,200}+|\\[nr]|[\s"'\\,{]|: \{){1,80}+"""
    r"(?:(?:type|description|sensitive) {0,20}[=:][^\n]{1,200}+\s{1,40}+){0,3}+"
    r"""(?:(?i:(?:parameter)?value|default)\\{0,3}["']? {0,20}[=:] ?"""
    r"|<(?:value|string)>|--(?:value|body|secret-string)[ =])"
)
_ASSIGNED = rf"""(?:\\{{0,3}}["'`]?{_SIGN}|{_NEXT_FIELD}|(?<=[A-Z])["'], ?(?=["'][^\n]{{1,99}}?["'] ?\))){_VALUE}"""
_ELEMENT = r"\w{0,9}+>\s{0,40}+(?:<!\[CDATA\[)?(?P<secret>[^<\]\s]{1,256}+)(?:\]\]>)?\s{0,40}+</"
# Whatever the syntax: the rest of the name, what it is for, signs and a few linking words, and then the value.
_NEARBY = (
    r"(?:[_.-]?[A-Z0-9][A-Za-z0-9]{0,12}+|_[a-z0-9]{1,12}+){0,2}+(?<![Ii][Dd])"
    r"(?: \([^()\n]{1,40}\)| (?:for|of|to|on|für|pour|de|para|do|от|для) "
    r"(?:[\w.@'-]{1,40} ){0,2}?[\w.@'-]{1,40}(?=:| is | ist | est | es ))?"
    r"""(?:(?:\\[nt]|[:|>(]-?\r?\n|->|[ \t"'`*|│:=,()>\]\\：“‘「—–→是为は은는]|- ){1,80}+"""
    r"(?:(?:is|s|was|now|to|set|changed|ist|lautet|est|es|é|or|str|string|value|plain|[0-9])(?![\w@#$%!^&+-]))?){1,4}+"
    r"(?!-|[A-Za-z_.-]{2,40}+=[^=\s])(?<!\w\()"  # The next flag or setting, or a call's variable.
    rf"""(?P<secret>(?:{_ALPHABETIC}[^\s"'`\\<|,;.)}}\]*&]|[.,;)}}*&](?=[!#$%@^&]|\w++(?!=))){{6,4096}}+)"""
)
# One that stands by itself, and is no part of a path, a call or a longer name.
_WORD = (
    rf"(?={values.CHAR}{{8,64}}+(?![\w/(=\[]|[.:]\w))"
    rf"(?P<secret>[A-Za-z0-9]{values.CHAR}*?)(?=\*\*|(?!{values.CHAR}))"
)
_ARGUMENT = r"""["']?(?P<secret>(?<=["'])[^"'\n]{1,256}+|[^\s"'`\\-][^\s"'`\\]{0,256}+)"""
_SAME_COMMAND = r"(?:[^\n|;&]|(?<=\\)\n){0,300}?"
_KEY_TAIL = r"[\w-]{16,}+(?:\.[\w-]{6,}+)*+"
_COOKIE_ATTRIBUTE = r"(?i:path|domain|expires|max-age|samesite|priority)="
_COOKIE_VALUE = r"""[^\s;"'`\\]"""

_PASSWORD = f"(?i:{'|'.join(PASSWORDS)})"
_SHORT_PASSWORD = (
    r"(?<!proxy)(?<!cgi)(?<!wsgi)(?<!-no)(?:[_.-]|(?<![A-Za-z])|(?=P[a-z]|PASS|PWD))"
    rf"(?i:{'|'.join(SHORT_PASSWORDS)})(?![a-z])"
)
_SHORT_HINTS = (
    *("_pass", ".pass", "-pass", "pass:", "pass=", "pass =", 'pass"', "pass'", "_pwd", "_pw", "pw"),
    *("psk", "mdp", "clave"),
)
_KEY = rf"(?i:secret(?:[_ -]?(?:access[_ -]?)?key(?:_base)?)?|credentials|{'|'.join(KEYS)})"
_KIND_OF_KEY = r"(?i:[a-z]{6,12}[_ -]?key(?:-data)?)"

_SIGN_IN = ("auth", "cred", "account", "login", "user", "凭据", "账号")
_SOMEWHERE_BEFORE = (*PASSWORDS, "secret", "token", "login", "admin", "auth ", "_key=", "crypt", "ssid")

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

# A command or directive, and what stands between its name and its password.
_COMMANDS = {
    ("mysql", "mariadb", "7z ", "7za ", "unrar "): rf"[\w-]{{0,9}}+(?<!:){_SAME_COMMAND}(?<![\w-])-p(?![a-z]{{1,5}} )",
    ("sshpass",): " -p ?",
    ("ssh-keygen",): rf"{_SAME_COMMAND} -[NP] ",
    ("freerdp",): rf"{_SAME_COMMAND} /p:",
    ("snmp",): rf"{_SAME_COMMAND} (?:-[AXc]|community) ",
    ("acl setuser ",): rf"{_SAME_COMMAND} >",
    ("net use ",): rf"{_SAME_COMMAND} /user:\S{{1,99}}+ ",
    (" login ", "mongo", "cqlsh"): rf"{_SAME_COMMAND}(?<= )-p[ =]",
    ("sqlcmd", "bcp ", "isql ", "osql ", "ipmitool", "mosquitto_", "zip "): rf"{_SAME_COMMAND}(?<= )-P ?",
    ("redis-", "valkey-"): rf"{_SAME_COMMAND} (?:-a|AUTH) ",
    ("ldap", "-generic-password"): rf"{_SAME_COMMAND} -w ?",
    (
        "curl ",
        "http ",
        "https ",
    ): rf"""{_SAME_COMMAND}(?<= )(?:-[uUa] ?|--(?:proxy-)?user[ =]|--auth[ =])["']?[^\s:]{{0,99}}+:(?!//)""",
    ("smbclient", "smbcacls", "rpcclient"): rf"{_SAME_COMMAND} (?:-U ?|--user[ =])[^\s%]{{1,99}}+%",
    ("lftp ",): rf"{_SAME_COMMAND}-u [^\s,]{{1,99}}+,",
    ("htpasswd ",): r"-\w{0,5}?(?:n\w{0,3}b|b\w{0,3}n|b\w{0,5}+ \S{1,200})\w{0,5}+ \S{1,99}+ ",
    ("add_user ", "change_password ", "net user "): r"\S{1,99}+ ",
    ("openssl ",): rf"{_SAME_COMMAND}(?:(?<= )pass:| -k )",
    ("convertto-securestring ",): "(?:-String )?",
    ("storepass", "-keypass", "requirepass", "masterauth", "rootpw", "bindpw", "auth_pass"): r"[ \t]{1,40}+",
    ("machine ",): r"\S{1,200}+\s{1,40}+login \S{1,99}+\s{1,40}+password ",
    ("env ", "setx ", "#define "): r"[A-Z_]{0,40}(?:PASSWORD|_PASS|SECRET|TOKEN) ",
    (" --user ", "creds "): r"[\w.@-]{1,99}+:(?![\w-]{1,9} )",
    (" -u ", " --user"): rf"{_SAME_COMMAND} --pass(?:word)? ",
}


def _prefixed(prefixes: tuple[str, ...]) -> str:
    return rf"(?a){_START}(?P<secret>(?i:{'|'.join(prefixes).replace('.', '[.]')}){_KEY_TAIL})"


RULES: tuple[Rule, ...] = (
    # Known by their shape.
    (
        ("-----begin ",),
        # To its last line or, where the text was cut, for as long as it looks like a key.
        r"(?P<secret>-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
        r"(?![\s\\n]{0,20}+(?:\.\.\.|# |<[a-z ]{1,40}>|-----END))"
        r"(?:(?:[^-]++|-(?!----[BE]))*+-----END [A-Z0-9 ]{0,50}-----"
        r"|(?:(?:\\[nr]|[\s\d→>+|-]){0,20}(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info): [\w,-]++))++))",
        values.always,
    ),
    (
        ("://",),
        r"""://[^\s:/"'\[]{0,256}+:(?!\d++[/?#])"""
        r"""(?P<secret>(?:[^\s"'<>@:]|:(?!//)){1,256}+(?:@[^\s"'<>@/,]{0,256}+(?=@))*+)@""",
        values.is_literal,
    ),
    (("://",), r"://(?P<secret>[\w%-]{20,256}+):?(?:x-oauth-basic)?@", values.is_random),
    (
        ("hooks.slack.com/", "/api/webhooks/"),
        r"(?:hooks.slack.com/\w++|/api/webhooks(?=/\d))/(?P<secret>[\w/-]{20,}+)",
        values.always,
    ),
    (_VENDORS, _prefixed(_VENDORS), values.always),
    (_SHORT_VENDORS, _prefixed(_SHORT_VENDORS), values.is_random),
    (("akia", "asia", "aiza"), _START + r"(?P<secret>A[KS]IA[A-Z0-9]{16,}+|AIza[\w-]{30,}+)", values.always),
    (("dapi", "sk"), _START + r"(?P<secret>(?:dapi|SK)[0-9a-f]{32}(?:-\d)?)\b", values.always),
    ((":aa",), r"(?<=\d{8}):(?P<secret>AA[\w-]{30,}+)", values.always),
    (("eyj",), r"(?<![\w-])(?P<secret>eyJ[\w-]{8,}+\.[\w-]{2,}+(?:\.[\w-]*+)++)", values.always),
    ((":$",), r":(?P<secret>\$(?:apr1|2[aby]|[156y]|argon2id?)\$[\w./$=,+]{20,}+)", values.always),
    (
        (":5432:", ":6432:", ":*:"),
        r":(?:\d{4}|\*):(?![\d-])[\w*-]{1,64}+:[\w*.@-]{1,64}+:(?P<secret>\S{6,256}+)",
        values.is_literal,
    ),
    # In headers and addresses.
    (
        ("authorization",),
        r"""(?i)authorization\\?["']?\]?(?:[ \t]?[:=,][ \t]{0,9}| )\\?["']?"""
        r"(?:(?:bearer|basic|token|apikey|bot) )?+(?P<secret>[\w.~+/=|:-]{8,}+)(?![(\[])",
        values.is_nearby_password,
    ),
    (("bearer ",), r"(?i)bearer (?P<secret>[\w.~+/=-]{16,}+)", values.is_random),
    (
        ("cookie",),
        # From the first value that is not a short word or an attribute, to the last cookie.
        rf"""(?i:cookie)["']?:? ?["']?(?:[\w.-]{{1,64}}+={_COOKIE_VALUE}{{0,256}}+; ?){{0,20}}?"""
        rf"(?!{_COOKIE_ATTRIBUTE})[\w.-]{{1,64}}+="
        rf"(?P<secret>(?=[\w%+/.:-]{{0,64}}?\d|\w{{16}}){_COOKIE_VALUE}{{6,}}+"
        rf"(?:; ?(?!{_COOKIE_ATTRIBUTE})[\w.-]{{1,64}}+={_COOKIE_VALUE}*+)*+)",
        values.is_literal,
    ),
    (
        ("sig=", "signature=", "key="),
        r"(?i)(?<=[?&-])(?:sig|signature|key)=(?P<secret>[\w%+/=-]{20,}+)",
        values.is_random,
    ),
    # Given to a label.
    (PASSWORDS, _PASSWORD + _ASSIGNED, values.is_assigned_password),
    (_SHORT_HINTS, _SHORT_PASSWORD + _ASSIGNED, values.is_assigned_short_password),
    (KEYS, _KEY + _ASSIGNED, values.is_assigned_key),
    ((*KINDS_OF_KEY, "client-key-data"), "(?=.{6,13}[Kk][Ee][Yy])" + _KIND_OF_KEY + _ASSIGNED, values.is_assigned_key),
    (
        ("_key", "_salt", '"auth"'),
        r"""(?:_KEY|_SALT|"auth")(?=[=:, "']{1,20}[\w+/=:-]{20})""" + _ASSIGNED,
        values.is_random,
    ),
    (
        # The value comes first: `value: …`, then `name: DB_PASSWORD`.
        ("value",),
        r"""[Vv]alue["']? ?[:=] ?["']?(?P<secret>[^\s"']{6,256}+)["']?,?\s{0,40}+["']?(?:[Nn]ame|[Kk]ey)["']? ?[:=] ?"""
        r"""["']?[\w.-]{0,60}?(?i:password|secret|token)(?![\w.-])""",
        values.is_nearby_password,
    ),
    (("password>",), "(?i:password)" + _ELEMENT, values.is_literal),
    (
        ("password ", "identified "),
        r"""(?:(?<=\w)Password|PASSWORD|(?i:password (?:<-|= N)|identified (?:with \w{1,40} )?by)) ?["']"""
        r"""(?P<secret>[^"'\n]{1,256}+)["']""",
        values.is_literal,
    ),
    # Near a label.
    ((*PASSWORDS, "identified by"), f"(?:{_PASSWORD}|(?i:identified by)){_NEARBY}", values.is_nearby_password),
    (("_pass", "-pass", "pass>", "pass is", "pw", "psk"), _SHORT_PASSWORD + _NEARBY, values.is_nearby_password),
    ((*KEYS, "login"), f"(?:{_KEY}|login){_NEARBY}", values.is_nearby_key),
    (("secret",), f"(?i:secret){_NEARBY}", values.is_distant_password),
    (
        # In a later string or element: `INSERT … (name, password) VALUES ('kim', '…')`.
        ("password",),
        r"""(?i:password)(?:[^\n]|(?<=>)\n){0,100}?["'>]"""
        r"""(?P<secret>(?=[A-Za-z]{0,64}+[^\s"'<>])[^\s"'<>=(),]{8,256}+)["'<]""",
        values.is_distant_password,
    ),
    (
        # After the usual account names: `admin / …`, `"root", "…"`.
        ("admin", "root"),
        r"""(?<![\w./-])(?:admin|root)(?:["'], ?["']|`? ?[/ ] ?`?|:)(?<!\w/)"""
        r"""(?P<secret>[^\s"'`@/:=()]{7,256}+)(?![/:=(@])""",
        values.is_distant_password,
    ),
    (("key",), r"""(?i:key)(?=(?: for [\w ]{1,40})?[\s"'`*|:=,>]{1,20}[\w+/=-]{20})""" + _NEARBY, values.is_generated),
    (
        ("auth(", "auth=(", "auth = (", "credential(", "credentials(", "login(", "getconnection("),
        r"""[\w =]{4,14}\((?:[^\n,()]{1,200}+, ?){1,2}["'](?P<secret>[^"'\n]{1,256}+)["']\)""",
        values.is_nearby_password,
    ),
    (
        ("login:", "credentials", "creds", "log in "),
        r"(?i:log ?in(?: with| as)?|cred[a-z]{1,7}+(?: are)?):? `?[\w.@-]{1,64}+`?(?: ?/ ?|:)`?"
        r"(?P<secret>[^\s`]{5,256}[^\s`.,])",
        values.is_nearby_password,
    ),
    (
        # After a word for signing in, and perhaps an account: `--auth kim:…`, `the account is kim:…`.
        _SIGN_IN,
        rf"""(?i:{"|".join(_SIGN_IN)})[\w-]{{0,9}}+(?:[ \t"'`=(为]|: |is |as |with ){{1,9}}+[\w.@\\/-]{{1,64}}+:"""
        r"""(?!/)(?P<secret>(?:[^\s"'`:.,)]|[.,)](?=\w)){6,256}+)(?!:)""",
        values.is_distant_password,
    ),
    (
        # Later in the sentence, the command or the call.
        _SOMEWHERE_BEFORE,
        rf"""(?i:{"|".join(_SOMEWHERE_BEFORE)})[^\n]{{0,100}}?(?<=[\s"'`=：])(?<![Ii][Dd]=)(?<![?&]q=)"""
        rf"(?={values.STRONG}){_WORD}",
        values.is_nearby_password,
    ),
    # In commands.
    *((names, f"(?i:{'|'.join(names)}){gap}{_ARGUMENT}", values.is_argument) for names, gap in _COMMANDS.items()),
    (
        ("--password ", "--passphrase "),
        rf"""--pass(?:word|phrase) (?=["']|\S{{1,256}}+ -){_ARGUMENT}""",
        values.is_argument,
    ),
    (("-token ", "-secret ", "-api-key "), f"-(?:token|secret|api-key) {_ARGUMENT}", values.is_nearby_password),
    (
        ("-secret-string ", "-auth ", "-key ", "pw ", "auth ", "auth:"),
        rf"(?:-secret-string|-auth(?! [\w.@-]{{1,64}}:)|-key|pw|AUTH|(?<![A-Za-z])auth:) {_ARGUMENT}",
        values.is_distant_password,
    ),
    ((" -p ", " -k ", " -w ", " -a ", " -t ", " /p "), rf""" [-/][pPkwat] ["']?{_WORD}""", values.is_strong),
    (
        (" -u ", " /u ", " --user"),
        rf" [-/](?:[uU] |-user){_SAME_COMMAND} [-/][pP] {_ARGUMENT}",
        values.is_nearby_password,
    ),
    (
        ("sqlplus ", "expdp ", "impdp ", "jdbc:oracle:"),
        r"""(?:\w{5,7} (?:-\w )?|jdbc:oracle:\w{3,4}:)\w{1,64}+/"?"""
        r"""(?P<secret>[^\s@"]{1,256}+(?:@[^\s@"]{1,256}+(?=["@]))?)""",
        values.is_argument,
    ),
    (
        ("echo ", "printf ", "yes "),
        r"""\w{3,6} (?:-n |'%s' )?["']?(?:\w{1,64}:)?(?P<secret>[^\s"'|]{1,256}+)["']? ?\|[^\n|]{0,200}?"""
        r"(?:[a-z]-stdin|passwd|sudo -S|--with-token|secret (?:create|put|set))",
        values.is_literal,
    ),
)

# The hint follows the secret, so the whole text is searched.
TRAILING_HINT_RULES: tuple[Rule, ...] = (
    (
        ("@tcp(", "@unix("),
        r"""(?<![\w.-])[\w.-]{1,64}+>?:(?!//)(?P<secret>[^\s"'`]{1,128}?)@(?:tcp|unix)\(""",
        values.is_literal,
    ),
    (
        # An address with no scheme: `kim:…@host`.
        ("@",),
        r"""(?<![\w.-])(?!\d|mailto|npm|sips?:)[\w.-]{1,64}+:"""
        r"""(?P<secret>[^\s"'`/:@<>,()]{6,128}+(?:@[^\s"'`/:@.]{0,64}+(?=@))?)@(?!sha\d)[\w?]""",
        values.is_distant_password,
    ),
    ((":",), rf"""(?<=[\s"'`/])[a-z][\w.-]{{0,63}}+(?<![Ii][Dd]):{_WORD}(?!:)""", values.is_strong),
    (
        # Before its label: `'…' is the password`.
        ("password",),
        rf"""(?<=["'`]){_WORD}["'`][^\n]{{0,40}}?[Pp]assword(?![^\n]{{0,3}}[:=])""",
        values.is_strong,
    ),
)
