"""The HTTP API for invitations, single sign-on and connected apps. Only a team server has it."""

from uuid import UUID

from litestar import Router, delete, get, post, put
from litestar.params import FromPath, JSONBody

from wellworn_app.access.policy import Policy
from wellworn_app.accounts.signin import grants, invitations, providers
from wellworn_app.api.addresses import base_url
from wellworn_app.api.guard import Ctx
from wellworn_app.db.pagination import Page
from wellworn_app.oauth.browser import AnyRequest


@post("/v1/invitations", policy=Policy.ADMIN)
async def invite(
    ctx: Ctx, request: AnyRequest, data: JSONBody[invitations.NewInvitation]
) -> invitations.IssuedInvitation:
    """A link that works once, for seven days. It replaces any earlier invitation of the address."""
    return await invitations.create(ctx, data, base_url(request))


@get("/v1/invitations", policy=Policy.ADMIN)
async def list_invitations(ctx: Ctx) -> Page[invitations.Invitation]:
    return Page(await invitations.list_invitations(ctx))


@delete("/v1/invitations/{invitation_id:uuid}", policy=Policy.ADMIN)
async def revoke_invitation(ctx: Ctx, invitation_id: FromPath[UUID]) -> None:
    await invitations.revoke(ctx, invitation_id)


@get("/v1/sso", policy=Policy.ADMIN)
async def get_single_sign_on(ctx: Ctx, request: AnyRequest) -> providers.SingleSignOn:
    """The org's OpenID Connect provider, and the redirect URI to register with one."""
    return await providers.read(ctx, base_url(request))


@put("/v1/sso", policy=Policy.ADMIN)
async def set_single_sign_on(
    ctx: Ctx, request: AnyRequest, data: JSONBody[providers.NewProvider]
) -> providers.SingleSignOn:
    return await providers.save(ctx, data, base_url(request))


@delete("/v1/sso", policy=Policy.ADMIN)
async def remove_single_sign_on(ctx: Ctx) -> None:
    await providers.remove(ctx)


@get("/v1/apps", policy=Policy.MANAGE)
async def list_apps(ctx: Ctx) -> Page[grants.ConnectedApp]:
    """The apps and devices that you have connected through OAuth."""
    return Page(await grants.list_apps(ctx))


@delete("/v1/apps/{app_id:uuid}", policy=Policy.MANAGE)
async def disconnect_app(ctx: Ctx, app_id: FromPath[UUID]) -> None:
    await grants.disconnect(ctx, app_id)


def router() -> Router:
    handlers = [invite, list_invitations, revoke_invitation, list_apps, disconnect_app]
    handlers += [get_single_sign_on, set_single_sign_on, remove_single_sign_on]
    return Router("/", route_handlers=handlers, tags=["sign-in"])
