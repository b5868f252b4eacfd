"""Which agent is calling."""

from msgspec.structs import replace

from wellworn_app.access.caller import Caller
from wellworn_app.accounts import callers
from wellworn_app.api.addresses import Connection, base_url, runtime_of
from wellworn_app.api.guard import NEEDS_KEY, bearer_of, needs_no_key
from wellworn_app.cells.schemas import MAX_ID_CHARS
from wellworn_app.context import Context
from wellworn_app.errors import Invalid, Unauthenticated

_REFUSED = "Send a valid key as X-AMP-API-Key or a bearer. With a service key, X-AMP-Agent-ID must be that key's agent."


class MissingAgentId(Unauthenticated):
    pass


async def authenticate(connection: Connection) -> Caller:
    """Authenticate an AMP request.

    A local server trusts its own user's agent header; otherwise the key names the agent.
    """
    runtime, headers = runtime_of(connection), connection.headers
    claimed = _header_text(headers.get("x-amp-agent-id", "")) or None
    if await needs_no_key(connection):
        if claimed and len(claimed) > MAX_ID_CHARS:
            raise Invalid(f"X-AMP-Agent-ID holds at most {MAX_ID_CHARS} characters.")
        async with runtime.database.connect() as db:
            return replace(await callers.local_person(db), agent=claimed)
    secret = _header_text(headers.get("x-amp-api-key") or bearer_of(connection))
    if not secret:
        raise Unauthenticated(f"{NEEDS_KEY} {_REFUSED}" if runtime.local else _REFUSED)
    url = base_url(connection) + connection.scope["path"]
    try:
        async with runtime.database.connect() as db:
            caller = await callers.by_secret(db, secret, url=url, org=connection.query_params.get("org"))
    except Unauthenticated:
        raise Unauthenticated(_REFUSED) from None
    if caller.agent and claimed not in (None, caller.agent):
        raise Unauthenticated(_REFUSED)
    # A person's key names no agent. It acts as the person, whatever the header that AMP clients must send.
    return replace(caller, agent=caller.agent or caller.name)


def agent_of(ctx: Context, fallback: str | None = None) -> str:
    if agent := ctx.caller.agent or fallback:
        return agent
    raise MissingAgentId("Name the calling agent in the header X-AMP-Agent-ID.")


def _header_text(value: str) -> str:
    return value.strip(" \t").encode("latin-1").decode(errors="backslashreplace")
