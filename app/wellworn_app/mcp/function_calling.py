"""The tools of `conversation.py` over plain HTTP, in the forms that the OpenAI and Anthropic APIs take."""

from typing import Any, Literal

from litestar import Router, get, post
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec import Struct, field

from wellworn_app.access.policy import Policy
from wellworn_app.api.guard import Ctx
from wellworn_app.errors import Problem
from wellworn_app.limits import Input
from wellworn_app.mcp.conversation import Conversation, Labels


class ToolList(Struct):
    tools: list[dict[str, Any]]


class ToolCall(Input):
    labels: Labels
    arguments: Any = field(default_factory=dict)
    """As the model wrote them, parsed."""


class ToolResult(Struct):
    text: str
    is_error: bool = False


@get("/v1/tools", policy=Policy.MEMBER)
async def list_tools(ctx: Ctx, format: FromQuery[Literal["openai", "anthropic"]] = "openai") -> ToolList:
    """Function-calling tools with which a model pages its context out and in. Only those that the key may use."""
    tools = [tool for tool in Conversation(Labels(conversation="")).tools if tool.policy.value in ctx.caller.abilities]
    schema = "parameters" if format == "openai" else "input_schema"
    described = [{"name": tool.name, "description": tool.description, schema: tool.schema} for tool in tools]
    return ToolList([{"type": "function", "function": tool} for tool in described] if format == "openai" else described)


@post("/v1/tools/{name:str}", policy=Policy.MEMBER, status_code=200)
async def call_tool(ctx: Ctx, name: FromPath[str], data: JSONBody[ToolCall]) -> ToolResult:
    """Run a model's call. What the model got wrong comes back as text for it to read, with `is_error`."""
    tools = {tool.name: tool for tool in Conversation(data.labels).tools}
    if name not in tools:
        return ToolResult(f"There is no such tool. These exist: {', '.join(tools)}.", is_error=True)
    tools[name].policy.enforce(ctx.caller)
    try:
        return ToolResult(await tools[name].call(ctx, data.arguments))
    except Problem as problem:
        return ToolResult(str(problem), is_error=True)


def router() -> Router:
    return Router("/", route_handlers=[list_tools, call_tool], tags=["tools"])
