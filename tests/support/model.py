"""A scripted OpenAI-compatible chat endpoint on loopback, and a server that uses it."""

import json
import re
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@dataclass
class Http:
    """A whole answer, for what a well-behaved endpoint would not send."""

    status: int
    body: object = None


def completion(content, *, finish_reason="stop", prompt_tokens=None, **message):
    choice = {"index": 0, "message": {"role": "assistant", "content": content, **message}}
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": len(content or "") // 4 + 1}
    return Http(200, {"choices": [choice | {"finish_reason": finish_reason}], "usage": usage})


class ScriptedModel:
    """`on("Extraction", reply)` scripts the prompt whose reply type has that name; any other finds nothing.

    A reply is a JSON value, a string (sent as it is), an `Http`, or a function from the prompt's material to one of
    these. Functions run in a thread, so they may wait on a `threading.Event`. `before(body)` sees every request
    first, and may answer with an `Http`.
    """

    def __init__(self):
        self.reset()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.model = self
        self._http.handle_error = lambda *_: None  # A client that gave up.
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        self.settings = {"llm_url": self.url, "llm_model": "scripted"}
        threading.Thread(target=self._http.serve_forever, args=[0.02], daemon=True).start()

    def reset(self):
        self.requests, self._scripts, self.before = [], {}, lambda body: None

    def close(self):
        self._http.shutdown()
        self._http.server_close()

    def on(self, name, reply):
        self._scripts[name] = reply

    def asked(self, name):
        """The material of each request for that prompt."""
        return [_material(body) for body in self.requests if _schema(body).get("title") == name]

    def answer(self, body):
        self.requests.append(body)
        if early := self.before(body):
            return early
        if not (schema := _schema(body)):
            return completion("1 2 3 4 5", finish_reason="length")
        reply = self._scripts.get(schema["title"]) or _emptiest(schema, schema.get("$defs"))
        reply = reply(_material(body)) if callable(reply) else reply
        if isinstance(reply, Http):
            return reply
        read = sum(len(message["content"]) for message in body["messages"]) // 4
        return completion(reply if isinstance(reply, str) else json.dumps(reply), prompt_tokens=read)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        answer = self.server.model.answer(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        body = json.dumps(answer.body or {"error": {"message": "scripted"}}).encode()
        self.send_response(answer.status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _schema(body):
    found = re.search(r'\n(\{"title":.*)\Z', body["messages"][0]["content"])
    return json.loads(found[1]) if found else {}


def _material(body):
    return json.loads(body["messages"][-1]["content"])


def _emptiest(schema, definitions):
    if "$ref" in schema:
        return _emptiest(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema or "enum" in schema:
        return schema.get("enum", [None])[0]
    if schema["type"] == "object":
        return {name: _emptiest(field, definitions) for name, field in schema["properties"].items()}
    return {"array": [], "string": "", "boolean": False}.get(schema["type"], 0)


@pytest.fixture(scope="session")
def lasting_model():
    model = ScriptedModel()
    yield model
    model.close()


@pytest.fixture
def model(lasting_model):
    """The endpoint of `model_server`, with no scripts and no requests yet."""
    lasting_model.reset()
    yield lasting_model
    lasting_model.reset()


@pytest.fixture(scope="session")
async def model_server(start_lasting_server, lasting_model):
    """A shared team server that has a chat model. Make an org with `await model_server.org()`."""
    return await start_lasting_server(**lasting_model.settings)


@pytest.fixture
async def modelled(model_server, model):
    """An org on the server that has a model."""
    return await model_server.org()


@pytest.fixture
async def ada(modelled):
    return await modelled.member("ada")


@pytest.fixture
async def ben(modelled):
    """Ada's teammate."""
    return await modelled.member("ben")
