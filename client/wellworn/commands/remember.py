import io
import sys

import click

from wellworn.errors import WellwornError
from wellworn.projects import normalise
from wellworn.sdk.types import Scope
from wellworn.terminal import connect, json_option, project_option, scope_option, show, team_option

_WHO_SEES = {"mine": "only you can see it", "team": "your team can see it", "org": "your whole org can see it"}


@click.command()
@click.argument("words", nargs=-1)
@scope_option
@team_option
@project_option
@click.option("--tag", "tags", multiple=True, help="A label; may be repeated.")
@click.option("--document", help="A key: the newest text with this key replaces the earlier ones.")
@json_option
def command(
    words: tuple[str, ...],
    scope: Scope | None,
    team: str | None,
    project: str | None,
    tags: tuple[str, ...],
    document: str | None,
    as_json: bool,
) -> None:
    """Keep WORDS, or what is piped in, in the memory. Put -- before words that begin with a dash.

    Example: wellworn remember "Staging deploys need the VPN."
    """
    piped = words == ("-",) or not (words or sys.stdin.isatty())
    text = _piped_text() if piped else " ".join(words)
    if not text.strip():
        raise WellwornError('Say what to remember: wellworn remember "Staging deploys need the VPN."')
    saved = connect(team=team).remember(text, scope=scope, project=project, tags=list(tags) or None, document=document)
    if saved.get("forgotten"):
        raise WellwornError("This text was forgotten under this --document, so it is not kept again. Use another key.")
    where = f" for {normalise(project)}" if project else ""
    show(saved, as_json, f"Remembered {saved['id']}{where}; {_WHO_SEES[saved['scope']]}.")


def _piped_text() -> str:
    try:
        return click.unstyle(io.TextIOWrapper(io.BytesIO(sys.stdin.buffer.read()), "utf-8-sig").read()).rstrip()
    except UnicodeDecodeError as error:
        raise WellwornError(f"The text is not UTF-8 (byte {error.start}): save it as UTF-8 and try again.") from error
