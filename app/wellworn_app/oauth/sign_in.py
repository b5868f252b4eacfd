"""The pages on which people sign in and out."""

from litestar import get, post

from wellworn_app.access.policy import Policy
from wellworn_app.accounts.signin import cookies, passwords
from wellworn_app.errors import Problem
from wellworn_app.oauth import browser, pages
from wellworn_app.oauth.browser import AnyRequest
from wellworn_app.oauth.pages import Page


@get("/sign-in", policy=Policy.PUBLIC)
async def sign_in_page(request: AnyRequest) -> Page:
    return await _form(request)


@post("/sign-in", policy=Policy.PUBLIC)
async def sign_in(request: AnyRequest) -> Page:
    try:
        email, password = await pages.posted(request, "email", "password")
        cookie = await passwords.sign_in(browser.visit_of(request), browser.read_cookie(request), email, password)
    except Problem as problem:
        return await _form(request, problem)
    return pages.redirect(browser.safe_next(request.query_params.get("next")), browser.cookie(request, cookie))


@post("/sign-out", policy=Policy.PUBLIC)
async def sign_out(request: AnyRequest) -> Page:
    (next_path,) = await pages.posted(request, "next")
    await cookies.end(browser.visit_of(request), browser.read_cookie(request))
    return pages.redirect(browser.sign_in_url(browser.safe_next(next_path)), browser.cookie(request, ""))


@post("/switch-org", policy=Policy.PUBLIC)
async def switch_org(request: AnyRequest) -> Page:
    (org,) = await pages.posted(request, "org")
    chosen_first = sorted(await browser.sign_ins_of(request), key=lambda each: each.org != org)
    return pages.redirect(browser.HOME, browser.cookie(request, cookies.cookie_of(chosen_first)))


async def _form(request: AnyRequest, problem: Problem | None = None) -> Page:
    next_path, org = browser.safe_next(request.query_params.get("next")), request.query_params.get("org", "")
    email = (await request.form()).get("email", "")
    return pages.render(request, "sign_in", problem, next=next_path, org=org, email=email)


HANDLERS = [sign_in_page, sign_in, sign_out, switch_org]
