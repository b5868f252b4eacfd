import pytest
from hypothesis import settings

from tests.support.server import SECRET, Server, new_database
from wellworn_cli import postgres

pytest_plugins = ["tests.support.browser", "tests.support.llama", "tests.support.model"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """One PostgreSQL for the run, in which each server gets a database."""
    with pytest.MonkeyPatch.context() as patch:
        # No test cuts the power, and each server's database would be visited at every nap.
        for name, value in {"max_connections": "300", "fsync": "off", "autovacuum_naptime": "1min"}.items():
            patch.setitem(postgres.SETTINGS, name, value)
        with postgres.Postgres(tmp_path_factory.mktemp("cluster")).running(own=True) as url:
            yield url


async def starter(cluster, tmp_path_factory):
    started = []

    async def start(*arguments, **settings):
        if "database_url" not in settings:
            settings["database_url"] = await new_database(cluster)
        defaults = {"secret_key": SECRET, "job_retry_seconds": 0.05}
        started.append(Server(tmp_path_factory.mktemp("server"), *arguments or ["serve"], **defaults | settings))
        return await started[-1].start()

    yield start
    for server in started:
        await server.stop()


# `await start_server("serve", "--local", idle_seconds=1)`; with no arguments, a team server. A start costs seconds.
start_server = pytest.fixture(starter, name="start_server")
start_lasting_server = pytest.fixture(starter, name="start_lasting_server", scope="session")


@pytest.fixture(scope="session")
async def server(start_lasting_server):
    """The team server that most tests share, each in orgs of its own."""
    return await start_lasting_server()


@pytest.fixture(scope="session")
async def local_server(start_lasting_server):
    """A shared `serve --local`. Keep tests apart by project."""
    return await start_lasting_server("serve", "--local")


@pytest.fixture
async def acme(server):
    return await server.org()


@pytest.fixture
async def globex(server):
    return await server.org()


@pytest.fixture
async def kim(acme):
    """A plain member of acme's team `general`."""
    return await acme.member("kim")


@pytest.fixture
async def sam(acme):
    """Kim's teammate."""
    return await acme.member("sam")
