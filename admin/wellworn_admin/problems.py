"""Renders errors as console pages."""

from typing import Any

from litestar import Request
from markupsafe import Markup

from wellworn_admin.filters import coded
from wellworn_admin.page import Html, PageRequest, html
from wellworn_admin.renderer import render
from wellworn_app.api.guard import NEEDS_KEY
from wellworn_app.api.problems import explain
from wellworn_app.oauth import browser

_TITLES = {403: "You cannot do that", 404: "Nothing is here", 429: "Too many requests"}


def respond(failed: Request[Any, Any, Any], error: Exception) -> Html:
    request = PageRequest(failed.scope)
    status, detail = explain(error, request.state.request_id)
    if status == 401 and request.app.state.runtime.local:
        # Only after the explanation, since a browser's prompt for a password has no room for one.
        asks = {"WWW-Authenticate": 'Basic realm="Wellworn"'} if "key" in request.query_params else {}
        return html(render("problem", title="A key is needed", detail=NEEDS_KEY, asks_key=True), status, asks)
    if status == 401:
        back_to = request.link() if request.method == "GET" and not request.by_htmx else request.came_from
        return request.redirect(browser.sign_in_url(back_to, request.query_params.get("org")))
    if request.by_htmx:
        # The page stays as it is, with what was typed into it.
        target = "find .problem" if request.method == "POST" else "#problem"
        notice = Markup('<p class="notice error">{}</p>').format(coded(detail))
        where = {"HX-Retarget": target, "HX-Reselect": ".notice", "HX-Reswap": "innerHTML", "HX-Push-Url": "false"}
        return html(str(notice), status, where)
    title = _TITLES.get(status, "That did not work")
    if "ctx" not in request.state:
        return html(render("problem", title=title, detail=detail), status)
    # Back often leads to something that was just forgotten, so the console stays around it, with a way to its list.
    section = request.scope["path"].removeprefix("/admin").strip("/").partition("/")[0]
    values = {"title": title, "detail": detail, "status": status, "section": section, "message": "", "orgs": []}
    return html(render("refusal", request=request, **values), status)
