"""What a server-rendered page needs to know its visitor: the cookie, and the checks against other sites' forms."""

import hmac
import re
from typing import Any
from urllib.parse import urlencode, urlsplit

from litestar import Request
from litestar.datastructures import Cookie

from wellworn_app.access.caller import Caller
from wellworn_app.accounts.signin import cookies
from wellworn_app.accounts.signin.visit import Visit
from wellworn_app.api.addresses import Connection, base_url, runtime_of
from wellworn_app.api.guard import by_bearer, chosen_membership
from wellworn_app.errors import Forbidden

HOME = "/admin/"
AnyRequest = Request[Any, Any, Any]


async def by_cookie(connection: Connection) -> Caller:
    """Authenticate a request by its cookie. For a route's `opt["authenticate"]`."""
    refuse_other_sites(connection)
    if runtime_of(connection).local:
        return await by_bearer(connection)
    return await cookies.caller(visit_of(connection), read_cookie(connection), *chosen_membership(connection))


async def sign_ins_of(connection: Connection) -> list[cookies.SignIn]:
    return await cookies.sign_ins(visit_of(connection), read_cookie(connection))


def switch_org_cookie(connection: Connection, sign_ins: list[cookies.SignIn], org: str) -> Cookie:
    """Build the cookie that switches this browser to `org`."""
    return cookie(connection, cookies.cookie_of(sorted(sign_ins, key=lambda each: each.org != org)))


def visit_of(connection: Connection) -> Visit:
    ip = connection.client.host[:64] if connection.client else ""
    return Visit(runtime_of(connection), connection.state.request_id, ip, base_url(connection))


def sign_in_url(next_path: str, org: str | None = None) -> str:
    return "/sign-in?" + urlencode({"next": next_path} | ({"org": org} if org else {}))


def safe_next(path: str | None) -> str:
    """Return `path` if it is on this server, or else the home page.

    This prevents open redirects: browsers read `//host` and `/\\host` as addresses, and drop tabs and line ends.
    """
    return path if path and re.fullmatch(r"/(?!/)[!-\[\]-~]*", path) else HOME


def csrf_token(connection: Connection) -> str:
    # Sorted, so that switching org leaves the forms in other tabs valid.
    return runtime_of(connection).sealer.sign("csrf", ".".join(sorted(read_cookie(connection).split("."))))


async def check_csrf(request: AnyRequest) -> None:
    refuse_other_sites(request)
    sent = request.headers.get("x-csrf-token") or (await request.form()).get("csrf")
    if not hmac.compare_digest(str(sent).encode(), csrf_token(request).encode()):
        raise Forbidden("This form is out of date. Go back, reload the page and send it again.")


def refuse_other_sites(connection: Connection) -> None:
    """Reject a cross-site request.

    This alone guards the forms that come before a sign-in, when there is no cookie to bind a token to.
    """
    if connection.scope.get("method") in ("GET", "HEAD"):
        return
    site, origin = connection.headers.get("sec-fetch-site"), connection.headers.get("origin")
    if not (site == "same-origin" if site else origin in (None, base_url(connection))):
        raise Forbidden(f"Forms from other sites are refused. Open {base_url(connection)} and try again there.")


def read_cookie(connection: Connection, purpose: str = "sign-in") -> str:
    return connection.cookies.get(_cookie_name(connection, purpose), "")


def cookie(connection: Connection, value: str, purpose: str = "sign-in") -> Cookie:
    """Build a cookie. An empty value deletes it."""
    max_age = int(cookies.LIFETIME.total_seconds()) if value else 0
    secure = base_url(connection).startswith("https:")
    return Cookie(_cookie_name(connection, purpose), value=value, max_age=max_age, secure=secure, httponly=True)


def _cookie_name(connection: Connection, purpose: str) -> str:
    # The prefix keeps a sibling domain from planting one. The port keeps two servers on one host apart.
    address = urlsplit(base_url(connection))
    prefix, suffix = "__Host-" if address.scheme == "https" else "", f"-{address.port}" if address.port else ""
    return f"{prefix}wellworn-{purpose}{suffix}"
