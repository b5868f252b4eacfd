from uuid import UUID

from litestar import delete, get, patch, post, put
from litestar.params import FromPath, FromQuery, JSONBody
from litestar.response import Stream

from wellworn_app.access.policy import Policy
from wellworn_app.accounts import audit_log, keys, members, settings, teams
from wellworn_app.api.guard import Ctx
from wellworn_app.db.pagination import Page, PageSize
from wellworn_app.flows import erase, forget, projects
from wellworn_app.limits import Time


@get("/v1/me", policy=Policy.MEMBER)
async def whoami(ctx: Ctx) -> members.Me:
    """Who the caller is, their teams, and the projects that those share."""
    return members.me(ctx)


@get("/v1/members", policy=Policy.MANAGE)
async def list_members(ctx: Ctx) -> Page[members.Member]:
    return Page(await members.list_members(ctx))


@patch("/v1/members/{member:str}", policy=Policy.ADMIN, status_code=204)
async def change_role(ctx: Ctx, member: FromPath[str], data: JSONBody[members.RoleChange]) -> None:
    """`member` is an id or an email address."""
    await members.change_role(ctx, member, data)


@delete("/v1/members/{member:str}", policy=Policy.ADMIN)
async def remove_member(ctx: Ctx, member: FromPath[str]) -> None:
    """End a member's access. The service keys that they made end too. What they shared stays."""
    await members.remove(ctx, member)


@get("/v1/teams", policy=Policy.MANAGE)
async def list_teams(ctx: Ctx) -> Page[teams.TeamView]:
    return Page(await teams.list_teams(ctx))


@post("/v1/teams", policy=Policy.ADMIN)
async def create_team(ctx: Ctx, data: JSONBody[teams.TeamName]) -> teams.TeamRef:
    return await teams.create(ctx, data)


@patch("/v1/teams/{name:str}", policy=Policy.MANAGE)
async def rename_team(ctx: Ctx, name: FromPath[str], data: JSONBody[teams.TeamName]) -> teams.TeamRef:
    return await teams.rename(ctx, name, data)


@put("/v1/teams/{name:str}/members/{member:str}", policy=Policy.MANAGE, status_code=204)
async def join_team(ctx: Ctx, name: FromPath[str], member: FromPath[str], data: JSONBody[teams.Joining]) -> None:
    """Add a member to a team, or change whether they are its admin."""
    await teams.add_member(ctx, name, member, data)


@post("/v1/teams/{name:str}/accept", policy=Policy.MANAGE, status_code=204)
async def accept_team(ctx: Ctx, name: FromPath[str]) -> None:
    """Let a team that another member added you to take your writes in its shared projects."""
    await teams.accept(ctx, name)


@delete("/v1/teams/{name:str}/members/{member:str}", policy=Policy.MANAGE)
async def leave_team(ctx: Ctx, name: FromPath[str], member: FromPath[str]) -> None:
    await teams.remove_member(ctx, name, member)


@post("/v1/teams/{name:str}/projects", policy=Policy.MANAGE)
async def share_project(ctx: Ctx, name: FromPath[str], data: JSONBody[teams.NewShare]) -> teams.SharedProject:
    """From now on, members' writes in this project that name no scope go to the team."""
    return await projects.share(ctx, name, data)


@delete("/v1/teams/{name:str}/projects", policy=Policy.MANAGE)
async def unshare_project(ctx: Ctx, name: FromPath[str], project: FromQuery[str]) -> None:
    await teams.unshare(ctx, name, project)


@post("/v1/members/{member:str}/forget", policy=Policy.ADMIN, status_code=200)
async def forget_person(ctx: Ctx, member: FromPath[str]) -> forget.Removed:
    """Remove a present or past member, their own memory, and all that they wrote in shared spaces."""
    return await erase.forget_person(ctx, member)


@delete("/v1/teams/{name:str}", policy=Policy.ADMIN, status_code=200)
async def delete_team(ctx: Ctx, name: FromPath[str]) -> forget.Removed:
    """Delete a team with its memory and its services."""
    return await erase.delete_team(ctx, name)


@get("/v1/keys", policy=Policy.MANAGE)
async def list_keys(ctx: Ctx) -> Page[keys.Key]:
    """Your own keys, and those of the services that you govern."""
    return Page(await keys.list_keys(ctx))


@post("/v1/keys", policy=Policy.MANAGE)
async def create_key(ctx: Ctx, data: JSONBody[keys.NewKey]) -> keys.IssuedKey:
    """A personal key. It is shown once, so a repeated request makes another."""
    return await keys.create_personal(ctx, data)


@post("/v1/keys/{key_id:uuid}/keep", policy=Policy.MANAGE, status_code=204)
async def keep_key(ctx: Ctx, key_id: FromPath[UUID]) -> None:
    """Take over a service key, so that it does not end when the member who made it leaves."""
    await keys.take_over(ctx, key_id)


@post("/v1/keys/service", policy=Policy.MANAGE)
async def create_service_key(ctx: Ctx, data: JSONBody[keys.NewServiceKey]) -> keys.IssuedKey:
    """A key for a service, which reaches one team's space or the org's."""
    return await keys.create_service(ctx, data)


@delete("/v1/keys/{key_id:uuid}", policy=Policy.MANAGE)
async def revoke_key(ctx: Ctx, key_id: FromPath[UUID]) -> None:
    await keys.revoke(ctx, key_id)


@get("/v1/settings", policy=Policy.MEMBER, names_any_team=True)
async def get_settings(ctx: Ctx, team: FromQuery[str | None] = None) -> settings.Settings:
    """The settings in force for the org or a team, and where each comes from."""
    return await settings.read(ctx, team)


@patch("/v1/settings", policy=Policy.MANAGE, names_any_team=True)
async def change_settings(
    ctx: Ctx, data: JSONBody[settings.SettingsChange], team: FromQuery[str | None] = None
) -> settings.Settings:
    """For the admins of the org or the team. Null inherits."""
    return await settings.change(ctx, team, data)


@get("/v1/audit", policy=Policy.ADMIN)
async def read_audit_log(
    ctx: Ctx,
    event: FromQuery[str | None] = None,
    member: FromQuery[str | None] = None,
    since: FromQuery[Time | None] = None,
    until: FromQuery[Time | None] = None,
    cursor: FromQuery[int | None] = None,
    limit: FromQuery[PageSize] = 100,
) -> Page[audit_log.AuditRow]:
    """Newest first. `event` is an event, or the part before its dot."""
    return await audit_log.read(ctx, audit_log.AuditFilter(event, member, since, until), cursor, limit)


@get("/v1/audit/export", policy=Policy.ADMIN, media_type="application/jsonl")
async def export_audit_log(
    ctx: Ctx,
    event: FromQuery[str | None] = None,
    member: FromQuery[str | None] = None,
    since: FromQuery[Time | None] = None,
    until: FromQuery[Time | None] = None,
) -> Stream:
    """The same rows as JSON Lines, streamed."""
    return Stream(
        audit_log.export(ctx, audit_log.AuditFilter(event, member, since, until)), media_type="application/jsonl"
    )
