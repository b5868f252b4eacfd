"""The OpenAPI document, and a page for it that loads nothing from another host."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from litestar import MediaType, Request, Router, get
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import Components, SecurityScheme
from litestar.static_files import create_static_files_router

from wellworn.version import VERSION
from wellworn_app.access.policy import Policy

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Wellworn API</title>
<link rel="icon" href="data:,"><link rel="stylesheet" href="/docs/assets/swagger-ui.css">
<div id="docs"></div><script src="/docs/assets/swagger-ui-bundle.js"></script>
<script>SwaggerUIBundle({url: "/openapi.json", dom_id: "#docs", validatorUrl: null})</script></html>"""

CONFIG = OpenAPIConfig(
    title="Wellworn",
    version=VERSION,
    description=(
        "`?org=` and `?team=` choose among the caller's memberships. Writes accept an `Idempotency-Key` header. "
        "Errors are `application/problem+json`. A local server needs no bearer."
    ),
    use_handler_docstrings=True,
    components=Components(security_schemes={"bearer": SecurityScheme(type="http", scheme="bearer")}),
    security=[{"bearer": []}],
    # Litestar's own pages load their scripts from other hosts.
    openapi_router=Router("/docs/schema", route_handlers=[], opt={"policy": Policy.PUBLIC}, include_in_schema=False),
    render_plugins=[JsonRenderPlugin()],
)


@get("/docs", media_type=MediaType.HTML)
async def page() -> str:
    return _PAGE


@get("/openapi.json")
async def openapi(request: Request[Any, Any, Any]) -> dict[str, Any]:
    return request.app.openapi_schema.to_schema()


def router() -> Router:
    swagger = find_spec("swagger_ui")
    assert swagger and swagger.origin
    assets = create_static_files_router("/docs/assets", [Path(swagger.origin).with_name("static")], name="docs-assets")
    return Router("/", route_handlers=[page, openapi, assets], opt={"policy": Policy.PUBLIC}, include_in_schema=False)
