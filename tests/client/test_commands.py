import json
import os
import pty
import subprocess

import pytest
from click.testing import CliRunner

from tests.support.server import WELLWORN
from wellworn.main import root


@pytest.fixture
def wellworn(server, kim, tmp_path, monkeypatch):
    """Runs a command as Kim, in a clone of acme's shop."""
    subprocess.run(["git", "init", "-q", tmp_path / "shop"], check=True)
    monkeypatch.chdir(tmp_path / "shop")
    subprocess.run(["git", "remote", "add", "origin", "git@github.com:acme/shop.git"], check=True)
    monkeypatch.setenv("WELLWORN_URL", server.url)
    monkeypatch.setenv("WELLWORN_TOKEN", kim.key)

    def run(*words, input=None, fails=False):
        done = CliRunner().invoke(root(), words, input=input, catch_exceptions=False)
        assert done.exit_code == int(fails), done.output
        return json.loads(done.stdout) if "--json" in words else done.output

    return run


async def test_what_is_remembered_is_found_in_this_project(wellworn, kim):
    elsewhere = await kim.remember("Deploys of the blog need nothing.", project="blog")
    said = wellworn("remember", "Deploys", "need the VPN.\x1b[2J")

    assert "for github.com/acme/shop; only you can see it" in said
    found = wellworn("search", "deploys")
    assert "1. Deploys need the VPN." in found
    assert "\x1b" not in found
    assert elsewhere not in found
    assert elsewhere in wellworn("search", "deploys", "--project", "")
    assert "Nothing found" in wellworn("search", "deploys", "--as-of", "2020-01-01")


async def test_piped_text_is_the_same_however_it_was_saved(wellworn, kim):
    saved = wellworn("remember", "--scope", "Team", "--json", input="\ufeffZürich\r\nis first.".encode())

    episode = await kim.get(f"/v1/episodes/{saved['id']}")
    assert (episode["text"], episode["scope"]) == ("Zürich\nis first.", "team")
    assert "not UTF-8" in wellworn("remember", input="Zürich".encode("cp1252"), fails=True)
    assert "Say what to remember" in wellworn("remember", " ", fails=True)


async def test_forget_takes_an_id_and_words_alone_forget_nothing(wellworn, kim):
    episode = await kim.remember("The old staging address is 10.0.0.7.")
    session = (await kim.post("/v1/sessions", {}))["id"]

    assert episode in wellworn("forget", "staging address")
    assert await kim.search("staging") == [episode]
    assert "episodes: 1" in wellworn("forget", episode)
    assert await kim.search("staging") == []
    assert wellworn("forget", session, "--json")["removed"]["sessions"] == 1
    assert "no episode or session" in wellworn("forget", episode, fails=True)


async def test_remember_does_not_claim_to_keep_a_version_that_was_forgotten(wellworn, kim):
    words = ["remember", "--document", "staging", "Staging is at 10.0.0.7."]
    wellworn("forget", wellworn(*words, "--json")["id"])

    assert "was forgotten" in wellworn(*words, fails=True)
    assert await kim.search("staging") == []


async def test_an_import_does_not_count_what_was_forgotten_as_in_memory(wellworn, kim, tmp_path):
    (tmp_path / "shop" / "staging.md").write_text("Staging is at 10.0.0.7.")
    wellworn("import", "staging.md")
    wellworn("forget", *await kim.search("staging"))

    said = wellworn("import", "staging.md")
    assert "In memory: 0 episodes" in said and "forgotten here: 1" in said


async def test_in_a_terminal_forget_removes_only_what_is_picked(wellworn, kim):
    await kim.remember("Staging runs in Oslo.")
    await kim.remember("The database of staging is restored every night.")
    await kim.settled()
    first, _ = await kim.search("staging")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"9\n2\n")

    subprocess.run([WELLWORN, "forget", "staging"], stdin=terminal, stdout=terminal, check=True, timeout=60)

    assert await kim.search("staging") == [first]
    os.close(keyboard)
    os.close(terminal)


async def test_outcome_rates_a_session(wellworn, kim):
    assert "No session to rate" in wellworn("outcome", "good", fails=True)
    session = (await kim.post("/v1/sessions", {}))["id"]

    wellworn("outcome", "Bad", "it", "edited generated files", "--session", session)

    rated = await kim.get(f"/v1/sessions/{session}")
    assert (rated["reward"], rated["reason"]) == (-1, "it edited generated files")


async def test_brief_says_where_a_subject_stands(wellworn, kim):
    await kim.post("/v1/facts", {"subject": "billing service", "attribute": "port", "value": "7410"})

    assert "7410" in wellworn("brief", "billing", "service", "--refresh")


def test_a_failure_is_one_sentence(wellworn, monkeypatch):
    monkeypatch.setenv("WELLWORN_TOKEN", "wrong")

    assert len(wellworn("search", "anything", fails=True).splitlines()) == 1
