"""The org's people: roles, invitations, removal."""

from dataclasses import replace
from uuid import UUID

from litestar import get, post
from litestar.params import FromPath
from msgspec import Struct

from wellworn_admin.filters import tally
from wellworn_admin.page import Html, PageRequest
from wellworn_app.access.policy import Policy
from wellworn_app.accounts import keys, members, teams
from wellworn_app.accounts.signin import invitations
from wellworn_app.flows import erase


class Removal(Struct):
    keep: list[UUID] = []
    """The service keys to take over."""


@get("/members", policy=Policy.ADMIN)
async def show(request: PageRequest) -> Html:
    return await _page(request)


@post("/members/{member:uuid}/role", policy=Policy.ADMIN)
async def change_role(request: PageRequest, member: FromPath[UUID]) -> Html:
    await members.change_role(request.ctx, str(member), await request.posted(members.RoleChange))
    return request.done("The role is changed.", "/admin/" if member == request.caller.member_id else "/admin/members")


@post("/members/{member:uuid}/remove", policy=Policy.ADMIN)
async def remove(request: PageRequest, member: FromPath[UUID]) -> Html:
    for key in (await request.posted(Removal)).keep:
        await keys.take_over(replace(request.ctx, idempotency_key=None), key)
    if "forget" in await request.form():
        gone = await erase.forget_person(request.ctx, str(member))
        return request.done(f"The member is forgotten, with {tally(gone.removed)}.", "/admin/members")
    await members.remove(request.ctx, str(member))
    return request.done("The member is removed.", "/admin/members")


@post("/invitations", policy=Policy.ADMIN)
async def invite(request: PageRequest) -> Html:
    draft = await request.posted(invitations.NewInvitation)
    return await _page(request, await invitations.create(request.ctx, draft, request.server))


@post("/invitations/{invitation:uuid}/revoke", policy=Policy.ADMIN)
async def revoke(request: PageRequest, invitation: FromPath[UUID]) -> Html:
    await invitations.revoke(request.ctx, invitation)
    return request.done("The invitation is revoked.")


async def _page(request: PageRequest, issued: invitations.IssuedInvitation | None = None) -> Html:
    return await request.page(
        "members",
        members=await members.list_members(request.ctx),
        removed=await members.list_removed(request.ctx),
        keys=await keys.list_keys(request.ctx),
        invitations=await invitations.list_invitations(request.ctx),
        teams=await teams.list_teams(request.ctx),
        issued=issued,
    )
