"""A visitor who fills in our forms as a browser would, and an app that speaks OAuth through one."""

import html
import itertools
import re
import secrets
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx2
from authlib.oauth2.rfc7636 import create_s256_code_challenge

from tests.support.cookies import cookie_for
from tests.support.people import Person, tls
from wellworn_app.accounts.signin import invitations

PASSWORD = "correct horse battery staple"
_sources = (f"2001:db8:{number:x}::1" for number in itertools.count(1))


def query_of(url):
    return dict(parse_qsl(urlsplit(str(url)).query))


async def link_for(org, email):
    return await invitations.sign_in_link(org.operator, email, org.server.url)


class Visitor:
    """Each says that it comes from an address of its own, as a proxy on loopback may, so none throttles another."""

    def __init__(self, server, source=None):
        self.server, self.source = server, source or next(_sources)
        self.http = httpx2.AsyncClient(
            base_url=server.url, headers={"X-Forwarded-For": self.source}, timeout=60, verify=tls()
        )

    @classmethod
    async def signed_in(cls, *people):
        visitor = cls(people[0].server)
        visitor.http.cookies.set(*await cookie_for(*people), domain="127.0.0.1")
        return visitor

    async def submit(self, url, action=None, **fields):
        page = await self.http.get(url)
        assert page.status_code == 200, page.text
        hidden = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text)
        return await self.http.post(action or url, data={name: html.unescape(v) for name, v in hidden} | fields)

    async def sign_in(self, email, password=PASSWORD):
        return await self.submit("/sign-in", email=email, password=password)

    async def orgs(self):
        """Those for which it could approve an app."""
        page = await self.http.get(App(self.server, "wellworn-cli", "http://127.0.0.1/callback").link())
        return sorted(map("".join, re.findall(r'name="org" value="([^"]*)"|<option>(.*?)</option>', page.text)))

    async def member(self, org):
        """Itself in that org, for calling the API."""
        app = App(self.server, "wellworn-cli", "http://127.0.0.1/callback")
        return Person(self.server, (await app.connect(self, org=org.name, scope="read write manage"))["access_token"])


class App:
    def __init__(self, server, client_id, redirect_uri):
        self.server, self.id, self.redirect_uri = server, client_id, redirect_uri
        self.http, self.verifier = Visitor(server).http, secrets.token_urlsafe(48)

    @classmethod
    async def register(cls, server, redirect_uri="https://app.test/back", **metadata):
        app = cls(server, None, redirect_uri)
        described = {"client_name": "Editor", "redirect_uris": [redirect_uri], "token_endpoint_auth_method": "none"}
        answer = await app.http.post("/oauth/register", json=described | metadata)
        assert answer.status_code == 201, answer.text
        app.id, app.secret = answer.json()["client_id"], answer.json().get("client_secret")
        return app

    def link(self, **changes):
        asked = {"response_type": "code", "client_id": self.id, "redirect_uri": self.redirect_uri, "state": "a b&c"}
        asked |= {"code_challenge": create_s256_code_challenge(self.verifier), "code_challenge_method": "S256"}
        return "/oauth/authorize?" + urlencode({k: v for k, v in (asked | changes).items() if v}, doseq=True)

    async def code(self, visitor, **changes):
        answer = await visitor.submit(self.link(**changes), decision="allow")
        return query_of(answer.headers["location"])["code"]

    async def post(self, endpoint, **form):
        return await self.http.post(f"/oauth/{endpoint}", data={"client_id": self.id} | form)

    async def exchange(self, code, **changes):
        proof = {"code": code, "code_verifier": self.verifier, "redirect_uri": self.redirect_uri}
        return await self.post("token", grant_type="authorization_code", **proof | changes)

    async def connect(self, visitor, **changes):
        answer = await self.exchange(await self.code(visitor, **changes))
        assert answer.status_code == 200, answer.text
        return answer.json()

    async def refresh(self, tokens, **changes):
        return await self.post("token", grant_type="refresh_token", refresh_token=tokens["refresh_token"], **changes)

    async def works(self, tokens, path="/v1/me"):
        headers = {"Authorization": f"Bearer {tokens['access_token']}"}
        return (await self.http.request("POST" if path == "/mcp" else "GET", path, headers=headers)).status_code != 401
