"""The official SDK's server around our tools: stateless, with JSON answers."""

from collections.abc import Sequence
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.exceptions import MCPError

from wellworn.version import VERSION
from wellworn_app import limits
from wellworn_app.access.policy import Policy
from wellworn_app.api.guard import audit_refusal
from wellworn_app.api.problems import explain
from wellworn_app.mcp.tool import Tool


def session_manager(tools: Sequence[Tool], instructions: str) -> StreamableHTTPSessionManager:
    by_name = {tool.name: tool for tool in tools}
    listed = [_described(tool) for tool in tools]

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listed)

    async def call_tool(
        call: ServerRequestContext[Any, Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name not in by_name:
            raise MCPError(types.INVALID_PARAMS, f"There is no tool {params.name!r}.")
        assert call.request is not None
        ctx = call.request.scope["state"]["ctx"]
        try:
            text, failed = await by_name[params.name].call(ctx, params.arguments or {}), False
        except Exception as error:
            audit_refusal(error, call.request.scope)
            text, failed = explain(error, ctx.request_id)[1], True
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)

    server: Server[Any] = Server(
        "wellworn", version=VERSION, instructions=instructions, on_list_tools=list_tools, on_call_tool=call_tool
    )
    server.middleware.clear()  # The SDK's tracing: nothing leaves the machine unasked.
    return StreamableHTTPSessionManager(
        server, json_response=True, stateless=True, max_request_body_size=limits.REQUEST_BYTES
    )


def _described(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(
        title=tool.title,
        read_only_hint=tool.policy is Policy.READ,
        destructive_hint=tool.destructive,
        open_world_hint=False,
    )
    return types.Tool(
        name=tool.name, title=tool.title, description=tool.description, input_schema=tool.schema, annotations=hints
    )
