import click

from wellworn.terminal import connect, json_option, project_option, show, team_option


@click.command()
@click.argument("name", nargs=-1, required=True)
@click.option("--refresh", is_flag=True, help="Have the brief written again from its sources.")
@team_option
@project_option
@json_option
def command(name: tuple[str, ...], refresh: bool, team: str | None, project: str | None, as_json: bool) -> None:
    """Show where a service, file, ticket, person or customer stands now.

    Example: wellworn brief OPS-4412
    """
    brief = connect(team=team).brief(" ".join(name), project=project, refresh=refresh)
    show(brief, as_json, brief["text"])
