from litestar import post
from litestar.params import JSONBody

from wellworn_app.access.policy import Policy
from wellworn_app.api.guard import Ctx
from wellworn_app.episodes.schemas import SearchQuery, SearchResults
from wellworn_app.flows import recall


@post("/v1/search", policy=Policy.READ, status_code=200)
async def search(ctx: Ctx, data: JSONBody[SearchQuery]) -> SearchResults:
    """Find episodes by keyword, meaning, context, time and speaker.

    Filters apply before the best are chosen, so a narrow filter never shortens the answer. `kind`, `source`,
    `document`, `thread`, `agent`, `end_user` and `session_id` must equal the episode's; they are labels, not access
    rules. The `exclude_` fields name what the caller has already.

    A long episode answers once, with its best passage of at most 1,200 characters and `partial` set. Episodes that
    differ only in case, punctuation or fillers answer once too, with the others' ids in `duplicates`. Each result lists
    the `facts` that it states, and `outdated` says which of them no longer hold.
    """
    return await recall.search(ctx, data)
