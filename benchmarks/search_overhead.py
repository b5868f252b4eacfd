"""What a search costs outside embedding its query, beside another release in the same run. Needs Linux.

python -m benchmarks.search_overhead --data DIR --against VENV
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarks.recall import data
from benchmarks.recall.offline import Vectors
from benchmarks.recall.systems import Wellworn
from benchmarks.search import TURN, ask, timed


def cpu_ms(server):
    """Of the main thread of the server, which embeds on others, and of each process of its database."""
    used = {}
    for process in [psutil.Process(server), *psutil.Process(server).children(recursive=True)]:
        with suppress(OSError):  # Autovacuum's come and go.
            used[process.pid] = int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0]) / 1e6
    return used


def measure(systems, corpora, rounds):
    model, measured, embedding = Vectors(None).model, defaultdict(lambda: defaultdict(list)), []
    for corpus in corpora * rounds:
        questions = corpus["questions"]
        for turn in (questions[start : start + TURN] for start in range(0, len(questions), TURN)):
            for asked in turn:
                timed(embedding, model.embed, asked["question"])
            for name, system in systems.items():
                before = cpu_ms(server := system.process.pid)
                ask(system, corpus["conversation"], turn, measured[name])
                each = {pid: (ms - before.get(pid, 0)) / len(turn) for pid, ms in cpu_ms(server).items()}
                measured[name]["server"].append(each.pop(server))
                measured[name]["database"].append(sum(each.values()))
    print(f"Embedding a query alone takes {np.median(embedding):.2f} ms.")
    print(
        "| Release | Recall@10 | Search p50, ms | Less embedding | Server's CPU | Database's CPU |\n|---|" + "--:|" * 5
    )
    for name, each in measured.items():
        search, server, database = (np.median(each[part]) for part in ("search", "server", "database"))
        cells = (f"{ms:.2f}" for ms in (search, search - np.median(embedding), server, database))
        print(f"| {name} | {np.mean(each['recall']):.3f} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--against", type=Path, required=True, help="a venv that holds the other release")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    corpora = data.corpora(args.data, "locomo")[5:8]
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        venvs = {"other": args.against.absolute(), "this": sys.prefix}
        systems = {name: stack.enter_context(Wellworn.started(scratch / name, venv=venvs[name])) for name in venvs}
        for system in systems.values():
            for corpus in corpora:
                system.load(corpus["conversation"], corpus["memories"])
        measure(systems, corpora, args.rounds)


if __name__ == "__main__":
    main()
