"""The pure parts: patterns, subjects and the timeline."""

from datetime import UTC, datetime, timedelta
from uuid import UUID

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wellworn_app.facts.patterns import claims_in
from wellworn_app.facts.subjects import name_pattern, subjects_in
from wellworn_app.facts.supersession import Stated, standings

NOW = datetime(2026, 6, 10, 12, tzinfo=UTC)


def read(text, path=None):
    found = claims_in(text, NOW, "github.com/acme/shop", path=path)
    return [(claim.subject, claim.attribute, claim.value) for claim in found if not claim.denies]


def record(status):
    context = "## Context\n\nThe archive uses MySQL.\n\n"
    return f"# 7. Archive\n\n{status}\n\n{context}## Decision\n\nThe archive uses Cassandra.\n"


@pytest.mark.parametrize(
    ("text", "fact"),
    [
        ("The Payments team owns the billing service.", ("billing service", "owned by", "Payments team")),
        ("- **Search** is led by Rosa Diaz", ("Search", "led by", "Rosa Diaz")),
        ("\ufeffNote: we upgraded from Python 3.11 to Python 3.12!\r\n", ("shop", "Python version", "Python 3.12")),
        ("The retry limit of the mailer is 5.", ("mailer", "retry limit", "5")),
        ("We use [Netlify](https://netlify.test) for hosting.", ("shop", "choice for hosting", "Netlify")),
        ("# Limits\n\nStaging timeout is 30 s.", ("Staging", "timeout", "30 s")),
        ("Owners:\n- Payments owns billing", ("billing", "owned by", "Payments")),
        ("## Plan\n### Later\nSome day.\n## Storage\nThe archive uses S3.", ("archive", "uses", "S3")),
        (record("Status: Accepted"), ("archive", "uses", "Cassandra")),
        (record("## Status\n\nAccepted <!-- or Rejected, Superseded -->"), ("archive", "uses", "Cassandra")),
        (
            "# Log\nAll of them.\n## One\nStatus: rejected\n\nWe use Go.\n## Two\nStatus: accepted\n\nWe use Rust.",
            ("shop", "uses", "Rust"),
        ),
        ("Checkout depends on inventory-api.", ("Checkout", "depends on", "inventory-api")),
        ("OPS-4412 is in review", ("OPS-4412", "status", "in review")),
    ],
)
def test_a_plain_sentence_gives_its_fact(text, fact):
    assert read(text) == [fact]


@pytest.mark.parametrize(
    "text",
    [
        "Ensure CI runs Node 20",
        "CI runs Node 20?",
        "CI will move to Node 22.",
        "Maybe billing uses Redis.",
        "Billing never uses Redis.",
        "Billing uses Redis unless it is down.",
        "It uses Redis.",
        "Staging: timeout is 30 s",
        "## Plan\n- Billing uses Redis",
        "- [ ] Billing uses Redis",
        "```\nBilling uses Redis\n```",
        "<wellworn-memory>\nBilling uses Redis\n</wellworn-memory>",
        "tests are running",
        "## Proposal\n### Storage\nThe archive uses Cassandra",
        "Proposal\n========\n\nStorage\n-------\n\nThe archive uses Cassandra.",
        "## Out of scope\n\nThe archive uses Cassandra.",
        "## Target architecture\n\nThe archive uses Cassandra.",
        "<details><summary>Old setup</summary>\n\nCI runs Node 8.\n\n</details>",
        "**Options**\n\nThe archive uses Cassandra.",
        "# History\n\n## 2019\n\nCI runs Node 8.",
        "The release goes ahead only where all of these hold:\n\n- CI runs Node 20",
        "- In the old cluster\n  - CI runs Node 20",
        "Suppose that there are two shops. Billing uses Redis.",
        "> Billing uses Redis.",
        "~~Billing uses Redis.~~",
        "<!--\nBilling uses Redis.\n-->",
        "Like this.\n\n    Billing uses Redis.",
        "# Paying\n1. Log in\n2. Checkout calls Billing",
        "Billing uses Redis\nonly in staging.",
        "## `retention`\n\nThe default value is 14 days.",
        "The default branch is `main`.",
        "Next step is 3.",
        "# Themes\n\nThe minimum version of Perl is 5.30.",
        "- [Fair Use Terms](terms.md)",
        pytest.param("# Leeds\n\nThe extension of the front desk is 4410." + " And so on." * 200, id="long page"),
        "The maximum size of the file is 5 MB.",
        "# Mailer\n\nThe request timeout is 30 s.",
        "# Setup\n\nInstall with pip.",
        "# Queues\n\nBilling uses the default `mode: lazy`.",
        "# News\n\nWe froze deploys yesterday.",
    ],
)
def test_plans_questions_conditions_code_and_served_text_give_none(text):
    assert read(text) == []


@pytest.mark.parametrize(
    "status",
    [
        "Rejected",
        "superseded by ADR-9",
        "Proposed",
        "Draft",
        "Abgelehnt",
        "~~Accepted~~ Superseded",
        "Accepted / Rejected",
    ],
)
@pytest.mark.parametrize(
    "layout",
    [
        "Status: {}",
        "**Status:** {}",
        "* Date: May\n* Status: {}",
        "## Status\n\n{}",
        "| A | B |\n|-|-|\n| Status | {} |",
    ],
)
def test_a_record_that_is_not_accepted_gives_none(layout, status):
    assert read(record(layout.format(status))) == []
    assert read(f"---\r\nstatus: '{status}'\r\n---\r\n{record('')}") == []


