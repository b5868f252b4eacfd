"""The projects that a caller's memory names, and which of them a typed name means."""

import re
from collections.abc import Sequence

from wellworn.projects import normalise
from wellworn_app.accounts import teams
from wellworn_app.context import Context
from wellworn_app.errors import Invalid

# Steps from one project to the next in the index, however many episodes lie between.
_KNOWN = """
WITH RECURSIVE found (space, project) AS (
    SELECT unnest($1::uuid[]), ''
    UNION ALL
    SELECT space, (SELECT min(e.project) FROM episodes e WHERE e.space_id = space AND e.project > found.project)
    FROM found WHERE project IS NOT NULL
) SELECT project FROM found
UNION SELECT project FROM sessions WHERE space_id = ANY($1)
UNION SELECT project FROM lessons WHERE space_id = ANY($1)"""
_ADDRESS = re.compile(r"[^/\s]+\.[^/\s]+/\S+")
_OWNER = re.compile(r"(github\.com|gitlab\.com|bitbucket\.org|codeberg\.org|dev\.azure\.com(/[^/]+)?)(/[^/]+)?")
_WILD = re.compile(r"[*?\[]")


async def known(ctx: Context) -> list[str]:
    async with ctx.transaction() as tx:
        used = {name for (name,) in await tx.raw.fetch(_KNOWN, [space.id for space in ctx.caller.readable()]) if name}
    shared = {share.pattern for team in ctx.caller.teams for share in team.shares if not _WILD.search(share.pattern)}
    return sorted(used | shared)


def resolve(typed: str, projects: Sequence[str]) -> str:
    """Resolve a typed name to a known project, by its name or the end of it, or to a new one by its repository's
    address.
    """
    name = normalise(typed)
    if name in projects:
        return name
    meant = _ending_in(name, projects)
    if len(meant) == 1:
        return meant[0]
    if meant:
        raise Invalid(f"“{name}” could be {' or '.join(meant[:5])}. Give its whole name.")
    if _is_owner(name, projects) or not _ADDRESS.fullmatch(name):
        raise Invalid(
            f"No project is named “{name[:200]}”. Choose one from the list, or give a new one its repository's "
            "whole address, such as github.com/acme/shop."
        )
    return name


async def share(ctx: Context, team: str, draft: teams.NewShare) -> teams.SharedProject:
    """Share a project with a team.

    A project may be shared before anyone has worked in it, so only a name that is plainly a slip is refused.
    """
    name, projects = normalise(draft.project), await known(ctx)
    if not _WILD.search(name):
        if _OWNER.fullmatch(name) or (name not in projects and _is_owner(name, projects)):
            raise Invalid(f"{name} is not a project. To share every project under it, write {name}/*.")
        if name not in projects and (meant := _ending_in(name, projects)):
            raise Invalid(f"No project is named {name}. Give its whole name, such as {meant[0]}.")
    return await teams.share(ctx, team, draft)


def _ending_in(name: str, projects: Sequence[str]) -> list[str]:
    return [each for each in projects if each.endswith(f"/{name}")]


def _is_owner(name: str, projects: Sequence[str]) -> bool:
    return bool(_OWNER.fullmatch(name)) or any(each.startswith(f"{name}/") for each in projects)
