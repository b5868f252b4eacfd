"""Each system under test, behind the same calls, through its public interface."""

import http.client
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

PEER_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
QUIET = {
    "MEM0_TELEMETRY": "False",
    "ANONYMIZED_TELEMETRY": "False",
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "AWS_EC2_METADATA_DISABLED": "true",
}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(command, home, settings, **pipes):
    """A process with a home of its own. It shares only the cache of models."""
    home.mkdir(parents=True, exist_ok=True)
    models = os.environ.get("HF_HOME") or str(Path.home() / ".cache/huggingface")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("WELLWORN_")}
    environment = inherited | QUIET | {"HOME": str(home), "HF_HOME": models} | settings
    with (home / "log").open("a") as log:
        process = subprocess.Popen(command, env=environment, cwd=home, **{"stdout": log, "stderr": log} | pipes)
    try:
        yield process
    finally:
        process.terminate()
        process.wait(60)


@contextmanager
def peer(command, home, settings, **pipes):
    """No peer calls a language model here, but they want one named. It is a port of ours that nobody answers."""
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        model = {"OPENAI_API_KEY": "unused", "OPENAI_BASE_URL": f"http://127.0.0.1:{nobody.getsockname()[1]}"}
        with running(command, home, settings | model | {"HF_HUB_OFFLINE": "1"}, **pipes) as process:
            yield process


class Http:
    def __init__(self, port):
        self.port = port
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=900)
        self.last_used = 0
        self.headers = {"Content-Type": "application/json"}

    def call(self, method, path, body=None):
        if time.monotonic() - self.last_used > 2:
            self.connection.close()  # The server may have, too.
        self.connection.request(method, path, body and json.dumps(body).encode(), self.headers)
        response = self.connection.getresponse()
        content = response.read()
        self.last_used = time.monotonic()
        if response.status >= 300:
            raise RuntimeError(f"{method} {path}: {response.status} {content[:300]}")
        return json.loads(content)

    def wait_for(self, path, process, home):
        while process.poll() is None:
            with suppress(OSError, RuntimeError):
                return self.call("GET", path)
            self.connection.close()
            time.sleep(0.02)
        raise RuntimeError((home / "log").read_text()[-2000:])


class Wellworn(Http):
    name = "Wellworn"

    def __init__(self, port, process=None):
        super().__init__(port)
        self.process = process
        self.ids = {}

    @classmethod
    @contextmanager
    def started(cls, home, mode=("--local",), venv=sys.prefix, **settings):
        port = free_port()
        command = [Path(venv, "bin/wellworn"), "serve", *mode, "--port", str(port)]
        with running(command, home, {"WELLWORN_HOME": str(home / "wellworn")} | settings) as process:
            system = cls(port, process)
            system.wait_for("/ready", process, home)
            yield system

    def write(self, corpus, memory):
        self.ids[self.call("POST", "/v1/episodes", self.episode(corpus, memory))["id"]] = memory["id"]

    def load(self, corpus, memories):
        for start in range(0, len(memories), 1000):
            batch = memories[start : start + 1000]
            stored = self.call("POST", "/v1/episodes/batch", {"episodes": [self.episode(corpus, m) for m in batch]})
            self.ids.update(zip(stored["ids"], (memory["id"] for memory in batch), strict=True))
        self.settle()

    def settle(self):
        while (jobs := self.call("GET", "/v1/status")["jobs"])["pending"]:
            time.sleep(0.05)
        if jobs["failed"]:
            raise RuntimeError(f"Jobs failed: {jobs}")

    def search(self, corpus, query):
        found = self.call("POST", "/v1/search", {"query": query, "k": 10, "project": f"benchmark/{corpus}"})
        return [self.ids.get(result["episode_id"]) for result in found["results"]]

    @staticmethod
    def episode(corpus, memory):
        where = {"project": f"benchmark/{corpus}", "thread": memory["thread"]}
        return {"text": memory["text"], "occurred_at": memory["at"]} | where


class Mem0:
    """A library, so it runs in a process of its venv. The pipe between costs about 0.1 ms."""

    name = "Mem0"

    def __init__(self, process):
        self.process = process

    @classmethod
    @contextmanager
    def started(cls, home, venv, database_url):
        command = [venv / "bin/python", "-P", Path(__file__).with_name("mem0_process.py"), database_url, PEER_MODEL]
        with peer(command, home, {}, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
            if not process.stdout.readline():
                raise RuntimeError((home / "log").read_text()[-2000:])
            yield cls(process)

    def call(self, *request):
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def write(self, corpus, memory):
        self.call("add", corpus, memory)

    def load(self, corpus, memories):
        for memory in memories:
            self.write(corpus, memory)

    def settle(self):
        """Its writes are indexed when they return."""

    def search(self, corpus, query):
        return self.call("search", corpus, query)


class Hindsight(Http):
    """With graph retrieval off, which is both faster and better on this data."""

    def __init__(self, port, reranking=False):
        super().__init__(port)
        self.name = "Hindsight, reranked" if reranking else "Hindsight"
        self.reranking = reranking

    @classmethod
    @contextmanager
    def started(cls, home, venv, database_url):
        port = free_port()
        settings = {
            "DATABASE_URL": database_url,
            "LLM_PROVIDER": "none",
            "HOST": "127.0.0.1",
            "PORT": str(port),
            "EMBEDDINGS_LOCAL_MODEL": PEER_MODEL,
            "RERANKER_LOCAL_MODEL": RERANKER,
            "LOG_LEVEL": "warning",
        }
        prefixed = {f"HINDSIGHT_API_{name}": value for name, value in settings.items()}
        with peer([venv / "bin/hindsight-api"], home, prefixed) as process:
            system = cls(port)
            system.wait_for("/health", process, home)
            yield system

    def write(self, corpus, memory):
        self.load(corpus, [memory])

    def load(self, corpus, memories):
        items = [{"content": each["text"], "timestamp": each["at"], "document_id": each["id"]} for each in memories]
        for start in range(0, len(items), 100):
            self.call("POST", f"/v1/default/banks/{corpus}/memories", {"items": items[start : start + 100]})

    def settle(self):
        """Its writes are indexed when they return."""

    def prepare(self, corpus):
        updates = {"enable_graph_retrieval": False, "enable_reranking": self.reranking}
        self.call("PATCH", f"/v1/default/banks/{corpus}/config", {"updates": updates})

    def search(self, corpus, query):
        found = self.call("POST", f"/v1/default/banks/{corpus}/memories/recall", {"query": query})
        return list(dict.fromkeys(result["document_id"] for result in found["results"]))[:10]
