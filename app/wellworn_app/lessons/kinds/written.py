"""Free words for a situation: a person's, a pack's or an agent's."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from wellworn_app.lessons.commands import tried
from wellworn_app.lessons.kinds.base import Kind, Statement, Vote, digest
from wellworn_app.lessons.triggers import Trigger
from wellworn_app.search.terms import terms
from wellworn_app.sessions.analysis import Analysis

# Words that fit any task. A `when` that has no others applies to every task.
GENERAL = frozenset(
    terms(
        "always any every time anything something new start begin work working task session project repository repo "
        "codebase code add change edit modify update write make create run use touch need want try doing file one"
    )
)
_NEGATION = re.compile(r"\b(?:no|not|never|avoid|without|instead|before|after)\b|n't\b")


class Written(Kind[Statement]):
    name = "written"
    payload = Statement
    budget = 1200

    def stated(self, statement: Statement) -> Statement:
        return statement

    def key(self, payload: Statement) -> str:
        """A digest of the words, whatever their case and punctuation."""
        return digest("prose", *re.findall(r"\w+", payload.text.lower()))

    def cues(self, payload: Statement) -> set[str]:
        return set(terms(payload.text))

    def same(self, new: Statement, earlier: Statement) -> bool:
        return _contains(new, earlier) or _contains(earlier, new)

    def agree(self, votes: Sequence[Vote[Statement]], shared: bool) -> Statement | None:
        """Take the newest wording or, for a team, the shorter of two people's wordings that say the same."""
        fresh = [vote for vote in votes if not vote.echo]
        for vote in fresh:
            others = (other.payload for other in fresh if other.person != vote.person)
            if not shared:
                return vote.payload
            if any(_contains(theirs, vote.payload) for theirs in others):
                return Statement(vote.payload.text, vote.payload.when)
        return None

    def served(self, lesson: Statement) -> Statement:
        if lesson.on:
            return lesson
        if GENERAL.issuperset(terms(lesson.when)):
            return replace(lesson, start=True)
        return replace(lesson, on=Trigger(prompt=lesson.when))

    def tried(self, lesson: Statement, analysis: Analysis) -> bool | None:
        return tried(lesson.text, analysis)


def _contains(longer: Statement, shorter: Statement) -> bool:
    """Whether one says all that the other does and little more, with the same negations."""
    long, short = (f"{each.when} {each.text}".lower() for each in (longer, shorter))
    long_terms, short_terms = set(terms(long)), set(terms(short))
    alike = short_terms <= long_terms and len(short_terms) >= 0.6 * len(long_terms)
    return alike and _NEGATION.findall(long) == _NEGATION.findall(short)


KIND = Written()
