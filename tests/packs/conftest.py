import shutil
from pathlib import Path

import pytest

from tests.support.packs import SAMPLES, Workshop


@pytest.fixture
def shop(tmp_path, monkeypatch):
    return Workshop(tmp_path, monkeypatch)


@pytest.fixture
def tiny(tmp_path) -> Path:
    return shutil.copytree(SAMPLES / "tiny-pack", tmp_path / "tiny-pack")
