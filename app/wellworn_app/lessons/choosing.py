"""From the lessons that apply to the advice that is given: at most three, whole, and within the budget."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from uuid import UUID

from wellworn.fence import fence
from wellworn_app import limits
from wellworn_app.lessons.relevance import AT_HAND, Applying
from wellworn_app.lessons.schemas import Advised
from wellworn_app.lessons.shelf import Held
from wellworn_app.lessons.usefulness.policy import MOST_SERVED, Option, rank

_OPENS = re.compile(r"(?:when(?:ever)?|before|after|if|while|on|in|always)\b", re.IGNORECASE)
_SESSION_LINE = 50  # bytes that the session's id takes beside the advice
_HEADING = "Advice from earlier work. Follow it unless the evidence says otherwise."


@dataclass(frozen=True)
class Weighed:
    applying: Applying
    score: float
    passed_over: str | None = None  # why it is not served
    eligible: bool = True  # it could have been, so this session can be compared with those where it was

    @property
    def advised(self) -> Advised:
        lesson, text = self.applying.lesson, self.applying.text
        shown = lesson.id, lesson.when, text, line(lesson, text), lesson.kind, lesson.space.scope
        return Advised(*shown, round(self.score, 3), self.applying.why)


@dataclass
class Choice:
    weighed: list[Weighed] = field(default_factory=list)
    text: str = ""

    @property
    def served(self) -> list[Weighed]:
        return [each for each in self.weighed if not each.passed_over]


def choose(found: Sequence[Applying], threshold: float, max_chars: int, session: str | None, held_out: bool) -> Choice:
    options = list(map(_option, found))
    by_id = {each.lesson.id: each for each in found}
    ranked = rank([option for option in options if option.score >= threshold], session, held_out=held_out)
    choice = Choice()
    lines: list[str] = []
    # A fix says all that the usual command does, and more, so it takes that one's place.
    fixes = {by_id[o.id].lesson.trigger.runs: o for o in reversed(ranked) if by_id[o.id].lesson.trigger.signature}
    ordered = [each for o in ranked for each in (_stand_in(by_id[o.id].lesson, fixes) or o, o)]
    for option in dict.fromkeys(ordered):
        each = by_id.pop(option.id)
        if any(_repeats(each, earlier.applying) for earlier in choice.served):
            choice.weighed.append(Weighed(each, option.score, "another lesson says the same", eligible=False))
        elif len(lines) == MOST_SERVED:
            choice.weighed.append(Weighed(each, option.score, "three others rank higher"))
        elif not _fits([*lines, shown := line(each.lesson, each.text)], max_chars):
            choice.weighed.append(Weighed(each, option.score, "it does not fit"))
        else:
            lines.append(shown)
            choice.weighed.append(Weighed(each, option.score))
    for option in options:
        if option.id in by_id:
            eligible = option.score >= threshold
            because = "it is withheld to measure it" if eligible else "its score is below the threshold"
            choice.weighed.append(Weighed(by_id[option.id], option.score, because, eligible))
    if lines:
        choice.text = _fenced([_HEADING, *lines] if _fits([_HEADING, *lines], max_chars) else lines)
    return choice


def line(lesson: Held, text: str) -> str:
    """One line, so that no lesson can pose as another."""
    return " ".join(f"- {opening(lesson.when)}: {text} ({_attribution(lesson)}, {lesson.seen_at:%Y-%m-%d})".split())


def opening(when: str) -> str:
    """`changing the schema` reads `When changing the schema`; `before a release` needs no such help."""
    when = when.strip().rstrip(".:,")
    return when[0].upper() + when[1:] if _OPENS.match(when) else f"When {when}"


def _attribution(lesson: Held) -> str:
    if lesson.origin:
        return f"from {lesson.origin}"
    if lesson.source == "person" or (lesson.author and lesson.space.scope != "mine"):
        return f"from {lesson.author or 'a former member'}"
    if lesson.space.scope != "mine":
        return f"{lesson.sessions} sessions of {lesson.people} people"
    return f"{lesson.sessions} of your sessions"


def _option(each: Applying) -> Option[UUID]:
    lesson = each.lesson
    urgent, support = lesson.pinned or each.why == AT_HAND, lesson.weight if lesson.source == "mined" else 0
    return Option(lesson.id, each.relevance, lesson.effect, lesson.chances, urgent, support)


def _stand_in(lesson: Held, fixes: dict[tuple[str, ...], Option[UUID]]) -> Option[UUID] | None:
    return fixes.get(lesson.trigger.runs) if lesson.kind == "command" and lesson.trigger.runs else None


def _repeats(later: Applying, earlier: Applying) -> bool:
    if later.names:
        return bool(earlier.names) and len({*later.names} - {*earlier.names}) <= len(later.names) // 3
    same_commands = bool(later.lesson.trigger.runs) and later.lesson.trigger.runs == earlier.lesson.trigger.runs
    return later.text == earlier.text or (same_commands and later.lesson.kind == "command")


def _fenced(lines: Sequence[str]) -> str:
    return fence("\n".join(lines))


def _fits(lines: Sequence[str], max_chars: int) -> bool:
    text = _fenced(lines)
    return len(text) <= max_chars and len(text.encode()) <= limits.CONTEXT_BYTES - _SESSION_LINE
