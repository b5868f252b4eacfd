from typing import Annotated
from uuid import UUID

from msgspec import Meta
from msgspec.structs import asdict

from wellworn_app.access.caller import Scope
from wellworn_app.access.policy import Policy
from wellworn_app.context import Context
from wellworn_app.errors import Invalid
from wellworn_app.facts import service
from wellworn_app.facts.schemas import ProposedFact
from wellworn_app.flows import sessions
from wellworn_app.lessons.advice import service as advice
from wellworn_app.lessons.evidence import proposals
from wellworn_app.lessons.schemas import AdviceQuery, AskedStep, Moment, Proposal, Recorded, Recording
from wellworn_app.limits import Input
from wellworn_app.mcp.tool import Project, tool
from wellworn_app.sessions.schemas import Reward, Step


class StartSessionArgs(Input):
    task: str | None = None
    project: Project | None = None
    scope: Annotated[Scope, Meta(description="Leave out unless the person asks.")] | None = None


class AdviceArgs(Input):
    question: str | None = None
    session_id: UUID | None = None
    project: Project | None = None
    moment: Moment | None = None
    step: Annotated[AskedStep, Meta(description="The call just made; `args` is the command.")] | None = None


class RecordLessonArgs(Recorded):
    session_id: Annotated[UUID, Meta(description="Give it if you have one.")] | None = None


class EndSessionArgs(Input):
    session_id: UUID
    outcome: str | None = None
    reward: Annotated[Reward, Meta(description="Only if the person said how it went.")] | None = None
    reason: str | None = None
    steps: Annotated[
        list[AskedStep], Meta(description="Commands that failed and those that worked, in order; none if hooks record.")
    ] = []
    lessons: Annotated[
        list[Proposal], Meta(max_length=sessions.MOST_PROPOSALS, description="What you found out that will hold again.")
    ] = []
    facts: Annotated[
        list[ProposedFact], Meta(max_length=service.MOST_PROPOSALS, description="How the project is now. No plans.")
    ] = []


@tool("Start a session", Policy.RECORD)
async def start_session(ctx: Context, args: StartSessionArgs) -> str:
    """Call when you begin a task, unless your context already has a Wellworn session id. Answers that id, advice
    from earlier work, and memories about the task."""
    opening = sessions.Opening(args.task, args.project or ctx.project, args.scope or ctx.scope, "mcp", max_chars=3000)
    return (await sessions.start(ctx, opening)).text


@tool("Get advice", Policy.READ)
async def get_advice(ctx: Context, args: AdviceArgs) -> str:
    """What worked before, and the rules that apply. Call with the `step` when a command fails, with moment `before`
    ahead of a commit or push, or with a `question` when unsure."""
    project = args.project or (None if args.session_id else ctx.project)
    given = await advice.advise(ctx, AdviceQuery(args.question, args.session_id, project, args.moment, args.step))
    return given.text or "No advice applies."


@tool("Record a lesson", Policy.RECORD)
async def record_lesson(ctx: Context, args: RecordLessonArgs) -> str:
    """Call when the person corrects you, says how things are done or decides something, or when you find a root cause,
    a dead end or a trap. Only what will hold for later tasks, and that the code does not show."""
    fields = asdict(args)
    if not (session_id := fields.pop("session_id")):
        raise Invalid("Give `session_id`: the one in your context, or the one that start_session answers.")
    kept = await proposals.record(ctx, session_id, Recording(**fields))
    return f"Recorded as {kept.id}." + " It waits for the person's review." * (kept.state == "review")


@tool("End a session", Policy.RECORD)
async def end_session(ctx: Context, args: EndSessionArgs) -> str:
    """Call when the task is over, so that later sessions learn from it."""
    steps = [
        Step(0, "tool", None, each.tool, each.args, each.result, each.ok, paths=tuple(each.paths))
        for each in args.steps
    ]
    closing = sessions.Closing(args.outcome, args.reward, args.reason, lessons=args.lessons, facts=args.facts)
    ended = await sessions.end(ctx, args.session_id, closing, steps)
    notes = [f"Lesson {n} was not kept: {why}." for n, why in enumerate(ended.lessons, 1) if why != "kept"]
    notes += [f"Fact {n} was not kept: {why}." for n, why in enumerate(ended.facts, 1) if why != "kept"]
    return " ".join([f"Ended session {ended.id}.", *notes])
