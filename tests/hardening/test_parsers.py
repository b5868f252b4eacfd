"""Real files with one part changed at random are read, or refused in a sentence. `benchmarks.growth` times them."""

import functools
import json
import random
import re
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.facts import state
from tests.support.laptop import HOOK, Laptop
from tests.support.packs import SAMPLES as PACKS
from tests.support.server import WELLWORN
from tests.support.sessions import RECOVERY, work
from wellworn import settings as client_settings
from wellworn.errors import WellwornError
from wellworn.exports import Export
from wellworn.fence import CLOSE, OPEN, fence, strip_served
from wellworn.hooks.agents import agent_named
from wellworn.hooks.entries import read_entries
from wellworn.hooks.steps import step_of
from wellworn.hooks.transcript import rendered
from wellworn.importers import files
from wellworn.packs.checks import validate
from wellworn.packs.errors import PackError
from wellworn.packs.pack import Pack, read_files
from wellworn_app.search.terms import terms

AGENTS = Path(__file__).parents[1] / "hooks" / "samples"
ODD = [None, True, 0, -1, 1.5, 2**70, "", " ", "x", "\0", "\ud83d", "x" * 300, [], [None], [[]], ["x"], {}, {"text": 1}]
ODD += ["0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-12:00", "00000000-0000-0000-0000-000000000000"]


def changed(value):
    """For each part of a JSON value, the value without that part, and with each odd value in its place."""
    yield from ODD
    if isinstance(value, dict):
        for key, part in value.items():
            yield {other: each for other, each in value.items() if other != key}
            yield from (value | {key: each} for each in changed(part))
    elif isinstance(value, list):
        for at, part in enumerate(value[:2]):
            yield from ([*value[:at], each, *value[at + 1 :]] for each in changed(part))


@pytest.fixture(params=[0.05, pytest.param(1, marks=pytest.mark.slow)], ids=["some", "all"])
def changes(request):
    chance = random.Random(1)
    return lambda value: (each for each in changed(value) if chance.random() < request.param)


def write_lines(path, values):
    path.write_text("".join(json.dumps(value) + "\n" for value in values))
    return path


@pytest.mark.parametrize("path", sorted(AGENTS.glob("*/*.jsonl")), ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_no_row_stops_the_reading_of_a_transcript(path, changes, tmp_path):
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    mixed = []
    for before, row, after in zip([{}, *rows], rows, [*rows[1:], {}], strict=False):
        mixed += [each for odd in changes(row) for each in (before, odd, after)]
    transcript = write_lines(tmp_path / "transcript.jsonl", mixed)
    with transcript.open("a") as file:
        print("[" * 100_000, file=file)
    cursor = {}

    for entry in read_entries(agent_named(path.parent.name).reader(), str(transcript), cursor):
        json.dumps([step_of(entry, "/home/dev/shop"), rendered(entry)])

    assert cursor["end"] == transcript.stat().st_size


@pytest.mark.parametrize("count", [12, pytest.param(600, marks=pytest.mark.slow)])
async def test_no_payload_fails_a_hook_or_holds_up_the_spool(count, tmp_path, kim):
    laptop = Laptop(tmp_path, kim)
    fired = [
        (path.parent.name, path.name.partition(".")[0], odd)
        for path in sorted(AGENTS.glob("*/*.json"))
        for odd in changed(json.loads(path.read_text().replace("/home/dev/shop", str(laptop.repository))))
    ]
    for harness, event, payload in random.Random(1).sample(fired, count):
        done = await laptop.execute(HOOK, harness, event, input=json.dumps(payload).encode())
        assert (done.returncode, done.stderr) == (0, b"") and isinstance(json.loads(done.stdout or "{}"), dict)

    await (claude := laptop.claude()).play()

    assert len((await claude.stored(kim))["steps"]) == 3
    assert "wait to be sent" not in (await laptop.execute(WELLWORN, "doctor")).stdout.decode()
    await kim.settled()


def test_a_changed_manifest_is_read_or_refused(changes):
    pack = read_files(PACKS / "edge-pack")
    for fields in changes(json.loads(pack["manifest.json"])):
        with suppress(PackError):
            assert validate(Pack(pack | {"manifest.json": json.dumps(fields).encode()})) is not None


def test_a_changed_json_line_is_imported_or_refused(changes, tmp_path):
    line = {"text": "x", "occurred_at": "2026-03-02", "tags": ["a"], "importance": 1, "scope": "team", "thread": "t"}
    for odd in [*changes(line), *({"text": "x", "occurred_at": day} for day in ("0001-01-01", "9999-12-31T23:59"))]:
        with suppress(WellwornError):
            assert files.read(write_lines(tmp_path / "notes.jsonl", [odd]), None)[0]["text"]


def test_changed_settings_are_read_or_refused(changes, tmp_path, monkeypatch):
    monkeypatch.setenv("WELLWORN_HOME", str(tmp_path))
    url = "https://memory.example.com"
    saved = {"server": url, "servers": {url: {"token": "t", "org": "o"}}, "projects": {"shop": {"capture": True}}}
    for odd in changes(saved | {"scope": "team", "capture": True, "recall": "first"}):
        write_lines(tmp_path / "settings.json", [odd])
        with suppress(WellwornError):
            read = client_settings.Settings()
            assert isinstance(read.captures("shop"), bool) and isinstance(read.token or read.org or "", str)


def test_an_export_with_a_changed_first_line_is_opened_or_refused(tmp_path):
    for odd in changed({"wellworn_export": 1, "salt": ""}):
        with suppress(WellwornError):
            path = write_lines(tmp_path / "export", [odd, {"type": "end", "records": 0}])
            assert Export(path, lambda: "passphrase").records == 0


def renamed(turn, found):
    return f"{int(found[0], 16) ^ (turn + 1):012x}"


async def test_an_export_with_a_changed_record_is_imported_or_refused(acme, kim, changes):
    await acme.owner.patch("/v1/settings", {"transcripts": True})
    session = await work(kim, RECOVERY, end={"reward": 1, "outcome": "Fixed."}, wait=False)
    await kim.put(f"/v1/sessions/{session['id']}/transcript/0", {"text": "All of it."})
    await state(kim, "ledger", "port", "7410")
    await kim.settled()
    page = await kim.get("/v1/export")
    header, records = page["header"], page["items"]
    while page["next"]:
        records += (page := await kim.get("/v1/export", cursor=page["next"]))["items"]
    statuses = {}

    for record in {each["type"]: each for each in records}.values():
        for odd in list(changes(record))[::4]:
            text = json.dumps({"header": header, "records": [odd if each is record else each for each in records]})
            # Under new ids, since what is here already is skipped.
            text = re.sub(r"(?<=-\w{4}-)\w{12}", functools.partial(renamed, len(statuses)), text)
            statuses[json.dumps(odd)] = (await kim.http.post("/v1/import", content=text)).status_code

    assert [record for record, status in statuses.items() if status >= 500] == []
    assert {200, 400} <= set(statuses.values())
    await kim.settled()


@given(
    st.lists(st.sampled_from([OPEN, CLOSE, CLOSE.upper(), "<", "/", " ", "&lt;", "&gt;", "wellworn-memory", ">", "x"]))
)
@settings(max_examples=300)
def test_nothing_inside_a_fence_is_left_when_it_is_stripped(pieces):
    assert strip_served(f"before {fence(''.join(pieces))} after") == "before  after"


@given(st.text(st.characters(exclude_characters="\0", codec="utf-8")))
def test_any_text_gives_terms_that_the_store_takes(text):
    assert all(0 < len(term.encode()) < 1000 and "\0" not in term for term in terms(text))
