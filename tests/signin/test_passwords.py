import pytest

from tests.support.server import eventually
from tests.support.sign_in import PASSWORD, App, Visitor, link_for


@pytest.fixture
async def kim_at_desk(server, acme, kim):
    visitor = Visitor(server)
    assert (await visitor.submit(await link_for(acme, kim.email), password=PASSWORD)).status_code == 303
    return visitor


async def test_a_password_signs_in_until_the_browser_signs_out(server, acme, kim, kim_at_desk, visitor):
    answer = await visitor.submit("/sign-in?next=/account", email=f" {kim.email.upper()} ", password=PASSWORD)

    assert answer.headers["location"] == "/account"
    assert {"httponly", "samesite=lax"} <= set(answer.headers["set-cookie"].lower().split("; "))
    assert await visitor.orgs() == [acme.name]
    copy = Visitor(server)
    copy.http.cookies = visitor.http.cookies
    (cookie,) = visitor.http.cookies.values()
    assert not await App(server, "", "").works({"access_token": cookie})
    assert await server.tables_holding(PASSWORD) == await server.tables_holding(cookie) == []

    await visitor.submit("/account", "/sign-out")

    assert await copy.orgs() == []
    assert await kim_at_desk.orgs() == [acme.name]


async def test_a_wrong_password_and_an_unknown_address_get_one_answer_and_the_log_has_both_ends(
    acme, kim, kim_at_desk, visitor
):
    wrong, unknown = await visitor.sign_in(kim.email, "not her password"), await visitor.sign_in("no@one.test")

    assert wrong.status_code == unknown.status_code == 403
    assert wrong.text.replace(kim.email, "") == unknown.text.replace("no@one.test", "")

    async def refusals():
        return (await acme.owner.get("/v1/audit", event="sign_in.refused"))["items"]

    (refusal,) = await eventually(refusals)
    assert refusal["details"]["ip"] == visitor.source
    assert len((await acme.owner.get("/v1/audit", event="sign_in.succeeded"))["items"]) == 1


async def test_forms_from_other_sites_and_forms_without_their_token_are_refused(kim, kim_at_desk, visitor):
    assert (await kim_at_desk.http.post("/sign-out")).status_code == 403
    for headers in ({"Origin": "https://elsewhere.test"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
        visitor.http.headers = headers
        assert "other sites" in (await visitor.sign_in(kim.email)).text


@pytest.mark.parametrize("password", ["short", "a" * 40, "long enough " * 100])
async def test_a_poor_password_is_refused_and_the_link_still_works(acme, kim, visitor, password):
    link = await link_for(acme, kim.email)

    assert (await visitor.submit(link, password=password)).status_code == 400
    assert (await visitor.http.get(link)).status_code == 200


async def test_changing_a_password_needs_the_old_one_and_signs_other_browsers_out(acme, kim, kim_at_desk, visitor):
    await visitor.sign_in(kim.email)

    assert (
        await visitor.submit("/account", current="a guess", password="caf\u00e9 au lait, please")
    ).status_code == 403
    assert (await visitor.submit("/account", current=PASSWORD, password="caf\u00e9 au lait, please")).status_code == 303

    assert (await visitor.orgs(), await kim_at_desk.orgs()) == ([acme.name], [])
    assert (await kim_at_desk.sign_in(kim.email)).status_code == 403
    assert (await kim_at_desk.sign_in(kim.email, "cafe\u0301 au lait, please")).status_code == 303


async def test_the_operators_link_works_once_and_ends_every_earlier_way_in(acme, kim, kim_at_desk, visitor, app):
    assert await kim.get("/v1/me"), "a first password leaves the operator's key alone"
    tokens, link = await app.connect(kim_at_desk), await link_for(acme, kim.email)

    await visitor.submit(link, password="a quite new password")

    assert await visitor.orgs() == [acme.name]
    assert (await visitor.http.get(link)).status_code == 410
    assert await kim_at_desk.orgs() == []
    assert (await kim_at_desk.sign_in(kim.email)).status_code == 403
    assert not await app.works(tokens)
    assert (await app.refresh(tokens)).status_code == 400
    assert (await kim.http.get("/v1/me")).status_code == 401


async def test_a_local_server_has_no_sign_in(local_server):
    for path in ("/sign-in", "/oauth/authorize", "/.well-known/oauth-authorization-server", "/v1/invitations"):
        assert (await local_server.person().http.get(path)).status_code == 404
