"""A server on loopback whose answers a test writes, and which records what it was asked."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


class Scripted:
    """`answer(request)` gives (status, body) or (status, body, headers); None drops the connection."""

    def __init__(self, answer):
        self.requests = requests = []

        class Handler(BaseHTTPRequestHandler):
            def serve(self):
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                requests.append(SimpleNamespace(method=self.command, path=self.path, headers=self.headers, body=body))
                if (reply := answer(requests[-1])) is None:
                    return
                status, content, headers = (*reply, {})[:3]
                kind = "application/json" if isinstance(content, dict) else "text/html; charset=utf-8"
                self.send_response(status)
                for name, value in {"Content-Type": kind, **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(
                    json.dumps(content).encode()
                    if isinstance(content, dict)
                    else content
                    if isinstance(content, bytes)
                    else content.encode()
                )

            do_GET = do_POST = do_PUT = do_DELETE = do_CONNECT = serve

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    @classmethod
    def in_turn(cls, *replies):
        turns = iter(replies)
        return cls(lambda request: next(turns))

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()
