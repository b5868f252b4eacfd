"""Three-hop queries over HTTP on a made-up graph with very busy subjects.

python -m benchmarks.graph [--facts 100000] [--keep DIR]
"""

import argparse
import random
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

import psutil

from benchmarks.recall.data import percentile
from benchmarks.recall.systems import Wellworn
from benchmarks.search import timed

TEAMS, ROUNDS = 400, 30


def memories(facts):
    """Four facts a service. Every service is tied to Postgres or Kafka, four in five to Postgres."""
    pick, services = random.Random(0), facts // 4
    for n in range(services):
        sentences = [
            f"svc-{n} depends on {'Postgres' if n % 5 else 'Kafka'}.",
            f"svc-{n} is owned by team-{n % TEAMS}.",
        ]
        # Early services are called far more often than late ones. Those on Kafka keep to themselves.
        for verb in ("calls", "talks to"):
            other = int(services // 5 * pick.random() ** 3) * 5 + (pick.randint(1, 4) if n % 5 else 0)
            sentences.append(f"svc-{n} {verb} svc-{other}.")
        yield " ".join(sentences)
    yield from (f"team-{n} is led by lead-{n}." for n in range(TEAMS))
    yield "island-1 talks to island-2."


def queries(facts):
    pick = random.Random(1)

    def service():
        return f"svc-{pick.randrange(facts // 4)}"

    def neighbours(subject, **more):
        return "GET", f"/v1/graph/neighbours?{urlencode({'subject': subject, 'hops': 3, **more})}"

    def paths(source, target):
        return "GET", f"/v1/graph/paths?{urlencode({'from': source, 'to': target})}"

    return {
        "One fact's worth, for scale": lambda: ("GET", "/v1/facts?subject=island-1"),
        "Neighbours of a service": lambda: neighbours(service()),
        "Neighbours of a service, 500": lambda: neighbours(service(), limit=500),
        "Neighbours of the busiest, 500": lambda: neighbours("Postgres", limit=500),
        "Paths between two services": lambda: paths(service(), service()),
        "Paths from a service to a person": lambda: paths(service(), f"lead-{pick.randrange(TEAMS)}"),
        "Paths from the busiest to a person": lambda: paths("Postgres", f"lead-{pick.randrange(TEAMS)}"),
        "Paths from the busiest to an island (none)": lambda: paths("Postgres", "island-1"),
        "Paths between the two busiest (none)": lambda: paths("Postgres", "Kafka"),
        "Search that follows a link": lambda: (
            "POST",
            "/v1/search",
            {"query": f"Who leads the team that owns {service()}?"},
        ),
        "Brief on the busiest": lambda: ("GET", "/v1/briefs/Postgres"),
        "First page of subjects": lambda: ("GET", "/v1/subjects"),
        "First page of facts": lambda: ("GET", "/v1/facts"),
    }


def processor_seconds(system):
    """Of the server and its database together. Unlike the clock, it does not grow when the machine is busy."""
    server = psutil.Process(system.process.pid)
    return sum(sum(each.cpu_times()[:4]) for each in [server, *server.children(recursive=True)])


def measure(home, facts):
    with Wellworn.started(home, WELLWORN_EMBEDDING_PROVIDER="none") as system:
        if not system.call("GET", "/v1/facts?limit=1")["items"]:
            texts, start = [{"text": text} for text in memories(facts)], time.monotonic()
            for at in range(0, len(texts), 1000):
                system.call("POST", "/v1/episodes/batch", {"episodes": texts[at : at + 1000]})
            system.settle()
            took = f"{time.monotonic() - start:.0f} s ({processor_seconds(system):.0f} s of processor time)"
            print(f"{len(texts):,} episodes stored and read into facts in {took}")
        system.settle()
        print("| Query | p50 ms | p95 ms | Processor ms |\n|---|---:|---:|---:|")
        for name, request in queries(facts).items():
            times = []
            system.call(*request())
            before = processor_seconds(system)
            for _ in range(ROUNDS):
                timed(times, system.call, *request())
            spent = (processor_seconds(system) - before) * 1000 / ROUNDS
            print(f"| {name} | {percentile(times, 50):.0f} | {percentile(times, 95):.0f} | {spent:.0f} |", flush=True)
        answered = 0
        for n in range(0, facts // 4, facts // 400):
            results = system.call("POST", "/v1/search", {"query": f"Who leads the team that owns svc-{n}?"})["results"]
            texts = " ".join(result["text"] for result in results)
            answered += f"svc-{n} is owned by" in texts and f"is led by lead-{n % TEAMS}." in texts
        print(f"Both facts of the answer are among ten results for {answered} of 100 questions.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--facts", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="A folder that keeps the store for the next run.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure((options.keep or Path(scratch)).absolute(), options.facts)
