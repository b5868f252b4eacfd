from typing import Annotated

from msgspec import Meta

from wellworn_app.access.caller import Scope
from wellworn_app.access.policy import Policy
from wellworn_app.context import Context
from wellworn_app.episodes.schemas import SearchQuery
from wellworn_app.limits import Input, Time
from wellworn_app.mcp import texts
from wellworn_app.mcp.tool import Project, tool

RESULTS = 8


class SearchArgs(Input):
    query: str
    k: Annotated[int, Meta(ge=1, le=50)] = RESULTS
    scope: Scope | None = None
    project: Project | None = None
    as_of: Annotated[Time, Meta(description="Search the memory as it stood then.")] | None = None


@tool("Search memory", Policy.READ)
async def search_memory(ctx: Context, args: SearchArgs) -> str:
    """Search what you and your team have kept: decisions, conventions, notes of earlier sessions. Ask in plain words,
    with any identifiers, names and dates."""
    project = args.project or ctx.project
    return await texts.search_results(ctx, SearchQuery(args.query, args.k, args.scope, project, args.as_of))
