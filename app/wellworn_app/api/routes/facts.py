from datetime import datetime
from typing import Annotated
from uuid import UUID

import msgspec
from litestar import delete, get, post
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter

from wellworn_app.access.policy import Policy
from wellworn_app.api.guard import Ctx, ScopeQuery
from wellworn_app.db.pagination import Page, PageSize
from wellworn_app.errors import Invalid
from wellworn_app.facts import graph, queries, service
from wellworn_app.facts.schemas import Fact, FactHistory, FactRef, KeyFacts, KeyFactsQuery, NewFact, Subject
from wellworn_app.flows import forget
from wellworn_app.flows.forget import Forgotten
from wellworn_app.limits import Time

AsOf = Annotated[str | None, QueryParameter(description="An RFC 3339 time, or a date for the end of that day in UTC.")]
Hops = Annotated[int, QueryParameter(ge=1, le=graph.MOST_HOPS)]


@post("/v1/facts", policy=Policy.WRITE)
async def add_fact(ctx: Ctx, data: JSONBody[NewFact]) -> FactRef:
    """State a fact. It supersedes the attribute's value before `valid_from`; a repeat adds a source.

    A subject or an attribute holds 200 characters, and a value 2,000.
    """
    return await service.add_fact(ctx, data)


@get("/v1/facts", policy=Policy.READ)
async def list_facts(
    ctx: Ctx,
    scope_: ScopeQuery = None,
    project: FromQuery[str | None] = None,
    subject: FromQuery[str | None] = None,
    episode_id: FromQuery[UUID | None] = None,
    as_of: AsOf = None,
    superseded: FromQuery[bool] = False,
    cursor: FromQuery[UUID | None] = None,
    limit: FromQuery[PageSize] = 100,
) -> Page[Fact]:
    """The facts that hold now, or held at `as_of`. With `superseded`, those of every time."""
    return await queries.list_facts(
        ctx,
        scope=scope_,
        project=project,
        subject=subject,
        episode_id=episode_id,
        as_of=_moment(as_of),
        superseded=superseded,
        cursor=cursor,
        size=limit,
    )


@post("/v1/facts/key", policy=Policy.READ, status_code=200)
async def key_facts(ctx: Ctx, data: JSONBody[KeyFactsQuery]) -> KeyFacts:
    """The few facts of a project that a session is told at its start."""
    return await queries.key_facts(ctx, data)


@get("/v1/facts/{fact_id:uuid}", policy=Policy.READ)
async def get_fact(ctx: Ctx, fact_id: FromPath[UUID]) -> FactHistory:
    """A fact with its sources, and its attribute's other values.

    Each source has a quote, and a `found_by` of `person`, `agent`, `model` or `rule`.
    """
    return await queries.get(ctx, fact_id)


@post("/v1/facts/{fact_id:uuid}/restore", policy=Policy.WRITE, status_code=200)
async def restore_fact(ctx: Ctx, fact_id: FromPath[UUID]) -> FactRef:
    """Undo the supersession of a `restorable` fact. Both values then hold, until a new one supersedes them."""
    return await service.restore(ctx, fact_id)


@delete("/v1/facts/{fact_id:uuid}", policy=Policy.WRITE, status_code=200)
async def remove_fact(ctx: Ctx, fact_id: FromPath[UUID]) -> Forgotten:
    """Forget a wrong fact. What it superseded holds again. Texts that it was drawn from stay.

    The same words do not give the fact again.
    """
    return await forget.forget_fact(ctx, fact_id)


@get("/v1/subjects", policy=Policy.READ)
async def list_subjects(
    ctx: Ctx,
    scope_: ScopeQuery = None,
    project: FromQuery[str | None] = None,
    containing: FromQuery[str] = "",
    cursor: FromQuery[str] = "",
    limit: FromQuery[PageSize] = 100,
) -> Page[Subject]:
    """Paths, services, tickets and names, in alphabetical order."""
    return await queries.list_subjects(
        ctx, scope=scope_, project=project, containing=containing, cursor=cursor, size=limit
    )


@get("/v1/graph/neighbours", policy=Policy.READ)
async def neighbours(
    ctx: Ctx,
    subject: FromQuery[str],
    hops: Hops = 1,
    as_of: AsOf = None,
    scope_: ScopeQuery = None,
    project: FromQuery[str | None] = None,
    limit: FromQuery[PageSize] = 100,
) -> graph.Neighbours:
    """The subjects that facts link to this one, within three hops at most.

    `nodes` come nearest first, with the `edges` that reach them. `truncated` is set if there were more.
    """
    return await graph.neighbours(
        ctx, subject, hops=hops, as_of=_moment(as_of), scope=scope_, project=project, limit=limit
    )


@get("/v1/graph/paths", policy=Policy.READ)
async def paths(
    ctx: Ctx,
    source: Annotated[str, QueryParameter(name="from")],
    target: Annotated[str, QueryParameter(name="to")],
    hops: Hops = 3,
    as_of: AsOf = None,
    scope_: ScopeQuery = None,
    project: FromQuery[str | None] = None,
    limit: FromQuery[PageSize] = 20,
) -> graph.Paths:
    """The chains of facts that link two subjects, shortest first.

    Each is a list of edges, at most three. `truncated` is set if there were more.
    """
    return await graph.paths(
        ctx, source, target, hops=hops, as_of=_moment(as_of), scope=scope_, project=project, limit=limit
    )


def _moment(as_of: str | None) -> datetime | None:
    if as_of is None:
        return None
    try:
        moment: datetime = msgspec.convert(as_of if len(as_of) > len("YYYY-MM-DD") else f"{as_of}T23:59:59.999Z", Time)
    except msgspec.ValidationError:
        raise Invalid(
            "as_of takes a date or a time with its zone, such as 2026-04-15 or 2026-04-15T09:00:00Z."
        ) from None
    return moment
