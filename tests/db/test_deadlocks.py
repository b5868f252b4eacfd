import asyncio

import pytest

from wellworn_app.context import idempotent


@pytest.mark.thorough
async def test_two_writes_that_deadlock_both_commit_once(acme):
    holding, attempts = asyncio.Barrier(2), []

    @idempotent
    async def write(tx, first, second) -> None:
        attempts.append(first)
        await tx.raw.execute("SELECT pg_advisory_xact_lock($1)", first)
        if len(attempts) <= 2:
            await holding.wait()
        await tx.raw.execute("SELECT pg_advisory_xact_lock($1)", second)
        tx.audit("probe.written", first)

    await asyncio.gather(write(acme.operator, 1, 2), write(acme.operator, 2, 1))

    assert len(attempts) == 3
    assert sorted(row["target"] for row in (await acme.owner.get("/v1/audit", event="probe"))["items"]) == ["1", "2"]
