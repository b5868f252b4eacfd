"""Importing teams, settings and shared projects."""

from collections import Counter
from collections.abc import Sequence
from uuid import UUID

import msgspec
from sqlalchemy import exists, select

from wellworn_app.access import tombstones
from wellworn_app.access.policy import Policy
from wellworn_app.access.tables import audit_log
from wellworn_app.accounts import orgs, settings
from wellworn_app.accounts.events import AccountEvent
from wellworn_app.accounts.names import slug
from wellworn_app.accounts.tables import orgs as orgs_table
from wellworn_app.accounts.tables import shares, teams
from wellworn_app.accounts.teams import NewShare, add_share
from wellworn_app.context import Context, Tx
from wellworn_app.episodes.schemas import EpisodeEvent
from wellworn_app.errors import Invalid
from wellworn_app.flows.export_import import records
from wellworn_app.flows.export_import.exporter import TransferEvent
from wellworn_app.flows.export_import.placement import Placement
from wellworn_app.lessons.schemas import LessonEvent
from wellworn_app.sessions.schemas import SessionEvent

_FIRST_MEMORY = (
    EpisodeEvent.ADDED,
    LessonEvent.ADDED,
    SessionEvent.OPENED,
    TransferEvent.IMPORTED,
    AccountEvent.AUDIT_EXPIRED,
)


async def create_teams(
    ctx: Context, given: Sequence[records.Record], restoring: bool, left_out: Counter[str]
) -> list[records.Record]:
    """Create the teams that an org's records name, except deleted ones. Returns the records that have a space."""
    Policy.ADMIN.enforce(ctx.caller)
    for record in given:
        private = record.scope == "mine" or isinstance(record, records.Session | records.TranscriptPart)
        if (
            private
            or (record.scope == "team") != bool(record.team)
            or record.team != (record.team and slug(record.team))
        ):
            raise Invalid("An org's export holds only the org's and its teams' memory. This file was changed.")
    org, deleted = ctx.caller.space(ctx.caller.org_id), set()
    async with ctx.transaction() as tx:
        here = await tx.scalars(select(teams.c.name).where(teams.c.org_id == org.id))
        for team in {record.team for record in given if record.team} - set(here):
            if not restoring and await tombstones.buried(tx, [tombstones.digest(org, "team", team)]):
                deleted.add(team)
                continue
            await orgs.ensure_team(tx, team)
            for record in given:
                if isinstance(record, records.Settings) and record.team == team:
                    await _apply(tx, record)
    left_out["forgotten"] += sum(each.team in deleted and not isinstance(each, records.Tombstone) for each in given)
    return [record for record in given if record.team not in deleted]


async def add_settings(tx: Tx, placement: Placement, given: Sequence[records.Settings]) -> None:
    """Import settings.

    Only an org with no memory yet takes them. In another, they could expire memory or share people's work.
    """
    if not given or not (tx.runtime.local or placement.header.of == "org"):
        return  # A laptop's settings are its server's, not its person's.
    is_new = not await tx.scalar(select(exists().where(audit_log.c.event.in_(_FIRST_MEMORY))))
    for record in given:
        space = placement.named_space(record)
        if space and space.scope != "mine" and is_new:
            await _apply(tx, record)
        elif msgspec.to_builtins(record.values) or record.projects:
            placement.left_out["settings"] += not (space and await _holds(tx, space.id, record))


async def _apply(tx: Tx, record: records.Settings) -> None:
    Policy.ADMIN.enforce(tx.caller)
    if msgspec.to_builtins(record.values):
        await settings.apply(tx, record.team, record.values)
    for project in record.projects if record.team else ():
        await add_share(tx, record.team or "", NewShare(project))


async def _holds(tx: Tx, space_id: UUID, record: records.Settings) -> bool:
    table = teams if record.team else orgs_table
    values = await tx.scalar(select(table.c.settings).where(table.c.id == space_id)) or {}
    projects = await tx.scalars(select(shares.c.pattern).where(shares.c.team_id == space_id))
    return bool(msgspec.to_builtins(record.values).items() <= values.items() and set(record.projects) <= set(projects))
