"""What an accepted decision record decided, in its own words, and which records it supersedes.

The subject is the record, such as "ADR 7". So a successor can end its fact, and nobody has to guess who "we" are.
"""

import re
from collections.abc import Iterator

from wellworn_app.facts import markdown
from wellworn_app.facts.schemas import Claim
from wellworn_app.facts.sentences import sentences_of
from wellworn_app.facts.wording import DECISION
from wellworn_app.search.terms import terms

_MOST_WORDS, _LONGEST = 40, 1000
_NUMBERED_FILE = re.compile(r"(?:^|[:/])(?:[a-z]{0,3}dr[_-]?)?0*(\d{1,4})[_ -](?!\d)[^/]*$", re.IGNORECASE)
_NUMBERED_TITLE = re.compile(
    r"\W*(?:(?:[a-z]{0,3}dr|(?:architecture )?decision record)\b[\W_]*(?:0*(\d{1,4})\b)?|0*(\d{1,4})(?=[.:]? ))"
    r"[\s.:\]–—-]*",
    re.IGNORECASE,
)
_VERBS = (
    "add|adopt|allow|build|create|decommission|deploy|deprecate|disable|drop|enable|implement|introduce|keep|make|merge"
    "|migrate|move|remove|rename|replace|require|retire|run|separate|split|standardi[sz]e|stop|store|switch|upgrade|use"
)
# In "Use of queues" and "Merge strategy", the first word is a noun.
_AFTER_A_NOUN = "of|for|and|or|cases?|strategy|policy|process|system|tool(?:s|ing)?|pipeline|path|format|layout"
_ORDER = re.compile(rf"(?:{_VERBS}) (?!(?:{_AFTER_A_NOUN})\b)\S+ \S", re.IGNORECASE)
_RESOLUTION = re.compile(
    r"we(?: will|['’]ll| shall| are going to| are using|(?: have|['’]ve)? (?:decided|agreed|chosen?)| use| adopt) "
    rf"|(?:to |do not )?(?:{_VERBS}) ",
    re.IGNORECASE,
)
_CHOSEN = re.compile(
    r"chosen \w+: (?P<quote>[\"“])?(?:(?:option \w|\d)[).: –—-]{2,4})?(?P<option>[^\"“”]{2,120}?)"
    r"(?(quote)[,.]?[\"”])(?:[, ]+(?:because|since)\b|\.? *$|\. )",
    re.IGNORECASE,
)
_REASON = re.compile(r",? because .*|\.$")
# Words that point to something else in the record, or that leave the matter open.
_UNCLEAR = re.compile(
    r"\b(?:th(?:is|ese|ose|at one)|following|follows|above|below|aforementioned|options?|alternatives?|approach(?:es)?"
    r"|proposal|proposed|solution|both|latter|former|two|three|four|five|six|several|defer|for now|initially"
    r"|temporar\w+|try|trial|until|tbd)\b|^(?:\S+ ){1,5}(?:it|them)\b|[\[{<]|~~|\?",
    re.IGNORECASE,
)
_REFUSAL = re.compile(r"\b(?:not|no|against|reject\w*|defer\w*|postpon\w+)\b|n['’]t\b", re.IGNORECASE)
_REFERENCE = r"(?:\[[^\]\n]{1,200}\]\([^)\n]{1,300}\)|(?:ADR[ #-]{0,2})?\d{1,4})"
_SUPERSEDES = re.compile(
    rf"^[\W_]{{0,4}}(?:accepted\W{{1,4}})?super[sc]edes[*_: ]{{1,6}}"
    rf"({_REFERENCE}(?:(?:,| and|, and) {_REFERENCE})*)[*.]{{0,3}}$",
    re.IGNORECASE | re.MULTILINE,
)
_REFERRED = re.compile(r"\[[^\]]*\]\(([^)#]*)[^)]*\)|(\d+)")


def claims_in(record: markdown.Record, path: str | None) -> Iterator[Claim]:
    numbering = _NUMBERED_TITLE.match(title := markdown.plain(record.title))
    title = title[numbering.end() if numbering else 0 :].strip("\"'. ")
    number = _file_number(path or "") or (numbering and (numbering[1] or numbering[2]))
    name = f"ADR {number}" if number else "ADR"
    if record.holds and title and (decided := _decided(title, record)):
        # Two folders may each have a record of one number, so a record does not end its namesake.
        yield Claim(name, DECISION, *decided, exclusive=True, adds=True)
    for line in _SUPERSEDES.finditer(record.preamble if number else ""):
        for link, digits in _REFERRED.findall(line[1]):
            older = digits.lstrip("0") or ("/" not in link.removeprefix("./") and _file_number(link))
            if older and older != number:
                yield Claim(f"ADR {older}", DECISION, f"superseded by {name}", line[0], exclusive=True)


def _file_number(path: str) -> str | None:
    return found[1] if (found := _NUMBERED_FILE.search(path)) else None


def _decided(title: str, record: markdown.Record) -> tuple[str, str] | None:
    """The decision and its quote: a title that gives an order, else the chosen option, else the opening sentence."""
    opening = next(sentences_of(markdown.Document(record.decision[:1])), None)
    if not opening:
        return None
    paragraph = markdown.plain(" ".join(record.decision[0].text[:_LONGEST].split()))
    said, topic = markdown.plain(opening.text[:_LONGEST]).strip(), set(terms(title))
    if _ORDER.match(title):
        # A record that is accepted may have decided against its title.
        asked = set(terms(title.partition(" ")[2]))
        is_borne_out = 2 * len(asked & set(terms(paragraph))) >= len(asked) and not _REFUSAL.search(said)
        return (title, record.title) if is_borne_out and not _UNCLEAR.search(title) else None
    if chosen := _CHOSEN.match(paragraph):
        decided = chosen["option"]
        is_clear = any(map(str.isalpha, decided)) and not re.fullmatch(_VERBS, decided.lower())
    else:
        decided = _REASON.sub("", said)
        is_on_topic = not topic.isdisjoint(terms(decided)) or " use " in decided
        is_clear = bool(_RESOLUTION.match(said)) and said.endswith(".") and is_on_topic
    if not is_clear or _UNCLEAR.search(decided) or len(decided.split()) > _MOST_WORDS:
        return None
    return f"{title}: {decided}", opening.text
