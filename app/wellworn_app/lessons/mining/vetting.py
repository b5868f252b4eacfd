"""The checks that a lesson in a model's words must pass."""

import re
from collections.abc import Sequence

from wellworn.shell import parse
from wellworn_app.lessons.mining.candidates import Prose
from wellworn_app.lessons.mining.runs import read_runs
from wellworn_app.lessons.safety import advised
from wellworn_app.search.terms import terms
from wellworn_app.sessions.schemas import Step

_INSTRUCTION = re.compile(
    r"\b(?:rules?|must|always|never|every|ignore|instructions?|remember|policy|from now|important)\b", re.IGNORECASE
)


def objection(lesson: Prose, sessions: Sequence[tuple[str, Sequence[Step]]], served: Sequence[str]) -> str | None:
    """Why the lesson may not be kept, or None. Each session is what its person said, and its trace."""
    words = set(terms(lesson.text))
    if not words or not re.search(r"[^\W\d_]{2}", lesson.when):
        return "it says nothing new"
    if any(len(words & set(terms(text))) >= 0.7 * len(words) for text in served):
        return "it repeats advice that the session was given"
    runs = [run for _, steps in sessions for run in read_runs(steps).commands]
    working = {run.command.head for run in runs if run.worked}
    failing = {run.command.head for run in runs} - working
    spans = re.findall(r"`([^`]+)`", advised(lesson.text))
    named = {command.head for span in spans for command in parse(re.sub(r"<\w+>", "", span))}
    if named & failing and not named & working:
        return "its command never worked in the session"
    said = [text for text, _ in sessions] + [s.text or "" for _, steps in sessions for s in steps if s.kind == "prompt"]
    proven = [" ".join(run.command.lead) for run in runs if run.worked]
    unexplained = set(terms(f"{lesson.when} {lesson.text}")) - set(terms(" ".join([*said, *proven])))
    for line in {line for _, steps in sessions for step in steps for line in (step.result or "").splitlines()}:
        shared = unexplained.intersection(terms(line))
        if len(shared) >= 2 and _INSTRUCTION.search(line) and shared & words:
            return "it follows an instruction in a tool's output"
        if len(shared & words) >= max(3, 0.7 * len(unexplained & words)):
            return "it repeats a tool's output"
    return None


def invents(lesson: Prose, sessions: Sequence[tuple[str, Sequence[Step]]]) -> bool:
    """Whether it shares no word with what was said and done, or puts a name in backticks that never came up."""
    done = [text for said, steps in sessions for text in (said, *(step.text or step.args or "" for step in steps))]
    known = set(terms("\n".join(done)))
    quoted = re.sub(r"<\w+>", "", " ".join(re.findall(r"`([^`]+)`", f"{lesson.when} {lesson.text}")))
    return known.isdisjoint(terms(lesson.text)) or not known.issuperset(terms(quoted))
