import json
import os
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest

from tests.support.laptop import Laptop
from tests.support.people import tls

PROJECT = "github.com/acme/shop"


async def rule(person, text, **fields):
    """Whoever writes a rule has accepted its check."""
    return (await person.post("/v1/lessons", {"kind": "rule", "text": text, "project": PROJECT} | fields))["id"]


def git(folder, *words):
    command = ["git", "-C", folder, "-c", "user.name=Kim", "-c", "user.email=kim@example.com", *words]
    return subprocess.check_output(command, env={"PATH": os.environ["PATH"], "HOME": str(folder)}, text=True).strip()


@pytest.fixture
async def laptop(tmp_path, kim):
    laptop = Laptop(tmp_path, kim)
    yield laptop
    await laptop.idle()


class Line(ThreadingHTTPServer):
    """The network between a laptop and the real server. `interfere(request)` may answer instead: (status, body)."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.upstream = httpx2.Client(base_url=server.url, verify=tls(), timeout=60)
        self.requests, self.delay, self.headers = [], 0, {}
        self.interfere = lambda request: None
        self.open = threading.Event()
        self.open.set()

    def sent(self, ending):
        return [request["body"] for request in self.requests if request["path"].endswith(ending)]


class _Relay(BaseHTTPRequestHandler):
    def relay(self):
        line, content = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = {"method": self.command, "path": self.path.partition("?")[0], "body": json.loads(content or "null")}
        line.requests.append(request)
        line.open.wait()
        time.sleep(line.delay)
        if instead := line.interfere(request):
            status, body = instead
            body, headers = (body if isinstance(body, str) else json.dumps(body)).encode(), {}
        else:
            passed = {name: value for name, value in self.headers.items() if name != "Host"}
            answer = line.upstream.request(self.command, self.path, content=content, headers=passed)
            status, body = answer.status_code, answer.content
            headers = {name: answer.headers[name] for name in ("Wellworn-Version", "Wellworn-Database")}
        with suppress(OSError):
            self.send_response(status)
            for name, value in (headers | line.headers | {"Content-Length": len(body)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_DELETE = relay

    def log_message(self, *arguments):
        pass


@pytest.fixture
def line(server, laptop):
    with Line(server) as line:
        threading.Thread(target=line.serve_forever, args=(0.01,), daemon=True).start()
        laptop.set(url=line.url)
        yield line
        line.open.set()
        line.shutdown()
