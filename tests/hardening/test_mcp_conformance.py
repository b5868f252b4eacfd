"""The official MCP conformance suite. The first run puts it in `.tools/`, with Node from conda-forge if need be."""

import asyncio
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.node import QUIET
from tests.support.server import environment

pytestmark = pytest.mark.slow

TOOLS = Path(__file__).parents[2] / ".tools"
SUITE = "@modelcontextprotocol/conformance@0.1.16"
APPLY = ["server-initialize", "ping", "tools-list", "dns-rebinding-protection"]
# By how their names begin.
DO_NOT_APPLY = {
    "tools-call-": "They call the tools of the suite's own sample server, such as test_simple_text.",
    "json-schema-2020-12": "It reads the schema of one of those tools.",
    "elicitation-": "They call such tools too, and ours ask the person nothing.",
    "server-sse-": "The server keeps no session, and answers in JSON and never with a stream.",
    **dict.fromkeys(["resources-", "prompts-", "completion-", "logging-"], "The server declares only tools."),
}


@pytest.fixture(scope="module")
def conformance(tmp_path_factory):
    folder, node = tmp_path_factory.mktemp("conformance"), TOOLS / "node"
    env = environment(folder) | QUIET | {"PATH": f"{node / 'bin'}{os.pathsep}{os.environ['PATH']}"}

    def run(*command):
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    if int(run("node", "--print", "parseInt(process.versions.node)")) < 22:
        assert shutil.which("micromamba"), "The suite needs Node 22 or later, or micromamba to install it, on PATH."
        run("micromamba", "create", "-y", "-q", "-r", TOOLS / "mamba", "-p", node, "-c", "conda-forge", "nodejs>=22")
    run("npm", "install", "--prefix", TOOLS / "conformance", "--ignore-scripts", "--prefer-offline", SUITE)
    return lambda *arguments: run(TOOLS / "conformance" / "node_modules" / ".bin" / "conformance", *arguments)


def test_each_server_scenario_is_run_or_has_a_reason(conformance):
    scenarios = re.findall(r"- (\S+)", conformance("list", "--server"))

    assert [each for each in scenarios if not each.startswith(tuple(DO_NOT_APPLY))] == APPLY


@pytest.mark.parametrize("path", ["/mcp", "/amp/mcp"])
@pytest.mark.parametrize("scenario", APPLY)
async def test_the_scenario_passes(conformance, local_server, path, scenario, tmp_path):
    arguments = ["server", "--url", local_server.url + path, "--scenario", scenario, "--output-dir", tmp_path]

    await asyncio.to_thread(conformance, *arguments)

    (checks,) = tmp_path.rglob("checks.json")
    assert {check["status"] for check in json.loads(checks.read_text())} - {"INFO"} == {"SUCCESS"}
