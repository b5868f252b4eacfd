"""OAuth clients: our own command, those that register, and those whose id is the address of their document."""

import re
import secrets
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any
from urllib.parse import unquote, urlsplit

import msgspec
from msgspec import Meta, Struct
from sqlalchemy import select, update
from sqlalchemy.dialects.postgresql import insert

from wellworn_app.accounts.callers import digest
from wellworn_app.accounts.signin import redirects
from wellworn_app.accounts.signin.tables import oauth_clients
from wellworn_app.accounts.signin.throttle import Limit, network, spend
from wellworn_app.accounts.signin.visit import Visit, delete_expired, new_secret
from wellworn_app.db.database import Db
from wellworn_app.errors import Invalid

AUTH_METHODS = ["client_secret_basic", "client_secret_post", "none"]
GRANT_TYPES = ["authorization_code", "refresh_token", "urn:ietf:params:oauth:grant-type:device_code"]
ABILITIES = ["read", "write", "record"]
"""What any client may ask for. Only our own command may also manage."""

_UNUSED_FOR = timedelta(days=30)
_DOCUMENT_URL = re.compile(r"https://[A-Za-z0-9.:\[\]-]{1,260}/[A-Za-z0-9._~:/?@!$&'()*+,;=%-]{1,700}")


class BadRedirect(Invalid):
    pass


class Description(Struct, omit_defaults=True):
    """The client metadata (RFC 7591) that we use. The rest is ignored, as it must be."""

    client_name: Annotated[str, Meta(max_length=200)] | None = None
    redirect_uris: Annotated[list[str], Meta(max_length=20)] | None = None
    grant_types: list[str] | None = None
    response_types: list[str] | None = None
    scope: str | None = None
    token_endpoint_auth_method: str | None = None
    token_endpoint_auth_methods_supported: list[str] | None = None


class Client(Struct):
    id: str
    description: Description
    secret_digest: bytes | None = None

    @property
    def name(self) -> str:
        return self.description.client_name or "An unnamed app"

    @property
    def publisher(self) -> str | None:
        """The host of the client's metadata document. Unlike the client's name, it cannot be forged."""
        return urlsplit(self.id).hostname


COMMAND = Client(
    "wellworn-cli",
    Description("The wellworn command", ["http://127.0.0.1/callback"], GRANT_TYPES, scope="read write record manage"),
)


def supported_metadata(metadata: object, methods: list[str], default_method: str) -> Description:
    """Validate a client's metadata, and reduce it to what we support."""
    try:
        asked = msgspec.convert(metadata, Description)
    except msgspec.ValidationError as error:
        raise Invalid(f"The client's metadata is not valid: {error}.") from None
    offered = [asked.token_endpoint_auth_method, *(asked.token_endpoint_auth_methods_supported or [])]
    method = next((each for each in (offered if any(offered) else [default_method]) if each in methods), None)
    if method is None:
        raise Invalid(f"The client supports none of this server's ways to authenticate it: {', '.join(methods)}.")
    grant_types = [each for each in GRANT_TYPES if each in (asked.grant_types or GRANT_TYPES[:2])]
    if grant_types in ([], ["refresh_token"]):
        raise Invalid(f"The client supports none of this server's grant types: {', '.join(GRANT_TYPES)}.")
    uses_codes = "authorization_code" in grant_types
    if uses_codes and "code" not in (asked.response_types or ["code"]):
        raise Invalid("The only response type is code.")
    if (uses_codes and not asked.redirect_uris) or not all(map(redirects.is_allowed, asked.redirect_uris or [])):
        raise BadRedirect("Each redirect URI must use HTTPS, loopback HTTP or an app's own scheme, with no fragment.")
    name = "".join(filter(str.isprintable, asked.client_name or "")).strip()
    scope = " ".join([each for each in ABILITIES if each in (asked.scope or "").split()] or ABILITIES)
    return Description(name or None, asked.redirect_uris, grant_types, ["code"] if uses_codes else [], scope, method)


