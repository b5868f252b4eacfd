"""What might help a rule that keeps being breached. It is only offered: a person makes the change."""

import re

from msgspec.structs import replace

from wellworn.trace.shell import parse
from wellworn_app.lessons.instructions import milestone_in
from wellworn_app.lessons.kinds.registry import all_kinds
from wellworn_app.lessons.models import LessonRow
from wellworn_app.lessons.schemas import Suggestion
from wellworn_app.lessons.triggers import Check, Trigger
from wellworn_app.lessons.wording import without_reason

BREACHES = 3
_FORBIDS = re.compile(r"(?i)\b(?:never|no|not|don'?t|avoid|without)\b")
_HAS_CONDITION = re.compile(r"(?i)\b(?:if|unless|except|instead)\b")


def keeps_being_breached(lesson: LessonRow) -> bool:
    return lesson.failed >= BREACHES and lesson.state == "active" and all_kinds()[lesson.kind].from_people


def suggestion(lesson: LessonRow) -> Suggestion | None:
    if not keeps_being_breached(lesson):
        return None
    rule, breached = lesson.statement, f"It was breached or said again in {lesson.failed} sessions."
    on, words = rule.on or Trigger(), without_reason(rule.text)
    if rule.check and not lesson.confirmed:
        return Suggestion(f"{breached} Its check only reminds until you confirm it.")
    if rule.check and (rule.check.ran or rule.check.changed) and not on.finish and not on.path:
        return Suggestion(f"{breached} Check it at the end of each turn too.", replace(on, finish=True), rule.check)
    if rule.check:
        is_early = on.command or (on.path and (rule.check.has or rule.check.lacks))
        timing = "before the call" if is_early else "only when a turn ends"
        export = f"wellworn lesson export --into AGENTS.md {str(lesson.id)[-8:]}"
        return Suggestion(f"{breached} It is checked {timing}. To have agents read it beforehand, run `{export}`.")
    command = on.command or milestone_in(words)
    if (check := _check_in(words)) and (command or check.ran or check.changed):
        on = replace(on, command=command, finish=on.finish or not command)
        return Suggestion(f"{breached} A check would catch that.", on, check)
    if not rule.on and command:
        return Suggestion(f"{breached} It may be forgotten by the time that it applies.", Trigger(command=command))
    return Suggestion(f"{breached} Give it a check, or a trigger nearer to the step that breaches it.")


def _check_in(words: str) -> Check | None:
    """Derive a check from a rule that has no condition and names one flag, command or file."""
    flags = re.findall(r"(?<![\w-])--[a-z][\w-]{1,60}", words)
    quoted = [each for each in re.findall(r"(?i)\brun `([^`]{2,80})`", words) if len(parse(each)) == 1]
    files = re.findall(r"(?i)\b(?:update|add to|bump) (?:the )?`?([\w/-]{1,80}\.[a-z]{1,5})\b", words)
    if _HAS_CONDITION.search(words) or len(quoted + files or flags) != 1:
        return None
    if _FORBIDS.search(re.sub(r"--[\w-]+|(?i:don'?t forget)", "", words)):
        return Check(lacks=flags[0]) if len(flags) == 1 else None
    return Check(ran=quoted[0]) if quoted else Check(changed=files[0]) if files else Check(has=flags[0])
