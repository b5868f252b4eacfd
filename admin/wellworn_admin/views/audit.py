"""The audit log."""

from datetime import date

from litestar import get
from litestar.response import Stream
from msgspec import Struct

from wellworn_admin import forms
from wellworn_admin.page import Html, PageRequest
from wellworn_admin.renderer import HEADERS
from wellworn_app.access.audit import Event
from wellworn_app.access.policy import Policy
from wellworn_app.accounts import audit_log, keys, members, teams


class Filters(Struct):
    event: str | None = None
    member: str | None = None
    since: date | None = None
    until: date | None = None
    reads: bool = False
    cursor: int | None = None

    def wanted(self) -> audit_log.AuditFilter:
        period = forms.period(self.since, self.until)
        return audit_log.AuditFilter(self.event, self.member, *period, reads=self.reads or bool(self.event))


@get("/audit", policy=Policy.ADMIN)
async def show(request: PageRequest) -> Html:
    filters = request.query(Filters)
    current, removed = await members.list_members(request.ctx), await members.list_removed(request.ctx)
    people = {str(each.id): each.email for each in current} | {str(each.id): each.email for each in removed}
    names = {str(team.id): team.name for team in await teams.list_teams(request.ctx)}
    names |= {str(key.id): key.name for key in await keys.list_keys(request.ctx)}
    return await request.page(
        "audit",
        filters=filters,
        rows=await audit_log.read(request.ctx, filters.wanted(), filters.cursor, 50),
        events=sorted({event.value for feature in Event.__subclasses__() for event in feature}),
        members=sorted(people.values()),
        names=names | people,
    )


@get("/audit/export", policy=Policy.ADMIN)
async def export(request: PageRequest) -> Stream:
    rows = audit_log.export(request.ctx, request.query(Filters).wanted())
    download = {"Content-Disposition": 'attachment; filename="wellworn-audit.jsonl"'}
    return Stream(rows, media_type="application/jsonl", headers=HEADERS | download)
