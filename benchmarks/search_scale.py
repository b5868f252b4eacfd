"""Search as a store grows, while it loads, and with many clients.

python -m benchmarks.search_scale --data DIR [--keep DIR] [PART ...]
"""

import argparse
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.recall import data, stores
from benchmarks.recall.offline import Vectors, index_of, ranking_of
from benchmarks.recall.systems import Wellworn
from benchmarks.search import TURN, timed
from wellworn_app.search.passages import cut

SMALL = 1000
CLIENTS = 32


def texts(system, query):
    return [result["text"] for result in system.call("POST", "/v1/search", {"query": query})["results"]]


def spread(times):
    return f"p50 {data.percentile(times, 50):.1f} ms, p95 {data.percentile(times, 95):.1f} ms"


def megabytes(pid):
    """Of a process and its descendants, with shared pages counted once. Linux only."""
    process = Path(f"/proc/{pid}")
    children = [child for listed in process.glob("task/*/children") for child in listed.read_text().split()]
    return int((process / "smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1024 + sum(
        map(megabytes, children)
    )


def in_turns(homes, queries):
    """Starts a server on each store, and answers each one's search times and results."""
    times, found = {name: [] for name in homes}, {name: [] for name in homes}
    with ExitStack() as stack:
        systems, first = {}, {}
        for name, home in homes.items():
            start = time.perf_counter()
            systems[name] = stack.enter_context(Wellworn.started(home))
            texts(systems[name], queries[0])
            first[name] = time.perf_counter() - start
            while stores.sweeping(home):
                time.sleep(0.5)
        for start in range(0, len(queries), TURN):
            for name, system in systems.items():
                found[name] += [timed(times[name], texts, system, query) for query in queries[start : start + TURN]]
        for name, system in systems.items():
            memory = megabytes(system.process.pid)
            print(f"{name}: {spread(times[name])}; start to first answer {first[name]:.1f} s; {memory:.0f} MB")
    one, other = (data.percentile(each, 50) for each in times.values())
    print(f"Ratio of the p50s: {other / one:.2f}")
    return list(found.values())


def overlap(found, exact):
    return np.mean([len(set(one) & set(other)) / len(set(other)) for one, other in zip(found, exact, strict=True)])


def exact_tens(memories, vectors, queries):
    """Every passage scored, with 32-bit vectors."""
    index = index_of(memories, vectors)
    passages = [passage for memory in memories for passage in cut(memory["text"])]
    floats = np.array([vectors[passage] for passage in [passages[0], *passages]])
    index.vectors.cosines = lambda rows, query: (floats @ query)[rows]
    for query in queries:
        hits = ranking_of(index, query, breadth=len(floats)).best(vectors[query])
        yield [passages[hit.passage - 1] for hit in hits]


def large(folder, history, queries, args):
    vectors = Vectors(folder / "vectors.pickle")
    memories = stores.enlarged(history, args.episodes)
    homes = {
        f"{len(part):,} episodes": stores.filled(folder / f"store-{len(part)}", part, vectors)
        for part in (history[-SMALL:], memories)
    }
    _, found = in_turns(homes, queries)
    print(f"Share of the exact top ten: {overlap(found[::3], list(exact_tens(memories, vectors, queries[::3]))):.3f}")


def crowded(folder, history, queries, args):
    vectors = Vectors(folder / "vectors.pickle")
    alone = stores.filled(folder / "alone", history[-SMALL:], vectors)
    among = stores.filled(folder / f"among-{args.spaces}", history[-SMALL:], vectors, spaces=args.spaces)
    found = in_turns({"Alone": alone, f"Among {args.spaces * SMALL:,} episodes": among}, queries)
    print(f"Share of the top ten that it has alone: {overlap(*found):.3f}")


def loading(folder, history, queries, args):
    shutil.rmtree(folder / "loading", ignore_errors=True)
    with Wellworn.started(folder / "loading") as system, ThreadPoolExecutor(1) as loader:
        system.load("history", history[-SMALL:])
        quiet, busy, took = [], [], []
        for query in queries:
            timed(quiet, system.search, "history", query)
        load = loader.submit(timed, took, Wellworn(system.port).load, "other", history[-6 * SMALL : -SMALL])
        while not load.done():
            timed(busy, system.search, "history", queries[len(busy) % len(queries)])
        load.result()
        for query in queries:
            timed(quiet, system.search, "history", query)
    print(
        f"Before and after: {spread(quiet)}. While {5 * SMALL:,} load, at {5e6 / took[0]:.0f} a second: {spread(busy)}"
    )
    print(f"Ratio of the p95s: {data.percentile(busy, 95) / data.percentile(quiet, 95):.2f}")


def clients(folder, history, queries, args):
    def ask(share):
        client = Wellworn(system.port)
        for query in share:
            texts(client, query)  # Raises on any error.

    took = {1: [], CLIENTS: []}
    home = stores.filled(folder / f"store-{SMALL}", history[-SMALL:], Vectors(folder / "vectors.pickle"))
    with Wellworn.started(home) as system, ThreadPoolExecutor(CLIENTS) as pool:
        ask(queries[:5])
        for count in [1, CLIENTS] * 2:
            timed(took[count], lambda n: list(pool.map(ask, [queries[each::n] for each in range(n)])), count)
    for count, times in took.items():
        print(f"{count} at once: {1000 * len(queries) / np.mean(times):.0f} searches a second, no errors")


def main():
    parts = {part.__name__: part for part in (large, crowded, loading, clients)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the stores and vectors between runs")
    parser.add_argument("--episodes", type=int, default=100_000)
    parser.add_argument("--spaces", type=int, default=1000)
    args = parser.parse_args()
    [corpus] = data.corpora(args.data, "pytest")
    queries = [asked["question"] for asked in corpus["questions"]]
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.keep or Path(scratch)).absolute()
        folder.mkdir(exist_ok=True)
        for name in args.parts or parts:
            print(f"\n# {name}", flush=True)
            parts[name](folder, corpus["memories"], queries, args)


if __name__ == "__main__":
    main()
