"""For tests that use the client in their own process."""

import os

import pytest


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("WELLWORN_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("WELLWORN_HOME", str(tmp_path / "home"))
    return tmp_path / "home"
