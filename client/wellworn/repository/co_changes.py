"""What changes together: a change note with the source, a lock file with its manifest, generated code with its input.

Most pairs that keep turning up together are coincidences of one season's work, and later changes break them. So a
pair needs either a reason that the files themselves show, or a long and nearly perfect record among several people.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

from wellworn.advice.cards import Check
from wellworn.repository.branch import Branch, Change
from wellworn.repository.evidence import Lesson, is_habit, recent
from wellworn.repository.path_roles import Places, glob_of, places_of

MOST_CHANGES = 1500
_SWEEPING, _MOST = 30, 7
_SHARE, _FEWEST_RELATED, _FEWEST = 0.96, 12, 8
# Among thousands of pairs some are perfect by chance, so it takes more where the names do not tie the two together.
_FEWEST_UNRELATED, _FEWEST_UNEXPLAINED, _PEOPLE, _SPAN = 20, 30, 3, timedelta(days=180)
_RULES = {
    "note": "A change to `{changed}` needs a note in `{companion}`{like}.",
    "lock": "A change to `{changed}` also updates the lock file `{companion}`.",
    "generated": "A change to `{changed}` also regenerates `{companion}`.",
    "migration": "A change to `{changed}` needs a migration in `{companion}`.",
    "translation": "A change to `{changed}` also updates the translations in `{companion}`.",
    "record": "A change to `{changed}` also updates `{companion}`.",
}
# Owed too seldom for a check, but often enough to be worth knowing: the least share, and the words.
_FINDINGS = {
    "note": (
        0.45,
        "Many changes to `{changed}` add a note in `{companion}`{like}. Add one if users will notice yours.",
    ),
    "generated": (0.75, "Most changes to `{changed}` also regenerate `{companion}`. See whether yours must."),
}


@dataclass(frozen=True)
class Pair:
    changed: str
    companion: str
    reason: str
    is_rule: bool
    together: list[Change]
    cases: int


def co_change_lessons(branch: Branch, changes: Sequence[Change]) -> list[Lesson]:
    places, chosen = Places(branch), list[Pair]()

    def rank(pair: Pair) -> tuple[object, ...]:
        """Order pairs that say the same: the most changes with the fewest exceptions first, then the most exact."""
        sizes = [(len(places.files[each]), "*" in each, -len(each), each) for each in (pair.companion, pair.changed)]
        return list(_RULES).index(pair.reason), -(len(pair.together) ** 3) / pair.cases**2, *sizes

    def repeats(pair: Pair, earlier: Pair) -> bool:
        def is_same(one: str, other: str) -> bool:
            return one == other or places.overlap(one, other)

        if is_same(pair.changed, earlier.companion) and is_same(pair.companion, earlier.changed):
            return pair.reason != "translation"
        # Companions of the very same changes are one habit, and one or two examples of it will do.
        is_alike = 2 * len({*pair.together} & {*earlier.together}) > len(pair.together)
        if is_same(pair.companion, earlier.companion):
            return is_alike or not pair.is_rule or is_same(pair.changed, earlier.changed)
        return is_alike and pair.reason == earlier.reason and pair.reason not in ("translation", "lock")

    changes = [change for change in recent(changes, MOST_CHANGES) if len(change.paths) <= _SWEEPING]
    for pair in sorted(_pairs(changes, places), key=rank):
        if len(chosen) < _MOST and not any(repeats(pair, earlier) for earlier in chosen):
            chosen.append(pair)
    return list(map(_lesson, chosen))


def _pairs(changes: Sequence[Change], places: Places) -> Iterator[Pair]:
    touched = {change: {place for path in change.paths for place in places_of(path)} for change in changes}
    cases_of = defaultdict(list)
    for change in changes:
        for place in touched[change]:
            cases_of[place].append(change)
    for changed, cases in cases_of.items():
        if len(cases) < _FEWEST or not places.files[changed]:
            continue
        counts = Counter(place for change in cases for place in touched[change])
        for companion, count in counts.items():
            if count < max(_FEWEST, 0.45 * len(cases)) or places.overlap(changed, companion):
                continue
            together = [change for change in cases if companion in touched[change]]
            elsewhere = (len(cases_of[companion]) - count) / max(1, len(changes) - len(cases))
            reason = _reason(changed, companion, places)
            if not reason or (elsewhere > 0.25 and reason not in ("note", "lock")):
                continue
            kept = [companion in touched[change] for change in cases]
            # It accounts for much of what happens to the companion, and is no lucky corner of a looser habit.
            is_main_cause = 4 * count >= len(cases_of[companion])
            if reason == "record":
                people, span = {change.author for change in together}, together[0].at - together[-1].at
                is_rule = len(people) >= _PEOPLE and span >= _SPAN and is_habit(kept, 0.98, _FEWEST_UNEXPLAINED)
            elif _are_related(changed, companion, reason):
                is_rule = is_habit(kept, _SHARE, _FEWEST_RELATED)
            else:
                is_rule = is_main_cause and is_habit(kept, _SHARE, _FEWEST_UNRELATED)
            is_usual = reason in _FINDINGS and is_main_cause and is_habit(kept, _FINDINGS[reason][0], _FEWEST)
            # A corner of the repository that often goes with a changelog is where releases are made.
            is_source = len(places.files[changed]) > 1 and 8 * len(cases) >= len(changes)
            if is_rule or (is_usual and (reason != "note" or is_source)):
                yield Pair(changed, companion, reason, is_rule, together, len(cases))


def _reason(changed: str, companion: str, places: Places) -> str | None:
    """Classify why a change to one place needs the other, by their roles. It is `record` where only history says so."""
    one, other = places.role(changed), places.role(companion)
    is_exact = "*" not in changed + companion
    if other != "note" and not places.files[companion]:
        return None
    if one == "manifest" and other == "lock":
        return "lock" if is_exact and posixpath.dirname(changed) == posixpath.dirname(companion) else None
    if one == other == "translation":
        return "translation" if is_exact else None
    if one is None and other in ("note", "generated", "migration"):
        return other
    return "record" if one is None and other in (None, "prose") and is_exact else None


def _are_related(changed: str, companion: str, reason: str) -> bool:
    """Whether two places' names fit the reason, as a folder and its notes do, or `*.proto` and `*.pb.go`."""
    if reason == "note":
        return changed.endswith("/") or "*" in changed
    stems = {posixpath.basename(place).partition(".")[0] for place in (changed, companion)}
    return reason != "generated" or (len(stems) == 1 and stems != {""})


