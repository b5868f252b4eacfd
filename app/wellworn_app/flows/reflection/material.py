"""Condenses a session for a model to read. Pure functions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from wellworn.advice.words import content_words
from wellworn.trace.errors import cause_line, error_line
from wellworn.trace.own_words import own_words, unwrapped
from wellworn_app.lessons.models import LessonRow
from wellworn_app.sessions.analysis import Analysis, Run
from wellworn_app.sessions.digest import in_repository, shortened

Json = dict[str, Any]

# In characters. What the person said may take all of a model's room; the rest only fills up to the usual size.
_USUAL, _FOR_KNOWN = 4200, 1100
_LONGEST_WORDS, _LONGEST_ANSWER, _LONGEST_CALL = 900, 900, 110
_FEWEST_WORDS, _SHORTEST_ANSWER, _SHORTEST_REPORT = 3, 30, 400


@dataclass
class _Turn:
    said: str = ""
    given: str = ""
    """What a program wrote or the person pasted, which sets the scene and makes no rule."""
    answer: str = ""
    edited: list[str] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)


def turns_of(analysis: Analysis, room: int) -> list[Json]:
    """Condense the new turns to `room` characters. Empty if there is nothing to learn from them."""
    turns = _split(analysis)
    if not any(map(_may_teach, turns)):
        return []
    for detail in (1.0, 0.7, 0.5, 0.35, 0.2):
        shown = [each for turn in turns if (each := _shown(turn, detail, is_last=turn is turns[-1]))]
        if _size(shown) <= min(room, _USUAL + _size([each.get("person") for each in shown]) // 2):
            return shown
    # A very long session keeps its person's words, the newest first if even they are too many.
    bare = [{"person": _ends(turn.said, _LONGEST_WORDS // 3)} for turn in turns[:-1] if turn.said]
    return _within(room, reversed([*bare, shown[-1]]))[::-1]


def nearest(lessons: Iterable[LessonRow], turns: Sequence[Json], room: int) -> list[LessonRow]:
    """The lessons that these turns are likeliest to confirm or overturn."""
    said = content_words(" ".join(turn.get("person", "") for turn in turns))
    seen = content_words(msgspec.json.encode(turns).decode())

    def likeness(lesson: LessonRow) -> float:
        words = content_words(lesson.text)
        return (2 * len(words & said) + len(words & seen)) / (len(words) + 3)

    ranked = sorted((each for each in lessons if likeness(each) >= 0.25), key=likeness, reverse=True)
    return ranked[: len(_within(min(room, _FOR_KNOWN), map(known, ranked)))]


def known(lesson: LessonRow) -> str:
    return f"{lesson.kind}: {shortened(lesson.text, 130)}"


def _split(analysis: Analysis) -> list[_Turn]:
    turns, runs = [_Turn()], dict[int, list[Run]]()
    for run in analysis.runs:
        runs.setdefault(run.step.seq, []).append(run)
    for step in (step for step in analysis.steps if step.seq >= analysis.first_seq):
        if step.kind == "prompt" and not step.agent:
            whole = unwrapped(step.text or "")
            # What a program says later, such as that a subagent is done, begins nothing new.
            if (said := "" if step.via == "program" else own_words(whole)) or len(turns) == 1:
                turns.append(_Turn(said, "" if said else whole))
        elif step.kind == "answer" and not step.agent:
            is_aside = len(step.text or "") < _SHORTEST_ANSWER < len(turns[-1].answer)
            turns[-1].answer = turns[-1].answer if is_aside else step.text or ""
        elif step.action == "edit" and step.ok is not False:
            turns[-1].edited += filter(in_repository, step.paths)
        turns[-1].runs += [run for run in runs.get(step.seq, ()) if run.command.role == "work" and not run.scratch]
    return turns


def _may_teach(turn: _Turn) -> bool:
    has_failed = any(run.error for run in turn.runs)
    return has_failed or len(content_words(turn.said)) >= _FEWEST_WORDS or len(turn.answer) >= _SHORTEST_REPORT


def _shown(turn: _Turn, detail: float, *, is_last: bool) -> Json:
    def some(items: Iterable[Any], most: int) -> list[Any]:
        return list(dict.fromkeys(items))[: int(most * detail)]

    checks = [run for run in turn.runs if run.command.purpose and run.state != "unknown"]
    parts = {
        "person": _ends(turn.said, int(_LONGEST_WORDS * max(detail, 0.5))),
        "task": shortened(turn.given, int(200 * detail)),
        "edited": " ".join(some(turn.edited, 6)),
        "ran": ", ".join(some((run.command.head for run in turn.runs if run.state != "failed"), 8)),
        "failed": list(_failures(turn.runs))[: round(3 * detail)],
        "last_check": _outcome(checks[-1]) if checks and is_last else None,
        "agent": _ends(turn.answer, int(_LONGEST_ANSWER * max(detail * detail, 0.4 * is_last))),
    }
    return {name: part for name, part in parts.items() if part}


def _failures(runs: Sequence[Run]) -> Iterator[Json]:
    """Yield each distinct error, with its command and the commands that came next."""
    seen = set()
    for at, run in enumerate(runs):
        if run.error and run.error.signature not in seen:
            seen.add(run.error.signature)
            then = [shortened(each.command.text, _LONGEST_CALL // 2) for each in runs[at + 1 : at + 3]]
            lines = (run.step.result or "").splitlines()
            error = shortened(cause_line(lines) or error_line(lines) or run.error.phrase, _LONGEST_CALL)
            yield {"command": shortened(run.command.text, _LONGEST_CALL), "error": error, "then": then}


def _outcome(run: Run) -> Json:
    output = " ".join((run.step.result or "").split())[-_LONGEST_CALL:]
    return {"command": shortened(run.command.text, _LONGEST_CALL), run.state: output}


def _ends(text: str, most: int) -> str:
    """Shorten a text by cutting out its middle, since an instruction or a conclusion is as often at the end."""
    text = " ".join(text.replace("**", "").split())
    return text if len(text) <= most else f"{text[: most // 2]} … {text[-most // 2 :]}"


def _within(room: int, items: Iterable[Any]) -> list[Any]:
    kept: list[Any] = []
    for item in items:
        if (room := room - _size(item)) < 0 and kept:
            break
        kept.append(item)
    return kept


def _size(value: object) -> int:
    return len(msgspec.json.encode(value))
