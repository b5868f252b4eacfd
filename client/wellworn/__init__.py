"""Wellworn's Python SDK: `from wellworn import Client, AsyncClient`.

Hooks import this package at every event, so each name is loaded only when it is asked for.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wellworn.errors import WellwornError
    from wellworn.sdk.async_client import AsyncClient
    from wellworn.sdk.client import Client
else:

    def __getattr__(name):
        modules = {"AsyncClient": "sdk.async_client", "Client": "sdk.client", "WellwornError": "errors"}
        if name not in modules:
            raise AttributeError(f"module 'wellworn' has no attribute {name!r}")
        return getattr(__import__(f"wellworn.{modules[name]}", fromlist=[name]), name)


__all__ = ["AsyncClient", "Client", "WellwornError"]
