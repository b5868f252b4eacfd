import pytest

from tests.support.provider import Provider
from tests.support.sign_in import App, Visitor


@pytest.fixture
def visitor(server):
    return Visitor(server)


@pytest.fixture
async def kims_browser(kim):
    return await Visitor.signed_in(kim)


@pytest.fixture
async def app(server):
    return await App.register(server)


def _provider():
    provider = Provider()
    yield provider
    provider.close()


provider = pytest.fixture(_provider, name="provider")
other_provider = pytest.fixture(_provider, name="other_provider")
