"""Writes the reference pages and the Python SDK's types from the code: `make docs`."""

import inspect
from pathlib import Path
from typing import get_args

import click
import msgspec

from scripts import route_reference, sdk_types
from wellworn.main import root
from wellworn_app.config import Config

NOTICE = "<!-- Written by `make docs` from the code. Edit the code. -->"
SERVER = """\
Nothing needs setting for `wellworn serve --local`. To change something, set its variable before the start:

```sh
WELLWORN_LLM_URL=http://localhost:11434/v1 WELLWORN_LLM_MODEL=qwen3 wellworn serve --local
```

`serve`, `worker` and `operator` read these variables, so give them all the same. A value that is not valid stops the
start. See also [a team server](self-hosting.md) and [a database's address](hosted-postgresql.md#addresses-and-tls)."""
CLIENT = """\
The commands, the hooks and the SDK read `settings.json` under `WELLWORN_HOME`, which only you can read. Variables
override it, but agents do not reliably pass their environment to hooks, so prefer the file. `wellworn login` writes the
first three keys.

| Key | Variable | Default | Meaning |
|---|---|---|---|
| `server` | `WELLWORN_URL` | the address that `serve --local` recorded | The server. Clients never guess a port. |
| `servers.URL.org` | `WELLWORN_ORG` | | The org, for a sign-in that has several. |
| `servers.URL.token` | `WELLWORN_TOKEN` | | A key. A saved token goes only to the server that issued it. |
| `scope` | `WELLWORN_SCOPE` | | `mine`, `team` or `org`, for writes that name none. |
| `capture` | `WELLWORN_CAPTURE` | `true` | Whether the hooks record. Advice comes either way. |
| `projects.NAME.capture` | | `true` | The same for one project. |
| `recall` | `WELLWORN_RECALL` | `first` | Memories come with a task's `first` prompt, `every` one, or are `off`. |
| `checks` | `WELLWORN_CHECKS` | `true` | Whether the hooks check rules. They are told either way. |
| `checks_off` | | | A list of the ids of lessons whose checks are off. |
| `starter` | `WELLWORN_STARTER` | `true` | Whether the hooks send your instruction files as starter memory. |

A switch also takes `on` and `off`.
"""


def configuration():
    rows = []
    for field in msgspec.structs.fields(Config):
        default = str(field.default).lower() if isinstance(field.default, bool) else field.default
        shown = f"`{default}`" if default != "" else ""
        rows.append(f"| `WELLWORN_{field.name.upper()}` | {shown} | {get_args(field.type)[-1].description} |")
    table = "\n".join(["| Variable | Default | Meaning |", "|---|---|---|", *rows])
    return f"# Configuration\n\n{NOTICE}\n\n## The server\n\n{SERVER}\n\n{table}\n\n## The client\n\n{CLIENT}"


def sections(command, name, parent=None):
    context = click.Context(command, info_name=name, parent=parent, terminal_width=110, help_option_names=[])
    if not isinstance(command, click.Group):
        yield f"## {context.command_path}\n\n```text\n{inspect.cleandoc(command.get_help(context))}\n```\n"
        return
    for child in command.list_commands(context):
        if not (found := command.get_command(context, child)).hidden:
            yield from sections(found, child, context)


def commands():
    about = "The client alone has every command but `demo`, `operator`, `serve` and `worker`."
    return "\n".join([f"# Commands\n\n{NOTICE}\n\n{about}\n", *sections(root("wellworn_cli.commands"), "wellworn")])


def routes():
    return f"# HTTP routes\n\n{NOTICE}\n\n{route_reference.page()}"


PAGES = {"configuration.md": configuration, "commands.md": commands, "routes.md": routes}

if __name__ == "__main__":
    sdk_types.PATH.write_text(sdk_types.source(), encoding="utf-8")
    for page, text in PAGES.items():
        (Path(__file__).parents[1] / "docs" / page).write_text(text(), encoding="utf-8")
