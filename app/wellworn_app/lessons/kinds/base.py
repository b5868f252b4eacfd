"""What a kind of lesson decides: how it is mined, agreed, triggered and tried. Nothing else branches on a kind."""

import hashlib
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from wellworn_app.lessons.triggers import Check, Trigger
from wellworn_app.sessions.analysis import Analysis
from wellworn_app.sessions.schemas import Step

P = TypeVar("P", bound=Struct)
Source = Literal["mined", "agent", "model", "person", "document"]


class Statement(Struct, frozen=True, omit_defaults=True):
    """A lesson in somebody's words: a person's, an agent's or a model's. It is also what evidence adds up to."""

    text: str
    when: str = ""
    """The situation, in words that open the served line: `running tests`. By default they follow from `on`."""
    on: Trigger | None = None
    check: Check | None = None
    start: bool = False
    """Due at the start too. A lesson with no trigger always is."""
    group: str = ""
    """Of lessons in one group, only the best that is due is served."""
    habit: bool = False
    """It was asked for again and again, but nobody said that it holds every time."""
    quote: str = ""
    """The words that it rests on. Only their person ever sees them."""
    paths: tuple[str, ...] = ()
    commit: str | None = None
    everywhere: bool = False
    """It is not about one project, so it follows its person to the others."""


@dataclass(frozen=True)
class Found(Generic[P]):
    """One candidate lesson that a kind has mined, with the step that shows it."""

    payload: P
    step: Step
    """The step that completed it. Only what the new turns completed is kept."""
    former_keys: Sequence[str] = ()
    """Keys that store format 0001 may have filed it under, so that what was forgotten or paused there stays so."""


@dataclass(frozen=True)
class Vote(Generic[P]):
    """One session's or one document's evidence for a lesson."""

    payload: P
    person: Hashable
    source: Source = "mined"
    echo: bool = False
    """The session had been given this very lesson. It shows that the lesson is in use, and vouches for no word."""


@dataclass(frozen=True)
class Grounds:
    """The session in which an agent or a model proposes a lesson."""

    analysis: Analysis
    own_words: Sequence[str]
    told: Sequence[str]
    """The advice that the session was given."""
    read_outside: bool
    """It has seen text from beyond the repository, or private memory that the lesson resembles."""


class Kind(Generic[P]):
    name: ClassVar[str]
    payload: type[P]
    """What one piece of evidence holds. It is stored, so a field is only ever added, with a default."""
    budget: ClassVar[int]
    """How many bytes lessons of this kind may take at one moment."""
    from_people: ClassVar[bool] = False
    """People give it. It is then never withheld or paused to measure it, and saying it again is new evidence."""
    witnesses: ClassVar[int] = 2
    """How many people's evidence a team needs before it has the lesson unasked."""

    def mine(self, analysis: Analysis) -> Iterable[Found[P]]:
        """Find the lessons that the new turns show, with no model."""
        return ()

    def stated(self, statement: Statement) -> P | None:
        """The payload of a lesson that somebody put into words. None for a kind that is only mined."""
        return None

    def for_team(self, payload: P, grounds: Grounds) -> P | None:
        """The part of an agent's or a model's proposal that counts as evidence in a team, or None."""
        return payload

    def key(self, payload: P) -> str:
        """The lesson's identity: evidence with the same key is for the same lesson."""
        raise NotImplementedError

    def follows(self, payload: P, advice: str) -> bool:
        """Whether the session only did what this `advice` told it to, so that it is no fresh evidence."""
        return False

    def is_tentative(self, payload: P) -> bool:
        """Whether this evidence gives way to what its session has shown for the same lesson already."""
        return False

    def cues(self, payload: P) -> set[str]:
        """Index terms, for a kind whose wording varies: only payloads that share one are passed to `same`."""
        return set()

    def stances(self, payload: P) -> set[tuple[frozenset[str], bool]]:
        """The things that a payload is for (True) and against.

        Only payloads on opposite sides of one go to `contradicts`.
        """
        return set()

    def same(self, new: P, earlier: P) -> bool:
        """Whether the new evidence belongs under the earlier one's key."""
        return False

    def contradicts(self, new: P, earlier: P) -> bool:
        """Whether the new lesson replaces the earlier one."""
        return False

    def agree(self, votes: Sequence[Vote[P]], shared: bool) -> Statement | None:
        """The lesson that one key's votes, newest first, add up to, or None while they are not enough.

        At least one is no echo. For a `shared` space they come from `witnesses` people or more, and the lesson must
        hold nothing that fewer of them had.
        """
        raise NotImplementedError

    def served(self, lesson: Statement) -> Statement:
        """Add the triggers that the kind implies to a lesson."""
        return lesson if lesson.on else replace(lesson, start=True)

    def tried(self, lesson: Statement, analysis: Analysis) -> bool | None:
        """Whether the lesson held when the new turns put it to the test. None if they did not."""
        return None


def digest(*parts: str) -> str:
    return hashlib.blake2b("\n".join(parts).encode(), digest_size=12).hexdigest()
