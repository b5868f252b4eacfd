"""From candidates that agree to the lesson that they support."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

import msgspec

from wellworn.signatures import MISSING
from wellworn_app.lessons.mining.candidates import Fix, Names, Prose, Usual, Vote, enough
from wellworn_app.lessons.mining.names import Index, build_index
from wellworn_app.lessons.mining.templates import Template, common
from wellworn_app.lessons.schemas import Kind, Trigger
from wellworn_app.search.terms import terms

C = TypeVar("C", Fix, Usual)

_WHEN = {
    "test": "running tests",
    "lint": "checking the code",
    "format": "formatting the code",
    "build": "building",
    "install": "installing dependencies",
}
_NEGATION = re.compile(r"\b(?:no|not|never|avoid|without|instead|before|after)\b|n't\b", re.IGNORECASE)


class Agreed(msgspec.Struct, frozen=True):
    kind: Kind
    when: str
    text: str
    trigger: Trigger | None = None
    index: Index | None = None


def agree(votes: Sequence[Vote], team: bool) -> Agreed | None:
    """The lesson that one key's votes, newest first, add up to, if they are enough."""
    fresh = [vote for vote in votes if not vote.echo]
    match fresh[0].candidate if fresh else None:
        case Prose() as prose if not team:
            return Agreed("written", prose.when, prose.text)
        case Prose():
            return _prose(fresh)
        case Names() if index := build_index(votes, team):
            usual = sorted(index.names, key=dict(zip(index.names, index.counts, strict=True)).__getitem__, reverse=True)
            return Agreed("names", "starting a task like earlier ones", names_text(usual[:8]), index=index)
        case Fix() if enough(fresh, team):
            return _fix(votes, team)
        case Usual(purpose=purpose) if enough(fresh, team):
            command = _generalised(votes, Usual, lambda usual: usual.command, team)
            when = _WHEN.get(purpose, "working in this project")
            text = f"Use `{command}`." if purpose in _WHEN else f"`{command}` works here."
            return Agreed("command", when, text, Trigger(runs=(command.head,), purpose=purpose))
    return None


def names_text(names: Sequence[str]) -> str:
    return f"They needed {', '.join(names)}."


def contains(longer: Prose, shorter: Prose) -> bool:
    """Two lessons agree when one says all that the other does and little more, with the same negations."""
    long, short = (f"{prose.when} {prose.text}" for prose in (longer, shorter))
    long_terms, short_terms = set(terms(long)), set(terms(short))
    alike = short_terms <= long_terms and len(short_terms) >= 0.6 * len(long_terms)
    return alike and _NEGATION.findall(long.lower()) == _NEGATION.findall(short.lower())


def _prose(votes: Sequence[Vote]) -> Agreed | None:
    said = [(vote.person, vote.candidate) for vote in votes if isinstance(vote.candidate, Prose)]
    for person, prose in said:
        if any(other != person and contains(theirs, prose) for other, theirs in said):
            return Agreed("written", prose.when, prose.text)
    return None


def _fix(votes: Sequence[Vote], team: bool) -> Agreed:
    fixes = [vote.candidate for vote in votes if isinstance(vote.candidate, Fix) and not vote.echo]
    fix = next((fix for fix in fixes if fix.how != "next"), fixes[0])
    commands = [
        _generalised(votes, Fix, lambda each, at=at: each.commands[at], team)  # type: ignore[misc]
        for at in range(len(fix.commands))
    ]
    run = ", then ".join(f"`{command}`" for command in commands)
    cause = fix.cause if all(other.cause == fix.cause for other in fixes) else ""
    remedy = {"first": f"run {run} first and try again", "instead": f"use {run} instead", "next": f"try {run}"}[fix.how]
    certain = cause == MISSING and fix.how == "instead"
    failing = f"If it fails ({cause})," if cause else "If it fails,"
    text = f"{'It was not found here, so' if certain else failing} {remedy}."
    heads = tuple(command.head for command in commands)
    return Agreed("fix", f"running `{fix.failed}`", text, Trigger(heads, fix.signature, fix.how, certain))


def _generalised(votes: Sequence[Vote], kind: type[C], part: Callable[[C], Template], team: bool) -> Template:
    """In a team each person has one voice, however many sessions they ran."""
    by_person: dict[Hashable, list[Template]] = defaultdict(list)
    echoes: list[Template] = []
    for vote in votes:
        if isinstance(vote.candidate, kind):
            (echoes if vote.echo else by_person[vote.person]).append(part(vote.candidate))
    if team:
        return common([common(own) for own in by_person.values()], echoes)
    return common([each for own in by_person.values() for each in own], echoes)
