"""What the server costs: its start, its idle memory, and authentication.

python -m benchmarks.server --data DIR
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.client import table
from benchmarks.recall import data
from benchmarks.recall.systems import Wellworn
from benchmarks.search_scale import megabytes
from wellworn import Client

EPISODES = 1000


def loaded(client, memories):
    client.remember_many({"text": memory["text"]} for memory in memories)
    while client.status()["jobs"]["pending"]:
        time.sleep(0.2)
    return client


def starts(home, query):
    times = []
    for _ in range(5):
        began = time.perf_counter()
        with Wellworn.started(home) as server:
            server.call("POST", "/v1/search", {"query": query})
            times.append(time.perf_counter() - began)
            if len(times) == 5:
                time.sleep(15)  # The MCP SDK loads meanwhile.
                memory = megabytes(server.process.pid)
    print(f"Start to the first search: median {statistics.median(times):.1f} s, worst {max(times):.1f} s")
    print(f"Idle, with the database: {memory:.0f} MB")


def authentication(folder, memories, queries):
    def operator(*words):
        command = [Path(sys.executable).with_name("wellworn"), "operator", *words]
        env = os.environ | {"WELLWORN_HOME": str(folder / "team" / "wellworn")}
        return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout.strip()

    with Wellworn.started(folder / "local") as laptop, Wellworn.started(folder / "team", mode=()) as server:
        operator("create-org", "acme", "--owner", "kim@example.com")
        local = loaded(Client(f"http://127.0.0.1:{laptop.port}"), memories)
        team = loaded(
            Client(f"http://127.0.0.1:{server.port}", token=operator("create-key", "acme", "kim@example.com")), memories
        )
        asked, asked_too = iter(queries), iter(queries)
        cases = {
            "A search, with no sign-in": lambda: local.search(next(asked)),
            "A search, with a key": lambda: team.search(next(asked_too)),
            "`GET /health`, which does nothing": lambda: team.request("GET", "/health"),
            "`GET /v1/me`, which only authenticates": lambda: team.request("GET", "/v1/me"),
        }
        table("Authentication", cases, len(queries) - 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    [corpus] = data.corpora(parser.parse_args().data, "pytest")
    queries = [asked["question"] for asked in corpus["questions"]]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["WELLWORN_HOME"] = folder
        authentication(Path(folder), corpus["memories"][-EPISODES:], queries)
        starts(Path(folder) / "local", queries[0])


if __name__ == "__main__":
    main()
