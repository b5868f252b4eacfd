"""Which of a person's teams share a project."""

from fnmatch import fnmatchcase

from wellworn.sdk.types import MyTeam


def teams_sharing(teams: list[MyTeam], project: str | None) -> list[str]:
    """The names of the `teams`, as `/v1/me` gives them, that share a project.

    It goes to a team only if there is one.
    """
    return [team["name"] for team in teams if project and any(fnmatchcase(project, p) for p in team["projects"])]
