"""Which of a person's teams share a project."""

from fnmatch import fnmatchcase
from typing import Any


def teams_sharing(teams: list[dict[str, Any]], project: str | None) -> list[str]:
    """`teams` are as `/v1/me` gives them. What is captured goes to a team only when exactly one shares it."""
    return [team["name"] for team in teams if project and any(fnmatchcase(project, p) for p in team["projects"])]
