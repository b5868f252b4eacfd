from wellworn.fence import fence
from wellworn_app.access.policy import Policy
from wellworn_app.briefs import service
from wellworn_app.context import Context
from wellworn_app.limits import Input, Label
from wellworn_app.mcp.tool import Project, tool


class BriefArgs(Input):
    subject: Label
    project: Project | None = None


@tool("Brief", Policy.READ)
async def get_brief(ctx: Context, args: BriefArgs) -> str:
    """Where a service, file, ticket, person or customer stands now, what changed and what is open, with citations."""
    return fence((await service.get(ctx, args.subject, project=args.project or ctx.project)).text)
