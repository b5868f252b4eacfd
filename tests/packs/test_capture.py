import json
from datetime import UTC, datetime

import pytest

from wellworn.packs.pack import read_pack

TOKEN = "ghp_" + "a1B2" * 9
NOTES = f"""\
# Team notes

**Never edit generated code.** The next run
overwrites it.

- The ledger is owned by Payments.
- Deploy only from main; always tag first.
- The bot's login is {TOKEN}
- Lunch

## Don't
- rebase shared branches

## Priorities
- Checkout speed

## Good example

```python
def total() -> dict:
    return {{
}}
```
"""


@pytest.fixture
def notes(shop):
    folder = shop.project / "notes"
    (folder / ".private").mkdir(parents=True)
    (folder / ".private/diary.md").write_text("My salary is private.")
    (folder / "guide.md").write_text(NOTES)
    return folder


def captured(shop):
    pack = read_pack(shop.project / "workspace/amp-packs/guide")
    return pack, {(c.name, p.kind, p.text, p.reason) for c in pack.capabilities() for p in c.primitives}


def test_notes_become_a_routed_pack_that_installs(shop, notes):
    shown = shop.run("capture", "guide", "--sources", notes, "--yes").output
    pack, primitives = captured(shop)

    assert primitives == {
        ("operating-principles.md", "directive", "Never edit generated code.", "The next run overwrites it."),
        ("operating-principles.md", "directive", "Avoid: rebase shared branches", ""),
        ("operating-principles.md", "goal", "Checkout speed", ""),
        ("product-context.md", "claim", "The ledger is owned by Payments.", ""),
        ("ops-tools.md", "directive", "Deploy only from main; always tag first.", ""),
        ("demonstrations.md", "demonstration", "```python\ndef total() -> dict:\n    return {\n}\n```", ""),
    }
    assert "LEFT OUT: holds a credential  (guide.md:8)" in shown and TOKEN not in shown
    assert all(f"| {name} |" in pack.routing for name in pack.manifest.capability_files[1:])
    shop.run("install", "workspace/amp-packs/guide")


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Never\n-----\n- Use globals.\n\n*****\n", ["Avoid: Use globals."]),
        ("**Don't**\n* Use globals.\n", ["Avoid: Use globals."]),
        ("## Things we never do ##\n- Use globals.\n", ["Avoid: Use globals."]),
        ("Never:\n- Use globals.\n\nUse pnpm.\n---\n", ["Avoid: Use globals.", "Use pnpm."]),
        ("## Avoid\nUse locks.\n### Code\n- Use globals.\n## Rules\n- Use pnpm.\n", ["Use pnpm."]),
        ("<!-- Old\n\nUse yarn.\n-->\n- ~~Use npm.~~\n\x1b[32m- Use pnpm.\x1b[0m\n", ["Use pnpm."]),
        ("Run this: \n```sh \nmake \n``` \n", ["Run this:\n```sh\nmake\n```"]),
    ],
)
def test_a_note_keeps_its_meaning_however_it_is_marked_up(shop, text, kept):
    (shop.project / "notes.md").write_text(text)
    units = shop.json("capture", "guide", "--sources", "notes.md", "--dry-run")["units"]

    assert [unit["text"] for unit in units if not unit["left_out"]] == kept


def test_nothing_is_written_until_the_person_agrees(shop, notes):
    before = shop.files()
    assert "LEFT OUT: unclear" in shop.run("capture", "guide", "--sources", notes, "--dry-run").stdout
    shop.run("capture", "guide", "--sources", notes, input="", exits=1)
    assert shop.files() == before

    orders = "DROP 1-2, 6\nRECLASSIFY 4 as claim\nDROP 99\nreclassify 5 as goal\nOK\n"
    errors = shop.run("capture", "guide", "--sources", notes, input=orders).stderr
    assert "holds a credential" in errors and "no unit 99" in errors
    assert {text[:6] for _, _, text, _ in captured(shop)[1]} == {"Deploy", "Lunch", "Checko", "```pyt"}


def test_a_log_keeps_corrections_and_drops_narration_and_repeats(shop):
    today = datetime.now(UTC).date()
    (shop.project / "feedback_mocks.md").write_text("Never mock the database layer.\n\n**Why:** It hid a bug.\n")
    (shop.project / "work-log.md").write_text(
        f"- 2001-01-01: Always use the old server.\n- {today}: Deployed the shop.\n"
        f'- {today}: Sent the draft; Kim said "never open with a question".\n'
        f"- {today}: Never skip the review.\n"
        f"- {today}: Never mock the database layer!\n- {today}: Always mock the database layer.\n"
    )
    result = shop.run("capture", "guide", "--sources", "feedback_mocks.md,work-log.md", "--dry-run", "--json")
    units = json.loads(result.stdout)["units"]

    assert [unit["left_out"] for unit in units] == [
        *(None, "older than 90 days", "narration of past work", None, None, "duplicate", None)
    ]
    assert (units[0]["reason"], units[3]["text"]) == ("It hid a bug.", "never open with a question")


def test_capturing_again_needs_force_and_raises_the_version(shop, notes):
    shop.run("capture", "guide", "--sources", notes, "--yes")
    assert "--force" in shop.refused("capture", "guide", "--sources", notes, "--yes")
    assert "something other" in shop.refused("capture", "guide", "--sources", notes, "--out", notes, "--force")

    shop.run("capture", "guide", "--sources", notes, "--yes", "--force", "--drop", "3", "--changelog", "Less")
    pack, _ = captured(shop)
    assert pack.fields["version"] == {"number": 2, "changelog": "Less"} and "memory/ops-tools.md" not in pack.files


def test_a_unit_keeps_its_heading_and_the_command_that_it_introduces(shop):
    notes = (
        "## Staging\n- The timeout is 30 s.\n\n## Production\n- The timeout is 5 s.\n\nRun this:\n\n```\nmake up\n```\n"
    )
    (shop.project / "hosts.md").write_text(notes)
    assert [unit["text"] for unit in shop.json("capture", "guide", "--sources", "hosts.md", "--dry-run")["units"]] == [
        "The timeout is 30 s. (Staging)",
        "The timeout is 5 s. (Production)",
        "Run this: (Production)\n```\nmake up\n```",
    ]
