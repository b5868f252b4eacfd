"""The files and names that like tasks needed."""

import contextlib
import math
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence

import msgspec

from wellworn.shell import is_shell, parse, paths_in
from wellworn_app.lessons.mining.candidates import Names, Vote, enough
from wellworn_app.lessons.mining.runs import Call, is_edit_tool
from wellworn_app.search.terms import terms

_TERMS_A_TASK = 48
_NAMES_A_SESSION = 60
_MOST_NAMES = 400
_MOST_TERMS = 1000
_NAMES_A_TERM = 16
_MOST_FILES_SERVED = 5
_LIKELY_FILE = 0.25
_NOVELTY = 0.5

_READ_TOOL = re.compile(r"read|view|open", re.IGNORECASE)
# Their arguments are the agent's own words, or guesses.
_WORDY_TOOL = re.compile(
    r"todo|task|agent|plan|web|fetch|search|grep|glob|list|ask|skill|think|message|wellworn|memory|session|advice",
    re.IGNORECASE,
)
_LITERAL = re.compile(r"\"[^\"]*\"|'[^']*'|\S+://\S+|\[REDACTED[^\]]*\]")
_SENTENCE = re.compile(r"\b(?:the|this|that|an|you|please|should|every|always|never)\b", re.IGNORECASE)
_IDENTIFIER = re.compile(r"\b[^\W\d]\w{1,59}\b")
# Words in capitals are a language's keywords, and a letter with a number is a throwaway alias.
_NOT_A_NAME = re.compile(r"(?!ID$)[A-Z]+|[A-Za-z]\d+")


class Index(msgspec.Struct, frozen=True):
    """For each term of earlier tasks, how many sessions had it and how many of those needed each name."""

    sessions: int
    names: list[str]
    files: int  # how many of the names, from the front, are files
    counts: list[int]
    terms: dict[int, tuple[int, list[int], list[int]]]


class Suggestion(msgspec.Struct, frozen=True):
    names: list[str]
    relevance: float


def mine_names(task: str, steps: Iterable[Call], served: Container[int] = ()) -> Names | None:
    """`served` holds the hashes of the names that the session's advice gave."""
    files: dict[str, bool] = {}
    names: dict[str, str] = {}
    for step in steps:
        if not step.args or step.ok is False:
            continue
        if is_shell(step.tool):
            _follow_files(step.args, files)
        elif _WORDY_TOOL.search(step.tool or ""):
            continue
        elif is_edit_tool(step.tool) or _READ_TOOL.search(step.tool or ""):
            files.update(dict.fromkeys(paths_in(step.args)[: 1 if step.args[0] == "{" else None], True))
        else:
            names.update((name.lower(), name) for name in _identifiers(step.args))
    in_project = [file for file, kept in files.items() if kept and not re.match(r"[/~\\]|\.\.", file)][
        -_NAMES_A_SESSION:
    ]
    used = list(names.values())[-_NAMES_A_SESSION:]
    if not (hashed := _hashed(terms(task[:2000]))) or not (in_project or used):
        return None
    return Names(
        hashed, tuple(in_project), tuple(used), tuple(n for n in (*in_project, *used) if name_hash(n) in served)
    )


