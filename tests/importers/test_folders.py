"""What `wellworn import` makes of a repository's documents: their times, their removal, and ignore rules."""

import os
from datetime import UTC, datetime

import pytest

from tests.support.laptop import Laptop

pytestmark = pytest.mark.thorough
PROJECT = "github.com/acme/shop"


@pytest.fixture
def laptop(tmp_path, kim):
    return Laptop(tmp_path / "kim", kim)


async def git(laptop, *words, at="2026-01-05T10:00:00Z"):
    laptop.env |= {"GIT_AUTHOR_DATE": at, "GIT_COMMITTER_DATE": at}
    done = await laptop.execute("git", "-c", "user.name=Kim", "-c", "user.email=kim@example.com", *words)
    assert done.returncode == 0, done.stderr


async def commit(laptop, files, **when):
    write(laptop, files)
    await git(laptop, "add", "--all")
    await git(laptop, "commit", "-m", "Change the docs", **when)


def write(laptop, files):
    for name, text in files.items():
        path = laptop.repository / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink() if text is None else path.write_text(text)


async def served(person, field="text"):
    return {episode["source"]: episode[field] for episode in (await person.get("/v1/episodes", kind="text"))["items"]}


async def values(person, subject):
    await person.settled()
    return [fact["value"] for fact in (await person.get("/v1/facts", subject=subject, project=PROJECT))["items"]]


async def test_a_documents_time_is_its_own_or_its_commits_and_never_its_files(laptop, kim):
    await commit(laptop, {"old/z.md": "CI runs Node 16."}, at="2023-04-01T09:00:00+02:00")
    await commit(laptop, {"docs/a ü.md": "CI runs Node 22.", "docs/adr.md": "# Tabs\n\nDate: 2024-02-03\n\nUse them."})
    await git(laptop, "mv", "old/z.md", "docs/z.md")
    await commit(laptop, {"docs/edited.md": "First."}, at="2026-06-01T00:00:00Z")
    write(laptop, {"docs/edited.md": "Second.", "docs/new.md": "Not committed."})
    os.utime(laptop.repository / "docs/new.md", (0, 0))

    await laptop.run("import", "docs")

    today = datetime.now(UTC).isoformat()[:10]
    assert {name: at[:10] for name, at in (await served(kim, "occurred_at")).items()} == {
        "docs/z.md": "2023-04-01",
        "docs/a ü.md": "2026-01-05",
        "docs/adr.md": "2024-02-03",
        "docs/edited.md": today,
        "docs/new.md": today,
    }
    assert await values(kim, "CI") == ["Node 22"]


async def test_memory_follows_a_folder_as_files_go_come_back_and_return_to_older_text(laptop, kim):
    first = {"docs/queue.md": "The ledger service listens on 7410.", "docs/a.md": "One.", "notes/b.md": "Elsewhere."}
    await commit(laptop, first)
    await laptop.run("import", ".")
    before = await values(kim, "ledger")
    write(laptop, {"docs/queue.md": None, "docs/messaging.md": "We use NATS.", "docs/a.md": "Two.", "notes/b.md": None})

    printed = await laptop.run("import", "docs")

    assert await served(kim) == {"docs/messaging.md": "We use NATS.", "docs/a.md": "Two.", "notes/b.md": "Elsewhere."}
    assert "gone or ignored: 1" in printed and (before, await values(kim, "ledger")) == (["7410"], [])
    assert "7410" not in str(await kim.post("/v1/search", {"query": "ledger service listens"}))

    write(laptop, first | {"docs/messaging.md": ""})
    await laptop.run("import", "docs")

    assert await served(kim) == first and await values(kim, "ledger") == ["7410"]


async def test_a_teammates_older_clone_neither_removes_nor_brings_back(laptop, tmp_path, kim, sam):
    behind = Laptop(tmp_path / "sam", sam)
    for each in (laptop, behind):
        await commit(each, {"docs/queue.md": "RabbitMQ."})
    await laptop.run("import", "docs", "--scope", "team")
    await commit(laptop, {"docs/queue.md": None, "docs/messaging.md": "NATS."}, at="2026-02-01T00:00:00Z")
    await laptop.run("import", "docs", "--scope", "team")

    await behind.run("import", "docs", "--scope", "team")
    assert await served(sam) == {"docs/messaging.md": "NATS."}

    await commit(behind, {"docs/queue.md": None, "docs/bus.md": "Kafka."}, at=datetime.now(UTC).isoformat())
    await behind.run("import", "docs", "--scope", "team")
    assert await served(kim) == {"docs/bus.md": "Kafka."}


async def test_what_git_ignores_is_imported_only_when_named_and_for_oneself(laptop, kim, sam):
    await commit(laptop, {".gitignore": "notes/\n*.local.md\nvendor/\n", "README.md": "Shop.", "a/.gitignore": "b.md"})
    write(laptop, dict.fromkeys(["notes/pay.md", "todo.local.md", "a/b.md", "mine.md", "vendor/x/y.md"], "Private."))
    write(laptop, {".git/info/exclude": "mine.md"})
    await git(laptop, "init", "vendor/x")

    await laptop.run("import", ".", "--scope", "team")
    refused = await laptop.run("import", "notes", "todo.local.md", "--scope", "team", status=1)
    await laptop.run("import", "notes", "--scope", "mine")

    assert await served(sam) == {"README.md": "Shop."} and refused.count("git ignores it") == 2
    assert await served(kim) == {"README.md": "Shop.", "notes/pay.md": "Private."}


async def test_ignore_rules_hold_in_a_folder_with_no_repository(laptop, sam):
    names = ["readme.md", "docs/guide.md", "docs/pay.local.md", "docs/old/draft.md"]
    write(laptop, {f"../unpacked/{name}": name for name in names})
    write(laptop, {"../unpacked/.gitignore": "*.local.md", "../unpacked/docs/.gitignore": "old/"})

    await laptop.run("import", "unpacked/docs", "unpacked/readme.md", "--scope", "team", cwd=laptop.folder)

    assert sorted((await served(sam)).values()) == ["docs/guide.md", "readme.md"]
