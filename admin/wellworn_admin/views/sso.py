"""Single sign-on."""

from litestar import get, post

from wellworn_admin.page import Html, PageRequest
from wellworn_app.access.policy import Policy
from wellworn_app.accounts import teams
from wellworn_app.accounts.signin import providers


@get("/sso", policy=Policy.ADMIN)
async def show(request: PageRequest) -> Html:
    provider = await providers.read(request.ctx, request.server)
    return await request.page("sso", provider=provider, teams=await teams.list_teams(request.ctx))


@post("/sso", policy=Policy.ADMIN)
async def save(request: PageRequest) -> Html:
    await providers.save(request.ctx, await request.posted(providers.NewProvider), request.server)
    return request.done("Single sign-on is saved.")


@post("/sso/remove", policy=Policy.ADMIN)
async def remove(request: PageRequest) -> Html:
    await providers.remove(request.ctx)
    return request.done("Single sign-on is off.")
