"""What one agent wrote into its own memory reaches the others."""

import pytest

from tests.support.sessions import lessons
from wellworn.fence import fence
from wellworn.hooks.agent_memories import memories

PROJECT = "github.com/acme/shop"
RULE, FINDING = "Open pull requests as drafts.", "The ledger stays on version 4 until March."
FEEDBACK = f"""---
name: drafts
description: How pull requests are opened
metadata:
  type: feedback
---

{RULE}
**Why:** reviewers were paged too early.
"""
PROJECT_NOTE = f"""---
description: Upgrading the ledger
type: project
---
# Ledger

{FINDING}

**Why:** auditors froze it.
**How to apply:** decline upgrades.
"""
HANDBOOK = """# Task Group: shop checkout
scope: the cart
applies_to: cwd={}; reuse_rule=this checkout

## Task 1: Mend coupons, success

### keywords

- coupon, cart

## User preferences

- when changing cart prices, the user corrected: "cents, you fool" -> keep amounts in
  whole cents [Task 1][Task 2]

## Failures and how to do differently

- Stale totals -> the price cache outlives a coupon -> clear it in the test [Task 1]
- Related skill: skills/cart/SKILL.md
"""
CENTS = "When changing cart prices, keep amounts in whole cents"
STALE = "Stale totals -> the price cache outlives a coupon -> clear it in the test"


def write(laptop, notes, handbook=""):
    folder = laptop.folder / ".claude/projects" / "".join(c if c.isalnum() else "-" for c in str(laptop.repository))
    files = {folder / "memory" / name: text for name, text in notes.items()}
    for path, text in (files | {laptop.folder / ".codex/memories/MEMORY.md": handbook}).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    return folder / "memory"


@pytest.fixture
def read(laptop, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(laptop.folder / ".claude"))
    monkeypatch.setenv("CODEX_HOME", str(laptop.folder / ".codex"))
    return lambda agent: [
        (each["kind"], each["text"])
        for lessons in memories(str(laptop.repository), PROJECT)[agent].values()
        for each in lessons
    ]


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        (FEEDBACK, [("rule", RULE)]),
        ("\ufeff" + FEEDBACK.replace("\n", "\r\n"), [("rule", RULE)]),
        (PROJECT_NOTE, [("finding", f"{FINDING} Why: auditors froze it.")]),
        (FEEDBACK.replace(RULE, "Do these:\n\n- one"), [("rule", "How pull requests are opened")]),
        (FEEDBACK.replace(RULE, "Open drafts. " * 50), [("rule", "How pull requests are opened")]),
        (FEEDBACK.replace("feedback", "user"), []),
        (f"---\ntype: feedback\n---\n{fence(RULE)}", []),
        ("- [Drafts](drafts.md): how pull requests are opened", []),
        ("---\ntype: [\n---\n\0", []),
    ],
)
def test_claude_codes_feedback_is_a_rule_and_its_project_note_a_finding(laptop, read, note, expected):
    write(laptop, {"note.md": note})

    assert read("claude-code") == expected


def test_only_codexs_task_groups_of_this_project_are_read(laptop, read):
    other = laptop.clone("blog", "https://github.com/acme/blog.git")
    groups = [HANDBOOK.format(folder).replace("cents", "euros") for folder in (other, "any checkout", "/gone")]
    write(laptop, {}, "\n".join([*groups, HANDBOOK.format(laptop.repository)]))

    assert read("codex") == [("rule", CENTS), ("finding", STALE)]


async def test_they_are_private_follow_their_files_and_are_not_served_to_their_own_agent(laptop, line, acme, kim):
    await acme.owner.post("/v1/teams/general/projects", {"project": PROJECT})
    notes = write(laptop, {"drafts.md": FEEDBACK, "ledger.md": PROJECT_NOTE}, HANDBOOK.format(laptop.repository))
    asked = "Upgrading the ledger, then changing cart prices"

    claude = await laptop.opened()
    to_claude = await claude.start() + await claude.prompt(asked) + await claude.late()
    payload = {"session_id": "c", "cwd": str(laptop.repository), "prompt": asked, "source": "startup"}
    to_codex = str([await laptop.hook("codex", event, payload) for event in ("SessionStart", "UserPromptSubmit")])
    await laptop.idle()

    assert CENTS in to_claude and RULE not in to_claude and FINDING not in to_claude
    assert RULE in to_codex and FINDING in to_codex and CENTS not in to_codex
    assert f"- Rule: {RULE}" in to_codex and f"- Rule: {CENTS}" in to_claude
    assert len(line.sent("/evidence")) == 3 and await lessons(acme.owner) == []

    (notes / "ledger.md").unlink()
    write(laptop, {"drafts.md": FEEDBACK.replace(RULE, "Ask Lee before opening a pull request.")})
    await laptop.opened()

    assert [each["text"] for each in await lessons(kim)] == ["Ask Lee before opening a pull request."]


@pytest.mark.parametrize("starter", ["on", "off"])
async def test_a_deleted_notes_rule_is_not_served_again_though_the_server_has_yet_to_hear(starter, laptop):
    async def told(session):
        payload = {"session_id": session, "cwd": str(laptop.repository), "source": "startup"}
        output = str(await laptop.hook("codex", "SessionStart", payload))
        await laptop.idle()
        return output

    notes = write(laptop, {"drafts.md": FEEDBACK})
    await laptop.opened()
    assert RULE in await told("before")
    (notes / "drafts.md").unlink()
    laptop.set(starter=starter)

    assert RULE not in await told("next") + await told("later")
