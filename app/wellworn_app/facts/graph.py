"""The graph: a fact whose value names a subject is an edge, for as long as it holds. Edges are walked both ways."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated
from uuid import UUID

from msgspec import Meta, Struct

from wellworn.projects import normalise
from wellworn_app.access.caller import Scope
from wellworn_app.context import Context, Tx
from wellworn_app.facts import wording
from wellworn_app.facts.recording import local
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
# With this many edges at both ends, one pass over the org's edges is quicker than a look-up for each neighbour.
_BUSY = 1000


def _edges_of(key: str, other: str | None = None) -> str:
    """SQL for the `id` and far `key` of a subject's edges."""
    return " UNION ALL ".join(
        f"SELECT id, {far} AS key FROM claims WHERE {_SEEN} AND {near} = {key}"
        + (f" AND {far} = {other}" if other else "")
        for near, far in [("subject_key", "value_key"), ("value_key", "subject_key")]
    )


def _beside(end: str, key: str) -> str:
    """`IS TRUE` keeps it a hash table that is built once, whatever the planner guesses of its size."""
    return f"({key} IN (SELECT key FROM {end})) IS TRUE"


_AROUND = f"""SELECT near.key AS near, e.id, e.key FROM unnest($5::text[]) AS near (key), LATERAL (
    SELECT * FROM ({_edges_of("near.key")}) e WHERE key <> ALL($6::text[]) LIMIT $7) e"""
_DEGREE = f"SELECT count(*) FROM ({_edges_of('$5')} LIMIT {_BUSY}) e"
_ENDS = f"""WITH near AS MATERIALIZED (SELECT * FROM ({_edges_of("$5")}) e WHERE key NOT IN ($5, $6)),
    far AS MATERIALIZED (SELECT * FROM ({_edges_of("$6")}) e WHERE key NOT IN ($5, $6))"""
_ONE_HOP = f"SELECT id FROM ({_edges_of('$5', '$6')}) e LIMIT $7"
_TWO_HOPS = f"{_ENDS} SELECT near.id, b.id FROM near, LATERAL ({_edges_of('$6', 'near.key')} OFFSET 0) b LIMIT $7"
_THREE_HOPS = f"""{_ENDS} SELECT ab.first, ab.id, c.id FROM (
    SELECT near.id AS first, b.* FROM near, LATERAL ({_edges_of("near.key")} OFFSET 0) b
    WHERE b.key NOT IN ($5, near.key) AND {_beside("far", "b.key")} OFFSET 0
) ab, LATERAL ({_edges_of("$6", "ab.key")} OFFSET 0) c LIMIT $7"""
_TWO_OR_THREE_BUSY = f"""{_ENDS}, middles AS (
    SELECT NULL::uuid AS id, key AS one, key AS other
    FROM (SELECT DISTINCT key FROM far WHERE {_beside("near", "key")}) k
    UNION ALL SELECT id, one, other FROM (
        SELECT id, subject_key, value_key FROM claims WHERE {_SEEN} AND subject_key <> value_key AND (
            {_beside("far", "subject_key")} AND {_beside("near", "value_key")}
            OR {_beside("far", "value_key")} AND {_beside("near", "subject_key")}) OFFSET 0
    ) m, LATERAL (VALUES (subject_key, value_key), (value_key, subject_key)) way (one, other)
    WHERE {_beside("far", "other")} AND {_beside("near", "one")} OFFSET 0
) SELECT a.id, m.id, c.id FROM middles m, LATERAL ({_edges_of("$5", "m.one")} OFFSET 0) a,
    LATERAL ({_edges_of("$6", "m.other")} OFFSET 0) c LIMIT $7"""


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
        degrees = [await tx.raw.fetchval(_DEGREE, *seen, end) for end in ends]
        step = -1 if degrees[0] > degrees[1] else 1
        busy = hops == MOST_HOPS and min(degrees) == _BUSY
        for query in [_ONE_HOP, _TWO_OR_THREE_BUSY] if busy else [_ONE_HOP, _TWO_HOPS, _THREE_HOPS][:hops]:
            if len(found) <= limit and ends[0] != ends[1]:
                rows = await tx.raw.fetch(query, *seen, *ends[::step], limit + 1)
                found += [list(filter(None, row))[::step] for row in rows]
        edges = await _edges(tx, [edge_id for path in found[:limit] for edge_id in path])
    ctx.audit_later(FactEvent.READ, facts=len(edges))
    return Paths([[edges[edge_id] for edge_id in path] for path in found[:limit]], len(found) > limit)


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
