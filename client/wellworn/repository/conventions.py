"""How commits are written here: prefixes, ticket ids and sign-off."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from wellworn.advice.cards import Check
from wellworn.repository.branch import Commit
from wellworn.repository.evidence import Lesson, is_habit, recent

# The flag, and what it adds to a message.
SIGN_OFF, SIGNED_OFF = "-s", "Signed-off-by:"

_COMMITS, _SHARE, _FEWEST = 400, 0.93, 15
_TYPES = "feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert"
_TICKET = r"\b([A-Z][A-Z\d]{1,9})-\d+"
_GENERATED = re.compile(r"Merge |Revert \"|Reapply \"|fixup! |squash! |Initial commit|(?:Release )?v?\d+\.\d+\S*$")
_PULL_NUMBER = re.compile(r" \(#\d+\)$")


@dataclass(frozen=True)
class Convention:
    text: str
    has: str
    is_kept: Callable[[Commit], object]

    def cases(self, commits: Sequence[Commit]) -> list[bool]:
        return [bool(self.is_kept(commit)) for commit in commits if not is_generated(commit)]


def conventions(commits: Sequence[Commit]) -> list[tuple[Convention, Lesson]]:
    commits = recent([commit for commit in commits if not is_generated(commit)], _COMMITS)
    found = []
    for rivals in (_prefixes(commits), _tickets(commits), _sign_off()):
        if habit := next((each for each in rivals if is_habit(each.cases(commits), _SHARE, _FEWEST)), None):
            example = next(commit for commit in commits if habit.is_kept(commit))
            lesson = Lesson(
                kind="rule",
                text=habit.text,
                quote=f"{sum(habit.cases(commits))} of the last {len(commits)} commits do, such as {example.id[:10]}.",
                on={"command": "git commit"},
                check=Check(has=habit.has),
                # Most agents hear of a command only after it has run.
                start=True,
                at=example.at.isoformat(),
            )
            found.append((habit, lesson))
    return found


def _prefixes(commits: Sequence[Commit]) -> Iterator[Convention]:
    """The candidate conventions for a subject's prefix, the most exact first."""
    typed = _subject(r"[a-z]{2,12}(?:\([^()]{1,60}\))?!?: \S")
    if 3 * sum(bool(_subject(rf"(?:{_TYPES})[(!:]")(each)) for each in commits) >= 2 * len(commits):
        scoped = _subject(r"[a-z]{2,12}\([^()]{1,60}\)!?: \S")
        yield Convention(
            "Write the subject as a Conventional Commit with a scope: `type(scope): summary`.", "):", scoped
        )
        yield Convention(
            "Write the subject as a Conventional Commit: `type: summary` or `type(scope): summary`.", ": ", typed
        )
    elif not _is_mostly(commits, rf"\[?{_TICKET}"):
        text = "Begin the subject with the part that changes and a colon: `area: summary`."
        yield Convention(text, ": ", _subject(r"[\w./*{}(),!@-]{1,60}(?:, [\w./-]{1,40}){0,4}: \S"))
        yield Convention(
            "Begin the subject with a tag in brackets: `[tag] summary`.", "[", _subject(r"\[[^\]]{1,40}\]")
        )


def _tickets(commits: Sequence[Commit]) -> Iterator[Convention]:
    keys = Counter(key for commit in commits for key in set(re.findall(_TICKET, commit.message)))
    # Any ticket will do where a team has several trackers, and then a check can ask only for the hyphen.
    forms = [(rf"\b{key}-\d+", f"{key}-123", f"{key}-") for key, _ in keys.most_common(1)]
    forms += [(_TICKET, example, "-") for _, example, _ in forms] + [(r"#\d+", "#123", "#")]
    for ticket, example, has in forms:
        for form in (f"[{example}] summary", f"{example}: summary", f"{example} summary"):
            shape = re.escape(form.removesuffix("summary")).replace(re.escape(example), ticket)
            yield Convention(f"Begin the subject with the ticket's id: `{form}`.", has, _subject(shape))
        yield Convention(f"Name the ticket in the subject, as in `{example}`.", has, _subject(f".*{ticket}"))
        if has != "#":  # A squashed commit's body holds numbers that nobody typed.
            yield Convention(f"Name the ticket in the message, as in `{example}`.", has, _message(ticket))


def _sign_off() -> Iterator[Convention]:
    yield Convention("Sign off each commit, with `git commit -s`.", SIGN_OFF, _message(SIGNED_OFF))


def is_generated(commit: Commit) -> bool:
    """Whether git or a release tool wrote its message."""
    return bool(_GENERATED.match(commit.subject))


def _is_mostly(commits: Sequence[Commit], pattern: str) -> bool:
    return 2 * sum(bool(_subject(pattern)(commit)) for commit in commits) > len(commits)


def _subject(pattern: str) -> Callable[[Commit], object]:
    """A test of a commit's subject against a pattern. It ignores the pull request's number, which the forge adds."""
    return lambda commit: re.match(pattern, _PULL_NUMBER.sub("", commit.subject[:300]))


def _message(pattern: str) -> Callable[[Commit], object]:
    return lambda commit: re.search(pattern, commit.message)
