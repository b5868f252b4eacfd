"""Times the pack commands, each as a whole process, against starting the command and doing nothing.

python -m benchmarks.packs [--primitives 5000] [--runs 9]
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WORDS = ["ledger", "invoice", "queue", "cache", "worker", "schema", "token", "deploy", "style", "test", "key", "secret"]


def write_notes(path: Path, count: int) -> None:
    rng = random.Random(1)
    shapes = [
        "- When the {} {} changes, always check the {} before `make {}-{n}`. Why: the {} broke once.",
        "- The {} {} is owned by the {} {} group {n}, and has a {} limit.",
        "- The goal is to keep {} {} ahead of {} {} in {} {n}.",
    ]
    path.write_text("\n".join(rng.choice(shapes).format(*rng.sample(WORDS, 5), n=n) for n in range(count)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--primitives", type=int, default=5000)
    parser.add_argument("--runs", type=int, default=9)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home, project = Path(scratch, "home"), Path(scratch, "project")
        (project / ".git").mkdir(parents=True)
        write_notes(project / "notes.md", options.primitives)
        environment = {"HOME": str(home), "WELLWORN_HOME": str(home / ".wellworn"), "PATH": os.environ["PATH"]}

        def run(arguments: str) -> float:
            started = time.perf_counter()
            command = [Path(sys.executable).with_name("wellworn"), "pack", *arguments.split()]
            subprocess.run(command, cwd=project, env=environment, check=True, stdout=subprocess.DEVNULL)
            return time.perf_counter() - started

        run("keygen")
        commands = [
            "version",
            "capture big --sources notes.md --out big --force --yes",
            "sign big",
            f"verify big --public-key {home}/.amp/keys/signing.pub",
            f"install --from-path big --public-key {home}/.amp/keys/signing.pub",
            "inspect big",
            "unpack big --dry-run",
            "uninstall big",
        ]
        rounds = [[run(command) for command in commands] for _ in range(options.runs)]
        size = sum(path.stat().st_size for path in project.glob("big/memory/*"))
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    print(f"{options.primitives:,} primitives, {size / 1024:,.0f} KB, median of {options.runs} runs")
    for command, seconds in zip(commands, medians, strict=True):
        print(f"{command.split()[0]:<10}{seconds * 1000:7.0f} ms {seconds / medians[0]:5.1f}x")


if __name__ == "__main__":
    main()
