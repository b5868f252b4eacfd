"""The pages on which people join, sign in and sign out."""

from contextlib import suppress

from litestar import get, post
from litestar.params import FromPath

from wellworn_app.access.policy import Policy
from wellworn_app.accounts import names
from wellworn_app.accounts.signin import accept_link, cookies, passwords, providers, single_sign_on
from wellworn_app.api.addresses import runtime_of
from wellworn_app.errors import Conflict, Forbidden, Gone, Problem
from wellworn_app.oauth import browser, pages
from wellworn_app.oauth.browser import AnyRequest
from wellworn_app.oauth.pages import Page


@get("/sign-in", policy=Policy.PUBLIC)
async def sign_in_page(request: AnyRequest) -> Page:
    return await _form(request)


@post("/sign-in", policy=Policy.PUBLIC)
async def sign_in(request: AnyRequest) -> Page:
    try:
        email, password = await pages.read_form(request, "email", "password")
        cookie = await passwords.sign_in(browser.visit_of(request), browser.read_cookie(request), email, password)
    except Problem as problem:
        return await _form(request, problem)
    return pages.redirect(browser.safe_next(request.query_params.get("next")), browser.cookie(request, cookie))


@post("/sign-out", policy=Policy.PUBLIC)
async def sign_out(request: AnyRequest) -> Page:
    (next_path,) = await pages.read_form(request, "next")
    await cookies.end(browser.visit_of(request), browser.read_cookie(request))
    return pages.redirect(browser.sign_in_url(browser.safe_next(next_path)), browser.cookie(request, ""))


@post("/switch-org", policy=Policy.PUBLIC)
async def switch_org(request: AnyRequest) -> Page:
    (org,) = await pages.read_form(request, "org")
    return pages.redirect(browser.HOME, browser.switch_org_cookie(request, await browser.sign_ins_of(request), org))


@get("/join/{secret:str}", policy=Policy.PUBLIC)
async def join_page(request: AnyRequest, secret: FromPath[str]) -> Page:
    return pages.render(request, "join", link=await accept_link.look_up(browser.visit_of(request), secret))


@post("/join/{secret:str}", policy=Policy.PUBLIC)
async def join(request: AnyRequest, secret: FromPath[str]) -> Page:
    try:
        return await _join(request, secret)
    except Gone:
        # The same form sent twice: the first answer, with its cookie, never reached the browser.
        email, password = await pages.read_form(request, "email", "password")
        if email and password:
            with suppress(Forbidden):
                cookie = await passwords.sign_in(
                    browser.visit_of(request), browser.read_cookie(request), email, password
                )
                return pages.redirect(browser.HOME, browser.cookie(request, cookie))
        raise


async def _join(request: AnyRequest, secret: str) -> Page:
    visit = browser.visit_of(request)
    link = await accept_link.look_up(visit, secret)
    try:
        password, through_provider = await pages.read_form(request, "password", "provider")
        if through_provider:
            return _to_provider(request, await single_sign_on.begin(visit, link.org, browser.HOME, link=secret))
        cookie = await accept_link.with_password(visit, browser.read_cookie(request), link, password)
    except Gone:
        raise
    except Problem as problem:
        return pages.render(request, "join", problem, link=link)
    return pages.redirect(browser.HOME, browser.cookie(request, cookie))


@post("/sso/start", policy=Policy.PUBLIC)
async def start_single_sign_on(request: AnyRequest) -> Page:
    """Start single sign-on from a form.

    Never by a mere link, with which one org's admin could sign a stranger's browser in to an account of theirs.
    """
    org, next_path = await pages.read_form(request, "org", "next")
    begun = await single_sign_on.begin(browser.visit_of(request), org, browser.safe_next(next_path))
    return _to_provider(request, begun)


@get("/sso/callback/{org:str}", policy=Policy.PUBLIC)
async def finish_single_sign_on(request: AnyRequest, org: FromPath[str]) -> Page:
    held = browser.read_cookie(request), browser.read_cookie(request, "journey")
    next_path, cookie = await single_sign_on.finish(browser.visit_of(request), *held, org, request.query_params)
    return pages.redirect(next_path, browser.cookie(request, cookie), browser.cookie(request, "", "journey"))


@get("/account", policy=Policy.PUBLIC)
async def account_page(request: AnyRequest) -> Page:
    return await _account(request)


@post("/account", policy=Policy.PUBLIC)
async def change_account(request: AnyRequest) -> Page:
    if not (sign_ins := await browser.sign_ins_of(request)):
        return await _account(request)
    visit, who = browser.visit_of(request), sign_ins[0]
    try:
        current, new, link_org, unlink_org = await pages.read_form(request, "current", "password", "provider", "unlink")
        if {link_org, unlink_org} - {"", who.org}:
            raise Conflict(f"You have switched to {who.org} since that page was loaded. Check, and try again.")
        if unlink_org:
            await single_sign_on.unlink(visit, who)
            return pages.redirect("/account")
        if link_org:
            return _to_provider(request, await single_sign_on.begin(visit, who.org, "/account", linking=who.member_id))
        cookie = await passwords.change(visit, browser.read_cookie(request), who, current, new)
    except Problem as problem:
        return await _account(request, problem)
    return pages.redirect("/account?changed=1", browser.cookie(request, cookie))


async def _form(request: AnyRequest, problem: Problem | None = None) -> Page:
    next_path, org = browser.safe_next(request.query_params.get("next")), request.query_params.get("org", "")
    offered, provider_org = await providers.offered(runtime_of(request), org)
    values = {"next": next_path, "email": (await request.form()).get("email", ""), "org": provider_org}
    if org and (sign_ins := await browser.sign_ins_of(request)) and org not in [each.org for each in sign_ins]:
        values["missing"] = names.slug(org)
    return pages.render(request, "sign_in", problem, single_sign_on=offered, **values)


async def _account(request: AnyRequest, problem: Problem | None = None) -> Page:
    if not (sign_ins := await browser.sign_ins_of(request)):
        return pages.redirect(browser.sign_in_url("/account"))
    visit, who = browser.visit_of(request), sign_ins[0]
    issuer, linked = await single_sign_on.link_status(visit, who)
    values = {"who": who, "issuer": issuer, "linked": linked, "has_password": await passwords.is_set(visit, who)}
    changed = "changed" in request.query_params and not problem
    return pages.render(request, "account", problem, changed=changed, **values)


def _to_provider(request: AnyRequest, begun: single_sign_on.Redirect) -> Page:
    return pages.redirect(begun.url, browser.cookie(request, begun.cookie, "journey"))


HANDLERS = [sign_in_page, sign_in, sign_out, switch_org, join_page, join]
HANDLERS += [start_single_sign_on, finish_single_sign_on, account_page, change_account]
