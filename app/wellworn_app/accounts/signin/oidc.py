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
from joserfc.errors import JoseError
from msgspec import Struct

from wellworn_app.accounts.signin import outbound
from wellworn_app.config import Config
from wellworn_app.errors import Invalid

_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
_GOOGLE = "https://accounts.google.com"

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
        """The provider's `url`, and the `state`, `nonce` and `code_verifier` to keep until the person returns."""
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
            if "email" not in claims and "userinfo_endpoint" in metadata:
                claims = await self.userinfo(token={**token, "userinfo": claims})
            return Identity(str(claims["sub"]), str(claims.get("email", "")).strip().lower(), self._verified(claims))

    def _verified(self, claims: Mapping[str, Any]) -> bool:
        # Anyone who once read mail at an address keeps a personal Google account in its name; `hd` marks a company's.
        if self.issuer == _GOOGLE and not claims.get("hd"):
            return False
        # Microsoft Entra says it with `xms_edov`, and Amazon Cognito as text.
        return claims.get("email_verified", claims.get("xms_edov")) in (True, "true")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """The provider's answers are a stranger's JSON, on which Authlib may raise nearly anything."""
        malformed = (ValueError, TypeError, KeyError, AttributeError, RuntimeError, httpx2.InvalidURL)
        try:
            yield
        except (httpx2.HTTPError, AuthlibBaseError, JoseError, *malformed) as error:
            log.warning("single sign-on failed", error=type(error).__name__)
            named = isinstance(error, AuthlibBaseError | JoseError)
            cause = str(error)[:300].rstrip(": .") if named else outbound.cause(error)
            raise Invalid(f"The provider {self.issuer} failed: {cause}. An admin should check its settings.") from None
