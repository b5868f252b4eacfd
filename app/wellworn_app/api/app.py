"""Assembles the HTTP application."""

from collections.abc import Sequence
from typing import Any

from litestar import Litestar, Request, Router
from litestar.datastructures import State
from litestar.handlers import HTTPRouteHandler
from litestar.routes import HTTPRoute
from litestar.types import ControllerRouterHandler

from wellworn_app import discovery, limits
from wellworn_app.api import docs, problems, routes
from wellworn_app.api.bodies import JsonRequest
from wellworn_app.api.field_docs import FieldDocs
from wellworn_app.api.guard import audit_refusal, guard, policy_of, provide_context
from wellworn_app.context import Runtime


def create_app(runtime: Runtime, other_faces: Sequence[ControllerRouterHandler]) -> Litestar:
    routers = [face for face in other_faces if isinstance(face, Router) and face.path != "/"]
    envelopes = {f"{face.path}/": face.exception_handlers.get(Exception, problems.respond) for face in routers}

    def respond(request: Request[Any, Any, Any], error: Exception) -> Any:
        # An unknown route is refused before any router is known, so a face's own way of answering goes by the path.
        own = (envelope for path, envelope in envelopes.items() if f"{request.scope['path']}/".startswith(path))
        return next(own, problems.respond)(request, error)

    app = Litestar(
        [*_routers(), docs.router(), *other_faces],
        state=State({"runtime": runtime}, deep_copy=False),
        guards=[guard],
        dependencies={"ctx": provide_context},
        exception_handlers={Exception: respond},
        after_exception=[audit_refusal],
        request_class=JsonRequest,
        request_max_body_size=limits.REQUEST_BYTES,
        openapi_config=docs.CONFIG,
        plugins=[FieldDocs()],
        logging_config=None,
    )
    for route in app.routes:
        for handler in route.route_handlers if isinstance(route, HTTPRoute) else [route.route_handler]:
            policy_of(handler)
    return app


def openapi_description(*other_faces: Router) -> dict[str, Any]:
    """The part of `/openapi.json` that the API's own routes make, with these routers. It needs no store."""
    app = Litestar(
        [*_routers(), *other_faces],
        dependencies={"ctx": provide_context},
        openapi_config=docs.CONFIG,
        plugins=[FieldDocs()],
        logging_config=None,
    )
    return app.openapi_schema.to_schema()


def _routers() -> list[Router]:
    """Each module in `routes` is one group of handlers."""
    groups = discovery.by_module(routes, HTTPRouteHandler)
    return [Router("/", route_handlers=handlers, tags=[name]) for name, handlers in groups.items()]
