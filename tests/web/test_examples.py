"""The docs' examples, run as they stand, and the TypeScript client against a running server."""

import json
import re
import subprocess
import sys

import pytest

from tests.support import node
from tests.support.scripted import Scripted
from tests.support.server import environment
from wellworn.sdk.operation import operation
from wellworn.sdk.routes import Routes

DOCS = node.WEB.parent / "docs"

BEHAVIOUR = """
import assert from "node:assert/strict";
import { Wellworn } from "wellworn";

const memory = new Wellworn({ url: process.env.WELLWORN_URL!, token: async () => process.env.WELLWORN_TOKEN! });

// @ts-expect-error: the types know the scopes,
await assert.rejects(memory.remember("x", { scope: "ours" }), { name: "WellwornError", status: 400 });
// @ts-expect-error: and the fields.
await assert.rejects(memory.search("x", { scpoe: "mine" }), /scpoe/);

await memory.addFact({ subject: "src/billing.py", attribute: "owner", value: "Payments" });
assert.deepEqual((await memory.facts({ subject: "src/billing.py" })).items.map((fact) => fact.value), ["Payments"]);
assert.match((await memory.brief("src/billing.py")).text, /Payments/);
const lesson = await memory.addLesson({ when: "releasing the shop", text: "Tag the commit first." });
assert.deepEqual((await memory.lessons()).items.map(({ id }) => id), [lesson.id]);
assert.match((await memory.advice({ question: "releasing the shop" })).text, /Tag the commit/);

const rosa = await memory.addFact({ subject: "Payments", attribute: "led by", value: "Rosa" });
await memory.addFact({ subject: "Payments", attribute: "led by", value: "Ravi" });
assert.ok((await memory.fact(rosa.id)).superseded_by);
await memory.restoreFact(rosa.id);
const { paths } = await memory.paths("src/billing.py", "Rosa");
assert.deepEqual(paths[0].map((edge) => edge.value), ["Payments", "Rosa"]);
assert.equal((await memory.neighbours("src/billing.py", { hops: 2 })).nodes.length, 3);

const { id } = await memory.startSession({ task: "Find the slow query", scope: "team" });
await memory.putItem(id, "finding", "An index is missing.");
await memory.promoteItem(id, "finding", { agent: "tuner" });
assert.equal((await memory.episodes({ agent: "tuner" })).items[0].text, (await memory.item(id, "finding")).text);
await assert.rejects(memory.discardItem(id, ".."), /not an id or a name/);
await assert.rejects(memory.brief(".."), /not an id or a name/);
await memory.discardItem(id, "finding");
assert.deepEqual((await memory.items(id)).items, []);
await memory.addSteps(id, [{ seq: 0, kind: "prompt", text: "No, we always run the linter before a push." }]);
const quote = "we always run the linter before a push";
await memory.recordLesson(id, { kind: "rule", text: "Run the linter first.", quote, on: { command: "git push" } });
assert.ok((await memory.api.GET("/v1/me")).data?.org);
await memory.withdrawTeamNote(id);
assert.ok((await memory.notes(id)).team_withdrawn);

const flaky = new Wellworn({ url: process.env.FLAKY! });
assert.equal((await flaky.remember("x")).id, "1");
"""
SECRETS = """
import { Wellworn } from "wellworn";

const memory = new Wellworn({ url: process.env.WELLWORN_URL! });
const secret = "DB_PASSWORD=dummy-7731";
await memory.remember(secret, { tags: [secret], project: "https://kim:dummy-7731@github.com/acme/shop" });
await memory.addSteps("1", [{ seq: 0, kind: "tool", result: secret }]);
await memory.search(secret);
await memory.facts({ subject: secret });
await memory.brief(secret);
await (await memory.memoryTools()).call("page_out", JSON.stringify({ text: secret }));
console.log(Object.getOwnPropertyNames(Wellworn.prototype).join(" "));
"""


def examples(page, language):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE))


def run_python(page, env):
    """Runs the page's Python, which must print each line that the page shows right after it. `…` cuts a line short."""
    program = examples(page, "python").replace("http://127.0.0.1:8765", env["WELLWORN_URL"])
    done = subprocess.run([sys.executable, "-c", program], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    shown = "".join(re.findall(r"(?s)\n```\n\n```text\n(.*?)```", (DOCS / page).read_text())).splitlines()
    assert shown and [line for line in shown if line.removesuffix("…") not in done.stdout] == [], done.stdout


@pytest.fixture
def env(server, kim, tmp_path):
    return environment(tmp_path, url=server.url, token=kim.key)


@pytest.fixture(scope="module")
def package(server, tmp_path_factory):
    """Built, with the examples compiled against it."""
    folder = node.build(server, tmp_path_factory.mktemp("node"))
    programs = {"sdk": examples("sdk.md", "ts"), "tools": examples("tools.md", "ts"), "behaviour": BEHAVIOUR}
    programs["secrets"] = SECRETS
    for name, text in programs.items():
        (folder / f"{name}.ts").write_text(text)
    flags = ["--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022", "--types", "node"]
    node.run(folder, "node", "node_modules/typescript/bin/tsc", *flags, *(f"{name}.ts" for name in programs))
    return folder


@pytest.mark.parametrize("page", ["sdk.md", "facts.md"])
def test_the_python_examples_print_what_the_page_shows(page, env):
    run_python(page, env)


def test_the_amp_example_prints_what_the_page_shows(local_server, tmp_path):
    run_python("amp.md", environment(tmp_path, url=local_server.url))


async def test_the_tools_python_examples_run(env, kim):
    function = {"name": "remember_memory", "arguments": json.dumps({"text": "Rosa is vegetarian."})}
    turns = [{"tool_calls": [{"id": "1", "type": "function", "function": function}]}, {"content": "Noted."}]
    with Scripted.in_turn(
        *[(200, {"choices": [{"message": {"role": "assistant", **turn}}]}) for turn in turns]
    ) as model:
        run_python("tools.md", env | {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "unused"})

    assert len(await kim.search("vegetarian", end_user="rosa")) == 1


@pytest.mark.thorough
def test_the_typescript_examples_run(package, env):
    printed = node.run(package, "node", "sdk.js", env=env)

    assert "Invoices round half to even." in printed
    assert "404 There is no such episode" in printed
    assert node.run(package, "node", "tools.js", env=env) == "Order 118 is late.\n"


@pytest.mark.thorough
def test_the_typescript_client_is_typed_and_tries_a_write_again_under_one_key(package, env):
    with Scripted.in_turn(None, (503, "busy"), (201, {"id": "1"})) as flaky:
        node.run(package, "node", "behaviour.js", env=env | {"FLAKY": flaky.url})

    (key,) = {request.headers["Idempotency-Key"] for request in flaky.requests}
    assert key


def test_the_typescript_client_has_pythons_methods_and_they_send_no_secret(package, env):
    with Scripted(lambda request: (200, {"tools": []})) as mock:
        methods = node.run(package, "node", "secrets.js", env=env | {"WELLWORN_URL": mock.url}).lower().split()

    sent = [f"{request.path} {request.body}" for request in mock.requests]
    assert sum("redacted" in each for each in sent) == 6 and "dummy-7731" not in str(sent)
    pythons = {name.replace("_", "") for name, value in vars(Routes).items() if isinstance(value, operation)}
    assert pythons ^ set(methods) == {"request", "constructor", "memorytools"}


def test_the_extension_agrees_with_the_server_s_types(package):
    assert "error" not in node.run(package, "npm", "run", "check")
