"""Made-up work for the demo. The agent is a script; what the server makes of it is real."""

import random
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from wellworn import Client
from wellworn.sdk.types import RecordingDetails
from wellworn_cli.throwaway import wait_until_learned

Json = dict[str, Any]

SHOP, STOREFRONT = "github.com/example/shop", "github.com/example/storefront"
DAYS = 28
NO_PYTEST = "bash: line 1: pytest: command not found"


def ran(command: str, error: str | None = None) -> Json:
    return {"kind": "tool", "tool": "Bash", "args": command, "result": error or "", "ok": error is None}


def edited(path: str) -> Json:
    return {"kind": "tool", "tool": "Edit", "args": path, "ok": True}


def no_pytest(tests: str) -> Json:
    return ran(f"pytest {tests}", NO_PYTEST)


def begin(client: Client, task: str, project: str, at: datetime | None = None) -> Json:
    opening = {"task": task, "project": project, "harness": "demo", "started_at": at and at.isoformat()}
    started: Json = client.request("POST", "/v1/sessions", json=opening)
    return started


def finish(client: Client, session: Json, steps: Sequence[Json], **ending: object) -> None:
    path = f"/v1/sessions/{session['id']}"
    client.request("POST", f"{path}/steps", json={"steps": [{"seq": seq, **step} for seq, step in enumerate(steps)]})
    client.request("POST", f"{path}/end", json=ending)


_TASKS = [
    (SHOP, "Invoice totals are a cent off for {}", "billing/totals.py"),
    (SHOP, "Show the tax on invoices for {}", "billing/totals.py"),
    (SHOP, "Refunds time out for {}", "billing/refunds.py"),
    (SHOP, "Add a database column for {}", "orders/models.py"),
    (STOREFRONT, "The checkout button is hidden for {}", "src/checkout/Button.tsx"),
    (STOREFRONT, "Speed up the product page for {}", "src/product/Page.tsx"),
]
_CUSTOMERS = ["gift cards", "subscriptions", "guest orders", "euro prices", "bulk orders", "pre-orders"]
_LESSONS = [
    (
        "adding a database column",
        "Make it nullable first, and fill it in a second migration: `orders` is too large to lock.",
    ),
    ("changing invoice totals", "Keep money in integer cents and round once, on the whole invoice."),
    ("the test database is in a bad state", "Run `docker compose down -v`, then `docker compose up -d db`."),
]
_DRAFTS: RecordingDetails = {"on": {"command": "gh pr create"}, "check": {"has": "--draft"}}
_NO_SKIPPING: Any = {"on": {"command": "git commit"}, "check": {"lacks": "--no-verify"}}
_PORT_TAKEN = "Error: listen tcp 0.0.0.0:5432: bind: address already in use"
_CORRECTIONS: list[tuple[str, str, RecordingDetails]] = [
    ("No, pull requests go up as drafts here.", "Open pull requests as drafts.", _DRAFTS),
    ("Again: pull requests start as drafts, or every reviewer gets paged.", "Open pull requests as drafts.", _DRAFTS),
    (
        "Don't edit a migration that has been merged. Add a new one.",
        "Never edit a merged migration; add a new one.",
        {"on": {"path": "migrations/**"}},
    ),
]
_FINDING = "The payment provider may deliver a refund webhook twice, so handlers must dedupe on the event id."
_MEMORIES = [
    "Invoices round half to even, because the payment provider does. Decided in BILL-212.",
    "Refunds go through the ledger service, which allows 20 requests a second. See billing/refunds.py.",
    "Deploys are frozen from Friday noon. Ask in the release channel for an exception.",
    "The orders table has 90 million rows. Build indexes on it concurrently.",
]
_FACTS = [
    ("ledger service", "timeout", "10 s", 25),
    ("ledger service", "timeout", "30 s", 6),
    ("CI", "Node version", "22", 12),
]


