from uuid import UUID

from litestar import delete, get, put
from litestar.params import FromPath, JSONBody

from wellworn_app.access.policy import Policy
from wellworn_app.api.guard import Ctx
from wellworn_app.flows.forget import Forgotten
from wellworn_app.sessions import transcripts
from wellworn_app.sessions.transcripts import PartText, Transcript, WholePart

_PART = "/v1/sessions/{session_id:uuid}/transcript/{part:int}"


@get("/v1/sessions/{session_id:uuid}/transcript", policy=Policy.MEMBER)
async def list_transcript_parts(ctx: Ctx, session_id: FromPath[UUID]) -> Transcript:
    """Whether this session's transcript is kept, and its parts without their text."""
    return await transcripts.overview(ctx, session_id)


@put(_PART, policy=Policy.RECORD)
async def put_transcript_part(
    ctx: Ctx, session_id: FromPath[UUID], part: FromPath[int], data: JSONBody[PartText]
) -> WholePart:
    """Keep a part, in place of its earlier text. 403 where transcripts are off, 410 if the part was forgotten."""
    return await transcripts.store(ctx, session_id, part, data.text)


@get(_PART, policy=Policy.READ)
async def get_transcript_part(ctx: Ctx, session_id: FromPath[UUID], part: FromPath[int]) -> WholePart:
    """A part of one of your own transcripts."""
    return await transcripts.read(ctx, transcripts.numbered(session_id, part))


@delete(_PART, policy=Policy.RECORD, status_code=200)
async def forget_transcript_part(ctx: Ctx, session_id: FromPath[UUID], part: FromPath[int]) -> Forgotten:
    """Forget a part. It is never stored again."""
    return Forgotten(await transcripts.forget(ctx, session_id, part), {"transcript_parts": 1})
