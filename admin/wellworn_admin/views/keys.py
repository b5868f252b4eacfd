"""A person's keys and connected apps, and the service keys that they govern."""

from datetime import UTC, datetime, timedelta
from typing import Annotated
from uuid import UUID

from litestar import get, post
from litestar.params import FromPath
from msgspec import Meta, Struct

from wellworn_admin.page import Html, PageRequest
from wellworn_app.access.caller import Ability
from wellworn_app.access.policy import Policy
from wellworn_app.accounts import keys, teams
from wellworn_app.accounts.signin import grants
from wellworn_app.limits import Label


class KeyForm(Struct):
    name: Label
    abilities: list[Ability]
    days: Annotated[int, Meta(ge=1, le=3650)] | None = None
    service: str | None = None
    """The space of a service key: `org` or `team:NAME`."""


@get("/keys", policy=Policy.MANAGE)
async def show(request: PageRequest) -> Html:
    return await _page(request)


@post("/keys", policy=Policy.MANAGE)
async def create(request: PageRequest) -> Html:
    form = await request.posted(KeyForm)
    key = form.name, form.abilities, datetime.now(UTC) + timedelta(form.days) if form.days else None
    if form.service is None:
        return await _page(request, await keys.create_personal(request.ctx, keys.NewKey(*key)))
    team = None if form.service == "org" else form.service.removeprefix("team:")
    draft = keys.NewServiceKey(*key, scope="team" if team else "org", team=team)
    return await _page(request, await keys.create_service(request.ctx, draft))


@post("/keys/{key:uuid}/revoke", policy=Policy.MANAGE)
async def revoke(request: PageRequest, key: FromPath[UUID]) -> Html:
    await keys.revoke(request.ctx, key)
    return request.done("The key is revoked.")


@post("/keys/{key:uuid}/keep", policy=Policy.MANAGE)
async def keep(request: PageRequest, key: FromPath[UUID]) -> Html:
    await keys.take_over(request.ctx, key)
    return request.done("The key counts as yours now. Whoever made it may still have a copy.")


@post("/apps/{app:uuid}/disconnect", policy=Policy.MANAGE)
async def disconnect(request: PageRequest, app: FromPath[UUID]) -> Html:
    await grants.disconnect(request.ctx, app)
    return request.done("The app is disconnected.")


async def _page(request: PageRequest, issued: keys.IssuedKey | None = None) -> Html:
    managed = [team.name for team in await teams.list_teams(request.ctx) if request.manages(team.name)]
    spaces = [(f"team:{name}", f"Team {name}") for name in managed]
    return await request.page(
        "keys",
        keys=await keys.list_keys(request.ctx),
        apps=await grants.list_apps(request.ctx),
        spaces=[*spaces, ("org", "The whole org")] if request.manages(None) else spaces,
        issued=issued,
    )
