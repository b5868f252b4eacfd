"""How long each of the console's pages takes, on a small store and on a large one in the same run.

python -m benchmarks.console --data DIR
"""

import argparse
import statistics
import tempfile
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote

import httpx2

from benchmarks.recall import data
from benchmarks.recall.stores import enlarged
from benchmarks.recall.systems import Wellworn
from wellworn_cli import sample

PROJECT = "benchmark/history"


def furnish(server, history, episodes):
    """The episodes, and for each hundred of them a session, a written lesson and a stated fact."""
    server.load("history", enlarged(history, episodes))
    for number in range(episodes // 100):
        task, at = history[number % len(history)]["text"][:200], datetime.now(UTC) - timedelta(days=number % 30)
        opening = {"task": task, "project": PROJECT, "started_at": at.isoformat()}
        session = f"/v1/sessions/{server.call('POST', '/v1/sessions', opening)['id']}"
        steps = [sample.no_pytest("tests"), *(sample.ran(f"bin/test tests/test_{n}.py") for n in range(20))]
        server.call("POST", f"{session}/steps", {"steps": [{"seq": seq, **step} for seq, step in enumerate(steps)]})
        server.call("POST", f"{session}/end", {"reward": 1 if number % 3 else -1, "ended_at": at.isoformat()})
        server.call(
            "POST", "/v1/lessons", {"when": task, "text": f"Run `bin/test -k case{number}`.", "project": PROJECT}
        )
        server.call(
            "POST", "/v1/facts", {"subject": "pytest", "attribute": f"part {number}", "value": f"part-{number}"}
        )
    server.call("PATCH", "/v1/settings", {"transcripts": True})
    server.call("PUT", f"{session}/transcript/0", {"text": "\n".join(memory["text"] for memory in history)[:1_000_000]})
    server.settle()


def pages(server):
    """Each page's name and path. `{}` stands for words that differ in every round."""
    episodes = [each["id"] for each in server.call("GET", "/v1/episodes?kind=text&limit=30")["items"]]
    lesson = server.call("GET", "/v1/lessons?kind=fix")["items"][0]["id"]
    session = f"sessions/{server.call('GET', '/v1/sessions?limit=1')['items'][0]['id']}"
    plain = "lessons subjects packs sessions keys members teams sso settings audit jobs usage"
    return {
        "overview": "",
        "memory": "memory",
        "memory, searched": "memory?q={}",
        "memory, with details": f"memory?open={episodes[0]}",
        "memory, a tag that none has": "memory?tag=none",
        "forgetting 30, preview": f"memory/forget?id={','.join(episodes)}",
        "lesson": f"lessons?open={lesson}",
        "subjects, a name that none has": "subjects?q=zzzz",
        "subject, the busiest": "subject?name=pytest",
        "playground, answered": "playground",
        "session": session,
        "transcript": f"{session}/transcript/0",
        "team": "teams/general",
        "audit, a rare event": "audit?event=org",
    } | {name: name for name in plain.split()}


def timer(server):
    http = httpx2.Client(base_url=f"http://127.0.0.1:{server.port}/admin/", timeout=60)
    token = http.get("settings").text.partition('name="csrf" value="')[2].partition('"')[0]

    def milliseconds(path, words):
        started = time.perf_counter()
        if path == "playground":
            answer = http.post(path, data={"csrf": token, "text": words, "project": PROJECT})
        else:
            answer = http.get(path.format(quote(words)))
        answer.raise_for_status()
        return 1000 * (time.perf_counter() - started)

    return milliseconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="the folder that holds pytest-history.jsonl")
    parser.add_argument("--episodes", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--keep", help="a folder to keep the stores in, for the next run")
    options = parser.parse_args()
    history = data.corpora(options.data, "pytest")[0]["memories"]
    sizes, stores = (1000, options.episodes), []
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        for size in sizes:
            home = Path(options.keep or folder, str(size)).absolute()
            server = running.enter_context(Wellworn.started(home, WELLWORN_EMBEDDING_PROVIDER="none"))
            if not server.call("GET", "/v1/sessions?limit=1")["items"]:
                furnish(server, history, size)
            stores.append((pages(server), timer(server)))
        print(f"| Page | Median at {sizes[0]:,} | Median at {sizes[1]:,} | Ratio | Slowest | First visit |")
        print(f"|---|{'--:|' * 5}")
        for name in stores[0][0]:
            # The stores take turns, so that both meet the same noise.
            phrases = [memory["text"].partition("\n")[0] for memory in history[::37][: options.rounds + 1]]
            (_, first), *rounds = [[timed(paths[name], words) for paths, timed in stores] for words in phrases]
            small, large = (statistics.median(times) for times in zip(*rounds, strict=True))
            slowest = max(times[1] for times in rounds)
            print(
                f"| {name} | {small:.0f} | {large:.0f} | {large / small:.1f} | {slowest:.0f} | {first:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
