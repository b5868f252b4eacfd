"""MCP over stdio, carried to the server's endpoint one message at a time.

The endpoint is stateless and answers in JSON, so the bridge needs no MCP library: it adds the headers that
streamable HTTP asks for. Of the tools it knows only those that change the hooks' local copy of the lessons.
"""

import json
import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import IO, Any
from urllib.parse import quote, unquote

from wellworn.errors import Refused, WellwornError
from wellworn.hooks.calls import RECORD_LESSON
from wellworn.redaction import redact_values
from wellworn.sdk.client import Client
from wellworn.settings import Settings, home

Message = dict[str, Any]

_PARSE_ERROR, _INVALID_REQUEST, _METHOD_NOT_FOUND, _INTERNAL_ERROR = -32700, -32600, -32601, -32603
_LAST_ANSWERS_WAIT = 3
_HANDSHAKE = ("server/discover", "initialize", "tools/list")
_CHANGE_LESSONS = (RECORD_LESSON, "forget_memory")


class Bridge:
    def __init__(self, out: IO[bytes], path: str, headers: Mapping[str, str], url: str | None = None) -> None:
        self.out, self.path, self.headers, self.url = out, path, headers, url
        self.agreed_version: str | None = None
        self.client: Client | None = None
        self.writing = threading.Lock()

    def run(self, lines: Iterable[bytes]) -> None:
        """Serve until the input ends. A slow call holds up no other."""
        calls: list[threading.Thread] = []
        for line in filter(bytes.strip, lines):
            calls = [call for call in calls if call.is_alive()]
            calls.append(threading.Thread(target=self._serve, args=[line], daemon=True))
            calls[-1].start()
        deadline = time.monotonic() + _LAST_ANSWERS_WAIT
        for call in calls:
            call.join(max(0, deadline - time.monotonic()))

    def _serve(self, line: bytes) -> None:
        if (answer := self._answer(line)) is not None:
            with self.writing:
                self.out.write(json.dumps(answer).encode() + b"\n")
                self.out.flush()

    def _answer(self, line: bytes) -> Message | None:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            return _error(None, _PARSE_ERROR, "Each line must be one JSON-RPC message.")
        if not isinstance(message, dict) or not isinstance(message.get("params") or {}, dict):
            return _error(None, _INVALID_REQUEST, "A message and its params must be JSON objects.")
        if "id" not in message or "method" not in message:
            return None  # A stateless server has no use for notifications.
        if message["method"] == "subscriptions/listen":
            return _error(message["id"], _METHOD_NOT_FOUND, "The tools never change, so there is nothing to listen to.")
        try:
            if recorded := self._record_lesson(message):
                return _tool_result(message["id"], recorded, is_error=False)
            return self._handshake(message) if message["method"] in _HANDSHAKE else self._forward(message)
        except RecursionError:
            return _error(message["id"], _INVALID_REQUEST, "The message is nested too deeply.")
        except WellwornError as error:
            if isinstance(error, Refused) and "jsonrpc" in error.problem:
                return error.problem | {"id": message["id"]}
            if message["method"] == "tools/call":
                # Only a tool's own error is shown to the model.
                return _tool_result(message["id"], str(error), is_error=True)
            return _error(message["id"], _INTERNAL_ERROR, str(error))

    def _record_lesson(self, message: Message) -> str | None:
        """Handle a `record_lesson` call here.

        None for other messages and unrecorded sessions, which go to the server.
        """
        params = message.get("params") or {}
        arguments = params.get("arguments")
        if message["method"] != "tools/call" or params.get("name") != RECORD_LESSON or not isinstance(arguments, dict):
            return None
        from wellworn.hooks.callers import caller_of
        from wellworn.hooks.record_lesson import record_lesson
        from wellworn.hooks.spool import Spool

        settings = Settings(self.url)
        project = unquote(self.headers.get("Wellworn-Project", ""))
        caller = caller_of(Spool(settings), arguments, project)
        return record_lesson(settings, caller, arguments) if caller else None

    def _forward(self, message: Message) -> Message:
        params = message.get("params") or {}
        if "arguments" in params:
            params["arguments"] = redact_values(params["arguments"])
        meta = params.get("_meta") if isinstance(params.get("_meta"), dict) else {}
        client = self._client()
        headers = {
            "Accept": "application/json, text/event-stream",
            "Mcp-Protocol-Version": (meta or {}).get("io.modelcontextprotocol/protocolVersion", self.agreed_version),
            "Mcp-Method": message["method"],
            "Mcp-Name": params.get("name", params.get("uri")),
            "Wellworn-Scope": client.settings.scope,
        }
        sent = {name: str(value) for name, value in headers.items() if value} | dict(self.headers)
        answer = client.request("POST", self.path, json=message, params={"org": client.org}, headers=sent)
        if not isinstance(answer, dict):
            raise WellwornError(f"{client.url}{self.path} does not answer as an MCP server does: check the address.")
        if params.get("name") in _CHANGE_LESSONS:
            from wellworn.hooks.refresh import refresh_copies

            refresh_copies(client.settings, forgotten=[str((params.get("arguments") or {}).get("id"))])
        return answer

    def _handshake(self, message: Message) -> Message:
        """Forward a handshake message, or answer it from the cache if the server is down.

        An agent gives up for good on a server that fails at its start.
        """
        version = (message.get("params") or {}).get("protocolVersion") or self.agreed_version
        kept = home() / "mcp" / quote(f"{self.path} {message['method']} {version}"[:80], safe="")
        try:
            answer = self._forward(message)
        except WellwornError as error:
            if isinstance(error, Refused) and "jsonrpc" in error.problem:
                raise
            try:
                answer = json.loads(kept.read_bytes()) | {"id": message["id"]}
            except (OSError, ValueError):
                raise error from None
        else:
            with suppress(OSError):
                home().mkdir(0o700, parents=True, exist_ok=True)
                kept.parent.mkdir(exist_ok=True)
                if "result" in answer:
                    kept.write_text(json.dumps(answer))
        if message["method"] == "initialize":
            self.agreed_version = answer.get("result", {}).get("protocolVersion")
        return answer

    def _client(self) -> Client:
        """The client for the current settings.

        They are read for each message, since an agent outlives a sign-in or a port.
        """
        if self.client is None or vars(self.client.settings) != vars(Settings(self.url)):
            self.client = Client(self.url, timeout=60)
        return self.client


def project_header(project: str | None) -> dict[str, str]:
    return {"Wellworn-Project": quote(project.encode(errors="replace"))} if project else {}


def _tool_result(id: object, text: str, is_error: bool) -> Message:
    result = {"content": [{"type": "text", "text": text}], "isError": is_error, "resultType": "complete"}
    return {"jsonrpc": "2.0", "id": id, "result": result}


def _error(id: object, code: int, message: str) -> Message:
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}