async def register(visit: Visit, metadata: object) -> dict[str, Any]:
    """Register an OAuth client. Anyone may, since a client can do nothing until a member approves it."""
    description = supported_metadata(metadata, AUTH_METHODS, "client_secret_basic")
    await spend(visit, Limit(f"register {network(visit.ip)}", 300))
    secret = None if description.token_endpoint_auth_method == "none" else new_secret()
    client = Client(secrets.token_hex(16), description, digest(secret) if secret else None)
    await _save(visit, client)
    issued = {"client_id": client.id, "client_id_issued_at": int(datetime.now(UTC).timestamp())}
    with_secret = {"client_secret": secret, "client_secret_expires_at": 0} if secret else {}
    return {**msgspec.to_builtins(description), **issued, **with_secret}


async def find(db: Db, client_id: str) -> Client | None:
    if client_id == COMMAND.id:
        return COMMAND
    row = await db.first(select(oauth_clients).where(oauth_clients.c.id == client_id))
    return Client(row.id, msgspec.convert(row.description, Description), row.secret_digest) if row else None


async def make_permanent(db: Db, client: Client) -> None:
    """Stop an approved client from expiring, since apps never register again."""
    unused = (oauth_clients.c.id == client.id) & oauth_clients.c.expires_at.is_not(None)
    await db.execute(update(oauth_clients).where(unused).values(expires_at=None))


async def refresh_document(visit: Visit, client_id: str) -> None:
    """If the client id is a URL, fetch its metadata document unless the stored copy is fresh."""
    if "://" not in client_id:
        return
    if not visit.runtime.config.client_documents:
        raise Invalid("This server fetches no client documents. Register the client instead.")
    if not _DOCUMENT_URL.fullmatch(client_id) or {".", ".."} & set(unquote(client_id).split("/")):
        raise Invalid("A client id that is an address must use HTTPS, with a path, and no user, fragment or dots.")
    async with visit.runtime.database.connect() as db:
        fresh_until = await db.scalar(select(oauth_clients.c.fresh_until).where(oauth_clients.c.id == client_id))
    if fresh_until and fresh_until > datetime.now(UTC):
        return
    await spend(visit, Limit(f"document {network(visit.ip)}", 100))
    document, seconds = await _fetch(visit, client_id)
    if not isinstance(document, dict) or document.get("client_id") != client_id:
        raise Invalid("The client's document does not give its own address as its client_id.")
    secret_method = str(document.get("token_endpoint_auth_method")).startswith("client_secret")
    if secret_method or document.keys() & {"client_secret", "client_secret_expires_at"}:
        raise Invalid("The client's document is public, so it cannot use a client secret.")
    if not document.get("client_name"):
        raise Invalid("The client's document gives no client_name.")
    client = Client(client_id, supported_metadata(document, ["none"], "none"))
    await _save(visit, client, datetime.now(UTC) + timedelta(seconds=seconds))


async def _fetch(visit: Visit, url: str) -> tuple[object, int]:
    """Fetch a client's metadata document, and how many seconds it may be cached. Redirects are not followed."""
    import httpx2

    from wellworn_app.accounts.signin import outbound

    transport = outbound.PublicOnly(outbound.private_hosts(visit.runtime.config))
    try:
        async with httpx2.AsyncClient(transport=transport) as http:
            answer = await http.get(url, headers={"Accept": "application/json"})
        if answer.status_code != 200:
            raise outbound.NotFetched(f"it answered with status {answer.status_code}")
        document = msgspec.json.decode(answer.content)
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, RecursionError) as error:
        advice = "If this server has no way out, its operator should set WELLWORN_CLIENT_DOCUMENTS=0."
        raise Invalid(f"The client's document cannot be read: {outbound.cause(error)}. {advice}") from None
    caching = answer.headers.get("cache-control", "").lower()
    max_age = re.search(r"max-age=(\d{1,9})", caching)
    return document, 0 if re.search("no-store|no-cache", caching) else min(int(max_age[1]) if max_age else 300, 3600)


async def _save(visit: Visit, client: Client, fresh_until: datetime | None = None) -> None:
    copy = {"description": msgspec.to_builtins(client.description), "fresh_until": fresh_until}
    expires_at = datetime.now(UTC) + _UNUSED_FOR
    row = insert(oauth_clients).values(id=client.id, secret_digest=client.secret_digest, expires_at=expires_at, **copy)
    async with visit.runtime.database.connect() as db:
        await delete_expired(db, oauth_clients)
        await db.execute(row.on_conflict_do_update(index_elements=["id"], set_=copy))
