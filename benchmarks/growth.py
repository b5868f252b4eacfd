"""How CPU time and memory grow with the input, and what a request past a limit costs. Linux only.

python -m benchmarks.growth [parsers] [limits] [jobs]
"""

import argparse
import base64
import random
import re
import time
import tracemalloc
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx2
import psutil

from benchmarks.growth_parsers import PARSERS, hard_texts
from wellworn_app.limits import MB
from wellworn_cli.throwaway import throwaway_server, wait_until_learned

CHARS = 2_000
# The caps: more memory than this ends in a 500, and more time in a timeout.
SPARE_MEMORY, SECONDS = 768 * MB, 60
WORDS = ["ledger", "invoice", "queue", "cache", "worker", "schema", "deploy", "refund", "tenant", "index"]


def cpu_of(parse, text):
    started = time.thread_time()
    parse(text)
    return time.thread_time() - started


def memory_of(parse, text):
    tracemalloc.start()
    parse(text)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def parsers():
    """Each parser's slowest text at the larger size, which is where quadratic time would show."""
    small, large = hard_texts(CHARS), hard_texts(10 * CHARS)
    print(
        f"{len(large)} texts\n| Parser | Slowest text | 1x, ms | 10x, ms | Time | Memory |\n|---|---|--:|--:|--:|--:|"
    )
    for name, parse in PARSERS.items():
        for text in hard_texts(50).values():
            parse(text)  # Patterns are compiled on first use.
        worst = max(large, key=lambda each: cpu_of(parse, large[each]))
        once, tenfold = (min(cpu_of(parse, texts[worst]) for _ in range(3)) for texts in (small, large))
        memory = memory_of(parse, large[worst]) / memory_of(parse, small[worst])
        shown = worst.removeprefix("'' + ").replace("|", r"\|")
        print(
            f"| {name} | `{shown}` | {once * 1e3:.2f} | {tenfold * 1e3:.1f} | {tenfold / once:.1f}x | {memory:.1f}x |"
        )


@contextmanager
def capped_server():
    with throwaway_server(embedding_provider="none", transcripts="true") as client:
        (process,) = psutil.Process().children()
        with httpx2.Client(base_url=client.url, timeout=SECONDS) as http:
            http.post("/v1/episodes", json={"text": "The ledger is warm."})
            http.post("/mcp", json={})
            wait_until_learned(client)
            process.rlimit(psutil.RLIMIT_DATA, [process.memory_info().data + SPARE_MEMORY] * 2)
            yield SimpleNamespace(client=client, http=http, process=process)


@contextmanager
def cost(process):
    """The server's CPU time, its database's included, and how far its resident memory rose."""

    def cpu():
        return sum(sum(each.cpu_times()[:4]) for each in [process, *process.children(recursive=True)])

    Path(f"/proc/{process.pid}/clear_refs").write_text("5")
    spent, resident, before = SimpleNamespace(), process.memory_info().rss, cpu()
    yield spent
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024
    spent.ms, spent.mb = (cpu() - before) * 1e3, max(0, peak - resident) / MB


