"""What was found out or decided: a root cause, a dead end, a trap, a decision with its reason."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from wellworn_app.facts.wording import word_runs
from wellworn_app.lessons.commands import advised_commands
from wellworn_app.lessons.kinds.base import Grounds, Statement, Vote
from wellworn_app.lessons.kinds.written import Written
from wellworn_app.lessons.triggers import Trigger
from wellworn_app.search.terms import terms
from wellworn_app.sessions.digest import in_repository

_ADDRESS = re.compile(r"\w://|\bwww\.|\b[\w-]+\.(?:com|org|net|io|dev|ai|co|app|xyz)(?:/|\b(?![.\w]))|(?:^|\s)[/~]\w*/")
_RUN = 7  # words in a row that make a quotation
_LONGEST_ERROR = 60


class Finding(Written):
    name = "finding"
    budget = 900
    witnesses = 1

    def for_team(self, payload: Statement, grounds: Grounds) -> Statement | None:
        """Share only a finding that rests on the repository's files, and is in the model's own words."""
        steps, on = grounds.analysis.steps, payload.on or Trigger()
        words = " ".join(filter(None, [payload.when, payload.text, on.prompt, on.command, on.path]))
        seen = "\n".join(f"{step.args} {step.result} {' '.join(step.paths)}" for step in steps if step.kind == "tool")
        rests_on_files = payload.paths and all(in_repository(path) and path in seen for path in payload.paths)
        private = word_runs([*grounds.own_words, *(step.result or "" for step in steps)], _RUN)
        worked = {run.command.head for run in grounds.analysis.runs if run.state == "worked"}
        ran = {run.command.head for run in grounds.analysis.runs}
        # A lone name in backticks is more often an identifier than a command.
        commands = [each for each in advised_commands(payload.text) if " " in each.text or each.head in ran]
        if (
            grounds.read_outside
            or not rests_on_files
            or _ADDRESS.search(f"{words} {on.error or ''}")
            or word_runs([words], _RUN) & private
            or any(each.head not in worked and (each.head in ran or not _is_code(each.text)) for each in commands)
        ):
            return None
        on = replace(on, error=None) if len(on.error or "") > _LONGEST_ERROR else on
        return replace(payload, quote="", on=on if on != Trigger() else None, check=None, everywhere=False)

    def same(self, new: Statement, earlier: Statement) -> bool:
        """Two findings about one error are one if most of the shorter's other words are in the longer."""
        errors = {each.on.error if each.on else None for each in (new, earlier)}
        if len(errors) > 1 or not (error := errors.pop()):
            return super().same(new, earlier)
        fewer, more = sorted((self.cues(each) - set(terms(error)) for each in (new, earlier)), key=len)
        return len(fewer & more) >= max(3, 2 / 3 * len(fewer))

    def agree(self, votes: Sequence[Vote[Statement]], shared: bool) -> Statement | None:
        return next(vote.payload for vote in votes if not vote.echo)

    def served(self, lesson: Statement) -> Statement:
        """Trigger a finding on the files that it rests on, and on a prompt that it bears on."""
        on = lesson.on or Trigger()
        files = "{" + ",".join(lesson.paths) + "}" if len(lesson.paths) > 1 else "".join(lesson.paths)
        return replace(lesson, on=replace(on, prompt=on.prompt or lesson.text, path=on.path or files or None))


def _is_code(text: str) -> bool:
    """Whether a text is an expression or a declaration, which no shell would take."""
    return bool(re.search(r"\w[(\[]|[=!<>]=| = |=>|: ", text))


KIND = Finding()
