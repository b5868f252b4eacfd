"""Every route and tool declares who may call it. The server does not start with one that declares nothing."""

from enum import Enum

from wellworn_app.access.caller import Ability, Caller
from wellworn_app.errors import Forbidden, LacksAbility


class Policy(Enum):
    PUBLIC = "public"
    """No caller: open to all, or the route signs its visitor in by its own means."""
    MEMBER = "member"
    """Any valid credential."""
    READ = "read"
    WRITE = "write"
    RECORD = "record"
    MANAGE = "manage"
    """A person's own keys and what they are an admin of; the feature checks which."""
    ADMIN = "admin"
    """The org's admins and owners."""

    def enforce(self, caller: Caller) -> None:
        if self in (Policy.PUBLIC, Policy.MEMBER):
            return
        needed = Ability.MANAGE if self is Policy.ADMIN else Ability(self.value)
        if needed not in caller.abilities:
            raise LacksAbility(needed.value)
        if self is Policy.ADMIN and not caller.is_admin:
            raise Forbidden("Only the org's admins may do this. Ask one of them.")
