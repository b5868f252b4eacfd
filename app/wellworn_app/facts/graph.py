"""The graph: a fact whose value names a subject is an edge, for as long as it holds. Edges are walked both ways."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated
from uuid import UUID

from msgspec import Meta, Struct

from wellworn.projects import normalise
from wellworn_app.access.caller import Scope
from wellworn_app.context import Context, Tx
from wellworn_app.episodes.models import local
from wellworn_app.facts import wording
from wellworn_app.facts.schemas import FactEvent, SubjectKind
from wellworn_app.facts.subjects import kind_of

MOST_HOPS = 3


class Edge(Struct):
    id: Annotated[UUID, Meta(description="The fact's id.")]
    subject: str
    attribute: str
    value: str
    valid_from: datetime
    valid_to: datetime | None
    episode_id: UUID
    scope: Scope


class Node(Struct):
    name: str
    kind: SubjectKind
    hops: int


class Neighbours(Struct):
    nodes: Annotated[list[Node], Meta(description="Nearest first, without the subject itself.")]
    edges: Annotated[list[Edge], Meta(description="The edges that were walked to reach them.")]
    truncated: bool


class Paths(Struct):
    paths: Annotated[list[list[Edge]], Meta(description="Shortest first. No path visits a subject twice.")]
    truncated: bool


# $1 to $4 say whose edges they may be, and when they hold.
_SEEN = """fact_id = id AND links AND org_id = $1 AND space_id = ANY($2) AND (project = $3) IS NOT FALSE
    AND valid_from <= $4 AND (valid_to > $4) IS NOT FALSE"""


def _edges_of(key: str, other: str | None = None) -> str:
    """SQL for the `id`, the `near` key and the far `key` of a subject's edges."""
    return " UNION ALL ".join(
        f"SELECT id, {near} AS near, {far} AS key FROM claims WHERE {_SEEN} AND {near} = {key}"
        + (f" AND {far} = {other}" if other else "")
        for near, far in [("subject_key", "value_key"), ("value_key", "subject_key")]
    )


_AROUND = f"""SELECT near.key AS near, e.id, e.key FROM unnest($5::text[]) AS near (key), LATERAL (
    SELECT * FROM ({_edges_of("near.key")}) e WHERE key <> ALL($6::text[]) LIMIT $7) e"""
_DEGREE = f"SELECT count(*) FROM ({_edges_of('$5')} LIMIT $6) e"
_ONE_HOP = f"SELECT id FROM ({_edges_of('$5', '$6')}) e LIMIT $7"
_NEAR, _FAR = (f"SELECT key FROM ({_edges_of(end)}) e WHERE key NOT IN ($5, $6)" for end in ("$5", "$6"))
# An array makes it one walk down each index, where a join would start anew for each neighbour.
_ANY_NEAR = f"ANY (ARRAY({_NEAR}))"
_TWO_HOPS = f"""SELECT a.id, b.id FROM ({_edges_of("$6", _ANY_NEAR)} OFFSET 0) b,
    LATERAL ({_edges_of("$5", "b.key")} OFFSET 0) a LIMIT $7"""
# `IS TRUE` keeps the far end's neighbours a hash table that is built once, whatever the planner guesses of its size.
_THREE_HOPS = f"""SELECT a.id, b.id, c.id FROM (
    SELECT * FROM ({_edges_of(_ANY_NEAR)} OFFSET 0) e WHERE key <> near AND (key IN ({_FAR})) IS TRUE OFFSET 0
) b, LATERAL ({_edges_of("$5", "b.near")} OFFSET 0) a, LATERAL ({_edges_of("$6", "b.key")} OFFSET 0) c LIMIT $7"""


async def neighbours(
    ctx: Context,
    subject: str,
    *,
    hops: int = 1,
    as_of: datetime | None = None,
    scope: Scope | None = None,
    project: str | None = None,
    limit: int = 100,
) -> Neighbours:
    seen, start = _seen_by(ctx, scope, project, as_of), wording.name_key(subject)
    distance, walked, truncated = {start: 0}, dict[UUID, str](), False
    async with ctx.transaction(snapshot=True) as tx:
        for hop in range(1, hops + 1):
            frontier = [key for key in distance if distance[key] == hop - 1]
            nearer = [key for key in distance if distance[key] < hop - 1]
            rows = await tx.raw.fetch(f"{_AROUND} LIMIT $7", *seen, frontier, nearer, 4 * limit)
            truncated = len(rows) == 4 * limit
            for row in rows:
                if row["key"] in distance or len(distance) <= limit:
                    distance.setdefault(row["key"], hop)
                    walked[row["id"]] = row["key"]
                else:
                    truncated = True
            if truncated or not rows:
                break
        edges = await _edges(tx, list(walked))
    names = {wording.name_key(name): name for edge in edges.values() for name in (edge.value, edge.subject)}
    ctx.audit_later(FactEvent.READ, facts=len(edges))
    nodes = [Node(names[key], kind_of(names[key]), hop) for key, hop in distance.items() if hop]
    return Neighbours(nodes, [edges[edge_id] for edge_id in walked], truncated)


async def paths(
    ctx: Context,
    source: str,
    target: str,
    *,
    hops: int = 3,
    as_of: datetime | None = None,
    scope: Scope | None = None,
    project: str | None = None,
    limit: int = 20,
) -> Paths:
    seen, ends = _seen_by(ctx, scope, project, as_of), [wording.name_key(source), wording.name_key(target)]
    found: list[list[UUID]] = []
    async with ctx.transaction(snapshot=True) as tx:
        # Setting out from the quieter end.
        step = 1 if await _has_fewer_edges(tx, seen, *ends) else -1
        for query in [_ONE_HOP, _TWO_HOPS, _THREE_HOPS][:hops]:
            if len(found) <= limit and ends[0] != ends[1]:
                rows = await tx.raw.fetch(query, *seen, *ends[::step], limit + 1)
                found += [list(row)[::step] for row in rows]
        edges = await _edges(tx, [edge_id for path in found[:limit] for edge_id in path])
    ctx.audit_later(FactEvent.READ, facts=len(edges))
    return Paths([[edges[edge_id] for edge_id in path] for path in found[:limit]], len(found) > limit)


async def _has_fewer_edges(tx: Tx, seen: tuple[object, ...], one: str, other: str) -> bool:
    """Whether `one` has no more edges than `other`.

    It counts in growing steps, so a very busy subject is never counted in full beside a quiet one.
    """
    most = 1000
    while True:
        edges, others = [await tx.raw.fetchval(_DEGREE, *seen, end, most) for end in (one, other)]
        if min(edges, others) < most:
            return bool(edges <= others)
        most *= 8


def _seen_by(ctx: Context, scope: Scope | None, project: str | None, as_of: datetime | None) -> tuple[object, ...]:
    project = normalise(project) if project else None
    spaces = [space.id for space in ctx.caller.readable(scope, project)]
    return ctx.caller.org_id, spaces, project, as_of or datetime.now(UTC)


async def _edges(tx: Tx, ids: Sequence[UUID]) -> dict[UUID, Edge]:
    rows = await tx.raw.fetch(
        """SELECT c.* FROM unnest($1::uuid[]) AS edge (id), LATERAL (
            SELECT id, subject, attribute, value, valid_from, valid_to, episode_id, space_id, utc_offset FROM claims
            WHERE id = edge.id OFFSET 0) c""",
        ids,
    )
    return {
        id_: Edge(id_, subject, attribute, value, local(since, offset), until, episode, tx.caller.space(space).scope)
        for id_, subject, attribute, value, since, until, episode, space, offset in rows
    }
