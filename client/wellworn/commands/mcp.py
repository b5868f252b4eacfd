import os
import sys

import click

from wellworn.bridge import Bridge, project_header
from wellworn.projects import normalise, project_of


@click.command()
@click.option("--url", help="The server.  [default: the one in the settings]")
@click.option("--project", help="A git remote or a name; '' for none.  [default: this folder's repository]")
@click.option("--amp", is_flag=True, help="Serve the AMP memory-cell tools instead, as AMP_MCP_AGENT_ID.")
def command(url: str | None, project: str | None, amp: bool) -> None:
    """Serve the memory's MCP tools on stdin and stdout.

    Example: claude mcp add wellworn -- wellworn mcp
    """
    if amp:
        agent = os.environ.get("AMP_MCP_AGENT_ID")
        path, headers = "/amp/mcp", {"X-AMP-Agent-ID": agent} if agent else {}
    else:
        # An agent may start its servers in a folder of its own, and name the user's here.
        folder = os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd()
        path, headers = "/mcp", project_header(project_of(folder) if project is None else normalise(project))
    Bridge(sys.stdout.buffer, path, headers, url).run(sys.stdin.buffer)
