"""One org's searches while a member of another sends the largest legal requests as fast as they are taken.

python -m benchmarks.fairness [--seconds 30]
"""

import argparse
import asyncio
import http.client
import json
import multiprocessing
import random
import statistics
import tempfile
import threading
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from benchmarks.growth import prose
from tests.support.server import SECRET, Server
from wellworn_cli.postgres import Postgres

SENDERS = 10


def batch(text):
    return "/v1/episodes/batch", {"episodes": [{"text": text}] * 15}


def advice(text):
    step = {"tool": "Bash", "args": "make", "ok": False, "result": text * 15}
    return "/v1/advice", {"moment": "stuck", "step": step}


def refused(text):
    return "/v1/episodes", {"text": text * 15, "misspelt": True}


def episode(text):
    return "/v1/episodes", {"text": text[:240_000]}


def task(text):
    return "/v1/sessions", {"task": "password = x; token: y\n" * (len(text) // 23), "quiet": True}


FLOODS = {
    "Batches of 15 MB": batch,
    "Advice on a result of 15 MB": advice,
    "Episodes of 15 MB, refused": refused,
    "Episodes of 240 KB": episode,
    "Sessions with a task of 1 MB": task,
}


@asynccontextmanager
async def team_server(**settings):
    with tempfile.TemporaryDirectory() as folder, Postgres(Path(folder) / "database").running(own=True) as url:
        server = await Server(Path(folder), "serve", database_url=url, secret_key=SECRET, **settings).start()
        try:
            yield server
        finally:
            await server.stop()


def flood(url, headers, request, taken):
    path, body = request(prose(40_000)[:1_000_000])
    body = json.dumps(body).encode()

    def send():
        while True:
            connection = http.client.HTTPConnection(urlsplit(url).netloc)
            with suppress(OSError):
                connection.request("POST", path, body, headers | {"Content-Type": "application/json"})
                is_taken = connection.getresponse().status < 300
                with taken.get_lock():
                    taken.value += is_taken

    for _ in range(SENDERS):
        threading.Thread(target=send).start()


async def searches(person, seconds):
    """Twenty a second whether or not the last was answered, so that a stall counts for all whom it would hit."""

    async def search():
        began = time.perf_counter()
        answer = await person.http.post("/v1/search", json={"query": prose(1)})
        return (time.perf_counter() - began) * 1000, answer.is_success

    sent = []
    for _ in range(seconds * 20):
        sent.append(asyncio.create_task(search()))
        await asyncio.sleep(0.05)
    times, worked = zip(*await asyncio.gather(*sent), strict=True)
    return statistics.quantiles(times, n=20)[-1], worked.count(False)


def watch_memory(process, peaks, stop):
    """Of the server and its helper processes, with shared pages counted once. Linux only."""
    while not stop.wait(0.5):
        with suppress(psutil.Error):
            peaks.append(sum(each.memory_full_info().pss for each in [process, *process.children()]) / 2**20)


async def measure(name, request, seconds):
    async with team_server() as server:
        quiet, loud = (await server.org()).owner, (await server.org()).owner
        await quiet.post("/v1/episodes/batch", {"episodes": [{"text": prose(3)} for _ in range(1000)]})
        await quiet.settled(300)
        await searches(quiet, 5)
        before, _ = await searches(quiet, max(seconds // 3, 1))
        processes, peaks, stop = multiprocessing.get_context("spawn"), [], threading.Event()
        taken = processes.Value("i", 0)
        sender = processes.Process(target=flood, args=(server.url, loud.headers, request, taken))
        threading.Thread(target=watch_memory, args=(psutil.Process(server.process.pid), peaks, stop)).start()
        sender.start()
        try:
            await asyncio.sleep(2)
            during, failed = await searches(quiet, seconds)
        finally:
            stop.set()
            sender.kill()
        times = f"{before:.1f} | {during:.1f} | {during / before:.1f}"
        print(f"| {name} | {taken.value} | {times} | {failed} | {max(peaks):.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=30)
    seconds = parser.parse_args().seconds
    random.seed(1)
    print("| Flood | Taken | Quiet p95, ms | Flooded p95, ms | Ratio | Failed | Peak MB |\n|---|" + "--:|" * 6)
    for name, request in FLOODS.items():
        asyncio.run(measure(name, request, seconds))


if __name__ == "__main__":
    main()
