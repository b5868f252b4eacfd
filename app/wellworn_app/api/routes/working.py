from uuid import UUID

from litestar import delete, get, post, put
from litestar.params import FromPath, JSONBody

from wellworn_app.access.policy import Policy
from wellworn_app.api.guard import Ctx
from wellworn_app.db.pagination import Page
from wellworn_app.episodes.schemas import EpisodeRef
from wellworn_app.flows.promote import Promotion, promote
from wellworn_app.sessions import working

_ITEMS = "/v1/sessions/{session_id:uuid}/working"
_ITEM = _ITEMS + "/{key:str}"


@put(_ITEM, policy=Policy.RECORD)
async def put_item(
    ctx: Ctx, session_id: FromPath[UUID], key: FromPath[str], data: JSONBody[working.NewItem]
) -> working.ItemRef:
    """Keep a text in the session's working memory, in place of any with this key.

    A key is up to 100 letters, digits, spaces and `_ . : -`. A full working memory answers 413, and drops nothing.
    """
    return await working.put(ctx, session_id, key, data)


@get(_ITEMS, policy=Policy.READ)
async def list_items(ctx: Ctx, session_id: FromPath[UUID]) -> Page[working.ListedItem]:
    """The items' keys, sizes, expiry times and previews."""
    return Page(await working.list_items(ctx, session_id))


@get(_ITEM, policy=Policy.READ)
async def get_item(ctx: Ctx, session_id: FromPath[UUID], key: FromPath[str]) -> working.Item:
    return await working.get(ctx, session_id, key)


@delete(_ITEM, policy=Policy.RECORD)
async def discard_item(ctx: Ctx, session_id: FromPath[UUID], key: FromPath[str]) -> None:
    await working.discard(ctx, session_id, key)


@post(_ITEM + "/promote", policy=Policy.WRITE)
async def promote_item(
    ctx: Ctx, session_id: FromPath[UUID], key: FromPath[str], data: JSONBody[Promotion | None] = None
) -> EpisodeRef:
    """Keep an item as an episode, which is searched and does not expire.

    It goes to the session's project and, by default, its scope. Recalled memory inside the item is left out.
    """
    return await promote(ctx, session_id, key, data or Promotion())
