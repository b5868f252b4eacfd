import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.services import TOOLS
from wellworn_app.config import Config

COMPOSE = shutil.which("docker-compose", path=TOOLS) or shutil.which("docker-compose")
SECRETS = {
    "WELLWORN_DOMAIN": "memory.example.com",
    "POSTGRES_PASSWORD": "p",
    "REDIS_PASSWORD": "r",
    "WELLWORN_SECRET_KEY": "k",
}

pytestmark = pytest.mark.skipif(not COMPOSE, reason="needs docker-compose")


def resolved(tmp_path, variables):
    shutil.copy(Path(__file__).parents[2] / "compose.yaml", tmp_path)
    env = {"HOME": str(tmp_path), **variables}
    return subprocess.run(
        [COMPOSE, "config", "--format", "json"], cwd=tmp_path, env=env, capture_output=True, text=True
    )


def test_the_file_is_valid_and_only_the_proxy_is_exposed(tmp_path):
    services = json.loads(resolved(tmp_path, SECRETS).stdout)["services"]

    assert [name for name, service in services.items() if service.get("ports")] == ["caddy"]
    assert Config.from_environment(services["worker"]["environment"]).public_url == "https://memory.example.com"


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(tmp_path, missing):
    refused = resolved(tmp_path, SECRETS | {missing: ""})

    assert refused.returncode != 0 and missing in refused.stderr
