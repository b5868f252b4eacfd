from litestar import Router
from litestar.types import ControllerRouterHandler

from wellworn_app.context import Runtime
from wellworn_app.oauth import pages, sign_in


def routes(runtime: Runtime) -> list[ControllerRouterHandler]:
    if runtime.local:
        return []
    return [
        Router(
            "/",
            route_handlers=[*sign_in.HANDLERS],
            exception_handlers={Exception: pages.show_error},
            request_max_body_size=pages.FORM_BYTES,
            include_in_schema=False,
        )
    ]
