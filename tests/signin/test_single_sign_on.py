import pytest
from joserfc.jwk import ECKey

from tests.support.sign_in import PASSWORD, Visitor, link_for
from wellworn_app.accounts import members


def verified(email, subject="subject-1"):
    return {"sub": subject, "email": email, "email_verified": True}


async def leave(visitor, org):
    return await visitor.submit("/sign-in", "/sso/start", org=org.name)


async def at_provider(visitor, leaving):
    """Where the provider sends the visitor back to."""
    return (await visitor.http.get(leaving.headers["location"])).headers["location"]


async def through_provider(visitor, org, leaving=None):
    leaving = leaving or await leave(visitor, org)
    return await visitor.http.get(await at_provider(visitor, leaving))


@pytest.fixture
async def domain(acme, provider):
    await acme.owner.put("/v1/sso", provider.settings | {"domains": [f"@{acme.name.upper()}.test"]})
    return f"{acme.name}.test"


async def test_a_verified_address_joins_and_is_then_known_by_its_subject(server, acme, provider, domain, visitor):
    provider.person = verified(f"Ola@{domain}")
    await through_provider(Visitor(server), acme)
    provider.person = {"sub": "subject-1", "email": "renamed@elsewhere.test"}

    await through_provider(visitor, acme)

    me = await (await visitor.member(acme)).get("/v1/me")
    assert (me["name"], me["role"], me["teams"][0]["name"]) == (f"ola@{domain}", "member", "general")
    assert await server.tables_holding(provider.settings["client_secret"]) == []
    assert "client_secret" not in await acme.owner.get("/v1/sso")


async def test_a_provider_with_thin_tokens_that_wants_its_secret_in_the_body(acme, provider, domain, visitor):
    provider.method, provider.person = "client_secret_post", {"sub": "subject-1"}
    provider.userinfo = verified(f"ola@{domain}")

    assert (await through_provider(visitor, acme)).status_code == 303


@pytest.mark.parametrize(
    ("token", "userinfo", "status"),
    [
        ({}, {"email": "ola@{}", "email_verified": True}, 303),  # Okta
        ({"xms_edov": "1"}, {}, 303),  # Microsoft Entra
        ({"xms_edov": True}, {}, 303),
        ({"xms_edov": "0"}, {"email": "ola@{}", "email_verified": True}, 403),
        ({}, {"email": "ola@{}"}, 403),
        ({}, {"email": "ola@elsewhere.test", "email_verified": True}, 403),
        ({}, {"email_verified": True}, 403),
    ],
)
async def test_each_providers_word_for_a_verified_address(acme, provider, domain, visitor, token, userinfo, status):
    provider.person = {"sub": "subject-1", "email": f"ola@{domain}"} | token
    provider.userinfo = {name: value.format(domain) if name == "email" else value for name, value in userinfo.items()}

    assert (await through_provider(visitor, acme)).status_code == status


async def test_wrong_addresses_and_wrong_tokens_are_refused(acme, provider, domain, visitor):
    addresses = [{"email_verified": False}, {"email_verified": "false"}, {"email": f"ola@not{domain}"}]
    addresses += [{"email": f"ola@{domain}@elsewhere.test"}, {"email": f"ola@sub.{domain}"}]
    tokens = [{"aud": "another"}, {"iss": "https://other.test"}, {"nonce": "another"}, {"exp": 1}, {"sub": ""}]
    for status, faults in ((403, addresses), (400, tokens)):
        for fault in faults:
            provider.person = verified(f"ola@{domain}") | fault
            assert (await through_provider(visitor, acme)).status_code == status, fault
    provider.person, provider.signing_key = verified(f"ola@{domain}"), ECKey.generate_key("P-256")

    assert (await through_provider(visitor, acme)).status_code == 400
    assert await visitor.orgs() == []


async def test_an_invitation_admits_by_its_link_or_by_a_verified_address(server, acme, provider, domain, visitor):
    link = (await acme.owner.post("/v1/invitations", {"email": "ola@agency.test"}))["link"]
    await acme.owner.post("/v1/invitations", {"email": "pat@agency.test", "role": "admin"})

    provider.person = {"sub": "someone", "email": "someone@agency.test"}
    assert (await through_provider(visitor, acme, await visitor.submit(link, provider="yes"))).status_code == 403
    provider.person = {"sub": "ola", "email": "ola@agency.test"}
    assert (await through_provider(visitor, acme)).status_code == 403
    assert (await through_provider(visitor, acme, await visitor.submit(link, provider="yes"))).status_code == 303
    provider.person = verified("pat@agency.test")
    assert (await through_provider(Visitor(server), acme)).status_code == 303

    roles = {each["email"]: each["role"] for each in (await acme.owner.get("/v1/members"))["items"]}
    assert (roles["ola@agency.test"], roles["pat@agency.test"]) == ("member", "admin")


async def test_an_identity_attaches_to_a_member_only_while_they_are_signed_in(
    acme, kim, kims_browser, provider, domain, visitor
):
    provider.person = verified(kim.email)
    await link_for(acme, kim.email)
    assert (await through_provider(visitor, acme)).status_code == 403

    await through_provider(kims_browser, acme, await kims_browser.submit("/account", provider=acme.name))

    await through_provider(visitor, acme)
    assert (await (await visitor.member(acme)).get("/v1/me"))["member_id"] == kim.id
    assert (await visitor.submit("/account", unlink=acme.name)).status_code == 409


