"""Guides, read by the server's model or the person's agent."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.laptop import Laptop
from tests.support.model import Http
from tests.support.repository import Repository
from wellworn_app.flows.guides.passages import passage, split, still_says

GUIDE = """\
# Contributing

Thanks for helping! Every change to the **API** needs an entry
in `docs/changes.md`. Be kind.

- Run `make golden` before you commit.

## Releasing

1. Run `make bump`.
2. Push the tag with `git push --tags`.
"""
ENTRY = {
    "quote": "every change to the API needs an entry in docs/changes.md",
    "text": "Give every change to the API an entry in `docs/changes.md`.",
    "on": "path api/**",
    "check": "changed docs/changes.md",
}
GOLDEN = {
    "quote": "Run `make golden` before",
    "text": "Run `make golden` before you commit.",
    "on": "command git commit",
}
RELEASE = {"topic": "releasing", "first": "Run make bump", "last": "git push --tags"}
RELEASE["steps"] = ["Run `make bump`", "Push the tag with `git push --tags`."]
STEPS = "1. Run `make bump`. 2. Push the tag with `git push --tags`."
READING = {"rules": [ENTRY, GOLDEN], "procedures": [RELEASE]}


async def lessons(person):
    return {each["text"]: each for each in (await person.get("/v1/lessons"))["items"]}


async def read(person, text, reading):
    guide = {"path": "CONTRIBUTING.md", "text": text}
    (part,) = (await person.post("/v1/lessons/guide/requests", guide))["parts"]
    update = guide | {"project": "shop", "part": part["digest"], "reply": json.dumps(reading)}
    return {each["text"]: each for each in (await person.put("/v1/lessons/guide", update))["lessons"]}


async def test_only_what_the_guide_says_is_kept_and_it_is_quoted_as_written(kim):
    invented = [
        {"quote": "Squash all of your commits.", "text": "Squash your commits."},
        {"quote": GOLDEN["quote"], "text": "Run `make golden-all` before you commit."},
        {"quote": "Thanks for helping", "text": "Helping means deploying straight to production on Fridays."},
    ]
    rules = [ENTRY, GOLDEN | {"check": "ran make silver"}, *invented]
    procedures = [RELEASE, RELEASE | {"topic": "undo", "steps": ["Run `make bump`", "Run `make golden`"]}]

    found = await read(kim, "\ufeff" + GUIDE.replace("\n", "\r\n"), {"rules": rules, "procedures": procedures})

    assert found.keys() == {ENTRY["text"], GOLDEN["text"], STEPS} == (await lessons(kim)).keys()
    assert found[ENTRY["text"]]["quote"] == "Every change to the **API** needs an entry in `docs/changes.md`."
    assert (found[ENTRY["text"]]["check"], found[GOLDEN["text"]]["check"]) == ({"changed": "docs/changes.md"}, None)


async def test_a_second_reading_keeps_the_rules_that_stand_and_follows_a_procedure_that_grew(kim):
    await read(kim, GUIDE, READING)
    longer = RELEASE | {"last": "make announce", "steps": [*RELEASE["steps"], "Run `make announce`"]}
    reworded = GOLDEN | {"text": "Before you commit, run `make golden`."}

    found = await read(kim, GUIDE + "3. Run `make announce`.\n", {"rules": [reworded], "procedures": [longer]})

    assert found.keys() == {ENTRY["text"], GOLDEN["text"], f"{STEPS} 3. Run `make announce`."}
    assert (await lessons(kim)).keys() == found.keys()


@pytest.mark.thorough
async def test_the_servers_model_reads_each_part_once_and_a_failure_loses_nothing(tmp_path, model, ada):
    laptop = Laptop(tmp_path, ada)
    shop = Repository(laptop.repository)
    shop.commit("Start", files={"CONTRIBUTING.md": GUIDE, "vendor/lib/CONTRIBUTING.md": "Theirs."}).save()
    model.on("GuideReading", READING)

    for _ in range(2):
        assert STEPS in await laptop.run("import", "--repo")
    assert [each["path"] for each in model.asked("GuideReading")] == ["CONTRIBUTING.md"]
    advice = await ada.post(
        "/v1/advice", {"project": "github.com/acme/shop", "moment": "prompt", "question": "Cut a release"}
    )
    assert f"{STEPS} (from CONTRIBUTING.md" in advice["text"]

    shop.commit("Edit", files={"CONTRIBUTING.md": GUIDE.replace("make bump", "make version")}).save()
    model.on("GuideReading", Http(401))

    assert "refuses the key" in await laptop.run("import", "--repo", status=1)
    assert (await lessons(ada)).keys() == {ENTRY["text"], GOLDEN["text"]}


@pytest.mark.thorough
async def test_ones_own_agent_reads_only_when_asked_and_retiring_needs_no_model(laptop, shop, kim):
    agent = laptop.folder / "claude"
    agent.write_text(f"#!/bin/sh\ncat > /dev/null\ncat <<'END'\n{json.dumps(READING)}\nEND\n")
    agent.chmod(0o755)
    laptop.env["PATH"] = f"{laptop.folder}:/usr/bin:/bin"
    shop.commit("Start", files={"CONTRIBUTING.md": GUIDE}).save()

    assert "need a model" in await laptop.run("import", "--repo")
    assert "tokens" in await laptop.run("import", "--repo", "--with", "claude", input="n\n")
    assert await lessons(kim) == {}

    await laptop.run("import", "--repo", "--with", "claude", "--yes")
    await kim.post(f"/v1/lessons/{(await lessons(kim))[GOLDEN['text']]['id']}/approve", {})
    shop.commit(
        "Edit", files={"CONTRIBUTING.md": GUIDE.replace("`docs/changes.md`.", "`docs/changes.md` no more.")}
    ).save()
    await laptop.run("import", "--repo")
    assert {text: each["confirmed"] for text, each in (await lessons(kim)).items()} == {
        GOLDEN["text"]: True,
        STEPS: False,
    }

    shop.commit("Remove", files={"CONTRIBUTING.md": None}).save()
    await laptop.run("import", "--repo")
    assert await lessons(kim) == {}


_TEXTS = st.lists(
    st.sampled_from(["run", "Go", "é", "ß", "1.", ". ", " ", " ", "\n", "\n\n", "- ", "# ", "`", "<!--"]), max_size=40
).map("".join)


@given(text=_TEXTS, start=st.integers(0, 60), length=st.integers(0, 60))
def test_a_passage_is_the_guides_own_words_and_stands_while_the_guide_does(text, start, length):
    quote = passage(text, text[start : start + length])

    assert quote is None or (quote in " ".join(text.split()) and still_says(text, quote))
    assert "".join("".join(split(text, 10)).split()) == "".join(text.split())
