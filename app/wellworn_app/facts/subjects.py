"""The subjects that a text names: paths, tickets, services and names."""

import re
from collections.abc import Sequence

from wellworn_app.facts.schemas import SubjectKind
from wellworn_app.facts.wording import name_key
from wellworn_app.search.terms import STOP_WORDS

MOST = 200
_EXTENSIONS = (
    "py|pyi|js|jsx|mjs|ts|tsx|go|rs|rb|java|kt|swift|c|h|cc|cpp|cs|php|ex|sh|sql|md|rst|txt|json|ya?ml|toml|ini|cfg"
    "|lock|html|css|vue|tf|proto|xml|gradle"
)
_SHAPES: dict[SubjectKind, str] = {
    "path": rf"(?:[\w.@-]{{1,80}}/){{1,12}}[\w.-]{{0,80}}\.[A-Za-z]\w{{0,5}}|[\w.-]{{1,80}}\.(?:{_EXTENSIONS})",
    "ticket": r"(?!UTF-|SHA-|ISO-|AES-)[A-Z][A-Z\d]{1,9}-\d{1,8}|#\d{2,8}",
    "service": r"[A-Za-z][\w-]{1,60} service|[a-z][a-z\d]{1,30}(?:-[a-z\d]{1,30}){0,4}"
    r"-(?:v?\d{1,8}|service|api|worker|db|server|gateway|proxy|queue)",
    # A capital says nothing at the start of a sentence.
    "name": r"(?<=[a-z,] )[A-Z][a-z]{2,30}(?: [A-Z][a-z]{2,30}){0,2}|[A-Z][a-z]{1,30}(?:[A-Z][A-Za-z\d]{1,30})"
    r"|@[A-Za-z][\w-]{1,38}",
}
_SUBJECT = re.compile(rf"(?<![\w./@-])(?:{'|'.join(f'(?P<{k}>{v})' for k, v in _SHAPES.items())})(?![\w/-]|\.\w)")
_CALENDAR = re.compile(
    r"(?:mon|tues|wednes|thurs|fri|satur|sun)day|january|february|march|april|may|june|july|august"
    r"|(?:septem|octo|novem|decem)ber"
)


def subjects_in(text: str) -> dict[str, tuple[str, SubjectKind]]:
    """Find the subjects that a text names. Returns the first spelling and the kind of each, by key."""
    found: dict[str, tuple[str, SubjectKind]] = {}
    for match in _SUBJECT.finditer(text):
        key = name_key(match[0])
        if key not in STOP_WORDS and not _CALENDAR.fullmatch(key):
            found.setdefault(key, (match[0], _kind(match)))
            if len(found) == MOST:
                break
    return found


def kind_of(name: str) -> SubjectKind:
    match = _SUBJECT.fullmatch(name)
    return _kind(match) if match else "name"


def name_pattern(name: str) -> re.Pattern[str]:
    """A regex for this subject, and no longer name: `shard-1` is not in `shard-12`, nor `api` in `api-v2`."""
    spelt = r"[ _-]?".join(map(re.escape, re.split(r" |(?<=\d)(?=[a-z])", name_key(name))))
    # Scripts without spaces have no word boundaries to ask for.
    return re.compile(rf"(?<![A-Za-z\d_-]){spelt}(?![A-Za-z\d_]|[.-][A-Za-z\d])", re.IGNORECASE)


def is_visited_web_page(origin: str | None, tags: Sequence[str]) -> bool:
    """Whether an episode is a web page that was only visited, which must not plant facts.

    A highlight is the person's own choice.
    """
    return origin == "web" and not {"reading", "search"}.isdisjoint(tags)


def _kind(match: re.Match[str]) -> SubjectKind:
    return next(kind for kind in _SHAPES if match[kind])
