"""What one session shows. Candidates with the same key agree, and enough of them make a lesson."""

import hashlib
import re
from collections.abc import Collection, Hashable
from typing import Literal

import msgspec

from wellworn.shell import purpose_of
from wellworn_app.lessons.mining.templates import Template

# first: run these and try again. instead: run this one. next: it merely worked right afterwards.
How = Literal["first", "instead", "next"]


class Fix(msgspec.Struct, frozen=True, tag="fix"):
    signature: str
    failed: str  # the head of the command that failed
    cause: str
    how: How
    commands: tuple[Template, ...]
    change: str = ""  # the flag, variable or launcher that was added, when the command is otherwise the same

    @property
    def key(self) -> str:
        how = "first" if self.how == "first" else "instead"
        return digest("fix", self.signature, how, self.change, *map(self._action, self.commands))

    def _action(self, command: Template) -> str:
        """`npm ci` says what it does; `cp` and `export` need their operand."""
        if self.how == "instead" or " " in command.head or "/" in command.head or purpose_of(command.head):
            return command.head
        operand = next((word for word in command.rest if not word.startswith("-")), "")
        return f"{command.head} {operand.partition('=')[0]}"


class Usual(msgspec.Struct, frozen=True, tag="command"):
    purpose: str
    command: Template

    @property
    def key(self) -> str:
        return digest("command", self.command.head)


class Names(msgspec.Struct, frozen=True, tag="names"):
    terms: tuple[int, ...]  # of the task, hashed: a prompt's words stay in its sealed trace
    files: tuple[str, ...]
    names: tuple[str, ...]
    served: tuple[str, ...] = ()  # those files and names that our advice had given

    @property
    def key(self) -> str:
        return digest("names")


class Prose(msgspec.Struct, frozen=True, tag="prose"):
    """A lesson in a model's words: the agent's own, or the server's."""

    when: str
    text: str
    key: str


Candidate = Fix | Usual | Names | Prose


class Vote(msgspec.Struct, frozen=True):
    candidate: Candidate
    person: Hashable
    good: bool = False  # its person rated the session good
    echo: bool = False  # the session had been given this very lesson, so it is no new evidence


def enough(votes: Collection[Vote], team: bool) -> bool:
    """A team needs two people. A person needs two sessions, or one that they rated good."""
    if team:
        return len({vote.person for vote in votes}) >= 2
    return len(votes) >= 2 or any(vote.good for vote in votes)


def prose_key(text: str) -> str:
    """The same whatever the letter case and punctuation."""
    return digest("prose", *re.findall(r"\w+", text.lower()))


def digest(*parts: str) -> str:
    return hashlib.blake2b("\n".join(parts).encode(), digest_size=12).hexdigest()
