"""Who is asking, and which spaces follow from that."""

from datetime import datetime
from enum import StrEnum
from fnmatch import fnmatchcase
from typing import Literal
from uuid import UUID

from msgspec import Struct

from wellworn_app.db.database import Reach
from wellworn_app.errors import Forbidden, Invalid

Scope = Literal["org", "team", "mine"]
Role = Literal["owner", "admin", "member"]


class Ability(StrEnum):
    """What a credential allows, within what its member may do."""

    READ = "read"
    WRITE = "write"
    RECORD = "record"
    MANAGE = "manage"


class Space(Struct, frozen=True):
    id: UUID
    org_id: UUID
    scope: Scope
    team: str | None = None

    @property
    def columns(self) -> dict[str, UUID]:
        return {"org_id": self.org_id, "space_id": self.id}


class Share(Struct, frozen=True):
    pattern: str
    shared_at: datetime

    def covers(self, project: str, at: datetime | None = None) -> bool:
        return (at is None or self.shared_at <= at) and fnmatchcase(project, self.pattern)


class Team(Struct, frozen=True):
    id: UUID
    name: str
    space: Space
    admin: bool = False
    shares: tuple[Share, ...] = ()
    accepted: bool = True


class Caller(Struct, frozen=True, kw_only=True):
    org_id: UUID
    org: str = ""
    member_id: UUID | None = None
    """None in a job that sees one space, and for the operator."""
    person_id: UUID | None = None
    name: str = ""
    role: Role = "member"
    spaces: tuple[Space, ...] = ()
    teams: tuple[Team, ...] = ()
    """In the order joined."""
    chosen_team: Team | None = None
    abilities: frozenset[Ability] = frozenset(Ability)
    credential_id: UUID | None = None
    credential: str | None = None
    """For the audit log: an app's name, or the kind of credential. A personal key's name is its person's own."""
    fixed_space: Space | None = None
    """The one space that a service key names, or that a job works in."""
    agent: str | None = None

    @classmethod
    def within(cls, space: Space) -> "Caller":
        return cls(org_id=space.org_id, spaces=(space,), fixed_space=space)

    @property
    def is_admin(self) -> bool:
        return self.role != "member"

    @property
    def is_service(self) -> bool:
        return self.member_id is not None and self.person_id is None

    @property
    def mine(self) -> Space:
        """The member's own space. A service has one too, for its traces."""
        return next(space for space in self.spaces if space.scope == "mine")

    @property
    def reach(self) -> Reach:
        may_write = bool(self.abilities & {Ability.WRITE, Ability.RECORD})
        writable = [space.id for space in self.spaces if may_write or space.scope == "mine"]
        return Reach(self.org_id, [space.id for space in self.spaces], writable)

    def space(self, space_id: UUID) -> Space:
        """The space of a row that the caller has read."""
        return next(space for space in self.spaces if space.id == space_id)

    def readable(self, scope: Scope | None = None, project: str | None = None) -> list[Space]:
        """The spaces that a read with this scope and project covers."""
        if scope == "team" and not self.fixed_space:
            return [self._team(project).space]
        chosen = self.chosen_team
        return [
            space
            for space in self.spaces
            if scope in (None, space.scope) and (space.scope != "team" or not chosen or space == chosen.space)
        ]

    def writable(self, scope: Scope | None, project: str | None = None, captured_at: datetime | None = None) -> Space:
        """Choose a write's space: private, unless it names a scope or exactly one team had shared its project."""
        if fixed := self.fixed_space:
            if scope not in (None, fixed.scope):
                raise Forbidden(f"This key writes only to scope {fixed.scope!r}. Leave out the scope.")
            return fixed
        if scope == "team":
            return self._team(project).space
        if scope == "org":
            return next(space for space in self.spaces if space.scope == "org")
        sharing = [] if scope else self.teams_sharing(project, captured_at)
        return sharing[0].space if len(sharing) == 1 else self.mine

    def teams_sharing(self, project: str | None, at: datetime | None = None) -> list[Team]:
        teams = [self.chosen_team] if self.chosen_team else self.teams
        return [team for team in teams if project and any(share.covers(project, at) for share in team.shares)]

    def governs(self, space_id: UUID) -> bool:
        """Whether the caller may change what others wrote in a space that it can read."""
        if self.member_id is None or self.space(space_id).scope == "mine":
            return True
        return self.is_admin or any(team.admin and team.space.id == space_id for team in self.teams)

    def _team(self, project: str | None) -> Team:
        if self.chosen_team:
            return self.chosen_team
        if not self.teams:
            raise Invalid("You are in no team. Ask an admin to add you to one, or use scope 'mine' or 'org'.")
        return (self.teams_sharing(project) or self.teams)[0]
