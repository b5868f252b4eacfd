from datetime import date, datetime
from typing import Annotated, Literal
from uuid import UUID

from msgspec import Meta, Struct

from wellworn_app.access.audit import Event
from wellworn_app.access.caller import Scope

Part = Literal["stands", "changed", "open", "said"]
TITLES: dict[Part, str] = {
    "stands": "Where it stands",
    "changed": "What changed",
    "open": "What is open",
    "said": "Also said",
}


class BriefEvent(Event):
    READ = "brief.read"


class Line(Struct):
    part: Part
    text: str
    date: date
    author: str | None
    scope: Scope
    episode_ids: list[UUID]
    evidence: Annotated[list[str], Meta(description="Keys of the facts and sentences that it rests on.")]
    project: Annotated[str | None, Meta(description="Its project, where the brief draws on more than one.")] = None


class Section(Struct):
    title: str
    lines: list[Line]


class Brief(Struct):
    subject: str
    text: str
    sections: list[Section]
    written_at: Annotated[datetime | None, Meta(description="When a model wrote it; null if it is all extracted.")]
    out_of_date: Annotated[bool, Meta(description="The model's lines predate news, which is added as extracted.")]
