from collections.abc import Sequence

from litestar import Router
from litestar.handlers import HTTPRouteHandler
from litestar.types import ControllerRouterHandler, ExceptionHandler

from wellworn_app.context import Runtime
from wellworn_app.oauth import consent, endpoints, management, pages, sign_in

_BODY_BYTES = 64 * 1024


def routes(runtime: Runtime) -> list[ControllerRouterHandler]:
    if runtime.local:
        return []
    return [
        management.router(),
        _for_strangers([*sign_in.HANDLERS, *consent.HANDLERS], pages.show_error),
        _for_strangers(endpoints.HANDLERS, endpoints.show_error),
    ]


def _for_strangers(handlers: Sequence[HTTPRouteHandler], show_error: "ExceptionHandler[Exception]") -> Router:
    return Router(
        "/",
        route_handlers=handlers,
        exception_handlers={Exception: show_error},
        request_max_body_size=_BODY_BYTES,
        include_in_schema=False,
    )
