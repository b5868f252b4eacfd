"""Search over AMP cells beside ordinary search over the same texts, on one server and in turns.

python -m benchmarks.cells --data DIR [--cells 5000] [--keep DIR]
"""

import argparse
import json
import random
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.recall import data
from benchmarks.recall.systems import Wellworn
from benchmarks.search import TURN, timed

OWNERS = 50
ORDINARY = "Ordinary search"


def amp(system, method, path, body=None, agent="writer"):
    headers = {"Content-Type": "application/json", "X-AMP-Agent-ID": agent}
    system.connection.request(method, f"/amp/v1{path}", body and json.dumps(body).encode(), headers)
    response = system.connection.getresponse()
    answer = json.loads(response.read())
    assert response.status < 300, answer
    return answer


def fill(system, memories):
    """Importance is spread from 0 to 1, which is the hard case: a far cell can outrank a near one."""
    rng, times = random.Random(0), []
    for n, memory in enumerate(memories):
        cell = {
            "type": "semantic",
            "content": {"text": memory["text"][:20_000]},
            "identity": {"owner_id": f"user-{n % OWNERS}", "owner_type": "user"},
            "scoring": {"importance": rng.random()},
            "access_policy": {"readable_by": ["reader-*"] if n % 10 == 0 else []},
        }
        timed(times, amp, system, "POST", "/memories", cell)
    print(f"Creating a cell, with its embedding: p50 {data.percentile(times, 50):.1f} ms")
    system.load("history", memories)


def compare(system, queries, count):
    first = amp(system, "GET", "/memories?limit=1")["results"][0]["id"]
    search = "/memories/search"
    calls = {
        ORDINARY: lambda query: system.call("POST", "/v1/search", {"query": query, "k": 10}),
        "Cell search, all owners": lambda query: amp(system, "POST", search, {"query": query}),
        "Cell search, one owner": lambda query: amp(system, "POST", search, {"query": query, "owner_id": "user-7"}),
        "Cell search, a tenth readable": lambda query: amp(system, "POST", search, {"query": query}, "reader-1"),
        "Read by id": lambda _: amp(system, "GET", f"/memories/{first}"),
        "List, first page": lambda _: amp(system, "GET", "/memories"),
        "List, last page": lambda _: amp(system, "GET", f"/memories?offset={count - 20}"),
    }
    times = defaultdict(list)
    for call in calls.values():
        call(queries[-1])
    for start in range(0, len(queries), TURN):
        for name, call in calls.items():
            for query in queries[start : start + TURN]:
                timed(times[name], call, query)
    print(f"{count:,} cells and as many episodes, {len(queries)} queries")
    for name, each in times.items():
        p50, p95 = (data.percentile(each, rank) for rank in (50, 95))
        print(f"{name:<31}p50 {p50:5.1f} ms  p95 {p95:5.1f} ms  {p50 / data.percentile(times[ORDINARY], 50):.2f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--cells", type=int, default=5000)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the store between runs")
    args = parser.parse_args()
    [corpus] = data.corpora(args.data, "pytest")
    memories = corpus["memories"][-args.cells :]
    with tempfile.TemporaryDirectory() as scratch:
        home = (args.keep or Path(scratch)).absolute() / f"cells-{args.cells}"
        with Wellworn.started(home) as system:
            if not amp(system, "GET", "/memories")["results"]:
                fill(system, memories)
            system.settle()
            compare(system, [asked["question"] for asked in corpus["questions"]][:200], len(memories))


if __name__ == "__main__":
    main()
