import json
import random
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.client.layouts import DISTANT, EXACT, LOOSE
from wellworn.redaction import REDACTED, clean, redact, redact_values


def dummy(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length - 2)) + "A7"


KEY = dummy(40)
PASSWORD = dummy(10)
PLACES = [
    "postgres://app:{}@db.internal:5432/shop",
    "redis://:{}@cache",
    'dsn := "app:{}@tcp(db:3306)/shop"',
    "https://kim:p@{}@example.com/x",
    "https://kim:a/{}@example.com/x",
    '{{"password": "{}"}}',
    '{{"password": "two words {}"}}',
    '{{"client_secret":"{}","next":1}}',
    '"{{\\"api_key\\": \\"{}\\"}}"',
    "export DB_PASSWORD={}",
    "DB_PASS='{}'",
    "  password: {}\n",
    "Server=db;Uid=sa;Pwd={};",
    "AWS_SECRET_ACCESS_KEY={}",
    "os.environ['GITHUB_TOKEN'] = '{}'",
    "https://example.com/cb?access_token={}&state=1",
    "curl -H 'Authorization: Bearer {}' https://example.com",
    "curl -H 'X-API-Key: {}' https://example.com",
    "curl -s -u kim:{} https://example.com",
    "Cookie: sid={}; theme=dark",
    "mysql -u root -p{} shop",
    "docker login -u kim -p {}",
    "deploy --token {}",
    "deploy --password={}",
    "CREATE ROLE app PASSWORD '{}'",
    "<password>{}</password>",
    "**Password:** {}",
    "The staging password is {}.",
]


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("secret", [KEY, PASSWORD])
def test_a_secret_is_known_by_its_place(place, secret):
    redacted = redact(place.format(secret))

    assert secret not in redacted
    assert REDACTED in redacted


@pytest.mark.parametrize(
    "prefix",
    ["sk-", "sk-ant-api03-", "ghp_", "github_pat_", "glpat-", "xoxb-12-", "hf_", "npm_", "AIza", "sk_live_", "ww_k"],
)
def test_a_vendor_key_is_known_anywhere(prefix):
    assert redact(f"use {prefix}{KEY}, then") == f"use {REDACTED}, then"
    assert KEY not in redact(json.dumps(f"one\n{prefix}{KEY}"))


def test_databricks_twilio_and_telegram_tokens_go():
    digits = "0f" * 16
    assert (
        redact(f"dapi{digits}-2 SK{digits} bot123456789:AA{dummy(33)}")
        == f"{REDACTED} {REDACTED} bot123456789:{REDACTED}"
    )
    assert redact(f"task{digits}") == f"task{digits}"


def test_a_json_field_names_its_secret():
    kept = {"author": "kim", "key": "plan-2026", "token": "comma", "password": "$DB_PASSWORD", "max_tokens": 5}
    secret = {"db_password": PASSWORD, "apiKey": KEY, "Authorization": f"Bearer {KEY}"}

    assert redact_values([kept, secret]) == [
        kept,
        dict.fromkeys(secret, REDACTED) | {"Authorization": f"Bearer {REDACTED}"},
    ]


def test_a_field_called_value_goes_by_its_name():
    pairs = [{"name": "DB_PASSWORD", "value": "swordfish"}, {"name": "DB_HOST", "value": "db1"}]

    assert [pair["value"] for pair in redact_values(pairs)] == [REDACTED, "db1"]


def test_a_key_of_an_object_is_redacted_too():
    given = {"pay of <private>Noor</private>": 1, f"ghp_{KEY}": {"user_id": 2}}

    assert redact_values(given) == {f"pay of {REDACTED}": 1, REDACTED: {"user_id": 2}}


@pytest.mark.parametrize("lines", [["user,password", "kim,§", "sam,§"], ["- name: DB_PASSWORD", "  value: §", "a: b"]])
def test_a_bare_carriage_return_ends_a_line(lines):
    text = "\r".join(lines)

    assert redact(text.replace("§", PASSWORD)) == text.replace("§", REDACTED)


def test_aws_ids_and_signed_tokens_go():
    aws = "AKIA" + dummy(16, string.ascii_uppercase)
    assert redact(f"{aws} eyJ{dummy(20)}.eyJ{dummy(30)}.{KEY}") == f"{REDACTED} {REDACTED}"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\\n", "\n    12→"])
