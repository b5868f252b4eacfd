from litestar.types import ControllerRouterHandler

from wellworn_app.context import Runtime


def routes(runtime: Runtime) -> list[ControllerRouterHandler]:
    return []