def build_index(votes: Sequence[Vote], team: bool) -> Index | None:
    """Only what has enough votes goes in: for a team, no name and no term that just one person used."""
    shown = [(vote, vote.candidate) for vote in votes if isinstance(vote.candidate, Names)]
    vouching: dict[str, list[Vote]] = defaultdict(list)
    having: dict[int, list[Vote]] = defaultdict(list)
    together: dict[int, Counter[str]] = defaultdict(Counter)
    spelling: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for vote, found in shown:
        used = {name.lower(): name for name in (*found.files, *found.names)}
        spelling = used | spelling
        counts.update(used.keys())
        for name in used.keys() - {name.lower() for name in found.served}:
            vouching[name].append(vote)
        for term in found.terms:
            having[term].append(vote)
            together[term].update(used.keys())
    files = {file.lower() for _, found in shown for file in found.files}
    kept = [name for name, _ in counts.most_common() if enough(vouching[name], team)][:_MOST_NAMES]
    kept.sort(key=lambda name: name not in files)
    place = {name: at for at, name in enumerate(kept)}
    table = {}
    for term in sorted(having, key=lambda term: -len(having[term]))[:_MOST_TERMS]:
        top = [(place[name], count) for name, count in together[term].most_common() if name in place][:_NAMES_A_TERM]
        if top and enough(having[term], team):
            table[term] = (len(having[term]), [at for at, _ in top], [count for _, count in top])
    if not table:
        return None
    names = [spelling[name] for name in kept]
    return Index(len(shown), names, len(files & place.keys()), [counts[name] for name in kept], table)


def suggest(index: Index, task: str, max_chars: int) -> Suggestion | None:
    """Each name's share of the earlier tasks that had this task's terms, rare terms counting most."""
    asked = terms(task[:2000])
    known = [index.terms[term] for term in _hashed(asked) if term in index.terms]
    if not known:
        return None
    rarity = [math.log(1 + index.sessions / sessions) for sessions, _, _ in known]
    shares = [0.0] * len(index.names)
    # The extra weight below the line keeps one chance word from making a match.
    total = sum(rarity) + 0.5
    for weight, (sessions, places, counts) in zip(rarity, known, strict=True):
        for at, count in zip(places, counts, strict=True):
            shares[at] += weight * count / (sessions + 0.5) / total
    said = set(asked)
    # A wrong file costs a read, so for files the terms that no earlier task had count against the match.
    novelty = (len(_hashed(asked)) - len(known)) * math.log(1 + index.sessions) * _NOVELTY
    likely = [at for at in range(index.files) if shares[at] * total / (total + novelty) >= _LIKELY_FILE]
    files = sorted(likely, key=lambda at: -shares[at])[:_MOST_FILES_SERVED]

    def rank(at: int) -> float:
        own = terms(index.names[at])
        return shares[at] + 0.05 * index.counts[at] / index.sessions + 0.3 * len(said & {*own}) / max(1, len(own))

    chosen, room = [], max_chars + 2
    for at in (*files, *sorted(range(index.files, len(index.names)), key=rank, reverse=True)):
        if len(index.names[at]) + 2 <= room:
            chosen.append(at)
            room -= len(index.names[at]) + 2
    if not chosen:
        return None
    return Suggestion([index.names[at] for at in chosen], min(0.75, 0.3 + max(shares[at] for at in chosen)))


def name_hash(name: str) -> int:
    return zlib.crc32(name.lower().encode())


def _hashed(words: Iterable[str]) -> tuple[int, ...]:
    return tuple(zlib.crc32(word.encode()) for word in list(dict.fromkeys(words))[:_TERMS_A_TASK])


def _follow_files(line: str, files: dict[str, bool]) -> None:
    """False marks a file that the shell created or removed: most are scratch, and the next task will not find them."""
    for command in parse(line):
        for file in paths_in(" ".join(command.writes)):
            files.setdefault(file, False)
        if command.program == "rm":
            gone = tuple(word.removeprefix("./").rstrip("/") + "/" for word in command.rest)
            files.update({file: False for file in files if f"{file}/".startswith(gone)})
        elif command.role in ("look", "edit"):
            for file in paths_in(" ".join(word for word in command.rest if word[0] not in "'\"")):
                files.setdefault(file, True)


def _identifiers(args: str) -> list[str]:
    values = [args[:4000]]
    with contextlib.suppress(msgspec.DecodeError):
        values = [value for value in msgspec.json.decode(args, type=dict).values() if isinstance(value, str)]
    code = [bare for value in values if not _SENTENCE.search(bare := _LITERAL.sub(" ", value[:4000]))]
    return [name for name in _IDENTIFIER.findall(" ".join(code)) if not _NOT_A_NAME.fullmatch(name) and terms(name)]
