from uuid import uuid4

import pytest

from tests.support.cells import Agent


@pytest.fixture
def agent(acme):
    """`await agent("ann")`: an agent of acme, with its own service key."""

    async def make(name, **fields):
        return Agent(acme.server, name, (await acme.service(name, **fields)).key)

    return make


@pytest.fixture
async def ann(agent):
    return await agent("ann")


@pytest.fixture
async def bob(agent):
    return await agent("bob")


@pytest.fixture
def owner():
    """An owner id of this test's own, for the shared local server."""
    return f"user-{uuid4().hex[:8]}"
