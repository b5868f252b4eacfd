"""Recall, latency and load speed of Wellworn, and beside it of Mem0 and Hindsight, in one run on the same data.

python -m benchmarks.search --data DIR [--peers DIR --postgres URL] [--out docs/benchmarks]

The peers need a PostgreSQL with pgvector and contrib, in which the run makes and drops two databases, and a venv each.
They run offline, with telemetry off and a scratch home.

    python -m venv PEERS/mem0; python -m venv PEERS/hindsight   # then the CPU build of torch in each
    PEERS/mem0/bin/pip install 'mem0ai[nlp]==2.2.1' sentence-transformers 'psycopg[binary,pool]'
    PEERS/mem0/bin/python -m spacy download en_core_web_sm
    PEERS/hindsight/bin/pip install 'hindsight-api-slim[all]==1.2.0'
    hf download sentence-transformers/all-MiniLM-L6-v2; hf download cross-encoder/ms-marco-MiniLM-L6-v2
"""

import argparse
import asyncio
import re
import secrets
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import asyncpg
import numpy as np

from benchmarks.recall import data
from benchmarks.recall.offline import Vectors
from benchmarks.recall.systems import Hindsight, Mem0, Wellworn

# Of each corpus, the last few memories are written one at a time, and the rest in bulk.
SINGLE_WRITES = 20
# The systems take turns, this many questions each, so that the machine's noise falls on all alike.
TURN = 25
ALONE = "Embedding the query alone"


@contextmanager
def scratch_database(url):
    async def execute(statement):
        connection = await asyncpg.connect(url)
        await connection.execute(statement)
        await connection.close()

    name = f"benchmark_{secrets.token_hex(4)}"
    asyncio.run(execute(f"CREATE DATABASE {name}"))
    try:
        yield urlsplit(url)._replace(path=f"/{name}").geturl()
    finally:
        asyncio.run(execute(f"DROP DATABASE {name} WITH (FORCE)"))


def timed(into, call, *args):
    start = time.perf_counter()
    result = call(*args)
    into.append((time.perf_counter() - start) * 1000)
    return result


def store(system, corpus, measured):
    name, memories = corpus["conversation"], corpus["memories"]
    timed(measured["load"], system.load, name, memories[:-SINGLE_WRITES])
    measured["loaded"].append(len(memories) - SINGLE_WRITES)
    for memory in memories[-SINGLE_WRITES:]:
        timed(measured["write"], system.write, name, memory)
    system.settle()


def ask(system, corpus, questions, measured):
    if isinstance(system, Hindsight):
        system.prepare(corpus)
    for asked in questions:
        found = timed(measured["search"], system.search, corpus, asked["question"])
        measured["recall"].append(data.recall(found, asked["evidence"]))
        measured[f"recall of {corpus}"].append(measured["recall"][-1])


def measure(systems, corpora, every, reranked_every):
    model = Vectors(None).model
    measured = defaultdict(lambda: defaultdict(list))
    for system in systems:
        # No system's first calls are timed: they load models.
        system.load("warm-up", corpora[0]["memories"][:5])
        system.search("warm-up", "What happened?")
    for corpus in corpora:
        name, questions = corpus["conversation"], corpus["questions"][::every]
        print(f"Corpus {name}: {len(corpus['memories'])} memories, {len(questions)} questions", file=sys.stderr)
        for system in systems:
            store(system, corpus, measured[system.name])
        for start in range(0, len(questions), TURN):
            turn = questions[start : start + TURN]
            for asked in turn:
                timed(measured[ALONE]["search"], model.embed, asked["question"])
            for system in systems:
                ask(system, name, turn, measured[system.name])
        if reranked_every and isinstance(systems[-1], Hindsight):
            reranked = Hindsight(systems[-1].port, reranking=True)
            ask(reranked, name, questions[::reranked_every], measured[reranked.name])
            ask(systems[0], name, questions[::reranked_every], measured[f"{systems[0].name}, same sample"])
    return measured


def table(measured):
    lines = ["| System | Questions | Recall@10 | Search p50 / p95 ms | Write p50 ms | Bulk load, episodes/s |"]
    lines.append("|---|---|---|---|---|---|")
    for name, each in measured.items():
        cells = [
            name,
            f"{len(each['search']):,}",
            each["recall"] and f"{np.mean(each['recall']):.3f}",
            f"{data.percentile(each['search'], 50):,.1f} / {data.percentile(each['search'], 95):,.1f}",
            each["write"] and f"{data.percentile(each['write'], 50):.1f}",
            each["load"] and f"{1000 * sum(each['loaded']) / sum(each['load']):.0f}",
        ]
        lines.append(f"| {' | '.join(cell or '' for cell in cells)} |")
    return "\n".join(lines)


def plot(measured, path):
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
    for name, each in measured.items():
        if each["recall"] and "same sample" not in name:
            point = data.percentile(each["search"], 50), np.mean(each["recall"])
            error = 1.96 * np.std(each["recall"]) / np.sqrt(len(each["recall"]))
            axes.errorbar(*point, error, fmt="o", color="#b4532a" if name == Wellworn.name else "#55606b", capsize=3)
            axes.annotate(name, point, xytext=(8, -3), textcoords="offset points")
    axes.set(xscale="log", xlim=(1, 100_000), ylim=(0.3, 1), title="LoCoMo, with no language model")
    axes.set(xlabel="Search p50, ms", ylabel="Recall@10, with its 95% interval")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--set", choices=data.SETS, default="locomo")
    parser.add_argument("--corpora", default=":", help="a slice: 5: is the half that the weights were not fitted on")
    parser.add_argument("--every", type=int, default=1, help="ask only each Nth question")
    parser.add_argument("--peers", type=Path, help="a folder with the venvs mem0 and hindsight")
    parser.add_argument("--postgres", help="the URL of a PostgreSQL with pgvector and contrib, for the peers")
    parser.add_argument("--reranked-every", type=int, default=0, help="ask Hindsight's reranker each Nth question")
    parser.add_argument("--out", type=Path, help="the docs folder whose search.md and search.png get the results")
    args = parser.parse_args()
    if args.peers and not args.postgres:
        parser.error("--peers needs --postgres")
    everything = data.corpora(args.data, args.set)
    corpora = everything[slice(*(int(end) if end else None for end in args.corpora.split(":")))]
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        systems = [stack.enter_context(Wellworn.started(scratch / "wellworn"))]
        for name, peer in {"mem0": Mem0, "hindsight": Hindsight}.items() if args.peers else ():
            database = stack.enter_context(scratch_database(args.postgres))
            systems.append(stack.enter_context(peer.started(scratch / name, args.peers.absolute() / name, database)))
        measured = measure(systems, corpora, args.every, args.reranked_every)
    print(table(measured))
    for half, part in {"fitted": everything[: data.FITTED], "held-out": everything[data.FITTED :]}.items():
        recalls = [each for corpus in part for each in measured[Wellworn.name][f"recall of {corpus['conversation']}"]]
        if recalls and args.set == "locomo":
            print(f"Wellworn on the {half} conversations: {np.mean(recalls):.3f} over {len(recalls)} questions")
    if args.out:
        page = args.out / "search.md"
        page.write_text(re.sub(r"(?m)^\| System \|.*(\n\|.*)*", table(measured), page.read_text(), count=1))
        plot(measured, args.out / "search.png")


if __name__ == "__main__":
    main()
