"""Our side of OpenID Connect, as a provider's client."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import httpx2
import structlog
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration
from authlib.integrations.base_client.async_app import AsyncOAuth2Mixin
from authlib.integrations.base_client.async_openid import AsyncOpenIDMixin
from authlib.integrations.httpx_client import AsyncOAuth2Client
from authlib.oidc.core import UserInfo
from joserfc.errors import JoseError
from msgspec import Struct

from wellworn_app.accounts.signin import outbound
from wellworn_app.config import Config
from wellworn_app.errors import Invalid

_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
_GOOGLE = "https://accounts.google.com"
_VERIFIED = ("email_verified", "xms_edov")  # The second is Microsoft Entra's.
_CAUSES = {
    "mismatching_issuer": "it calls itself by another address. Copy the issuer exactly as the provider spells it",
    "invalid_client": "it does not accept the client ID and secret",
    "unauthorized_client": "it does not allow this client to sign people in",
    "invalid_grant": "it no longer accepts this sign-in, or knows another redirect URI",
    "expired_token": "its answer has expired, so its clock or this server's may be wrong",
    "bad_signature": "its answer is not signed with one of its keys",
}

log = structlog.get_logger()


class Identity(Struct):
    subject: str
    email: str
    verified: bool


class Provider(AsyncOAuth2Mixin[Any], AsyncOpenIDMixin, BaseApp[Any]):
    client_cls = AsyncOAuth2Client

    def __init__(self, config: Config, issuer: str, client_id: str, client_secret: str) -> None:
        # A server that only its own machine can reach is being tried out, perhaps beside a provider.
        on_loopback = not config.public_url or urlsplit(config.public_url).hostname in _LOOPBACK
        transport = outbound.PublicOnly(outbound.private_hosts(config) | (_LOOPBACK if on_loopback else set()))
        super().__init__(
            FrameworkIntegration("wellworn"),
            client_id=client_id,
            client_secret=client_secret,
            issuer=issuer,
            server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={"scope": "openid email", "code_challenge_method": "S256", "transport": transport},
        )
        self.issuer = issuer

    async def begin(self, redirect_uri: str) -> dict[str, str]:
        """Start the authorization code flow.

        Returns the `url`, and the `state`, `nonce` and `code_verifier` to keep.
        """
        with self._explained():
            begun = await self.create_authorization_url(redirect_uri)
            if urlsplit(begun["url"]).scheme not in ("https", "http"):
                raise ValueError
            return begun

    async def identify(self, redirect_uri: str, answer: Mapping[str, str], nonce: str, verifier: str) -> Identity:
        with self._explained():
            metadata = await self.load_server_metadata()
            promised = metadata.get("authorization_response_iss_parameter_supported")
            if answer.get("iss", None if promised else self.issuer) != self.issuer:
                raise Invalid("The answer did not come from your org's provider. Start again.")
            if "code" not in answer:
                raise Invalid("The provider did not sign you in. Try again, or ask whoever runs it for access.")
            methods = metadata.get("token_endpoint_auth_methods_supported") or ["client_secret_basic"]
            if "client_secret_basic" not in methods:
                self.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
            token = await self.fetch_access_token(redirect_uri, code=answer["code"], code_verifier=verifier)
            claims = await self.parse_id_token(token, nonce)
            if not claims or not claims["sub"]:
                raise ValueError
            if "userinfo_endpoint" in metadata and ("email" not in claims or claims.keys().isdisjoint(_VERIFIED)):
                claims = await self._with_userinfo(token, claims)
            return Identity(str(claims["sub"]), str(claims.get("email", "")).strip().lower(), self._verified(claims))

    async def _with_userinfo(self, token: Mapping[str, Any], claims: UserInfo) -> UserInfo:
        """Add the userinfo endpoint's claims to the ID token's.

        Okta's ID token has the address, and only its userinfo says whether that is verified.
        """
        try:
            more = await self.userinfo(token={**token, "userinfo": claims})
        except httpx2.HTTPError:
            if "email" not in claims:
                raise
            return claims  # Members and those with a link need no verified address.
        # An address and the word that it is verified count only when they come together.
        return more if "email" in more else claims

    def _verified(self, claims: Mapping[str, Any]) -> bool:
        # Anyone who once read mail at an address keeps a personal Google account in its name; `hd` marks a company's.
        if self.issuer == _GOOGLE and not claims.get("hd"):
            return False
        said = next((claims[name] for name in _VERIFIED if name in claims), None)
        return str(said).lower() in ("true", "1")  # Amazon Cognito and Microsoft Entra may send text.

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turn a failed exchange with the provider into our own error.

        On untrusted JSON, Authlib may raise anything.
        """
        malformed = (ValueError, TypeError, KeyError, AttributeError, RuntimeError, httpx2.InvalidURL)
        try:
            yield
        except (httpx2.HTTPError, AuthlibBaseError, JoseError, *malformed) as error:
            log.warning("single sign-on failed", error=type(error).__name__)
            cause = outbound.cause(error)
            if isinstance(error, AuthlibBaseError | JoseError):
                cause = _CAUSES.get(error.error or "") or str(error)[:300].rstrip(": .").replace("_", " ")
            raise Invalid(f"The provider {self.issuer} failed: {cause}. An admin should check its settings.") from None
