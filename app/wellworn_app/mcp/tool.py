"""How a tool is declared. Nothing here imports the MCP SDK, which loads after the start."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any, get_type_hints

import msgspec

from wellworn_app.access.policy import Policy
from wellworn_app.context import Context
from wellworn_app.errors import Invalid
from wellworn_app.limits import Label
from wellworn_app.mcp.arguments import normalise

Run = Callable[[Context, Any], Awaitable[str]]

Project = Annotated[Label, msgspec.Meta(description="The repository's git remote.")]


@dataclass(frozen=True)
class Tool:
    run: Run
    title: str
    policy: Policy
    destructive: bool

    @property
    def name(self) -> str:
        return self.run.__name__

    @property
    def description(self) -> str:
        return " ".join((inspect.getdoc(self.run) or "").split())

    @property
    def schema(self) -> dict[str, Any]:
        """The arguments' JSON schema, with references inlined, since some clients' models refuse them."""
        (root,), definitions = msgspec.json.schema_components([self._arguments], ref_template="{name}")

        def inline(node: Any) -> Any:
            if isinstance(node, list):
                return [inline(child) for child in node]
            if not isinstance(node, dict):
                return node
            if "$ref" in node:
                node = {**definitions[node["$ref"]], **node, "$ref": None, "title": None}
            return {key: inline(child) for key, child in node.items() if child is not None}

        schema: dict[str, Any] = inline(root)
        return schema

    async def call(self, ctx: Context, arguments: dict[str, Any]) -> str:
        self.policy.enforce(ctx.caller)
        try:
            parsed = msgspec.convert(normalise(arguments, self._arguments), self._arguments, strict=False)
        except msgspec.ValidationError as error:
            raise Invalid(f"{error}. Check the tool's input schema.") from None
        return await self.run(ctx, parsed)

    @property
    def _arguments(self) -> Any:
        return get_type_hints(self.run)["args"]


def tool(title: str, policy: Policy, *, destructive: bool = False) -> Callable[[Run], Tool]:
    """Declare `async def name(ctx: Context, args: AnInput) -> str` as a tool. Its docstring is what the model reads."""
    return lambda run: Tool(run, title, policy, destructive)
