"""Preparing the requests about a guide, and keeping its lessons equal to what it says."""

import asyncio

from msgspec.structs import replace

from wellworn.redaction import redact
from wellworn_app.accounts import model_use
from wellworn_app.context import Context, Tx
from wellworn_app.errors import Conflict, Unprocessable
from wellworn_app.flows.guides.passages import grounded, split, still_says
from wellworn_app.flows.guides.prompts import PROMPT, GuideReading
from wellworn_app.flows.guides.schemas import Guide, GuideLessons, GuideUpdate, Part, Parts
from wellworn_app.flows.reflection.service import request_of
from wellworn_app.jobs.job import JobFailure, Postpone
from wellworn_app.lessons.evidence import documents
from wellworn_app.lessons.kinds.base import digest
from wellworn_app.lessons.schemas import Document, Documented

_MOST_LESSONS = 20


async def prepare(ctx: Context, guide: Guide) -> Parts:
    parts = _parts(ctx, await asyncio.to_thread(_text, guide))
    return Parts([Part(key, request_of(PROMPT, _material(guide, part))) for key, part in parts.items()])


async def update(ctx: Context, guide: GuideUpdate) -> GuideLessons:
    """Withdraw the lessons whose quotes have changed, and add those of one part."""
    text, found = await asyncio.to_thread(_text, guide), []
    if guide.part:
        if not (part := _parts(ctx, text).get(guide.part)):
            raise Conflict("The guide has no such part. Ask for its requests again.")
        reading = await _reading(ctx, guide, part)
        found = await asyncio.to_thread(lambda: [replace(each, at=guide.at) for each in grounded(reading, part)])

    async def file(tx: Tx) -> GuideLessons:
        await tx.lock(f"guides of {tx.caller.mine.id}")
        earlier = await documents.list_evidence(tx, guide.project, guide.path)
        lessons = await tx.compute(_merged, earlier, found, text, chars=len(text) * len(earlier))
        filed = await documents.replace_evidence(
            tx, Document(origin=guide.path, project=guide.project, lessons=lessons)
        )
        return GuideLessons([each for each, verdict in zip(lessons, filed.lessons, strict=True) if verdict == "kept"])

    return await ctx.run(file)


async def _reading(ctx: Context, guide: GuideUpdate, part: str) -> GuideReading:
    """Parse the client's model reply about a part, or ask the server's model.

    The call is made within the request, because a job would need the guide to be stored.
    """
    if guide.reply is None and not model_use.has_model(ctx.runtime):
        raise Unprocessable("This server has no model. Send the `reply` of one of your own.")
    try:
        if guide.reply is not None:
            return PROMPT.read(guide.reply)
        return await model_use.ask(ctx, PROMPT, _material(guide, part))
    except (JobFailure, Postpone) as failure:
        raise Unprocessable(model_use.PROBLEMS.get(failure.code or "", "The model gave no answer.")) from None


def _merged(earlier: list[Documented], found: list[Documented], text: str) -> list[Documented]:
    """Merge a guide's new lessons with the earlier ones.

    An unchanged passage keeps its lesson, which its person may have confirmed, unless a procedure has grown.
    """

    def is_outgrown(old: Documented) -> bool:
        return old.kind == "written" and any(n.kind == old.kind and old.quote in n.quote != old.quote for n in found)

    kept = [each for each in earlier if still_says(text, each.quote) and not is_outgrown(each)]
    new = [n for n in found if not any(n.kind == k.kind and (n.quote in k.quote or k.quote in n.quote) for k in kept)]
    return [*kept, *new][:_MOST_LESSONS]


def _text(guide: Guide) -> str:
    return redact(guide.text.removeprefix("\ufeff").replace("\r\n", "\n"))


def _parts(ctx: Context, text: str) -> dict[str, str]:
    return {digest(part): part for part in split(text, model_use.room(ctx.runtime))}


def _material(guide: Guide, part: str) -> object:
    return {"path": redact(guide.path), "text": part}
