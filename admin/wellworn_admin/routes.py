from pathlib import Path

from litestar.static_files import create_static_files_router
from litestar.types import ControllerRouterHandler

from wellworn_app.access.policy import Policy
from wellworn_app.context import Runtime


def routes(runtime: Runtime) -> list[ControllerRouterHandler]:
    static = Path(__file__).with_name("static")
    return [create_static_files_router("/admin/static", [static], opt={"policy": Policy.PUBLIC})]
