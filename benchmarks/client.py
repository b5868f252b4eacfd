"""What the client adds: a command's whole time, a call through each interface, and redaction.

python -m benchmarks.client [--command PATH]
"""

import argparse
import asyncio
import json
import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import httpx2

from benchmarks.recall.systems import Wellworn
from wellworn import AsyncClient, Client
from wellworn.redaction import redact

QUERY = "which port does service 17 listen on"


def table(title, cases, rounds):
    """The cases take turns, so that the machine's noise falls on all alike. The first is the yardstick."""
    times = {name: [] for name in cases}
    for _ in range(rounds + 1):
        for name, case in cases.items():
            start = time.perf_counter()
            case()
            times[name].append((time.perf_counter() - start) * 1000)
    medians = {name: statistics.median(each[1:]) for name, each in times.items()}
    print(f"\n| {title} | Median, ms | Best, ms | Ratio |\n|---|--:|--:|--:|")
    for name, median in medians.items():
        print(f"| {name} | {median:.1f} | {min(times[name]):.1f} | {median / next(iter(medians.values())):.2f} |")


def commands(wellworn, env):
    def process(*words, input=b""):
        return lambda: subprocess.run(words, input=input, env=env, check=True, capture_output=True)

    listing = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).encode()
    cases = {
        "`python -c pass`": process(sys.executable, "-c", "pass"),
        "`wellworn search`": process(wellworn, "search", QUERY),
        "`wellworn remember`": process(wellworn, "remember", "Releases go out on Tuesdays."),
        "`wellworn mcp`, listing the tools": process(wellworn, "mcp", input=listing),
    }
    table("Process", cases, 20)


def calls(url):
    memory, tools = Client(url), Client(url).memory_tools("anthropic")

    def tool(name, **arguments):
        def use():
            if (result := tools.dispatch({"id": "1", "name": name, "input": arguments}))["is_error"]:
                raise RuntimeError(result["content"])

        return use

    with httpx2.Client(base_url=url) as bare, asyncio.Runner() as loop:
        asynchronous = AsyncClient(url)
        cases = {
            "Search, bare httpx2": lambda: bare.post("/v1/search", json={"query": QUERY}).raise_for_status().json(),
            "`Client.search`": lambda: memory.search(QUERY),
            "`AsyncClient.search`": lambda: loop.run(asynchronous.search(QUERY)),
            "Tool `search_memory`": tool("search_memory", query=QUERY),
            "Tool `page_out`, 10 KB": tool("page_out", key="log", text="a line of the log\n" * 555),
            "Tool `page_in`, 10 KB": tool("page_in", key="log"),
        }
        table("Call", cases, 100)
        loop.run(asynchronous.close())


def redaction():
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    source = "".join(file.read_text(encoding="utf-8") for file in files)
    cases = {
        "1 MB of Python's standard library": lambda: redact(source[:1_000_000]),
        "4 MB of it": lambda: redact(source[:4_000_000]),
        "1 MB of `://`": lambda: redact("://" * 333_333),
        "1 MB of `password :a`": lambda: redact("password :a" * 90_909),
    }
    table("Redaction", cases, 3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", default=Path(sys.executable).with_name("wellworn"), help="the `wellworn` to time")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Wellworn.started(Path(folder)) as server:
        for name in [name for name in os.environ if name.startswith(("WELLWORN_", "PYTHONDONTWRITE"))]:
            del os.environ[name]
        os.environ["WELLWORN_HOME"] = str(Path(folder) / "wellworn")
        memory = Client()
        memory.remember_many({"text": f"Service {n} listens on port {7000 + n}."} for n in range(1000))
        server.settle()
        commands(options.command, os.environ)
        calls(memory.url)
    redaction()


if __name__ == "__main__":
    main()
