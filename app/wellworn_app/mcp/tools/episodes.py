from typing import Annotated
from uuid import UUID

from msgspec import Meta

from wellworn_app.access.caller import Scope
from wellworn_app.access.policy import Policy
from wellworn_app.context import Context
from wellworn_app.episodes import queries
from wellworn_app.episodes.schemas import NewEpisode
from wellworn_app.errors import Invalid, NotFound
from wellworn_app.flows.forget import forget_episode, forget_episodes
from wellworn_app.flows.remember import remember
from wellworn_app.limits import Input
from wellworn_app.mcp import texts
from wellworn_app.mcp.tool import Project, tool


class RememberArgs(Input):
    text: str
    scope: Annotated[Scope, Meta(description="Leave out unless the person asks to share it.")] | None = None
    project: Project | None = None


class GetEpisodeArgs(Input):
    id: Annotated[str, Meta(description="An id, or `transcripts` to list your own.")]
    offset: Annotated[int, Meta(ge=0)] = 0


class ForgetArgs(Input):
    id: UUID


@tool("Remember", Policy.WRITE)
async def remember_memory(ctx: Context, args: RememberArgs) -> str:
    """Keep a decision, convention or finding for later sessions. Write it so that it stands alone."""
    (ref,) = await remember(ctx, [NewEpisode(args.text, args.scope or ctx.scope, args.project or ctx.project)])
    return f"Remembered as {ref.id} in scope {ref.scope}."


@tool("Read a memory", Policy.READ)
async def get_episode(ctx: Context, args: GetEpisodeArgs) -> str:
    """Read the whole text of a memory that a search cited, or list and read your transcripts."""
    if args.id == "transcripts":
        return await texts.transcript_list(ctx)
    try:
        wanted = UUID(args.id)
    except ValueError:
        raise Invalid("Give an id that a search cited, or `transcripts`.") from None
    try:
        episode = await queries.get(ctx, wanted)
    except NotFound:
        if text := await texts.transcript_page(ctx, wanted, args.offset):
            return text
        raise
    return texts.episode_page(episode, args.offset)


@tool("Forget", Policy.WRITE, destructive=True)
async def forget_memory(ctx: Context, args: ForgetArgs) -> str:
    """Delete a memory and all that was derived from it, for good. Only when the person asks."""
    try:
        gone = await forget_episodes(ctx, [args.id], with_copies=True)
    except NotFound:
        await forget_episode(ctx, args.id)  # The id may be of a part of a transcript.
        return f"Forgot {args.id}."
    told = f"Forgot {args.id}. Removed: {', '.join(f'{count} {kind}' for kind, count in gone.removed.items())}."
    if gone.copies:
        told += f" Its copies went too: {', '.join(map(str, gone.copies[:20]))}."
    if gone.repeated_by:
        told += f" These still say it: {', '.join(map(str, gone.repeated_by[:20]))}."
    return told
