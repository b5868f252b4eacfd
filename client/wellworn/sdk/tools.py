"""Function-calling tools for a model, and the dispatcher that runs its calls."""

import json
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from typing import Any, Generic, TypedDict, TypeVar, overload

from wellworn.redaction import redact_values
from wellworn.sdk.exchange import Asynchronous, Blocking, Call, segment
from wellworn.sdk.types import Json, Scope, ToolFormat

C = TypeVar("C", covariant=True)

_MOVED = "[Moved to working memory as {key!r}. page_in reads it back.]"


class ToolLabels(TypedDict, total=False):
    """What the program fixes for every call of the model's."""

    conversation: str | None
    scope: Scope | None
    project: str | None
    agent: str | None
    end_user: str | None


class MemoryTools(Generic[C]):
    """Give `definitions` to the model, and each of its calls that this `handles` to `dispatch`."""

    def __init__(self, client: C, format: ToolFormat, definitions: list[Any], labels: Json) -> None:
        self._client: Any = client
        self.format = format
        self.definitions = definitions
        self.labels = labels
        self._acknowledgements: set[str] = set()

    def handles(self, call: object) -> bool:
        return _parts(call)[1] in [tool.get("function", tool)["name"] for tool in self.definitions]

    @overload
    def dispatch(self: "MemoryTools[Blocking]", call: object, messages: Sequence[Any] = ()) -> Any: ...
    @overload
    def dispatch(
        self: "MemoryTools[Asynchronous]", call: object, messages: Sequence[Any] = ()
    ) -> Coroutine[Any, Any, Any]: ...
    def dispatch(self, call: object, messages: Sequence[Any] = ()) -> Any:
        """Run one call, and return its result: a `tool` message for OpenAI, a `tool_result` block for Anthropic.

        Given the conversation's `messages`, `page_out` can move a tool's result out of them, once it is stored.
        """
        call_id, name, arguments = _parts(call)
        moving = None
        if name == "page_out" and isinstance(arguments, dict) and not arguments.get("text"):
            moving = self._latest_result(messages)
            arguments = arguments | {"text": moving and _text(moving["content"])}

        def result(answer: Json) -> Json:
            if name not in ("page_in", "search_memory", "get_episode") or answer["is_error"]:
                self._acknowledgements.add(call_id)
            if moving and not answer["is_error"]:
                moving["content"] = _MOVED.format(key=arguments["key"])
            if self.format == "openai":
                return {"role": "tool", "tool_call_id": call_id, "content": answer["text"]}
            block = {"type": "tool_result", "tool_use_id": call_id, "content": answer["text"]}
            return block | {"is_error": answer["is_error"]}

        body = {"labels": self.labels, "arguments": redact_values(arguments)}
        return self._client.send(Call("POST", f"/v1/tools/{segment(name)}", body, then=result))

    def _latest_result(self, messages: Sequence[Any]) -> Json | None:
        """Find the newest tool result that `page_out` can move: not our own, moved already, or with images."""
        for message in reversed(messages):
            blocks = message.get("content") if isinstance(message, dict) else None
            for part in reversed([message, *(blocks if isinstance(blocks, list) else [])]):
                call_id = isinstance(part, dict) and (part.get("tool_call_id") or part.get("tool_use_id"))
                if call_id and call_id not in self._acknowledgements:
                    text = _text(part.get("content"))
                    if text and not text.startswith(_MOVED.partition("{")[0]):
                        found: Json = part
                        return found
        return None


def _parts(call: Any) -> tuple[str, str, Any]:
    """The id, name and arguments of a call in either form, as a dictionary or as either library's object."""
    fields = call if isinstance(call, dict) else call.model_dump()
    function = fields.get("function") or fields
    arguments = function.get("arguments", function.get("input")) or {}
    if isinstance(arguments, str):
        with suppress(ValueError):  # Else the server tells the model.
            arguments = json.loads(arguments)
    return fields["id"], function.get("name", ""), arguments


def _text(content: Any) -> str | None:
    if isinstance(content, list) and all(block.get("type") == "text" for block in content):
        return "\n".join(block["text"] for block in content)
    return content if isinstance(content, str) else None
