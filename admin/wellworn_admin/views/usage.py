"""Model use against the daily cap."""

from collections import Counter
from datetime import UTC, date, datetime, timedelta

from litestar import get

from wellworn_admin.page import Html, PageRequest
from wellworn_app.access.policy import Policy
from wellworn_app.accounts import model_use

DAYS = 30


@get("/usage", policy=Policy.ADMIN)
async def show(request: PageRequest) -> Html:
    async with request.ctx.transaction() as tx:
        status, history = await model_use.status(tx), await model_use.history(tx, DAYS)
    days = [datetime.now(UTC).date() - timedelta(ago) for ago in reversed(range(DAYS))]
    read, written = Counter[date](), Counter[date]()
    for use in history:
        read[use.day] += use.input_tokens
        written[use.day] += use.output_tokens
    tokens = {"read": [read[day] for day in days], "written": [written[day] for day in days]}
    return await request.page("usage", status=status, history=history, days=days, **tokens)
