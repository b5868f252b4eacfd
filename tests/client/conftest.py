from tests.support.home import scratch_home  # noqa: F401