def _lesson(pair: Pair) -> Lesson:
    words = _RULES[pair.reason] if pair.is_rule else _FINDINGS[pair.reason][1]
    lesson = Lesson(
        kind="rule" if pair.is_rule else "finding",
        text=words.format(changed=pair.changed, companion=pair.companion, like=_file_name_hint(pair)),
        quote=f"{len(pair.together)} of the last {pair.cases} changes to {pair.changed} did.",
        on={"path": glob_of(pair.changed)},
        at=pair.together[0].at.isoformat(),
    )
    return lesson | {"check": Check(changed=glob_of(pair.companion))} if pair.is_rule else lesson


def _file_name_hint(pair: Pair) -> str:
    """How the notes in a folder are named, where most begin with a number."""
    added = (path for change in pair.together for path in change.added)
    names = [path.removeprefix(pair.companion) for path in added if path.startswith(pair.companion)]
    forms = Counter(re.sub(r"^\d+", "NUMBER", re.sub(r"(?<=\d)\.[a-z]{4,}\b(?<!yaml|toml)", ".TYPE", n)) for n in names)
    usual = (form for form, count in forms.items() if 2 * count > len(names))
    return next((f", named `{form}`" for form in usual if re.fullmatch(r"NUMBER(?:\.\w+)*", form)), "")