@pytest.mark.parametrize("whole", [True, False])
def test_a_private_key_goes_even_when_cut(line_end, whole):
    lines = ["-----BEGIN RSA " + "PRIVATE KEY-----", dummy(64), dummy(63), "-----END RSA PRIVATE KEY-----"]

    assert redact("key " + line_end.join(lines if whole else lines[:3]) + "\nDone.") == f"key {REDACTED}\nDone."


@pytest.mark.parametrize(
    "text",
    [
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8 of 3f2b8c1e-5a4d-4e6f-9b7a-1c2d3e4f5a6b",
        "git@github.com:acme/shop.git and ssh://git@github.com:22/acme/shop",
        "http://localhost:3000/@vite/client",
        "token = get_token(user)",
        "def login(password: str, token: Token | None = None):",
        "connect(password=password, api_key=self.api_key)",
        "max_tokens=4096 and token_count: 12345678",
        "PASSWORD=$DB_PASSWORD TOKEN=${{ secrets.TOKEN }} API_KEY=<your key>",
        "postgres://app:${PASSWORD}@db/shop",
        "SyntaxError: Unexpected token: punctuation",
        "The password is stored in Vault. Reset your password: open the settings page.",
        "sk-learn-compatible-estimators and npm_config_registry_override and task-1234567890abcdefgh",
        "docker run -p 8080:80 mysql && mkdir -p build",
        "if password == other:",
        "Authorization: required for every route",
        "Authorization: Negotiate",
        "Cookie: SameSite=Lax is needed for the embed",
        "Set-Cookie: theme=dark; Path=/; Max-Age=31536000; Secure",
        "Do not pass --password on the command line",
        "Give --user and --password together, or docker login -p prompts for it.",
        "Run `sqlcmd` with -P only in scripts. mysql -p asks for it, and requirepass enables it.",
        "Passwort: mindestens zwölf Zeichen. 密码：至少8个字符",
        "Hash each password with PBKDF2-HMAC-SHA256; password argon2id is better. The token is 256-bit.",
        '{"password": "Enter your password", "client_secret": "YOUR_CLIENT_SECRET", "token": "<token>"}',
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db\n      key: password",
        "PASSWORD_MIN_LENGTH=12 PASSWORD_FILE=/run/secrets/db2 TOKEN_URL=https://id.example.com/oauth2/token",
        "| Option | Password | Token |\n|---|---|---|\n| basic | required | ignored |",
        "| `password` | string | The user's password |",
        'MUST_PASS=["tests/test_a.py::test_b"] SHOULD_PASS: tests/test_v2.py::test_c first_pass=1',
        "proxy_pass http://app1:8000; PWD=/home/kim/shop2; pass: 128",
        "{'set_password': 'shop.forms.SetPasswordForm', 'reset_password': 'https://example.com/reset'}",
        'INVALID_PASSWORD: "Ungültiges Passwort", clientSecret: process.env.AUTH0_SECRET',
        "See [Password](/docs/email-password#reset), the admin dashboard2 and root /srv/app2.",
        'getpass("Password: ", stream=err)\ninput("Password: ")',
        "docker run -u 1000 -p 5353:53/udp dns",
        "docker run -e RANDOM_ROOT_PASSWORD=1 mysql:8.4 && docker run mongo -p 8081:8081",
        "s.AccessToken = tokenReply.AccessToken; $password = Str::random(12); await checkPassword(auth0User)",
        "'password' => 'required|min:12', token: `order:${id}`, secret='the_request_secret'",
        "password: '%env(DB_PASSWORD)%', secret: '%app.secret%', $accessToken = $this->tokens->find($id);",
        "POST /device_authorization HTTP/1.1\nfastcgi_pass unix:/run/php8.sock;",
        "-----BEGIN " + "PRIVATE KEY-----\n<paste it here>\n-----END PRIVATE KEY-----",
        "mkdir -p Build2026 && git log -p 3f2a9c0 && docker pull node:22-Alpine3@sha256:0f0f",
        "The token has a Base64Url body, signed with HmacSHA256 or **Ed25519Signature2020**: see RFC6749#Token.",
        "mailto:Kim2026@example.com, urn:ietf:params:oauth:grant-type:device_code",
    ],
)
def test_ordinary_text_survives(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "API key: {}",
        "ENV API_KEY_PROD {}",
        "- name: DB_PASSWORD\n  value: {}",
        "setPassword('{}')",
        "token: str = '{}'",
    ],
)
def test_a_generated_string_goes_after_a_word_for_a_secret_in_any_syntax(text):
    assert redact(text.format(KEY)) == text.format(REDACTED)


