"""Authlib's authorization server, over our store.

Authlib is synchronous. It runs in SQLAlchemy's greenlet, inside one transaction, and `await_` lets its callbacks wait
for the database without blocking the loop. Its refusals are answers, not exceptions, so what led to them commits.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

from authlib.oauth2 import OAuth2Error, rfc6749, rfc7009, rfc7636, rfc8628, rfc9207
from sqlalchemy.util import await_

from wellworn_app.accounts.signin import clients, devices, grants
from wellworn_app.accounts.signin.cookies import SignIn
from wellworn_app.accounts.signin.visit import Visit, new_secret
from wellworn_app.db.database import Db
from wellworn_app.oauth import resources
from wellworn_app.oauth.models import Client, DeviceCode, InvalidTarget, Parameters, Request, Secret

T = TypeVar("T")
AnyRequest = rfc6749.OAuth2Request[Client, Any]


class Answer(NamedTuple):
    status: int
    body: Any
    headers: dict[str, str]


class Consent(NamedTuple):
    asked: grants.Request
    redirect_uri: str


async def run(visit: Visit, work: Callable[["Server"], T]) -> T:
    async with visit.runtime.database.transaction() as db:
        return await db.connection.run_sync(lambda _: work(Server(visit, db)))


class Server(rfc6749.AuthorizationServer[Client, Any, Answer]):
    defer_anonymous_errors = False

    def __init__(self, visit: Visit, db: Db) -> None:
        super().__init__()
        self.visit, self.db = visit, db
        self.register_grant(CodeGrant, [Pkce()])
        self.register_grant(RefreshGrant)
        self.register_grant(DeviceGrant)
        for endpoint in (Revocation, DeviceAuthorization):
            self.register_endpoint(cast(Any, endpoint))
        self.register_extension(Issuer(visit.base_url))

    def ask(self, parameters: Parameters) -> Consent | Answer:
        """Validate an authorization request. Returns what the consent page shows, or the refusal."""
        request = Request("GET", parameters)
        try:
            grant = self.get_consent_grant(request)
        except OAuth2Error as error:
            return self._refusal(request, error)
        return Consent(self.wanted(request), str(grant.redirect_uri))

    def decide(self, parameters: Parameters, who: SignIn, *, allow: bool) -> Answer:
        request = Request("GET", parameters)
        try:
            grant = self.get_consent_grant(request, who)
        except OAuth2Error as error:
            return self._refusal(request, error)
        if not allow:
            await_(grants.deny(self.visit, self.db, who, self.wanted(request)))
        return self.create_authorization_response(request, who if allow else None, grant)

    def answer(self, endpoint: str, parameters: Parameters, authorization: str | None) -> Answer:
        request = Request("POST", parameters, authorization)
        if endpoint == "token":
            return self.create_token_response(request)
        return self.create_endpoint_response(endpoint, request)

    def wanted(self, request: AnyRequest) -> grants.Request:
        resource = self.resource(request, self.visit.base_url)
        abilities = (request.scope or "").split()
        if "manage" in abilities and resource.endswith("/mcp"):
            raise rfc6749.InvalidScopeError("A token for /mcp cannot manage.")
        return grants.Request(request.client.known, abilities, resource)

    def resource(self, request: AnyRequest, within: str) -> str:
        """The resource that the request names, which may narrow what was granted but not widen it."""
        named = request.payload.datalist.get("resource", [within])
        resource, *others = {resources.canonical(self.visit.base_url, each) for each in named}
        if others or not resource or within not in (resource, self.visit.base_url):
            raise InvalidTarget(f"Name one resource, at or under {within}.")
        return resource

    def generate_token(self, *_: Any, **asked: Any) -> dict[str, Any]:
        grant, abilities = asked["user"], asked["scope"].split()
        resource = self.resource(asked["request"], grant.resource)
        if resource.endswith("/mcp"):
            abilities = [each for each in abilities if each != "manage"]
        return await_(grants.issue(self.db, grant, abilities, resource, renewable=asked["include_refresh_token"]))

    def save_token(self, token: dict[str, Any], request: AnyRequest) -> None:
        """Nothing to do: `generate_token` has stored it."""

    def query_client(self, client_id: str) -> Client | None:
        found = await_(clients.find(self.db, client_id))
        return Client(found) if found else None

    def find(self, secret: str, kind: grants.Kind) -> Secret | None:
        found = await_(grants.find(self.db, secret, kind))
        return Secret(found) if found else None

    def spend(self, request: AnyRequest, secret: Secret) -> grants.Grant:
        """Mark a code or refresh token as used.

        Call it after all other checks, so that an onlooker cannot end a grant.
        """
        self.resource(request, secret.known.grant.resource)
        if not await_(grants.spend(self.visit, self.db, secret.known, request.form.get("attempt"))):
            raise rfc6749.InvalidGrantError("This was used before, so the sign-in has ended. Sign in again.")
        return secret.known.grant

    def create_oauth2_request(self, request: Any) -> AnyRequest:
        return cast(AnyRequest, request)

    def handle_response(self, status: int | None, body: Any, headers: list[tuple[str, str]]) -> Answer:
        return Answer(status or 200, body, dict(headers))

    def send_signal(self, name: str, *args: Any, **kwargs: Any) -> None:
        pass

    def _refusal(self, request: Request, error: OAuth2Error) -> Answer:
        return self.handle_error_response(request, error)._replace(body=dict(error.get_body()))


class Issuer(rfc9207.IssuerParameter):
    def __init__(self, issuer: str) -> None:
        self._issuer = issuer

    def get_issuer(self) -> str:
        return self._issuer


class Pkce(rfc7636.CodeChallenge):
    SUPPORTED_CODE_CHALLENGE_METHOD = ["S256"]

    def is_code_challenge_required(self, request: AnyRequest) -> bool:
        return True


class CodeGrant(rfc6749.AuthorizationCodeGrant[Client, Any, Secret]):
    TOKEN_ENDPOINT_AUTH_METHODS = clients.AUTH_METHODS
    server: Server

    def validate_authorization_request_payload(self, redirect_uri: str) -> None:
        super().validate_authorization_request_payload(redirect_uri)
        self.server.wanted(self.request)

    def generate_authorization_code(self) -> str:
        return new_secret()

    def save_authorization_code(self, code: str, request: AnyRequest) -> None:
        server = self.server
        grant_id = await_(grants.approve(server.visit, server.db, request.user, server.wanted(request)))
        bound = {"redirect_uri": self.redirect_uri, "code_challenge": request.payload.data["code_challenge"]}
        await_(grants.add_secret(server.db, grant_id, "code", code, **bound))

    def query_authorization_code(self, code: str, client: Client) -> Secret | None:
        found = self.server.find(code, "code")
        if not found or not found.check_client(client):
            return None
        # OAuth 2.1 clients leave it out, since PKCE does its job. One that sends it must send the same.
        return Secret(found.known, found.known.redirect_uri if self.request.payload.redirect_uri else None)

    def authenticate_user(self, authorization_code: Secret) -> grants.Grant:
        return self.server.spend(self.request, authorization_code)

    def delete_authorization_code(self, authorization_code: Secret) -> None:
        """Nothing to do: the code stays, marked as spent."""


class RefreshGrant(rfc6749.RefreshTokenGrant[Client, Any, Secret]):
    TOKEN_ENDPOINT_AUTH_METHODS = clients.AUTH_METHODS
    INCLUDE_NEW_REFRESH_TOKEN = True
    server: Server

    def authenticate_token_endpoint_client(self) -> Client:
        """Authenticate the client. In OAuth 2.1 a public client need not name itself: its refresh token does."""
        if not self.request.payload.client_id and not self.request.headers.get("Authorization"):
            token = self.authenticate_refresh_token(self.request.form.get("refresh_token", ""))
            if not token:
                raise rfc6749.InvalidGrantError()
            client = self.server.query_client(token.known.grant.client_id)
            if client and client.check_endpoint_auth_method("none", "token"):
                return client
        return super().authenticate_token_endpoint_client()

    def authenticate_refresh_token(self, refresh_token: str) -> Secret | None:
        return self.server.find(refresh_token, "refresh_token")

    def authenticate_user(self, refresh_token: Secret) -> grants.Grant:
        return self.server.spend(self.request, refresh_token)

    def revoke_old_credential(self, refresh_token: Secret) -> None:
        """Nothing to do: it stays, marked as spent.

        Its access token expires by itself, since another session may be using it.
        """


class DeviceAuthorization(rfc8628.DeviceAuthorizationEndpoint[Client, Any]):
    EXPIRES_IN = devices.LIFETIME.seconds
    INTERVAL = devices.INTERVAL.seconds
    server: Server

    def authenticate_client(self, request: AnyRequest) -> Client:
        self.request, client = request, super().authenticate_client(request)
        if not client.check_grant_type(DeviceGrant.GRANT_TYPE):
            raise rfc6749.UnauthorizedClientError("The client did not register for the device grant.")
        return client

    def generate_device_code(self) -> str:
        return new_secret()

    def get_verification_uri(self) -> str:
        return f"{self.server.visit.base_url}/device"

    def save_device_credential(self, client_id: str, scope: str | None, data: dict[str, Any]) -> None:
        org = self.request.form.get("org", "")[:80].lower() or None
        waiting = devices.Waiting(data["user_code"], self.server.wanted(self.request), org)
        await_(devices.add(self.server.db, data["device_code"], waiting))


class DeviceGrant(rfc8628.DeviceCodeGrant[Client, Any, DeviceCode]):
    server: Server

    def query_device_credential(self, device_code: str) -> DeviceCode | None:
        self.row = await_(devices.poll(self.server.db, device_code))
        return DeviceCode(self.row) if self.row else None

    def query_user_grant(self, user_code: str) -> tuple[Any, bool] | None:
        if not self.row or not self.row.decided:
            return None
        self.server.resource(self.request, self.row.resource)
        grant = await_(grants.locked(self.server.db, self.row.grant_id))
        return grant, grant is not None

    def should_slow_down(self, credential: DeviceCode) -> bool:
        return credential.row.hasty

    def delete_device_credential(self, credential: DeviceCode) -> None:
        await_(devices.collected(self.server.db, credential.row))


class Revocation(rfc7009.RevocationEndpoint[Client, Any, Secret]):
    server: Server

    def query_token(self, token_string: str, token_type_hint: str) -> Secret | None:
        return self.server.find(token_string, cast(grants.Kind, token_type_hint))

    def revoke_token(self, token: Secret, request: AnyRequest) -> None:
        """End the whole grant, whichever token is given, as RFC 7009 allows."""
        await_(grants.end(self.server.visit, self.server.db, token.known.grant, "revoked by the app"))
