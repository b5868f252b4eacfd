"""A real llama.cpp server with a tiny model. It proves the plumbing, and says nothing of quality.

The first run puts llama.cpp (from conda-forge, unless `llama-server` is on PATH) and the model in `.tools/`.
"""

import shutil
import socket
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from tests.support.server import environment, eventually

TOOLS = Path(__file__).parents[2] / ".tools"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def program():
    own = TOOLS / "llama" / "bin" / "llama-server"
    if not own.exists() and (found := shutil.which("llama-server")):
        return found
    if not own.exists():
        if not shutil.which("micromamba"):
            pytest.fail("These tests need llama-server, or micromamba to install it, on PATH.")
        create = ["micromamba", "create", "-y", "-q", "-r", TOOLS / "mamba", "-p", TOOLS / "llama", "-c", "conda-forge"]
        subprocess.run([*create, "llama.cpp=*=cpu*"], check=True)
    return own


def weights(env):
    converted, packages = TOOLS / f"{MODEL.rpartition('/')[2]}.gguf", TOOLS / "convert"
    if not converted.exists():
        install = [sys.executable, "-m", "uv", "pip", "install", "-q", "--python", sys.executable, "--target", packages]
        subprocess.run([*install, "gguf", "safetensors", "ml_dtypes"], check=True)
        convert = [sys.executable, "-P", Path(__file__).with_name("to_gguf.py"), MODEL, converted]
        quiet = {"PYTHONPATH": str(packages), "HF_HOME": str(TOOLS / "models"), "HF_HUB_DISABLE_TELEMETRY": "1"}
        subprocess.run(convert, env=env | quiet, check=True)
    return converted


@pytest.fixture(scope="session")
async def llama(tmp_path_factory):
    """The endpoint's settings."""
    folder = tmp_path_factory.mktemp("llama")
    env = environment(folder)
    command = [program(), "--model", weights(env), "--ctx-size", "8192", "--parallel", "1", "--threads", "1"]
    # A model this small repeats itself without end unless it is discouraged.
    command += ["--dry-multiplier", "0.8", "--repeat-penalty", "1.1", "--offline", "--no-webui"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = folder / "llama.log"
    with log.open("w") as out:
        process = subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--port", str(port)], env=env, stdout=out, stderr=out
        )

    async def ready():
        assert process.poll() is None, log.read_text()
        try:
            return httpx2.get(f"http://127.0.0.1:{port}/health").is_success
        except httpx2.TransportError:
            return False

    try:
        await eventually(ready, 180)
        yield {"llm_url": f"http://127.0.0.1:{port}/v1", "llm_model": MODEL, "llm_timeout_seconds": 900}
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
async def llama_server(start_lasting_server, llama):
    """A team server whose chat model is real. Wait with `settled(900)`."""
    return await start_lasting_server(**llama)
