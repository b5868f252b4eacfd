"""The pages on which a member lets an app or a device in. They ask every time: anyone can use a public client's id."""

from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qs, urlencode, urlsplit

from litestar import get, post

from wellworn_app.access.policy import Policy
from wellworn_app.accounts.signin import clients, devices, grants, redirects
from wellworn_app.accounts.signin.cookies import SignIn
from wellworn_app.errors import Invalid, NotFound, Problem, Unauthenticated
from wellworn_app.oauth import browser, pages
from wellworn_app.oauth.browser import AnyRequest
from wellworn_app.oauth.endpoints import parameters
from wellworn_app.oauth.pages import Page

if TYPE_CHECKING:
    from wellworn_app.oauth.server import Answer


@get("/oauth/authorize", policy=Policy.PUBLIC)
async def authorize_page(request: AnyRequest) -> Page:
    from wellworn_app.oauth import server

    visit, query = browser.visit_of(request), parameters(request.scope["query_string"])
    await clients.refresh_document(visit, query.get("client_id", [""])[0])
    consent = await server.run(visit, lambda oauth: oauth.ask(query))
    sign_ins = await browser.sign_ins_of(request)
    if isinstance(consent, server.Answer):
        return _refused(request, consent)
    # Someone in several orgs can paste `/mcp?org=acme`, which some clients pass on as the resource.
    in_resource = parse_qs(urlsplit(query.get("resource", [""])[0]).query)
    org = (query.get("org") or in_resource.get("org") or [""])[0].lower()
    where = {"destination": redirects.destination(consent.redirect_uri)}
    return _ask(request, consent.asked, sign_ins, org, **where, loopback=redirects.is_loopback(consent.redirect_uri))


@post("/oauth/authorize", policy=Policy.PUBLIC)
async def authorize(request: AnyRequest) -> Page:
    from wellworn_app.oauth import server

    who, allow = await _decision(request)
    query = parameters(request.scope["query_string"])
    answer = await server.run(browser.visit_of(request), lambda oauth: oauth.decide(query, who, allow=allow))
    return _refused(request, answer) if answer.body else pages.redirect(answer.headers["Location"])


@get("/device", policy=Policy.PUBLIC)
async def device_page(request: AnyRequest) -> Page:
    typed, sign_ins = request.query_params.get("user_code"), await browser.sign_ins_of(request)
    if not sign_ins:
        return pages.redirect(browser.sign_in_url(_here(request)))
    if not typed:
        return pages.render(request, "device")
    try:
        waiting = await devices.look_up(browser.visit_of(request), sign_ins[0], typed)
    except Problem as problem:
        return pages.render(request, "device", problem, typed=typed)
    return _ask(request, waiting.asked, sign_ins, waiting.org, user_code=waiting.user_code)


@post("/device", policy=Policy.PUBLIC)
async def device(request: AnyRequest) -> Page:
    visit, (who, allow) = browser.visit_of(request), await _decision(request)
    typed = request.query_params.get("user_code", "")
    try:
        await devices.decide(visit, who, await devices.look_up(visit, who, typed), allow=allow)
    except NotFound:
        if await devices.decision(visit, who, typed) is not allow:  # Otherwise it is the same form, sent twice.
            raise
    return pages.render(request, "device_done", allowed=allow)


def _ask(request: AnyRequest, asked: grants.Request, sign_ins: list[SignIn], org: str | None, **values: Any) -> Page:
    choices = [each for each in sign_ins if each.org == org or not org]
    if not choices:
        return pages.redirect(browser.sign_in_url(_here(request), org))
    return pages.render(request, "consent", asked=asked, choices=choices, next=_here(request), **values)


async def _decision(request: AnyRequest) -> tuple[SignIn, bool]:
    org, decision = await pages.read_form(request, "org", "decision")
    for each in await browser.sign_ins_of(request):
        if each.org == org:
            return each, decision == "allow"
    raise Unauthenticated("You are not signed in to that org. Sign in, and start again from the app.")


def _refused(request: AnyRequest, answer: "Answer") -> Page:
    """Show the error of a faulty authorization request.

    Anyone can register any address, so a faulty request leads there only by a click (RFC 9700, 4.11.2).
    """
    cause = answer.body.get("error_description", "")
    problem = Invalid(f"The app sent a faulty request ({answer.body['error']}). {cause}")
    back = answer.headers.get("Location")
    if back and redirects.is_loopback(back):
        return pages.redirect(back)
    return pages.render(request, "stopped", problem, back=back, destination=back and redirects.destination(back))


def _here(request: AnyRequest) -> str:
    return f"{request.scope['path']}?{urlencode(parameters(request.scope['query_string']), doseq=True)}"


HANDLERS = [authorize_page, authorize, device_page, device]
