import asyncio
import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.server import WELLWORN, environment
from tests.support.sign_in import PASSWORD, App
from wellworn import Client, settings, tokens
from wellworn.errors import NotSignedIn
from wellworn.sdk.client import post_oauth


@pytest.fixture
def wellworn(server, tmp_path):
    """A command on a teammate's machine."""

    async def run(*arguments, **options):
        return await server.run(*arguments, home=tmp_path / "home", **options)

    return run


async def login(folder, visitor, *arguments, decision="allow"):
    """Runs the command, and opens the link that it prints."""
    pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.PIPE}
    env = environment(folder) | {"BROWSER": "true"}
    process = await asyncio.create_subprocess_exec(WELLWORN, "login", *arguments, env=env, **pipes)
    try:
        said = await process.stderr.readline() + await process.stderr.readline()
        answer = await visitor.submit(re.search(r"http\S+", said.decode())[0], decision=decision)
        if back := answer.headers.get("location"):
            assert (await visitor.http.get(back.replace("state=", "state=x"))).status_code == 404
            await visitor.http.get(back)
        return b"".join(await process.communicate()).decode()
    finally:
        if process.returncode is None:
            process.kill()


async def test_login_switching_servers_and_logout(server, local_server, acme, kim, kims_browser, wellworn, tmp_path):
    assert kim.email in await login(tmp_path, kims_browser, f"{server.url}/mcp", "--org", acme.name.upper())
    file = tmp_path / "home" / "settings.json"
    saved = {"access_token": json.loads(file.read_text())["servers"][server.url]["token"]}
    assert file.stat().st_mode & 0o077 == 0
    assert await App(server, "", "").works(saved, "/mcp")

    assert "no sign-in" in (await wellworn("login", local_server.url)).stdout
    assert "need a team server" in (await local_server.person().http.get("/v1/invitations")).text
    assert kim.email in (await wellworn("login", server.url)).stdout
    assert "manage" in json.loads((await wellworn("whoami", "--json")).stdout)["abilities"]
    assert acme.name in (await wellworn("whoami", "--all")).stdout

    assert (await wellworn("logout")).returncode == 0
    assert not await App(server, "", "").works(saved)
    assert "wellworn login" in (await wellworn("whoami")).stderr


async def test_login_by_device_code_replaces_the_earlier_sign_in(server, kim, kims_browser, tmp_path):
    assert "denied" in await login(tmp_path, kims_browser, server.url, decision="deny")
    await login(tmp_path, kims_browser, server.url)

    assert kim.email in await login(tmp_path, kims_browser, server.url, "--device", "--force")
    assert len((await kim.get("/v1/apps"))["items"]) == 1


async def test_clients_share_one_renewal_and_say_when_the_sign_in_has_ended(
    server, kim, kims_browser, tmp_path, monkeypatch
):
    monkeypatch.setenv("WELLWORN_HOME", str(tmp_path))
    issued = await App(server, tokens.CLIENT_ID, "http://127.0.0.1/callback").connect(kims_browser)
    settings.save_server(server.url, **tokens.as_saved(issued | {"expires_in": 0}))
    clients = [Client() for _ in range(6)]

    with ThreadPoolExecutor(6) as pool:
        assert {me["name"] for me in pool.map(lambda client: client.request("GET", "/v1/me"), clients)} == {kim.email}
    renewed = await server.sql("DELETE FROM credentials WHERE member_id = $1 AND kind = 'token' RETURNING id", kim.id)
    assert len(renewed) == 2
    assert clients[0].request("GET", "/v1/me")["name"] == kim.email

    await kim.delete(f"/v1/apps/{(await kim.get('/v1/apps'))['items'][0]['id']}")
    with pytest.raises(NotSignedIn, match="has ended"):
        clients[0].request("GET", "/v1/me")


async def test_a_renewal_whose_answer_was_lost_works_later_but_an_older_copy_does_not(
    server, kim, kims_browser, tmp_path, monkeypatch
):
    monkeypatch.setenv("WELLWORN_HOME", str(tmp_path))
    app = App(server, tokens.CLIENT_ID, "http://127.0.0.1/callback")
    issued = await app.connect(kims_browser)
    settings.save_server(server.url, **tokens.as_saved(issued | {"expires_in": 0}))
    with monkeypatch.context() as killed, pytest.raises(SystemExit):
        killed.setattr(tokens, "as_saved", sys.exit)
        tokens.bearer_token(settings.Settings(), post_oauth)
    hers = "grant_id IN (SELECT id FROM grants WHERE member_id = $1)"
    await server.sql(f"UPDATE grant_secrets SET spent_at = spent_at - interval '1 day' WHERE {hers}", kim.id)

    assert Client().request("GET", "/v1/me")["name"] == kim.email
    assert (await app.refresh(issued, attempt="another")).status_code == 400


async def test_the_operator_prints_links_that_sign_in(server, acme, visitor):
    org = f"{acme.name}-labs"
    created = await server.run("operator", "create-org", org, "--owner", "Kim@Labs.test")
    await visitor.submit(created.stdout.strip(), password=PASSWORD)
    assert await visitor.orgs() == [org]

    added = await server.run("operator", "add-member", acme.name, "kim@labs.test")
    reset = await server.run("operator", "sign-in-link", acme.name, "kim@labs.test")

    assert (await visitor.http.get(added.stdout.split()[-1])).status_code == 410
    await visitor.submit(reset.stdout.strip(), password=PASSWORD)
    assert await visitor.orgs() == [acme.name, org]


async def test_an_admin_invites_and_sets_up_single_sign_on(acme, provider, visitor):
    link = (await acme.owner.run("invite", "ola@example.test")).stdout.strip()
    options = "--client-id", "wellworn", "--domain", "example.test"
    saved = await acme.owner.run("sso", "set", provider.issuer, *options, input=provider.settings["client_secret"])

    assert f"/sso/callback/{acme.name}" in saved.stdout
    assert "Use single sign-on" in (await visitor.http.get(link)).text
    (listed,) = json.loads((await acme.owner.run("invite", "--list", "--json")).stdout)["items"]
    await acme.owner.run("invite", "--revoke", listed["id"])
    assert (await visitor.http.get(link)).status_code == 410
