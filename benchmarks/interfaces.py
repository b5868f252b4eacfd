"""Each route, MCP tool and command that touches memory, on a small store and on a large one.

python -m benchmarks.interfaces --data DIR [--keep DIR] [--episodes 100000]
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from benchmarks.recall import data, stores
from benchmarks.recall.systems import Wellworn
from wellworn import Client

SMALL, ROUNDS, PROJECT = 1000, 7, "benchmark/history"
SUBJECT = "conftest.py"
FAILED = {"tool": "Bash", "args": "pytest -q", "result": "bash: pytest: command not found", "ok": False}
FIXED = {"tool": "Bash", "args": "tox -e py", "result": "12 passed", "ok": True}


class Tour:
    """Calls everything once, in an order that leaves the store much as it was."""

    def __init__(self, server):
        self.server, self.client = server, Client(f"http://127.0.0.1:{server.port}", timeout=300)
        self.times = defaultdict(list)

    def timed(self, name, call):
        began = time.perf_counter()
        answer = call()
        self.times[name].append((time.perf_counter() - began) * 1000)
        return answer

    def route(self, method, path, body=None, **params):
        name = f"{method} {re.sub(r'[0-9a-f-]{36}', '{id}', path)}" + "".join(f" {key}" for key in params)
        return self.timed(name, lambda: self.client.request(method, path, json=body, params=params))

    def tool(self, name, **arguments):
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        accept = {"Accept": "application/json, text/event-stream"}
        answer = self.timed(f"MCP {name}", lambda: self.client.request("POST", "/mcp", json=call, headers=accept))
        if answer["result"]["isError"]:
            raise RuntimeError(answer)
        return answer["result"]["content"][0]["text"]

    def command(self, *words):
        line, env = [Path(sys.executable).with_name("wellworn"), *words], os.environ | {"WELLWORN_URL": self.client.url}
        return self.timed(f"wellworn {words[0]}", lambda: subprocess.check_output(line, env=env, text=True))

    def go(self, query, number):
        self.episodes(query)
        self.sessions(query)
        self.knowledge(number)
        self.tools(query)
        for path in ("status", "me", "members", "teams", "keys", "settings", "jobs", "audit", "packs", "export"):
            self.route("GET", f"/v1/{path}")
        self.route("GET", "/v1/audit", event="settings")
        self.command("search", query, "--project", PROJECT)
        self.command("brief", SUBJECT, "--project", PROJECT)
        self.command("forget", an_id(self.command("remember", "Releases go out on Tuesdays.", "--project", PROJECT)))
        self.server.settle()

    def episodes(self, query):
        draft = {"text": f"Decided: {query}", "project": PROJECT}
        path = f"/v1/episodes/{self.route('POST', '/v1/episodes', draft)['id']}"
        self.route("POST", "/v1/search", {"query": query, "project": PROJECT})
        self.route("GET", path)
        self.route("DELETE", f"/v1/episodes/{self.route('PATCH', path, {'text': f'Undone: {query}'})['id']}")
        ids = self.route("POST", "/v1/episodes/batch", {"episodes": [draft] * 100})["ids"]
        self.route("POST", "/v1/episodes/forget", {"ids": ids})
        self.route("GET", "/v1/episodes")
        self.route("GET", "/v1/episodes", tag="rare")

    def sessions(self, query):
        session = self.route("POST", "/v1/sessions", {"task": query, "project": PROJECT})["id"]
        path, steps = f"/v1/sessions/{session}", [FAILED, FIXED]
        self.route("POST", f"{path}/steps", {"steps": [{"seq": n, "kind": "tool", **s} for n, s in enumerate(steps)]})
        self.route("POST", "/v1/advice", {"session_id": session, "moment": "stuck", "step": FAILED})
        self.route("POST", f"{path}/end", {"outcome": "Mended."})
        self.route("POST", f"{path}/reward", {"reward": 1})
        self.server.settle()
        for each in (path, f"{path}/note", "/v1/sessions", "/v1/lessons", "/v1/advice/report"):
            self.route("GET", each)
        self.route("GET", "/v1/advice/fixes", project=PROJECT)
        self.route("DELETE", path)

    def knowledge(self, number):
        stated = {"subject": SUBJECT, "attribute": "owner", "value": f"Team {number}", "project": PROJECT}
        fact = self.route("POST", "/v1/facts", stated)["id"]
        lesson = self.route("POST", "/v1/lessons", {"when": f"Case {number}", "text": "Add a test."})["id"]
        for path in (
            "/v1/facts",
            f"/v1/facts/{fact}",
            "/v1/subjects",
            f"/v1/briefs/{SUBJECT}",
            f"/v1/lessons/{lesson}",
        ):
            self.route("GET", path)
        self.route("GET", "/v1/facts", subject=SUBJECT)
        self.route("GET", "/v1/graph/neighbours", subject=SUBJECT)
        self.route("DELETE", f"/v1/facts/{fact}")
        self.route("DELETE", f"/v1/lessons/{lesson}")

    def tools(self, query):
        session = an_id(self.tool("start_session", task=query, project=PROJECT))
        self.tool("get_advice", session_id=session, question=query)
        self.tool("search_memory", query=query)
        self.tool("get_brief", subject=SUBJECT)
        episode = an_id(self.tool("remember_memory", text=f"Seen: {query}"))
        self.tool("get_episode", id=episode)
        self.tool("forget_memory", id=episode)
        self.tool("end_session", session_id=session, outcome="Mended.")


def an_id(text):
    return re.search(r"[0-9a-f]{8}-[0-9a-f-]{27}", text)[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the stores between runs")
    parser.add_argument("--episodes", type=int, default=100_000)
    args = parser.parse_args()
    [corpus] = data.corpora(args.data, "pytest")
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        os.environ["WELLWORN_HOME"], tours = scratch, []
        for memories in (corpus["memories"][-SMALL:], stores.enlarged(corpus["memories"], args.episodes)):
            home = (args.keep or Path(scratch)).absolute() / f"keywords-{len(memories)}"
            is_new = not home.exists()
            tours.append(
                Tour(server := stack.enter_context(Wellworn.started(home, WELLWORN_EMBEDDING_PROVIDER="none")))
            )
            if is_new:
                server.load("history", memories)
        for number, asked in enumerate(corpus["questions"][: ROUNDS + 1]):
            for tour in tours:
                tour.go(asked["question"], number)
    small, large = ({name: statistics.median(each[1:]) for name, each in tour.times.items()} for tour in tours)
    print(f"| Call | {SMALL:,} episodes, ms | {args.episodes:,}, ms | Ratio |\n|---|--:|--:|--:|")
    for name in sorted(large, key=large.get, reverse=True):
        print(f"| `{name}` | {small[name]:.1f} | {large[name]:.1f} | {large[name] / small[name]:.1f} |")


if __name__ == "__main__":
    main()
