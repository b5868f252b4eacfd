"""Settings that a team inherits from its org, and the org from the server."""

from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType
from sqlalchemy import ColumnElement, func, literal, select, update
from sqlalchemy.dialects.postgresql import JSONB

from wellworn_app.accounts.events import AccountEvent
from wellworn_app.accounts.orgs import team_named
from wellworn_app.accounts.tables import orgs, spaces, teams
from wellworn_app.accounts.teams import require_admin
from wellworn_app.context import Context, Runtime, Tx, idempotent
from wellworn_app.db.database import Db
from wellworn_app.errors import Forbidden, Invalid
from wellworn_app.jobs.tables import catch_up
from wellworn_app.limits import Input

Level = Literal["server", "org", "team"]
_ORG_ONLY = {"daily_tokens", "retention_days", "audit_retention_days"}


class SettingsChange(Input):
    """A field left out stays as it is, and null inherits."""

    transcripts: bool | UnsetType | None = UNSET
    advice_threshold: Annotated[float, Meta(ge=0, le=1)] | UnsetType | None = UNSET
    holdout: Annotated[float, Meta(ge=0, le=0.5)] | UnsetType | None = UNSET
    daily_tokens: Annotated[int, Meta(ge=0, le=10**12)] | UnsetType | None = UNSET
    retention_days: Annotated[int, Meta(ge=1, le=36_500)] | UnsetType | None = UNSET
    audit_retention_days: Annotated[int, Meta(ge=30, le=36_500)] | UnsetType | None = UNSET


class Settings(Struct, kw_only=True):
    transcripts: bool
    """Whether members' hooks may upload whole transcripts."""
    advice_threshold: float = 0.4
    """The least usefulness, from 0 to 1, at which a lesson is served."""
    holdout: float = 0
    """The share of sessions that get no advice, to measure the lift."""
    daily_tokens: int
    """The org's cap on model use. It can be lower than the server's, not higher."""
    retention_days: int | None = None
    """Memory older than this is forgotten."""
    audit_retention_days: int | None = None
    """Rows of the audit log older than this are deleted."""
    sources: dict[str, Level]
    """Where each value comes from."""


async def in_force(tx: Tx, space_id: UUID | None = None) -> Settings:
    """The effective settings: the team's if the space is a team's, else the org's."""
    of_team = select(teams.c.settings).where(teams.c.id == space_id, teams.c.org_id == orgs.c.id).scalar_subquery()
    org, team = await tx.one(select(orgs.c.settings, of_team).where(orgs.c.id == tx.caller.org_id))
    config = tx.runtime.config
    values: dict[str, Any] = {"transcripts": config.transcripts, "daily_tokens": config.llm_daily_tokens}
    values |= org | (team or {})
    values["daily_tokens"] = min(values["daily_tokens"], config.llm_daily_tokens)
    sources: dict[str, Level] = {
        name: "team" if name in (team or {}) else "org" if name in org else "server"
        for name in SettingsChange.__struct_fields__
    }
    return Settings(**values, sources=sources)


async def transcripts_on_since(tx: Tx, space_id: UUID | None) -> datetime | None:
    """When transcripts were last off for the team, if the space is a team's, else for the org."""
    either = spaces.c.id.in_([space_id, tx.caller.org_id]), spaces.c.scope != "mine"
    since: datetime | None = await tx.scalar(
        select(spaces.c.transcripts_off_at).where(*either).order_by(spaces.c.scope == "org").limit(1)
    )
    return since


async def note_server_default(runtime: Runtime) -> None:
    """Record the server's default as it starts. Unless that was on before too, this start turns transcripts on."""
    async with runtime.database.connect() as db:
        if runtime.config.transcripts and not await db.scalar(select(catch_up.c.transcripts)):
            await _note_transcripts_off(db, by_default=False)
        await db.execute(update(catch_up).values(transcripts=runtime.config.transcripts))


async def _note_transcripts_off(db: Db, *where: ColumnElement[bool], by_default: bool) -> None:
    """Before a change that may turn them on, date each space in which they are off."""
    of_team = select(teams.c.settings["transcripts"].as_boolean()).where(teams.c.id == spaces.c.id).scalar_subquery()
    of_org = select(orgs.c.settings["transcripts"].as_boolean()).where(orgs.c.id == spaces.c.org_id).scalar_subquery()
    is_off = ~func.coalesce(of_team, of_org, by_default)
    await db.execute(
        update(spaces).where(*where, spaces.c.scope != "mine", is_off).values(transcripts_off_at=func.now())
    )


async def read(ctx: Context, team: str | None = None) -> Settings:
    async with ctx.transaction() as tx:
        return await in_force(tx, await team_named(tx, team) if team else None)


@idempotent
async def change(tx: Tx, team: str | None, asked: SettingsChange) -> Settings:
    most = tx.runtime.config.llm_daily_tokens
    if isinstance(asked.daily_tokens, int) and asked.daily_tokens > most:
        raise Invalid(
            f"The daily token cap cannot be above the server's, which is {most:,}. Ask its operator for more."
        )
    return await apply(tx, team, asked)


async def apply(tx: Tx, team: str | None, asked: SettingsChange) -> Settings:
    changes = msgspec.to_builtins(asked)
    if team and (misplaced := _ORG_ONLY & changes.keys()):
        raise Invalid(f"{', '.join(sorted(misplaced))} is set for the whole org. Leave out ?team=.")
    if not team and not tx.caller.is_admin:
        raise Forbidden("Only the org's admins may change its settings. Ask one of them.")
    table, row_id = (teams, await require_admin(tx, team)) if team else (orgs, tx.caller.org_id)
    if "transcripts" in changes:
        await _note_transcripts_off(tx, spaces.c.org_id == tx.caller.org_id, by_default=tx.runtime.config.transcripts)
    merged = func.jsonb_strip_nulls(table.c.settings.concat(literal(changes, JSONB)))
    await tx.execute(update(table).where(table.c.id == row_id).values(settings=merged))
    tx.audit(AccountEvent.SETTINGS_CHANGED, row_id, team=team, **changes)
    return await in_force(tx, row_id)