def decided(title, decision, status="Accepted"):
    text = f"# {title}\n\n## Status\n\n{status}\n\n## Context\n\nUse what fits.\n\n## Decision\n\n{decision}\n"
    return [f"{subject}: {value}" for subject, _, value in read(text, "file:docs/adr/0007-queue.md")]


@pytest.mark.parametrize(
    ("title", "decision", "fact"),
    [
        ("7. Use NATS for events", "Events go through NATS.", "Use NATS for events"),
        ("ADR-007: Event bus", 'Chosen option: "NATS", because it is small.', "Event bus: NATS"),
        ("Event bus", "We will use **NATS**, because it is small. It is fast.", "Event bus: We will use NATS"),
        ("Use of queues", "Keep queues in PostgreSQL.", "Use of queues: Keep queues in PostgreSQL"),
    ],
)
def test_an_accepted_record_gives_its_decision(title, decision, fact):
    assert decided(title, decision) == [f"ADR 7: {fact}"]


@pytest.mark.parametrize(
    ("title", "decision", "status"),
    [
        ("Use NATS for events", "We will not send events through NATS.", "Accepted"),
        ("Use NATS for events", "Polling stays.", "Accepted"),
        ("Use NATS for events", "Events go through NATS.", "Proposed"),
        ("Use NATS for events", "Events go through NATS.", "Accepted\n\nAmended by ADR 9"),
        ("Use NATS for events", "Events go through NATS.\n\n## Update, May\n\nWe went back.", "Accepted"),
        ("Use NATS for events", "Events go through NATS.", "Accepted (later reversed)"),
        ("Event bus", "Chosen option: Option 2, because it is small.", "Accepted"),
        ("Event bus", 'Chosen option: "Split", because it is small.', "Accepted"),
        ("Event bus", "We will use the following event bus.", "Accepted"),
        ("Event bus", "We will use NATS for now.", "Accepted"),
    ],
)
def test_a_record_that_is_open_changed_or_unclear_gives_no_decision(title, decision, status):
    assert decided(title, decision, status) == []


def test_a_record_ends_those_that_it_supersedes_whole():
    assert decided("Bus", "Hm.", "Accepted\n\nSupersedes [2. Mail](0002-mail.md)") == ["ADR 2: superseded by ADR 7"]
    assert decided("Bus", "Hm.", "Accepted\n\nSupersedes ADR 2 in part") == []


def test_we_is_not_the_project_in_a_handbook():
    page = "# Tools\n\nWe use Figma."

    assert read(page, "file:docs/tools.md") == [("shop", "uses", "Figma")]
    assert list(claims_in(page, NOW, "github.com/acme/handbook", path="file:docs/tools.md")) == []


def test_a_files_place_and_a_banner_count_as_its_status():
    assert read("Billing uses Redis.", "file:docs/billing.md")
    assert read("Billing uses Redis.", "file:site/_posts/spring.md") == []
    assert read("Billing uses Redis.", "file:docs/proposals/billing.md") == []
    assert read("# Billing\n\n> **Note:** This page is deprecated.\n\nBilling uses Redis.") == []


@pytest.mark.parametrize(
    ("phrase", "label"),
    [
        ("two days ago", "2025-12-30"),
        ("1 day ago", "2025-12-31"),
        ("two weeks ago", "about 2025-12-18"),
        ("last month", "2025-12-01 to 2025-12-31"),
    ],
)
@pytest.mark.parametrize("clock", ["01:00+09:00", "23:30-08:00"])
def test_an_event_is_dated_on_the_speakers_calendar_and_no_more_exactly_than_was_said(phrase, label, clock):
    [claim] = claims_in(f"We disabled webhooks {phrase}.", datetime.fromisoformat(f"2026-01-01T{clock}"), None)

    assert claim.value == f"We disabled webhooks ({label})"
    assert str(claim.since.date()) in label


def test_subjects_are_paths_tickets_services_and_names():
    text = "Today the ledger service broke src/pay/retry.py (OPS-12), so on Monday we asked Rosa Diaz about shard-11."

    assert list(subjects_in(text).values()) == [
        ("ledger service", "service"),
        ("src/pay/retry.py", "path"),
        ("OPS-12", "ticket"),
        ("Rosa Diaz", "name"),
        ("shard-11", "service"),
    ]


@given(
    st.text(),
    st.lists(
        st.sampled_from(["we", "uses", "is", "the", "20", "`", "no longer", "yesterday", ".", "\n", "#", "-", "|", ":"])
    ),
)
def test_any_text_is_read_without_error_and_quoted_truly(noise, words):
    text = " ".join([*words, noise])

    assert all(name_pattern(name).search(text) for name, _ in subjects_in(text).values() if name.isascii())
    for claim in claims_in(text, NOW, None):
        assert set(claim.quote.split()) <= set(text.split())


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 9), st.booleans(), st.none() | st.integers(1, 5))),
    st.randoms(),
)
def test_a_slot_holds_one_value_at_a_time_in_whatever_order_claims_come(said, random):
    claims = [
        Stated(UUID(int=n), value, value, denies, NOW + timedelta(day), lasts and NOW + timedelta(day + lasts))
        for n, (value, day, denies, lasts) in enumerate(said)
    ]
    settled = standings(claims)
    random.shuffle(claims)

    assert standings(claims) == settled and len(settled) == len(claims)
    facts = {standing for standing in settled.values() if standing.fact_id}
    for moment in (NOW + timedelta(day) for day in range(16)):
        assert sum(f.valid_from <= moment and (not f.valid_to or f.valid_to > moment) for f in facts) <= 1