@pytest.mark.parametrize("text", ["DB_PASSWORD={}", "POSTGRES_PASSWORD: {}\n", "?password={}&next=1", "API_TOKEN={}"])
@pytest.mark.parametrize("secret", ["supersecret", "/k9Xw+Tz4bQ/1a"])
def test_a_secret_goes_even_when_it_looks_like_a_word_or_a_path(text, secret):
    assert redact(text.format(secret)) == text.format(REDACTED)


@pytest.mark.parametrize("layout", EXACT + LOOSE)
def test_a_password_goes_from_its_layout_and_nothing_else_does(layout):
    secrets = ["Tr0ub4dor&3", "Autumn2026!", "k9Xw+Tz4bQ/1a", "f3a9c07d41be52aa", "P@ssw0rd#77", "blue-Otter-42"]
    for secret in secrets + ["swordfish"] * (layout in EXACT):
        assert redact(layout.replace("§", secret)) == layout.replace("§", REDACTED)


@pytest.mark.parametrize("layout", DISTANT)
def test_an_unmistakable_password_goes_with_only_a_hint(layout):
    for secret in ["Tr0ub4dor&3", "Autumn2026!", "k9XwTz4bQ1aN", "blue-Otter-42"]:
        assert redact(layout.replace("§", secret)) == layout.replace("§", REDACTED)


def test_a_terminals_colours_hide_no_secret_and_stay_where_there_is_none():
    assert redact("DB_\x1b[01;31m\x1b[KPASSWORD\x1b[m\x1b[K=swordfish") == f"DB_PASSWORD={REDACTED}"
    assert redact(f"\x1b[1mghp_{KEY}\x1b[0m") == REDACTED
    assert redact("\x1b[32m3 passed\x1b[0m") == "\x1b[32m3 passed\x1b[0m"


def test_a_cookie_loses_its_value_and_keeps_its_attributes():
    assert redact(f"Set-Cookie: sid={KEY}; Path=/; Secure") == f"Set-Cookie: sid={REDACTED}; Path=/; Secure"


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("a <private>b\nc</private> d <PRIVATE>e</Private> f", "a § d § f"),
        ("a <private>b <private>c</private> d</private> e", "a § e"),
        ('a <private why="pay">b<\\/private> c', "a § c"),
        ("a <private>never closed\n\nb", "a §"),
        ("the end of it</private> b", "§ b"),
        ("`<private>b</private>` c", "`§` c"),
        ("`a`<private>`b`</private> c", "`a`§ c"),
        ("<private>end it with `</private>`, b</private> c", "§ c"),
        ("Put it in `<private>` and `</private>`, as `<private>…</private>`.", None),
        ("PKey<Private>, <private key> and <private-ip>", None),
    ],
)
def test_private_text_is_cut(text, left):
    assert redact(text) == (left.replace("§", REDACTED) if left else text)


def test_what_follows_a_secret_survives():
    assert (
        redact(f"<code>TOKEN={KEY}</code> ?token={KEY}&page=2")
        == f"<code>TOKEN={REDACTED}</code> ?token={REDACTED}&page=2"
    )


def test_nul_and_half_characters_are_replaced_and_whole_emoji_survive():
    assert redact("a\0b \ud83d 🙂") == clean("a\0b \ud83d 🙂") == "a\ufffdb \ufffd 🙂"


FRAGMENTS = [
    "password",
    "token",
    "://",
    "@",
    ":",
    "=",
    '"',
    "\\",
    " ",
    "\n",
    "ghp_",
    "<private>",
    "|",
    KEY,
    REDACTED,
    "İ",
    "\x1b[1m",
    "\ud83d",
    "\0",
]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=20).map("".join))
def test_redacting_twice_changes_nothing_and_a_key_goes_whatever_is_around_it(noise):
    secret = dummy(36)
    once = redact(f"{noise} ghp_{secret} {noise}")

    assert redact(once) == once
    assert secret not in once
    assert b"\0" not in once.encode()
