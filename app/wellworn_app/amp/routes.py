"""`/amp/v1`. The order of refusals is the protocol's: key, validation, agent id, then the cell's own rules."""

import hmac
from typing import Any

from litestar import Request, Router, delete, get, patch, post
from litestar.params import FromPath, JSONBody, SkipValidation
from litestar.types import ControllerRouterHandler

from wellworn_app.access.policy import Policy
from wellworn_app.amp import tools
from wellworn_app.amp.envelope import AdminDisabled, parsed, respond
from wellworn_app.amp.identity import agent_of, authenticate
from wellworn_app.api.addresses import runtime_of
from wellworn_app.api.guard import Ctx
from wellworn_app.cells import jobs as cell_jobs
from wellworn_app.cells import queries as cell_queries
from wellworn_app.cells import rules
from wellworn_app.cells import service as cell_service
from wellworn_app.cells.schemas import (
    AMP_VERSION,
    MAX_CELL_BYTES,
    MAX_PAGE,
    Cell,
    CellChange,
    CellPage,
    CellQuery,
    CellSearch,
    FoundCells,
    NewCell,
    PassReport,
)
from wellworn_app.context import Runtime
from wellworn_app.errors import Forbidden
from wellworn_app.mcp.endpoint import endpoint

# Bodies are declared for the OpenAPI document, and validated by `parsed` so that faults take the protocol's shape.
AnyRequest = Request[Any, Any, Any]


@get("/health", policy=Policy.PUBLIC)
async def amp_health() -> dict[str, str]:
    """200 while the process is alive. It needs no credentials."""
    return {"status": "ok", "amp_version": AMP_VERSION}


@get("/spec", policy=Policy.PUBLIC)
async def amp_spec(request: AnyRequest) -> dict[str, Any]:
    """What this server supports of the protocol, with its limits and its embedder. It needs no credentials."""
    runtime = runtime_of(request)
    window, interval = rules.SCORING_WINDOW.total_seconds(), runtime.config.amp_lifecycle_seconds
    capabilities = {
        "mcp_compatible": True,
        "storage_backends": ["postgres"],
        "api_keys_required": not runtime.local,
        "max_page_size": MAX_PAGE,
        "scoring_patch_limit": {"max_patches": rules.SCORING_EDITS, "window_seconds": int(window)},
        "embedding": await runtime.shared(cell_queries.EmbedderSpec).described(),
        "max_cell_size_bytes": MAX_CELL_BYTES,
        "retention_days": rules.RETENTION.days,
        "lifecycle_scheduler": {
            "enabled": True,
            "interval_seconds": int(interval) if interval % 1 == 0 else interval,
            "manual_run_endpoint": "/amp/v1/lifecycle/run",
        },
    }
    return {"amp_version": AMP_VERSION, "capabilities": capabilities}


@post("/memories", policy=Policy.WRITE)
async def create_cell(ctx: Ctx, data: JSONBody[SkipValidation[NewCell]]) -> Cell:
    """Create a cell. Text that is only white space is refused.

    On a local server, `identity.created_by` stands in for a missing `X-AMP-Agent-ID`. A repeated `Idempotency-Key`
    gets the cell that it made, as that is now.
    """
    draft = parsed(data, NewCell, "body")
    return await cell_service.create(ctx, agent_of(ctx, draft.identity.created_by), draft)


@get(["/memories", "/memories/query"], policy=Policy.READ)
async def list_cells(ctx: Ctx, request: AnyRequest) -> CellPage:
    """The cells that the agent may read, oldest first. Takes `owner_id`, `type`, `status`, `limit`, `offset`."""
    query = parsed(dict(request.query_params), CellQuery, "query")
    return await cell_queries.list_cells(ctx, agent_of(ctx), query)


@post("/memories/search", policy=Policy.READ, status_code=200)
async def search_cells(ctx: Ctx, data: JSONBody[SkipValidation[CellSearch]]) -> FoundCells:
    """Rank every cell that the agent may read, with ties by id and no cut-off.

    A long text counts by its closest passage. Vectors are held at a byte a dimension, so ranks within about 0.002 of
    each other may swap. While embeddings are off or failing it answers 503, and writes and lists go on.
    """
    search = parsed(data, CellSearch, "body")
    return await cell_queries.search(ctx, agent_of(ctx), search)


@get("/memories/{memory_id:str}", policy=Policy.READ)
async def read_cell(ctx: Ctx, memory_id: FromPath[str]) -> Cell:
    """One cell. Reading it is counted, and restarts its decay."""
    return await cell_service.read(ctx, agent_of(ctx), memory_id)


@patch("/memories/{memory_id:str}", policy=Policy.WRITE)
async def change_cell(ctx: Ctx, data: JSONBody[SkipValidation[CellChange]], memory_id: FromPath[str]) -> Cell:
    """Merge what is sent into the cell.

    Lists are replaced, and `null` removes a metadata key or clears `expires_at`. The clocks and `access_count` cannot
    be set, and an archived cell cannot be made active or stale again. A writer that may not read the cell gets
    `[withheld]` for its text, and no metadata.
    """
    changes = parsed(data, CellChange, "body")
    return await cell_service.change(ctx, agent_of(ctx), memory_id, changes)


@delete("/memories/{memory_id:str}", policy=Policy.WRITE)
async def delete_cell(ctx: Ctx, memory_id: FromPath[str]) -> None:
    """Delete an archived cell.

    Its text, metadata, identity and `source_ref` go at once. Its id, lifecycle and policy stay for 30 days, during
    which no route serves them.
    """
    await cell_service.delete(ctx, agent_of(ctx), memory_id)


@post("/lifecycle/run", policy=Policy.PUBLIC, status_code=200)
async def run_lifecycle(request: AnyRequest) -> PassReport:
    """Age every org's cells now. Send the operator's `WELLWORN_AMP_ADMIN_TOKEN` as `X-AMP-Admin-Token`."""
    runtime = runtime_of(request)
    if not (token := runtime.config.amp_admin_token):
        raise AdminDisabled("The scheduled pass runs by itself. To run one by hand, set WELLWORN_AMP_ADMIN_TOKEN.")
    if not hmac.compare_digest(request.headers.get("x-amp-admin-token", "").encode("latin-1"), token.encode()):
        raise Forbidden("Send the server's admin token as X-AMP-Admin-Token.")
    return await cell_jobs.run_everywhere(runtime)


def router() -> Router:
    handlers = [amp_health, amp_spec, create_cell, list_cells, search_cells, read_cell, change_cell, delete_cell]
    return Router(
        "/amp/v1",
        route_handlers=[*handlers, run_lifecycle],
        opt={"authenticate": authenticate},
        exception_handlers={Exception: respond},
        tags=["amp"],
    )


def routes(runtime: Runtime) -> list[ControllerRouterHandler]:
    return [router(), endpoint("/amp/mcp", tools.TOOLS, tools.INSTRUCTIONS, authenticate=authenticate)]