async def test_a_member_with_a_password_can_unlink(server, acme, kim, provider, domain, visitor):
    provider.person = verified(kim.email)
    await visitor.submit(await link_for(acme, kim.email), password=PASSWORD)
    assert (
        await through_provider(visitor, acme, await visitor.submit("/account", provider=acme.name))
    ).status_code == 303

    await visitor.submit("/account", unlink=acme.name)

    assert (await through_provider(Visitor(server), acme)).status_code == 403


async def test_an_admins_own_provider_opens_no_member(acme, provider, other_provider, domain, visitor):
    provider.person = other_provider.person = verified(f"ola@{domain}")
    await through_provider(Visitor(acme.server), acme)

    await acme.owner.put("/v1/sso", other_provider.settings | {"domains": [domain]})
    assert (await through_provider(visitor, acme)).status_code == 403

    await acme.owner.delete(f"/v1/members/ola@{domain}")
    link = (await acme.owner.post("/v1/invitations", {"email": f"ola@{domain}"}))["link"]
    assert (await through_provider(visitor, acme, await visitor.submit(link, provider="yes"))).status_code == 403


async def test_an_admins_own_provider_opens_no_later_membership_elsewhere(
    server, acme, globex, provider, domain, visitor
):
    provider.person = verified(email := f"ola@{domain}")
    await through_provider(visitor, acme)
    await members.enrol(globex.operator, email)
    await Visitor(server).submit(await link_for(globex, email), password=PASSWORD)

    await through_provider(visitor, acme)

    assert await visitor.orgs() == [acme.name]


async def test_a_removed_member_comes_back_only_by_invitation(acme, provider, domain, visitor):
    provider.person = verified(email := f"ola@{domain}")
    await through_provider(visitor, acme)
    await acme.owner.delete(f"/v1/members/{email}")
    assert (await through_provider(visitor, acme)).status_code == 403

    await acme.owner.post("/v1/invitations", {"email": email})

    assert (await through_provider(visitor, acme)).status_code == 303


async def test_a_forgotten_member_comes_back_only_by_invitation(server, acme, provider, domain, visitor):
    provider.person = verified(email := f"ola@{domain}")
    await through_provider(visitor, acme)
    await acme.owner.delete(f"/v1/members/{email}")
    await through_provider(visitor, acme)
    [refusal] = (await acme.owner.get("/v1/audit", event="sign_in.refused"))["items"]
    assert refusal["details"]["email"] == email

    await acme.owner.post(f"/v1/members/{email}/forget")

    assert await server.tables_holding(email) == []
    for person in (verified(email), verified(email, "a new subject"), verified(f"renamed@{domain}")):
        provider.person = person
        assert (await through_provider(visitor, acme)).status_code == 403, person
    await acme.owner.post("/v1/invitations", {"email": email})
    provider.person = verified(email)
    assert [(await through_provider(Visitor(server), acme)).status_code for _ in range(2)] == [303, 303]


async def test_an_answer_counts_only_for_the_browser_org_and_settings_that_asked(
    server, acme, globex, provider, domain, visitor
):
    await globex.owner.put("/v1/sso", provider.settings | {"domains": [domain]})
    provider.person = verified(f"ola@{domain}")
    back = await at_provider(visitor, await leave(visitor, acme))

    assert (await Visitor(server).http.get(back)).status_code == 400
    for changed in (back.replace(acme.name, globex.name), back + "x", back + "&iss=https://other.test"):
        assert (await visitor.http.get(changed)).status_code == 400
    await acme.owner.put("/v1/sso", provider.settings | {"domains": [domain], "client_secret": None})
    assert (await visitor.http.get(back)).status_code == 400
    assert len(provider.codes) == 1, "the code was sent nowhere"
    assert (await through_provider(visitor, acme)).status_code == 303


async def test_wrong_settings_are_refused_when_saved(acme, provider, other_provider, domain):
    faults = [{"issuer": provider.issuer + "/realm"}, {"issuer": f"http://127.0.0.1:{provider.port}"}]
    faults += [{"issuer": "okta"}, {"domains": ["*.test"]}, {"issuer": other_provider.issuer, "client_secret": None}]

    for fault in faults:
        assert (await acme.owner.http.put("/v1/sso", json=provider.settings | fault)).status_code == 400, fault

    misspelt = await acme.owner.http.put("/v1/sso", json=provider.settings | faults[1])
    assert "Copy the issuer exactly" in misspelt.text and "_" not in misspelt.json()["detail"]
    await acme.owner.delete("/v1/sso")
    assert (await leave(Visitor(acme.server), acme)).status_code == 404


async def test_another_site_cannot_start_a_sign_in(acme, domain, visitor):
    assert (await visitor.http.get("/sso/start", params={"org": acme.name})).status_code == 405
    visitor.http.headers["Sec-Fetch-Site"] = "cross-site"
    assert (await leave(visitor, acme)).status_code == 403


async def test_the_command_says_when_the_team_that_people_join_is_gone(acme, provider):
    await acme.owner.post("/v1/teams", {"name": "ops"})
    await acme.owner.put("/v1/sso", provider.settings | {"domains": ["example.com"], "team": "ops"})
    assert "join team ops" in (await acme.owner.run("sso", "show")).stdout

    await acme.owner.delete("/v1/teams/ops")

    assert "join no team" in (await acme.owner.run("sso", "show")).stdout
