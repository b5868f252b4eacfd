"""Teams, their people and the projects that they share."""

from fnmatch import fnmatchcase

from litestar import get, post
from litestar.params import FromPath
from msgspec import Struct

from wellworn_admin import forms
from wellworn_admin.filters import tally
from wellworn_admin.page import Html, PageRequest
from wellworn_app.access.policy import Policy
from wellworn_app.accounts import members, teams
from wellworn_app.errors import Invalid, NotFound
from wellworn_app.flows import erase, projects


class Who(Struct):
    member: str


@get("/teams", policy=Policy.MANAGE)
async def show_all(request: PageRequest) -> Html:
    return await request.page("teams", teams=await teams.list_teams(request.ctx))


@post("/teams", policy=Policy.ADMIN)
async def create(request: PageRequest) -> Html:
    team = await teams.create(request.ctx, await request.posted(teams.TeamName))
    return request.done("The team is created.", f"/admin/teams/{team.name}")


@get("/teams/{name:str}", policy=Policy.MANAGE)
async def show(request: PageRequest, name: FromPath[str]) -> Html:
    for team in await teams.list_teams(request.ctx):
        if team.name == name:
            people = await members.list_members(request.ctx)
            return await request.page("team", team=team, members=people, projects=await request.projects())
    raise NotFound("There is no such team. It may have been renamed.")


@post("/teams/{name:str}/rename", policy=Policy.MANAGE)
async def rename(request: PageRequest, name: FromPath[str]) -> Html:
    team = await teams.rename(request.ctx, name, await request.posted(teams.TeamName))
    return request.done("The team is renamed.", f"/admin/teams/{team.name}")


@post("/teams/{name:str}/delete", policy=Policy.ADMIN)
async def delete(request: PageRequest, name: FromPath[str]) -> Html:
    if (await request.posted(teams.TeamName)).name.strip() != name:
        raise Invalid(f"That is not this team's name. Type {name} to delete it.")
    gone = await erase.delete_team(request.ctx, name)
    return request.done(f"The team is deleted, with {tally(gone.removed)}.", "/admin/teams")


@post("/teams/{name:str}/join", policy=Policy.MANAGE)
async def add_member(request: PageRequest, name: FromPath[str]) -> Html:
    await teams.add_member(request.ctx, name, (await request.posted(Who)).member, await request.posted(teams.Joining))
    return request.done("The team is changed.")


@post("/teams/{name:str}/accept", policy=Policy.MANAGE)
async def accept(request: PageRequest, name: FromPath[str]) -> Html:
    await teams.accept(request.ctx, name)
    return request.done("Your work in the team’s shared projects goes to it from now on.")


@post("/teams/{name:str}/leave", policy=Policy.MANAGE)
async def remove_member(request: PageRequest, name: FromPath[str]) -> Html:
    await teams.remove_member(request.ctx, name, (await request.posted(Who)).member)
    return request.done("The member has left the team.")


@post("/teams/{name:str}/share", policy=Policy.MANAGE)
async def share(request: PageRequest, name: FromPath[str]) -> Html:
    known = await request.projects()
    shared = await projects.share(request.ctx, name, await _pattern(request))
    if not any(fnmatchcase(project, shared.project) for project in known):
        return request.done("It is shared from now on, but matches no project that you can see. Check the spelling.")
    return request.done("The project is shared from now on.")


@post("/teams/{name:str}/unshare", policy=Policy.MANAGE)
async def unshare(request: PageRequest, name: FromPath[str]) -> Html:
    await teams.unshare(request.ctx, name, (await _pattern(request)).project)
    return request.done("New work in the project is private again.")


async def _pattern(request: PageRequest) -> teams.NewShare:
    """Read the project pattern from the form. It is not resolved, since it need not name one project."""
    return forms.read((await request.form()).multi_items(), teams.NewShare)
