"""What every view is handed: a request that reads its form and answers with a page."""

import secrets
from typing import Any
from urllib.parse import quote, unquote, urlencode

import msgspec
from litestar import MediaType, Request, Response
from litestar.datastructures import Cookie

from wellworn_admin import forms
from wellworn_admin.renderer import HEADERS, render
from wellworn_app.access.caller import Caller, Scope
from wellworn_app.api.addresses import base_url
from wellworn_app.context import Context
from wellworn_app.flows import projects as known_projects
from wellworn_app.oauth import browser

Html = Response[str]
_MESSAGE = "wellworn-done"


class PageRequest(Request[Any, Any, Any]):
    """A request to the console. Templates know it as `request`."""

    @property
    def ctx(self) -> Context:
        ctx: Context = self.state.ctx
        return ctx

    @property
    def caller(self) -> Caller:
        return self.ctx.caller

    @property
    def local(self) -> bool:
        return self.ctx.runtime.local

    @property
    def server(self) -> str:
        return base_url(self)

    @property
    def csrf(self) -> str:
        return browser.csrf_token(self)

    @property
    def once(self) -> str:
        """A new idempotency key for a form, so that sending it twice changes things once."""
        return secrets.token_urlsafe(12)

    @property
    def narrowed(self) -> bool:
        """Whether a list is filtered, or past its first page."""
        return self.link(open=None, org=None) != quote(self.scope["path"])

    @property
    def by_htmx(self) -> bool:
        return "hx-request" in self.headers

    @property
    def came_from(self) -> str:
        return browser.safe_next(self.headers.get("referer", "").removeprefix(self.server))

    @property
    def findings_cookie(self) -> str:
        """The name of the cookie that is set once the member has read that findings reach their team."""
        return f"wellworn-findings-{self.caller.member_id}"

    @property
    def wants_pane(self) -> bool:
        """Whether htmx asks only for the details pane beside a list."""
        return self.headers.get("hx-target") == "pane"

    @property
    def places(self) -> list[tuple[str, str]]:
        """The caller's spaces, for a menu that `forms.at` reads."""
        teams = [(f"team:{team.name}", f"Team {team.name}") for team in self.caller.teams]
        return [("mine", "Mine"), *teams, ("org", "The whole org")]

    def manages(self, team: str | None) -> bool:
        """Whether to offer the controls of a team, or with None the org's. The features decide again."""
        return self.caller.is_admin or any(each.admin and each.name == team for each in self.caller.teams)

    def query(self, kind: type[forms.T]) -> forms.T:
        return forms.read(self.query_params.multi_items(), kind)

    async def posted(self, kind: type[forms.T]) -> forms.T:
        """Parse the posted form into `kind`. A field named `project` is resolved to the project that it means."""
        form = await self.form()
        read = forms.read(form.multi_items(), kind)
        if typed := getattr(read, "project", None):
            projects = await self.projects()
            project = known_projects.resolve(typed, projects)
            self.state.new_project = project not in projects
            return msgspec.structs.replace(read, project=project)
        return read

    async def projects(self) -> list[str]:
        return await known_projects.known(self.ctx)

    async def chosen_place(self) -> tuple[Context, Scope]:
        ctx, scope = forms.scope_of(self.ctx, str((await self.form()).get("place")))
        assert scope
        return ctx, scope

    def link(self, path: str | None = None, /, **changes: object) -> str:
        """The URL of this page or another, with the current filters and `changes` to them."""
        filters = dict(self.query_params.multi_items()) | changes
        query = urlencode({name: value for name, value in filters.items() if value})
        return (path or quote(self.scope["path"])) + (f"?{query}" if query else "")

    async def page(self, template: str, /, **values: object) -> Html:
        message = unquote(self.cookies.get(_MESSAGE, ""))
        sign_ins = [] if self.local else await browser.sign_ins_of(self)
        orgs = sorted(each.org for each in sign_ins)
        page = html(render(template, request=self, message=message, orgs=orgs, **values))
        # An address with `?org=` switches to that org, or the page's links and forms would lead to another.
        if sign_ins and sign_ins[0].org != self.caller.org:
            page.cookies.append(browser.switch_org_cookie(self, sign_ins, self.caller.org))
        if message:
            page.cookies.append(Cookie(_MESSAGE, path="/admin", value="", max_age=0))
        return page

    def part(self, template: str, /, **values: object) -> Html:
        return html(render(template, request=self, **values))

    def done(self, message: str, path: str | None = None) -> Html:
        """Redirect to `path` or back to the form, with a flash message.

        The message is a cookie, so it quotes no memory.
        """
        if self.state.get("new_project"):
            message += " Its project is new here, so check the spelling."
        if path is None and self.by_htmx:
            answer = html("", 204, {"HX-Refresh": "true"})
        else:
            answer = self.redirect(path or self.came_from)
        answer.cookies.append(Cookie(_MESSAGE, path="/admin", value=quote(message), max_age=30, httponly=True))
        return answer

    def redirect(self, path: str) -> Html:
        return html("", 204, {"HX-Redirect": path}) if self.by_htmx else html("", 303, {"Location": path})


def html(text: str, status: int = 200, headers: dict[str, str] | None = None) -> Html:
    return Response(text, status_code=status, media_type=MediaType.HTML, headers=HEADERS | (headers or {}))