def filled(before, item, after, size=16 * MB):
    """As many items as one request holds."""
    return before + b",".join([item] * ((size - 400) // (len(item) + 1))) + after


def past_each_limit(session):
    """The costliest request past each limit that the size of a request allows."""
    text = b'"%s"' % (b"ab " * 5 * MB)
    cell = b'{"type":"semantic","identity":{"owner_id":"a","owner_type":"user"},"content":{"text":%s}}'
    yield "A request of 160 MB, streamed", "POST /v1/episodes", (b" " * MB for _ in range(160))
    yield "The same to MCP", "POST /mcp", (b" " * MB for _ in range(160))
    yield "JSON nested 16 million deep", "POST /v1/episodes", b"[" * (16 * MB - 1)
    yield "5 million empty lists", "POST /v1/episodes", filled(b"[", b"[]", b"]")
    yield "An episode of 15 MB", "POST /v1/episodes", b'{"text":%s}' % text
    yield "2 million NULs", "POST /v1/episodes", b'{"text":"%s"}' % (rb"\u0000" * 2 * MB)
    yield "A million episodes", "POST /v1/episodes/batch", filled(b'{"episodes":[', b'{"text":"a"}', b"]}")
    yield "4 million tags", "POST /v1/episodes", filled(b'{"text":"a","tags":[', b'"a"', b"]}")
    yield "A query of 15 MB", "POST /v1/search", b'{"query":%s}' % text
    yield "A lesson of 15 MB", "POST /v1/lessons", b'{"when":"a","text":%s}' % text
    yield "A fact of 15 MB", "POST /v1/facts", b'{"subject":"a","attribute":"a","value":%s}' % text
    yield "A trace of 16 MB", f"POST {session}/steps", filled(b'{"steps":[', b'{"seq":0,"kind":"tool"}', b"]}")
    yield "A working item of 15 MB", f"PUT {session}/working/a", b'{"text":%s}' % text
    yield "A transcript of 45 MB", f"PUT {session}/transcript/2", b'{"text":%s}' % text
    yield "A cell of 15 MB", "POST /amp/v1/memories", cell % text
    yield "A pack of 11 MB", "POST /v1/packs", b'{"files":{"a":"%s"}}' % base64.b64encode(b"a" * 11 * MB)


def limits():
    print("| Request | Answer | CPU, ms | Memory, MB |\n|---|--:|--:|--:|")
    with capped_server() as server:
        session = "/v1/sessions/" + server.http.post("/v1/sessions", json={}).json()["id"]
        for part in range(2):
            server.http.put(f"{session}/transcript/{part}", json={"text": "ab " * 5 * MB}).raise_for_status()
        for name, route, body in past_each_limit(session):
            with cost(server.process) as spent:
                answer = server.http.request(*route.split(), content=body, headers={"X-AMP-Agent-ID": "a"})
            assert answer.is_client_error, f"{name}: {answer.text[:200]}"
            print(f"| {name} | {answer.status_code} | {spent.ms:,.0f} | {spent.mb:.0f} |")


def prose(sentences):
    verbs = ["uses", "is owned by", "was slow after", "talks to"]
    pick = random.choice
    return " ".join(f"{pick(WORDS)}-{random.randrange(999)} {pick(verbs)} {pick(WORDS)}." for _ in range(sentences))


def one_episode(client, size):
    client.remember(prose(3_000 * size))


def one_batch(client, size):
    client.request("POST", "/v1/episodes/batch", json={"episodes": [{"text": prose(2)} for _ in range(100 * size)]})


def one_slot(client, size):
    drafts = [{"text": f"Staging timeout is {number} s"} for number in range(100 * size)]
    client.request("POST", "/v1/episodes/batch", json={"episodes": drafts})


def one_session(client, size):
    session = "/v1/sessions/" + client.request("POST", "/v1/sessions", json={"project": f"shop-{size}"})["id"]
    steps = [
        {"seq": seq, "kind": "tool", "tool": "Bash", "args": f"make t{seq // 2}", "result": f"error: {prose(1)}"}
        | {"ok": seq % 2 == 1}
        for seq in range(500 * size)
    ]
    client.request("POST", f"{session}/steps", json={"steps": steps})
    client.request("POST", f"{session}/end", json={"reward": 1})


JOBS = {
    "An episode of 90 KB": one_episode,
    "A batch of 100 episodes": one_batch,
    "100 values of one fact": one_slot,
    "A session of 500 steps": one_session,
}


def jobs():
    """From the request until all that follows from it is indexed and learned."""
    print("| Work at 1x | 1x, ms | 10x, ms | Time | 1x, MB | 10x, MB |\n|---|--:|--:|--:|--:|--:|")
    random.seed(1)
    with capped_server() as server:
        for name, work in JOBS.items():
            costs = []
            for size in (1, 10):
                with cost(server.process) as spent:
                    work(server.client, size)
                    while server.client.status()["jobs"]["pending"]:
                        time.sleep(0.5)
                wait_until_learned(server.client)
                costs.append(spent)
            once, tenfold = costs
            times = f"{once.ms:,.0f} | {tenfold.ms:,.0f} | {tenfold.ms / once.ms:.1f}x"
            print(f"| {name} | {times} | {once.mb:.0f} | {tenfold.mb:.0f} |")


def main():
    parts = {part.__name__: part for part in (parsers, limits, jobs)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    for name in parser.parse_args().parts:
        parts[name]()
        print()


if __name__ == "__main__":
    main()
