"""Subjects: where each stands, how its facts changed, and what it is linked to."""

from uuid import UUID

from litestar import get, post
from litestar.params import FromPath
from msgspec import Struct

from wellworn_admin import forms
from wellworn_admin.page import Html, PageRequest
from wellworn_app.access.policy import Policy
from wellworn_app.accounts.model_use import has_model
from wellworn_app.briefs import service as briefs
from wellworn_app.errors import NotFound
from wellworn_app.facts import graph, queries, service
from wellworn_app.facts.schemas import NewFact
from wellworn_app.facts.wording import name_key
from wellworn_app.flows.forget import forget_fact
from wellworn_app.limits import Key

MOST_LINKED = 16
# The timeline is put in order a page at a time, so a page holds all the facts of nearly any subject.
MOST_FACTS = 200


class Filters(Struct):
    q: str = ""
    place: str | None = None
    project: str | None = None
    cursor: str = ""


class Named(Struct):
    name: Key
    cursor: UUID | None = None


@get("/subjects", policy=Policy.READ)
async def show_all(request: PageRequest) -> Html:
    filters = request.query(Filters)
    ctx, scope = forms.scope_of(request.ctx, filters.place)
    subjects = await queries.list_subjects(
        ctx, scope=scope, project=filters.project, containing=filters.q, cursor=filters.cursor, size=40
    )
    return await request.page("subjects", filters=filters, subjects=subjects, projects=await request.projects())


@get("/subject", policy=Policy.READ)
async def show(request: PageRequest) -> Html:
    ctx, subject = request.ctx, request.query(Named)
    try:
        brief = await briefs.get(ctx, subject.name)
    except NotFound:
        brief = None
    around = await graph.neighbours(ctx, subject.name, limit=MOST_LINKED)
    edges = {name_key(end): edge for edge in around.edges for end in (edge.subject, edge.value)}
    return await request.page(
        "subject",
        name=subject.name,
        brief=brief,
        has_model=has_model(ctx.runtime),
        facts=await queries.list_facts(
            ctx, subject=subject.name, superseded=True, cursor=subject.cursor, size=MOST_FACTS
        ),
        linked=[(node, edges[name_key(node.name)]) for node in around.nodes],
        truncated=around.truncated,
        projects=await request.projects(),
    )


@post("/subject/refresh", policy=Policy.READ)
async def refresh(request: PageRequest) -> Html:
    await briefs.get(request.ctx, (await request.posted(Named)).name, refresh=True)
    return request.done("The model was asked for a new brief.")


@post("/facts", policy=Policy.WRITE)
async def state(request: PageRequest) -> Html:
    draft = await request.posted(NewFact)
    ctx, draft.scope = forms.scope_of(request.ctx, str((await request.form()).get("place", "")) or None)
    await service.replace_fact(ctx, draft)
    return request.done("The fact is saved.", request.link("/admin/subject", name=draft.subject))


@post("/facts/{fact:uuid}/restore", policy=Policy.WRITE)
async def restore(request: PageRequest, fact: FromPath[UUID]) -> Html:
    await service.restore(request.ctx, fact)
    return request.done("The fact holds again, beside the one that superseded it.")


@post("/facts/{fact:uuid}/forget", policy=Policy.WRITE)
async def forget(request: PageRequest, fact: FromPath[UUID]) -> Html:
    await forget_fact(request.ctx, fact)
    return request.done("The fact is forgotten.")
