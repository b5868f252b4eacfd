"""Renders the few pages that come before the console. They work with no script, and cannot be framed."""

from functools import cache
from typing import Any

import jinja2
from litestar import MediaType, Response
from litestar.datastructures import Cookie

from wellworn_app.accounts.signin import passwords
from wellworn_app.api import problems
from wellworn_app.errors import Problem
from wellworn_app.oauth import browser
from wellworn_app.oauth.browser import AnyRequest

Page = Response[str]

# No form-action: browsers hold a form's redirect to it, and ours lead to providers and to clients.
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; "
        "base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def render(request: AnyRequest, template: str, problem: Problem | None = None, **values: Any) -> Page:
    """Render a page. With a `problem`, the page shows it and takes its status."""
    values = {"error": str(problem or ""), "csrf": browser.csrf_token(request), **values}
    html = _templates().get_template(f"{template}.html").render(values, shortest=passwords.SHORTEST)
    wait = problems.retry_after(problem, problem.status) if problem else {}
    return Response(
        html, status_code=problem.status if problem else 200, media_type=MediaType.HTML, headers=_HEADERS | wait
    )


def redirect(location: str, *cookies: Cookie) -> Page:
    headers = _HEADERS | {"Location": location}
    return Response("", status_code=303, media_type=MediaType.HTML, headers=headers, cookies=cookies)


def show_error(request: AnyRequest, error: Exception) -> Page:
    status, sentence = problems.explain(error, request.state.request_id)
    page = render(request, "stopped", error if isinstance(error, Problem) else None, error=sentence)
    page.status_code = status
    return page


async def read_form(request: AnyRequest, *names: str) -> list[str]:
    """Check a form's CSRF token, and return the named fields."""
    await browser.check_csrf(request)
    form = await request.form()
    return [str(form.get(name, "")).replace("\0", "\ufffd") for name in names]


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(loader=jinja2.PackageLoader("wellworn_app.oauth"), autoescape=True, trim_blocks=True)