def add_history(client: Client) -> None:
    """Add four weeks of sessions by an agent that mostly follows its advice, and does better when it does."""
    luck, now = random.Random(4), datetime.now(UTC)
    for when, text in _LESSONS:
        client.add_lesson(when, text, project=SHOP)
    hooks = client.add_lesson(None, "Never skip the commit hooks.", kind="rule", project=SHOP, **_NO_SKIPPING)
    for age, text in enumerate(_MEMORIES):
        client.remember(text, project=SHOP, occurred_at=now - timedelta(days=6 * age + 1))
    for subject, attribute, value, age in _FACTS:
        client.add_fact(subject, attribute, value, project=SHOP, valid_from=now - timedelta(days=age))
    for age in range(DAYS, 0, -1):
        for hour in range(luck.randint(0, 1) if (now - timedelta(days=age)).weekday() > 4 else luck.randint(3, 5)):
            project, task, path = luck.choice(_TASKS)
            at, task = now - timedelta(days=age, hours=-hour), task.format(luck.choice(_CUSTOMERS))
            session = begin(client, task, project, at)
            heeded = session["advice"]["text"] if luck.random() < 0.95 - age / 50 else ""
            steps = [{"kind": "prompt", "text": task}, edited(path), *_checks(project, path, heeded)]
            steps += _incidents(client, session, age, hour, hooks["id"] if project == SHOP else None)
            good = luck.random() < (0.85 if heeded else 0.5)
            steps += [ran(f"git commit -am '{task}'")] if good else []
            reward = (1 if good else -1) if luck.random() < 0.7 else None
            outcome = f"Changed {path}; " + ("the tests pass." if good else "one case is still wrong.")
            finish(
                client,
                session,
                steps,
                outcome=outcome,
                reward=reward,
                ended_at=(at + timedelta(minutes=25)).isoformat(),
            )
        wait_until_learned(client)
    _fill_inbox(client)


def _incidents(client: Client, session: Json, age: int, hour: int, rule: str | None) -> list[Json]:
    """Make up a session's occasional errors and corrections, and report its breaches and advice as hooks would."""
    luck = random.Random(f"{age} {hour}")
    stopped = [{"id": rule, "moment": "before", "status": "stopped"}] if rule and luck.random() < 0.1 else []
    spent = {"lessons": stopped, "context_bytes": len(session["advice"]["text"].encode())}
    client.request("POST", f"/v1/sessions/{session['id']}/delivered", json=spent)
    steps = [ran("docker compose up -d", _PORT_TAKEN)] * (luck.random() < 0.12)
    if luck.random() < age / 80:
        steps += [{"kind": "prompt", "text": "You forgot to update the changelog."}, edited("CHANGELOG.md")]
    return steps


def _fill_inbox(client: Client) -> None:
    """Record some corrections and a root cause, as an agent would."""
    for said, text, details in _CORRECTIONS:
        session = begin(client, said, SHOP)
        finish(client, session, [{"kind": "prompt", "text": said}])
        client.record_lesson(session["id"], "rule", text, said, **details)
    session = begin(client, task := "Some refunds are paid twice", SHOP)
    read = {"kind": "tool", "tool": "Read", "args": "billing/refunds.py", "result": "def on_refund(event):", "ok": True}
    finish(client, session, [{"kind": "prompt", "text": task}, read, edited("billing/refunds.py")])
    client.record_lesson(session["id"], "finding", _FINDING, "def on_refund(event)", paths=["billing/refunds.py"])
    wait_until_learned(client)


def _checks(project: str, path: str, advice: str) -> list[Json]:
    if project == SHOP:
        tests = f"tests/test_{path.rpartition('/')[2]}"
        return [*[no_pytest(tests)] * ("bin/test" not in advice), ran(f"bin/test {tests}"), ran("make lint")]
    broken = ran("pnpm test", "Error: Cannot find module './generated/api'")
    return [*[broken] * ("codegen" not in advice), ran("pnpm codegen"), ran("pnpm test")]
