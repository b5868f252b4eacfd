"""Whether a session costs more as a project's sessions add up, and a turn as a session's turns do.

    python -m benchmarks.session_costs [--sessions 5000] [--turns 300]

CPU is the server's and PostgreSQL's together, from a session's start until all is learned from it. The work is made up:
each session meets one of 200 errors and its fix, runs the usual commands, and is given orders that sometimes recur.
Two servers are filled, one to each size, and then sampled by turns, so that other work on the machine slows both alike.
"""

import argparse
import asyncio
import random
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import asyncpg
import psutil

from wellworn_cli import postgres
from wellworn_cli.throwaway import throwaway_server

PROJECT = "github.com/example/shop"
SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
WORDS = ["".join(random.Random(n).choices(SYLLABLES, k=3)) for n in range(3000)]


def turn(luck):
    def words(count):
        return " ".join(WORDS[int(luck.paretovariate(0.4)) % len(WORDS)] for _ in range(count))

    def shell(command, result="", ok=True):
        return {"kind": "tool", "tool": "Bash", "args": command, "result": result, "ok": ok}

    tool, path = luck.choice(WORDS[:200]), f"src/{luck.choice(WORDS)}.py"
    return [
        {"kind": "prompt", "text": f"Mend the {words(6)}. Make sure to update the {words(1)} before you commit."},
        {"kind": "tool", "tool": "Read", "args": path, "ok": True},
        shell(f"{tool} check", f"bash: {tool}: command not found", False),
        shell(f".venv/bin/{tool} check"),
        {"kind": "tool", "tool": "Edit", "args": path, "ok": True},
        shell("mise run test", "12 passed in 0.3s"),
        shell(f"git commit -am 'Mend the {words(2)}'"),
        {"kind": "answer", "text": f"The {words(8)} was wrong. It now takes the {words(8)} into account."},
    ]


class Worker:
    def __init__(self, client, database, folder):
        self.client, self.luck, self.loop = client, random.Random(0), asyncio.new_event_loop()
        self.owner = self.loop.run_until_complete(asyncpg.connect(database))
        self.postgres = psutil.Process(int((next(folder.rglob("postmaster.pid"))).read_text().split()[0]))
        servers = (each for each in psutil.Process().children() if "serve" in each.cmdline())
        self.server = max(servers, key=psutil.Process.create_time)
        self.begin()

    def begin(self):
        self.client.request("GET", "/v1/advice/lessons", params={"project": PROJECT})
        self.session, self.seq = self.client.start_session("Mend it", project=PROJECT)["id"], 0

    def take_turn(self):
        steps = [step | {"seq": seq} for seq, step in enumerate(turn(self.luck), self.seq)]
        self.seq += len(steps)
        self.client.advice(session_id=self.session, step={key: steps[2][key] for key in ("args", "result", "ok")})
        self.client.add_steps(self.session, steps)
        if self.seq % (5 * len(steps)) == 0:
            self.client.refresh_notes(self.session)

    def work(self):
        self.begin()
        self.take_turn()
        self.client.end_session(self.session, "Mended.")

    def repeat(self, action, count):
        for n in range(count):
            action(self)
            if n % 20 == 0:
                self.wait()
        self.wait()

    def wait(self):
        """Asking the server instead would be counted as its work."""
        while self.ask("SELECT count(*) FROM jobs WHERE NOT periodic"):
            time.sleep(0.02)

    def cpu(self):
        own = self.owner.get_server_pid()
        return sum(sum(each.cpu_times()[:2]) for each in (self.server, *self.postgres.children()) if each.pid != own)

    def rows(self):
        tables = self.ask("SELECT array_agg(tablename::text) FROM pg_tables WHERE schemaname = 'public'")
        return sum(self.ask(f"SELECT count(*) FROM {name}") for name in tables)

    def ask(self, query):
        return self.loop.run_until_complete(self.owner.fetchval(query))


@contextmanager
def worker():
    with (
        tempfile.TemporaryDirectory() as folder,
        postgres.Postgres(Path(folder)).running(own=True) as url,
        throwaway_server(
            database_url=url,
            secret_key="a secret for a store that is thrown away",
            embedding_provider="none",
            rate_limit="0",
        ) as client,
    ):
        yield Worker(client, url, Path(folder))


def sample(workers, action, count):
    """For each worker, the CPU in milliseconds and the rows that one action takes."""
    before = [(each.rows(), each.cpu()) for each in workers]
    for _ in range(count):
        for each in workers:
            each.repeat(action, 1)
    spent = [1000 * (each.cpu() - cpu) / count for each, (_, cpu) in zip(workers, before, strict=True)]
    return spent, [(each.rows() - rows) / count for each, (rows, _) in zip(workers, before, strict=True)]


def compare(name, action, early, late, count):
    with worker() as small, worker() as large:
        large.repeat(action, late - count // 2)
        small.repeat(action, early - count // 2)
        cpu, rows = sample([small, large], action, count)
    print(f"A {name}, at {early:,} and at {late:,}")
    for unit, (few, many) in (("ms of CPU", cpu), ("rows", rows)):
        print(f"  {few:.1f} and {many:.1f} {unit}: {many / few:.2f} times", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sessions", type=int, default=5000)
    parser.add_argument("--turns", type=int, default=300)
    arguments = parser.parse_args()
    compare("turn", Worker.take_turn, 30, arguments.turns, 30)
    compare("session", Worker.work, 200, arguments.sessions, 100)


if __name__ == "__main__":
    main()
