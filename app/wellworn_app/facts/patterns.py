"""Facts with no model: English sentences that state one thing plainly.

A pattern must match the whole sentence, so that no condition or exception is dropped. What is missed is still found
by search, and by a model if one is named later.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime

from wellworn_app.facts.schemas import Claim
from wellworn_app.facts.sentences import sentences, since
from wellworn_app.facts.wording import EVENT, project_name
from wellworn_app.search.terms import STOP_WORDS

_LONGEST, _STANDS_ALONE = 200, 400
_NO_NAMES = STOP_WORDS | set(
    """not no never nobody nothing none neither nor cannot someone something everyone everything anyone one every
    always often sometimes usually still only now once also previously formerly probably apparently hopefully however
    otherwise unless whether said says think thinks thought must may shall many much lot lots way well good great
    new old less few two several different another same without instead rather like longer""".split()  # noqa: SIM905
)
_MODIFIERS = {"max", "maximum", "min", "minimum", "default", "total", "current", "average", "main"}
_ROLES = {
    "install": "package manager",
    "test": "test runner",
    "build": "build tool",
    "lint": "linter",
    "format": "formatter",
    "deploy": "deploy tool",
}
_PASSIVE = {"owns": "owned", "leads": "led", "maintains": "maintained", "manages": "managed"}

_WORD = r"(?:`[^`]{1,80}`|[\w@](?:[\w./@:+#-]*[\w+#])?)"
_KIND = "service|team|api|app|server|database|db|cluster|queue|job|worker|pipeline|module|package|library|repo|gateway"
_NAME = rf"(?:(?:the|our) {_WORD}(?: {_WORD}){{0,2}}?|(?-i:[A-Z]\w*(?: [A-Z]\w*){{1,2}})|{_WORD}(?: (?:{_KIND}))?)"
_S, _V = rf"(?P<subject>we|{_NAME})", rf"(?P<value>{_NAME})"
_THING = rf"(?P<thing>{_WORD}(?: {_WORD}){{0,2}})"
_NOW = r"(?:now |currently |still )?"
_IS = rf"(?:is|are) {_NOW}"
_VERSION = (
    r"(?P<value>(?P<tool>(?!(?:port|version|page|line|floor|level|step|day|week)\b)[a-z][\w.+#-]*) v?\d+(?:\.[\dx]+)*)"
)
_LITERAL = (
    r"(?P<value>[$€£]?\d[\d.,:]*(?: ?(?:%|[a-zµ]{1,12}(?:/\w+| (?:per|an?) \w+)?))?|`[^`]{1,120}`"
    r"|(?=\S*[/_\d]|\S+[.-]\w)[\w./:@-]*[\w/])"
)
_MOVED = r"(?:(?:has|have|was|were) (?:been )?)?(?:moved|upgraded|switched|migrated|downgraded|updated|bumped)"
_WHEN = re.compile(
    r",? (?P<after>yesterday|today|this morning|last \w+|\w+ \w+ ago|(?:on|in|since|as of) [\w ,-]{3,20})$"
    r"|^(?P<before>yesterday|today|last \w+|(?:on|in|since|as of) [\w -]{3,20}(?=,)),? ",
    re.IGNORECASE,
)
_LABEL = re.compile(r"^(?:note|fyi|decision|update|reminder|remember|fact)(?::| that) ", re.IGNORECASE)
_SWITCHED = re.compile(
    rf"{_S} (?:ha(?:s|ve) )?(?:switched|migrated) from (?P<old>{_WORD}) to (?P<new>{_WORD})"
    rf"(?P<when>(?:{_WHEN.pattern})?)",
    re.IGNORECASE,
)
_STOPPED = re.compile(r" (?:stopped using (.+)|do(?:es)?(?: not|n['’]t) use (.+) any ?more)$")
_DID = re.compile(
    rf"we (?:\w{{2,}}ed|froze|cut|shut down|split|built|took down|began|chose)(?: back| out)? (?:the |our )?{_THING}",
    re.IGNORECASE,
)

Found = re.Match[str]
# Each gives the attribute, and whether it has one value at a time.
_RULES: list[tuple[str, Callable[[Found], tuple[str, bool]]]] = [
    (
        rf"{_S} {_IS}(?P<verb>(?:owned|led|maintained|managed) by|written in|(?:hosted|based|located) (?:on|in)) {_V}",
        lambda found: (found["verb"].lower(), True),
    ),
    (
        rf"{_V} {_NOW}(?P<verb>{'|'.join(_PASSIVE)}) {_S}",
        lambda found: (f"{_PASSIVE[found['verb'].lower()]} by", True),
    ),
    (
        rf"{_S} {_NOW}(?:listens on(?: port)?|(?:runs on|is on|uses|{_MOVED} to) port) (?P<value>\d{{2,5}})",
        lambda _: ("port", True),
    ),
    (
        rf"{_S} {_NOW}(?:runs?(?: on)?|uses?|{_IS}on|{_MOVED}(?: from [\w .]{{1,30}})? to) {_VERSION}(?: now)?",
        lambda found: (f"{found['tool']} version", True),
    ),
    (rf"{_S} {_NOW}uses? {_V}(?: now)?", lambda _: ("uses", False)),
    (rf"{_S} {_NOW}uses? {_V} for {_THING}", lambda found: (f"choice for {found['thing']}", False)),
    (rf"{_S} {_NOW}uses? {_V} as (?:its|our|the|an?) {_THING}", lambda found: (found["thing"], True)),
    (
        rf"{_S} (?P<verb>depends on|calls|talks to|requires|reports to|belongs to|is (?:part of|blocked by)) {_V}",
        lambda found: (found["verb"].lower(), found["verb"].lower() == "reports to"),
    ),
    (rf"{_V} {_IS}our (?P<thing>\w+ \w+|database|linter|formatter|ci|orm)", lambda found: (found["thing"], True)),
    (
        rf"(?:we |always )?(?P<verb>{'|'.join(_ROLES)})(?: dependencies| packages)? (?:with|using) {_V}",
        lambda found: (_ROLES[found["verb"].lower()], False),
    ),
    (rf"the {_THING} (?:of|for|in|on) {_S} {_IS}{_LITERAL}", lambda found: (found["thing"], True)),
    (rf"{_S}['’]s {_THING} {_IS}{_LITERAL}", lambda found: (found["thing"], True)),
    (rf"(?:the )?(?P<subject>{_WORD}(?: service)?) {_THING} {_IS}{_LITERAL}", lambda found: (found["thing"], True)),
    (
        rf"(?P<subject>(?-i:[A-Z][A-Z\d]+-\d+)) (?:is|was) {_NOW}"
        r"(?P<value>open|closed|done|fixed|resolved|blocked|reopened|cancell?ed|in (?:progress|review))",
        lambda _: ("status", True),
    ),
]
_COMPILED = [(re.compile(pattern, re.IGNORECASE), read) for pattern, read in _RULES]


def claims_in(text: str, said_at: datetime, project: str | None, speaker: str | None = None) -> Iterator[Claim]:
    for sentence, intent in sentences(text):
        if not intent and len(sentence) <= _LONGEST:
            spaced = " ".join(sentence.removeprefix(f"{speaker}: ").split())
            bare = _LABEL.sub("", spaced).replace("**", "").rstrip(".!")
            for claim in filter(None, (_dated(part, said_at, project) for part in _spelt_out(bare))):
                # "The server" of one long page need not be that of another.
                generic = bare[:4].lower() == "the " and claim.subject.isalpha() and len(text) > _STANDS_ALONE
                yield replace(claim, quote=sentence, exclusive=claim.exclusive and not generic)


def _spelt_out(sentence: str) -> list[str]:
    """A switch is one thing ended and another begun."""
    if (switch := _SWITCHED.fullmatch(sentence)) and not re.search(r"\d", switch["old"] + switch["new"]):
        return [switch.expand(rf"\g<subject> {each}\g<when>") for each in (r"no longer uses \g<old>", r"uses \g<new>")]
    return [_STOPPED.sub(r" no longer uses \1\2", sentence)]


def _dated(sentence: str, said_at: datetime, project: str | None) -> Claim | None:
    when = _WHEN.search(sentence)
    began = when and since(when[0], said_at)
    if not when or not began:
        return _claim(sentence, project)
    sentence = sentence.replace(when[0], "")
    if claim := _claim(sentence, project):
        return replace(claim, since=began)
    if (did := _DID.fullmatch(sentence)) and _is_name(did["thing"]):
        return Claim(did["thing"], EVENT, f"{sentence} ({began.date()})", "", since=began)
    return None


def _claim(sentence: str, project: str | None) -> Claim | None:
    affirmed = sentence.replace(" no longer ", " ")
    for pattern, read in _COMPILED:
        if not (found := pattern.fullmatch(affirmed)):
            continue
        attribute, exclusive = read(found)
        said = found.groupdict()
        subject, value = (_bare(said.get(part) or "we") for part in ("subject", "value"))
        if subject.lower() in _MODIFIERS:
            subject, attribute = "we", f"{subject.lower()} {attribute}"
        subject = project_name(project) if subject.lower() == "we" else subject
        literal = attribute == "status" or value[0].isdigit() or found["value"].startswith("`")
        if _is_name(subject) and _is_name(said.get("thing") or "") and (literal or _is_name(value)):
            return Claim(subject, attribute, value, "", exclusive, denies=affirmed != sentence)
    return None


def _bare(name: str) -> str:
    return re.sub(r"^(?:the|our) ", "", name, flags=re.IGNORECASE).replace("`", "")


def _is_name(words: str) -> bool:
    return _NO_NAMES.isdisjoint(words.lower().split())
