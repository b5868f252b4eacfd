"""Mounts the console. Each module in `views` is one part of it."""

import hashlib
from dataclasses import replace
from typing import cast

from litestar import Router, get
from litestar.datastructures import CacheControlHeader
from litestar.handlers import BaseRouteHandler, HTTPRouteHandler
from litestar.response import Redirect
from litestar.static_files import create_static_files_router
from litestar.types import ControllerRouterHandler

from wellworn_admin import problems, views
from wellworn_admin.page import PageRequest
from wellworn_admin.renderer import STATIC, warm_up
from wellworn_app import discovery
from wellworn_app.access.policy import Policy
from wellworn_app.api.addresses import Connection
from wellworn_app.context import Runtime
from wellworn_app.errors import Conflict, NotFound
from wellworn_app.oauth import browser


def routes(runtime: Runtime) -> list[ControllerRouterHandler]:
    runtime.spawn(warm_up())
    kept = CacheControlHeader(max_age=86_400)
    assets = create_static_files_router("/admin/static", [STATIC], cache_control=kept, opt={"policy": Policy.PUBLIC})
    return [home, pages(), assets]


def pages() -> Router:
    return Router(
        "/admin",
        route_handlers=[*discovery.all_in(views, HTTPRouteHandler), missing],
        request_class=PageRequest,
        opt={"authenticate": browser.by_cookie},
        guards=[_check_form],
        exception_handlers={Exception: problems.respond},
        include_in_schema=False,
    )


@get("/{rest:path}", policy=Policy.MEMBER)
async def missing() -> None:
    raise NotFound("The console has no such page.")


@get("/", policy=Policy.PUBLIC, include_in_schema=False)
async def home() -> Redirect:
    return Redirect(browser.HOME)


async def _check_form(connection: Connection, _: BaseRouteHandler) -> None:
    if (request := cast(PageRequest, connection)).method != "POST":
        return
    await browser.check_csrf(request)
    form = await request.form()
    # Another tab may have switched org, and what was typed for one must not land in the other.
    if (org := form.get("in_org", request.caller.org)) != request.caller.org:
        raise Conflict(f"This page is of {org}, but you have switched to {request.caller.org}. Switch back first.")
    if "once" in form:
        sent = repr([request.scope["path"], *form.multi_items()]).encode(errors="replace")
        request.state.ctx = replace(request.ctx, idempotency_key=hashlib.sha256(sent).hexdigest())
