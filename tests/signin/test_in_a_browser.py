import asyncio

import httpx2
import pytest
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client

from tests.support.people import tls
from tests.support.sign_in import PASSWORD, App, query_of


@pytest.mark.thorough
async def test_the_official_mcp_client_goes_from_a_bare_url_to_a_tool_call(server, acme, new_page):
    email = f"kim@{acme.name}.test"
    episode = await acme.owner.remember("Invoices round half to even.", scope="org")
    joining, page, approvals = await new_page(), await new_page(), []
    await joining.goto((await acme.owner.post("/v1/invitations", {"email": email}))["link"])
    await joining.get_by_label("Choose a password").fill(PASSWORD)
    await joining.get_by_role("button", name="Join").click()
    await joining.wait_for_url("**/admin/**")

    async def approve(url):
        await page.goto(url)
        await page.get_by_label("Email address").fill(email)
        await page.get_by_label("Password").fill(PASSWORD)
        await page.get_by_role("button", name="Sign in").click()
        await page.get_by_text("Kim's editor").wait_for()
        await page.get_by_role("button", name="Allow").click()

    async def open_url(url):
        approvals.append(asyncio.create_task(approve(url)))

    async with (
        asyncio.timeout(90),
        httpx2.AsyncClient(auth=BrowserAuth("Kim's editor", open_url=open_url), timeout=60, verify=tls()) as http,
        Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
    ):
        found = await client.call_tool("search_memory", {"query": "how do invoices round?"})

    assert len(await asyncio.gather(*approvals)) == 1
    assert episode in found.content[0].text
    (connected,) = (await acme.owner.get("/v1/audit", event="app.connected"))["items"]
    assert connected["details"]["resource"] == f"{server.url}/mcp"
    assert connected["details"]["abilities"] == ["read", "write", "record"]


async def test_single_sign_on_leads_a_newcomer_on_to_the_app_that_asked(server, acme, provider, new_page):
    await acme.owner.put("/v1/sso", provider.settings | {"domains": ["example.test"]})
    provider.person = {"sub": "ola", "email": "ola@example.test", "email_verified": True}
    app, page = await App.register(server, f"{provider.issuer}/back"), await new_page()

    await page.goto(server.url + app.link(org=acme.name))
    await page.get_by_role("button", name="Use single sign-on").click()
    async with page.expect_request("**/back?*") as returned:
        await page.get_by_role("button", name="Allow").click()

    assert await app.works((await app.exchange(query_of((await returned.value).url)["code"])).json())
