"""The extension and the TypeScript client redact exactly as Python does."""

import json
import random

import pytest

from benchmarks.growth_parsers import hard_texts
from scripts import redaction_rules
from tests.client.layouts import DISTANT, EXACT, LOOSE
from tests.client.test_redaction import KEY, PASSWORD, PLACES, dummy
from tests.support import node
from wellworn.redaction import REDACTED, redact, redact_values
from wellworn.redaction.rules import RULES

HINTS = sorted({hint for hints, _, _ in RULES for hint in hints})
JOINTS = [*"=:@/\\\"'`,;&.-_()[]{}<>$%*!? \n\r\t", ": ", " = ", '": "', " is ", "\\n", " -p", " -a ", " -u ", "://"]
ODD = [*"éÉİıſ\u212aǅ语٣²🙂𝐀\0\ud83d\x1c\x85\xa0\u2028\ufeff", "𝐀" * 30, "\x1b", "\x1b[1m"]
VALUES = [KEY, PASSWORD, KEY.lower(), KEY.upper(), "0f" * 16, "word", "two_words", "self.token", "$HOME", "none"]
VALUES += ["sha256", "12345678", "/run/secrets/db", "get(", "abcdefghijklm", "AbcdefgHijklmno" * 3, REDACTED]
VALUES += ["Abcde-fghij-" * 4, "abcdefghijklmnop", "Abcdef1ghijkl-mnop", "Abcde1fgh2ijkl-mnop"]
SHAPES = [
    *PLACES,
    *(layout.replace("{", "{{").replace("}", "}}").replace("§", "{}") for layout in EXACT + LOOSE + DISTANT),
    *("<private>{}</private>", "`<private>` {}", "{}</Private>", "Key<Private> {}", "name,token\nci,{}\n\nx"),
    "-----BEGIN RSA " + "PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
    "-----BEGIN " + "PRIVATE KEY-----\\n{}",
    "token = read(token='{}')",
    "sk-{}",
    "https://{}@example.com",
    "https://hooks.slack.com/services/{}",
    *("AKIA{}", "AIza{}", "dapi{} ", "123456789:AA{}", f"eyJ{dummy(12)}.{{}}.abc", "Bearer {}", "ghp_{}", "xoxb-{}"),
    *("SSH_KEY={}", "private_key: {}", "?sig={}", "sshpass -p {}", "redis-cli -a {}", "deploy --password {}"),
]


def texts(seed, count):
    """Secrets in their places, and the words for them in any order, each a little damaged."""
    rng = random.Random(seed)
    for _ in range(count):
        parts = []
        for _ in range(rng.randint(1, 3)):
            hint = rng.choice([str, str.upper, str.title])(rng.choice(HINTS))
            loose = hint + "".join(rng.choices(JOINTS, k=rng.randint(0, 2))) + rng.choice(VALUES)
            parts += [rng.choice([loose, rng.choice(SHAPES).format(rng.choice(VALUES))]), rng.choice(JOINTS)]
        text = "".join(parts)
        for _ in range(rng.randint(0, 3)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(rng.choice([JOINTS, ODD, [""]])) + text[at + rng.randint(0, 1) :]
        yield text


def in_node(folder, function, values):
    (folder / "values.json").write_text(json.dumps(values))
    program = f"""
        import {{ readFileSync }} from "node:fs";
        import {{ redact, redactedJson }} from "{(node.WEB / "extension/redaction.js").as_uri()}";
        console.log(JSON.stringify(JSON.parse(readFileSync("values.json")).map({function})));"""
    return json.loads(node.run(folder, "node", "--input-type=module", "--eval", program))


def test_the_rules_are_pythons():
    assert redaction_rules.TARGET.read_text() == redaction_rules.module(), "Run `python -m scripts.redaction_rules`."


@pytest.mark.parametrize("count", [4_000, pytest.param(200_000, marks=pytest.mark.slow)])
def test_both_languages_give_the_same_text(tmp_path, count):
    given = list(texts(count, count))
    pairs = zip(given, in_node(tmp_path, "redact", given), strict=True)

    assert [(text, theirs) for text, theirs in pairs if theirs != redact(text)] == []
    assert 0.3 < sum(REDACTED in redact(text) for text in given[:1000] if REDACTED not in text) / 1000 < 0.9


def test_both_languages_know_a_secret_by_its_field(tmp_path):
    given = [{hint: value, "in": [{hint.upper(): [value, 1, None]}]} for hint in HINTS for value in VALUES]
    given += [{"name": hint, "value": value} for hint in HINTS for value in VALUES[:3]]

    assert in_node(tmp_path, "(value) => JSON.parse(redactedJson(value))", given) == redact_values(given)


@pytest.mark.slow
def test_no_text_takes_quadratic_time(tmp_path):
    """Ten times the text would take a hundred times as long."""
    fastest = """(text) => Math.min(...[1, 2, 3].map(() => {
        const start = performance.now();
        redact(text);
        return performance.now() - start;
    }))"""

    def timed(chars):
        repeated = {each: each * (chars // len(each)) for hint in HINTS for each in (hint, f"{hint}=a", f"{hint} a")}
        hard = hard_texts(chars) | repeated | {shape: shape.format("aB1" * (chars // 3)) for shape in SHAPES}
        return dict(zip(hard, in_node(tmp_path, fastest, list(hard.values())), strict=True))

    short, long = timed(20_000), timed(200_000)

    assert {name: ms for name, ms in long.items() if ms > 40 * max(short[name], 1)} == {}
