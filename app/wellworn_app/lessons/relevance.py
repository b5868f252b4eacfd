"""Which lessons apply at a moment, and how well. No database and no model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from wellworn.shell import Command, purpose_of
from wellworn_app.lessons.mining.agreement import names_text
from wellworn_app.lessons.mining.names import suggest
from wellworn_app.lessons.schemas import Moment
from wellworn_app.lessons.shelf import Held, Shelf
from wellworn_app.lessons.watching import as_written
from wellworn_app.llm.embed import Vectors
from wellworn_app.search.terms import terms

HALF_LIFE = timedelta(days=45)
AT_HAND = "it fixed this very error"
_NAMES_CHARS = 300
_OPENING_WORDS = 25
_AT_START = {"test": 0.78, "lint": 0.62, "build": 0.62}


@dataclass(frozen=True)
class Situation:
    moment: Moment
    project: str | None
    now: datetime
    question: str = ""
    context: str = ""  # the question and the step, for matching by words
    signature: str | None = None
    failed: Command | None = None
    unchecked: frozenset[str] = frozenset()  # purposes, such as test, not run since the last edit
    max_chars: int = 4000


@dataclass(frozen=True)
class Applying:
    lesson: Held
    relevance: float
    why: str
    names: Sequence[str] = ()

    @property
    def text(self) -> str:
        return names_text(self.names) if self.names else self.lesson.text


def applying(shelves: Sequence[Shelf], situation: Situation, vector: Vectors | None) -> list[Applying]:
    asked = set(terms(situation.context))
    found = list(_by_rule(ruled(shelves, situation.project), situation))
    for shelf in shelves:
        for project in {situation.project, None} & shelf.worded.keys():
            matches = shelf.worded[project].match(asked, vector, situation.moment)
            found += [Applying(shelf.lessons[each.lesson_id], each.relevance, each.why) for each in matches]
    # A person's lesson and the team's may be one and the same. The team's is served, so that it is measured for all.
    once: dict[object, Applying] = {}
    for each in sorted(found, key=lambda each: (each.lesson.space.scope == "mine", -each.relevance)):
        once.setdefault(each.lesson.id if each.names else each.lesson.key, each)
    return list(once.values())


def ruled(shelves: Sequence[Shelf], project: str | None) -> list[Held]:
    """The active fixes, commands, names and pinned lessons. Pausing one copy of a lesson pauses the other."""
    held = [lesson for shelf in shelves for key in {project, None} for lesson in shelf.ruled.get(key, {}).values()]
    paused = {(lesson.key, lesson.project) for lesson in held if lesson.state == "paused" and lesson.kind != "names"}
    return [lesson for lesson in held if lesson.state == "active" and (lesson.key, lesson.project) not in paused]


def strength(lesson: Held, now: datetime) -> float:
    """How many sessions stand behind it, the old ones counting less."""
    return max(1e-9, lesson.weight * float(0.5 ** max(0.0, (now - lesson.seen_at) / HALF_LIFE)))


def leading(rivals: Sequence[Held], now: datetime) -> list[Held]:
    """Of lessons for one error or one purpose: the best supported, and a second if it comes close."""
    support: dict[str, float] = defaultdict(float)
    for lesson in rivals:
        support[lesson.key] = max(support[lesson.key], strength(lesson, now))
    keys = sorted(support, key=support.__getitem__, reverse=True)[:2]
    kept = {key for key in keys if support[key] > 0.6 * support[keys[0]]}
    return sorted((lesson for lesson in rivals if lesson.key in kept), key=lambda lesson: -support[lesson.key])


def _by_rule(lessons: Sequence[Held], situation: Situation) -> Iterator[Applying]:
    rivals: dict[str, list[Held]] = defaultdict(list)
    for lesson in lessons:
        if lesson.pinned and situation.moment == "start" and lesson.kind != "names":
            yield Applying(lesson, 1.0, "it is pinned")
        if lesson.kind == "names":
            yield from _names(lesson, situation)
        elif lesson.kind != "written" and not _just_tried(lesson, situation):
            rivals[lesson.trigger.signature or lesson.trigger.purpose or ""].append(lesson)
    said = set(terms(situation.question))
    usual = max((strength(lesson, situation.now) for lesson in lessons if lesson.kind == "command"), default=1.0)
    for group in rivals.values():
        for lesson in leading(group, situation.now):
            found = _fix(lesson, situation, said) if lesson.kind == "fix" else _command(lesson, situation, usual)
            if found:
                yield Applying(lesson, *found)


def _just_tried(lesson: Held, situation: Situation) -> bool:
    failed, trigger = situation.failed, lesson.trigger
    return bool(failed and trigger.how != "first" and failed.head in trigger.runs and as_written(lesson.text, failed))


def _fix(lesson: Held, situation: Situation, said: set[str]) -> tuple[float, str] | None:
    support = strength(lesson, situation.now)
    confidence = support / (support + 2)
    if lesson.trigger.signature == situation.signature:
        return 0.9 + 0.1 * confidence, AT_HAND
    if not situation.signature and _named(lesson, said):
        return 0.75 + 0.15 * confidence, "its command was named"
    if situation.moment == "start" and lesson.project == situation.project:
        base = 0.75 if lesson.trigger.certain else 0.25 if lesson.trigger.how == "next" else 0.35
        return base + (0.2 if lesson.trigger.certain else 0.4) * confidence, "sessions here have met this error"
    return None


def _command(lesson: Held, situation: Situation, usual: float) -> tuple[float, str] | None:
    purpose = lesson.trigger.purpose or ""
    share = 0.6 + 0.4 * min(1.0, strength(lesson, situation.now) / usual)
    here = lesson.project == situation.project
    asked_for = purpose in map(purpose_of, situation.question.split()[:_OPENING_WORDS])
    if asked_for and not situation.failed and (here or lesson.origin):
        return 0.8 * share, "the task calls for it"
    if here and situation.moment == "start":
        return _AT_START.get(purpose, 0.5) * share, "it is a usual command here"
    if here and purpose in situation.unchecked:
        return 0.65 * share, "it has not been run since the last edit"
    return None


def _names(lesson: Held, situation: Situation) -> Iterator[Applying]:
    if lesson.index and situation.moment == "start" and lesson.project == situation.project:
        # The rest of the budget goes on the fence and the attribution.
        found = suggest(lesson.index, situation.question, min(_NAMES_CHARS, situation.max_chars - 150))
        if found:
            yield Applying(lesson, found.relevance, "like tasks needed these", found.names)


def _named(lesson: Held, said: set[str]) -> bool:
    failing = set(terms(lesson.when)) - {"run"}
    return bool(failing) and failing <= said
