"""No connection is held while long text is worked on, also where only the transaction knows the text."""

from concurrent.futures import ThreadPoolExecutor
from uuid import UUID

import msgspec
import pytest

from wellworn_app import compute
from wellworn_app.accounts import callers
from wellworn_app.cells import service as cells
from wellworn_app.cells.schemas import NewCell
from wellworn_app.context import Context
from wellworn_app.episodes.schemas import Revision
from wellworn_app.flows import promote, rename, revise, sessions
from wellworn_app.flows.export_import import importer
from wellworn_app.sessions import working

LONG = "The heron deploys on Tuesdays. " * 500 + "password=hunter2hunter2"


@pytest.fixture
async def ctx(server, kim, monkeypatch):
    """Kim's, in this process. The test fails unless text is computed, each time with no connection in use."""
    runtime, held = await server.runtime(), []

    class Watching(ThreadPoolExecutor):
        def submit(self, *call):
            held.append(len(runtime.database._busy_since))
            return super().submit(*call)

    async with runtime.database.connect() as db:
        caller = await callers.by_secret(db, kim.key)
    with Watching(1) as thread:
        monkeypatch.setattr(compute, "_THREAD", thread)
        yield Context(runtime, caller)
    assert set(held) == {0}


async def is_stored_once(kim, **fields):
    (episode,) = (await kim.get("/v1/episodes", **fields))["items"]
    whole = await kim.get(f"/v1/episodes/{episode['id']}")
    return whole["text"].endswith("[redacted]") and await kim.search("heron", **fields) == [episode["id"]]


async def test_editing_and_moving(ctx, kim):
    await revise.revise(ctx, UUID(await kim.remember("A draft.")), Revision(text=LONG, scope="team"))

    assert await is_stored_once(kim, scope="team")


async def test_renaming_a_project(ctx, kim):
    await kim.remember(LONG, project="old")

    await rename.rename(ctx, rename.Rename("old", "new"))

    assert await is_stored_once(kim, project="new")


async def test_importing(ctx, kim, sam):
    await sam.remember(LONG)
    page = await sam.get("/v1/export")
    while not any(record["type"] == "episode" for record in page["items"]):
        page = await sam.get("/v1/export", cursor=page["next"])
    batch = msgspec.convert({"header": page["header"], "records": page["items"]}, importer.Batch)

    imported = await importer.add(ctx, batch)

    assert imported.added == {"episodes": 1} and await is_stored_once(kim)


async def test_a_sessions_task_outcome_and_working_memory(ctx, kim):
    session = (await sessions.start(ctx, sessions.Opening(task=LONG, quiet=True))).id
    await working.put(ctx, session, "log", working.NewItem(LONG))
    await promote.promote(ctx, session, "log", promote.Promotion())
    assert await is_stored_once(kim)
    await sessions.end(ctx, session, sessions.Closing(outcome=LONG))

    stored = await kim.get(f"/v1/sessions/{session}")
    assert stored["task"] == stored["outcome"] and stored["task"].endswith("[redacted]")


async def test_a_memory_cell(ctx):
    cell = {"type": "semantic", "content": {"text": LONG}, "identity": {"owner_id": "kim", "owner_type": "user"}}

    created = await cells.create(ctx, "laptop", msgspec.convert(cell, NewCell))

    assert "[redacted]" in str(await cells.read(ctx, "laptop", msgspec.to_builtins(created)["id"]))
