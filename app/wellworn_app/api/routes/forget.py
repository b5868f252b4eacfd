from litestar import post
from litestar.params import JSONBody

from wellworn_app.access.policy import Policy
from wellworn_app.api.guard import Ctx
from wellworn_app.flows import forget


@post("/v1/episodes/forget", policy=Policy.WRITE, status_code=200)
async def forget_episodes(ctx: Ctx, data: JSONBody[forget.Forgetting]) -> forget.Removed:
    """Forget up to 1,000 episodes, all or none, or see first what would go with them."""
    return forget.Removed(await (forget.preview if data.preview else forget.forget_episodes)(ctx, data.ids))
