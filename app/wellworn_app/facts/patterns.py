"""Facts with no model: English sentences that state one thing plainly.

A pattern must match the whole sentence, so that no condition or exception is dropped. What is missed is still found
by search, and by a model if one is named later.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Literal, NamedTuple

from wellworn_app.facts import decisions, markdown
from wellworn_app.facts.schemas import Claim
from wellworn_app.facts.sentences import sentences_of
from wellworn_app.facts.wording import EVENT, RETIRED, project_name
from wellworn_app.search.dates import moment
from wellworn_app.search.terms import STOP_WORDS

_LONGEST, _STANDS_ALONE, _ONE_TOPIC = 200, 400, 2000
_NO_NAMES = STOP_WORDS | set(
    """not no never nobody nothing none neither nor cannot someone something everyone everything anyone one every
    always often sometimes usually still only now once also previously formerly probably apparently hopefully however
    otherwise unless whether said says think thinks thought must may shall many much lot lots way well good great
    new old less few two several different another same without instead rather like longer""".split()  # noqa: SIM905
)
# These name nothing by themselves: "the default value" is that of whatever the text was speaking of.
_NO_SUBJECTS = set(
    """max maximum min minimum default total current average main next last first second third previous following above
    below latter former final initial value step example option setting parameter argument field flag variable function
    method class command script file feature change approach process solution test tests code result output user users
    section page document guide""".split()  # noqa: SIM905
)
_ROLES = {
    "install": "package manager",
    "test": "test runner",
    "build": "build tool",
    "lint": "linter",
    "format": "formatter",
    "deploy": "deploy tool",
}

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
_SETTING = (
    rf"(?P<thing>(?:{_WORD} ){{0,2}}(?:timeout|limit|port|ttl|quota|retention|interval|version|region|size|threshold"
    r"|budget|deadline|url|host|domain|branch|schedule|window|delay|count|database|bucket|endpoint|address|image|memory"
    r"|replicas|workers|concurrency|capacity|duration|period|lifetime|expiry|rate|price|path|directory|name|id|age))"
)
_TOOL = (
    r"(?P<thing>(?:\w+ )?(?:manager|runner|tool|framework|database|linter|formatter|ci|orm|provider|tracker|broker|cdn"
    r"|registry|bundler|cache|queue|store|server))"
)
_PROPER = re.compile(r"[A-Z\d`@]|\w[_./-]\w")
_GENERIC = re.compile(rf"(?![a-z ]+ (?:{_KIND})$)[a-z ]+")
_PLACE = re.compile(r"staging|prod(?:uction)?|.* service", re.IGNORECASE)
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
_OLD, _NEW, _PURPOSE = rf"(?P<old>{_WORD})", rf"(?P<new>{_WORD})", rf"(?P<purpose>(?: for {_WORD})?)"
_SWITCHES = [
    re.compile(rf"{_S} {switch}(?P<when>(?:{_WHEN.pattern})?)", re.IGNORECASE)
    for switch in (
        rf"(?:ha(?:s|ve) )?(?:switched|migrated) from {_OLD} to {_NEW}{_PURPOSE}",
        rf"{_NOW}uses? {_NEW}{_PURPOSE} instead of {_OLD}",
        rf"{_NOW}uses? {_NEW} instead of {_OLD}{_PURPOSE}",
    )
]
_STOPPED = re.compile(r" (?:stopped using (.+)|do(?:es)?(?: not|n['’]t) use (.+) any ?more)$")
_DID = re.compile(
    rf"we (?:\w{{2,}}ed|froze|cut|shut down|split|built|took down|began|chose)(?: back| out)? (?:the |our )?{_THING}",
    re.IGNORECASE,
)


class _Shape(NamedTuple):
    pattern: str
    attribute: str
    """A template, filled from the pattern's groups."""
    values: Literal["one", "several", "list"]
    """How many hold at once. Of several, one that is said with "now" replaces the others; of a list, none does."""
    in_documents: bool = True
    """False for a shape that prose also uses for things that are no facts."""


_SHAPES = [
    _Shape(rf"{_S} {_IS}(?P<verb>(?:owned|led) by|written in|hosted (?:on|in)) {_V}", "{verb}", "one"),
    _Shape(rf"{_S} {_IS}(?P<verb>(?:maintained|managed) by) {_V}", "{verb}", "several"),
    _Shape(rf"{_S} {_IS}(?P<verb>(?:based|located) (?:on|in)) {_V}", "{verb}", "one", in_documents=False),
    _Shape(rf"{_V} {_NOW}manages {_S}", "managed by", "several", in_documents=False),
    _Shape(rf"{_V} {_NOW}owns {_S}", "owned by", "one"),
    _Shape(rf"{_V} {_NOW}leads {_S}", "led by", "one"),
    _Shape(rf"{_V} {_NOW}maintains {_S}", "maintained by", "several"),
    _Shape(
        rf"{_S} {_NOW}(?:listens on(?: port)?|(?:runs on|is on|uses|{_MOVED} to) port) (?P<value>\d{{2,5}})",
        "port",
        "one",
    ),
    _Shape(
        rf"{_S} {_NOW}(?:runs?(?: on)?|uses?|{_IS}on|{_MOVED}(?: from [\w .]{{1,30}})? to) {_VERSION}(?: now)?",
        "{tool} version",
        "one",
    ),
    _Shape(rf"{_S} {_NOW}uses? {_V}(?: now)?", "uses", "list"),
    _Shape(rf"{_S} {_NOW}uses? {_V} for {_THING}(?<! now)(?: now)?", "choice for {thing}", "several"),
    _Shape(rf"{_S} {_NOW}uses? {_V} as (?:its|our|the) {_TOOL}(?: now)?", "{thing}", "one"),
    _Shape(rf"{_S} {_NOW}uses? {_V} as an? {_TOOL}(?: now)?", "{thing}", "several"),
    _Shape(rf"{_S} {_NOW}uses? {_V} as (?:its|our|the) {_THING}", "{thing}", "one", in_documents=False),
    _Shape(rf"{_S} {_NOW}uses? {_V} as an? {_THING}", "{thing}", "several", in_documents=False),
    _Shape(rf"{_S} {_NOW}reports to {_V}", "reports to", "one"),
    _Shape(
        rf"{_S} (?P<verb>depends on|calls|talks to|requires) {_V}",
        "{verb}",
        "list",
    ),
    _Shape(rf"{_S} (?P<verb>belongs to|is (?:part of|blocked by)) {_V}", "{verb}", "list", in_documents=False),
    _Shape(rf"{_V} {_IS}our {_TOOL}", "{thing}", "one"),
    _Shape(rf"{_V} {_IS}our (?P<thing>\w+ \w+)", "{thing}", "one", in_documents=False),
    *(
        _Shape(rf"(?:(?P<subject>we) |always )?{verb}(?: dependencies| packages)? (?:with|using) {_V}", role, "several")
        for verb, role in _ROLES.items()
    ),
    _Shape(rf"the {_THING} (?P<of>of|for|in|on) {_S} {_IS}{_LITERAL}", "{thing}", "one"),
    _Shape(rf"{_S}(?P<of>['’]s) {_THING} {_IS}{_LITERAL}", "{thing}", "one"),
    _Shape(rf"(?:the )?(?P<subject>(?P<bare>{_WORD}(?: service)?)) {_SETTING} {_IS}{_LITERAL}", "{thing}", "one"),
    _Shape(
        rf"(?P<subject>(?-i:[A-Z][A-Z\d]+-\d+)) (?:is|was) {_NOW}"
        r"(?P<value>open|closed|done|fixed|resolved|blocked|reopened|cancell?ed|in (?:progress|review))",
        "status",
        "one",
    ),
]
_COMPILED = [(re.compile(shape.pattern, re.IGNORECASE), shape) for shape in _SHAPES]
# Every shape has one of these words. Notes are read on each search, and most of their sentences stop here.
_CUE = re.compile(
    rf"\b(?:we|{'|'.join(_ROLES)}) \w| (?:is|are|use|using|owns|leads|maintains|manages|listens|run|reports|depends"
    r"|calls|talks|requires|belongs|moved|[a-z]+graded|switched|migrated|updated|bumped)s? |\d was ",
    re.IGNORECASE,
)
_OWN_DOCS = re.compile(r"(?:\w+:)?(?:[^/]*$|docs?/|documentation/|[.~/])", re.IGNORECASE)
_HANDBOOK = re.compile(
    r"(?:hand|play)book|(?<![a-z])(?:docs|documentation|guid(?:es?|ance)|manual|wiki)\b", re.IGNORECASE
)
_MOST_WORDS = 20
_REPLACING = re.compile(r"\bnow\b", re.IGNORECASE)


class _Setting(NamedTuple):
    """Where a sentence was said."""

    said_at: datetime
    project: str | None
    in_document: bool
    """Among headings or much other text, which a sentence may lean on for its meaning."""
    speaks_for_project: bool
    """Its "we" is the project. That of a handbook or a website is a whole organisation."""


def claims_in(
    text: str, said_at: datetime, project: str | None, speaker: str | None = None, path: str | None = None
) -> Iterator[Claim]:
    document = markdown.parse(text, path)
    if document.retired and (path or document.has_headings):
        yield Claim("this document", RETIRED, document.retired, document.retired, denies=True)
    in_document = document.has_headings or len(text) > _STANDS_ALONE
    is_own = _OWN_DOCS.match(path or "") and not _HANDBOOK.search(project_name(project))
    setting = _Setting(said_at, project, in_document, not (in_document and path) or bool(is_own))
    stated = list(_in_sentences(document, len(text), setting, speaker))
    yield from stated
    if document.record:
        quoted = {claim.quote for claim in stated}
        yield from (claim for claim in decisions.claims_in(document.record, path) if claim.quote not in quoted)


def _in_sentences(document: markdown.Document, chars: int, setting: _Setting, speaker: str | None) -> Iterator[Claim]:
    for sentence in sentences_of(document):
        if sentence.intent or sentence.dependent or not sentence.in_force or len(sentence.text) > 3 * _LONGEST:
            continue
        words = markdown.plain(sentence.text.removeprefix(f"{speaker}: ")).split()
        bare = _LABEL.sub("", " ".join(words)).rstrip(".!")
        if len(words) > _MOST_WORDS or len(bare) > _LONGEST or bare.istitle() or not _CUE.search(bare):
            continue
        for part in _rewrite_switch(bare):
            if claim := _dated(part, setting):
                # "The server" of one page need not be that of another, and on a long page it may be any of several.
                generic = bool(_GENERIC.fullmatch(claim.subject) and f"he {claim.subject}" in bare)
                if not (generic and document.has_headings and chars > _ONE_TOPIC):
                    exclusive = claim.exclusive and not (generic and chars > _STANDS_ALONE)
                    yield replace(claim, quote=sentence.text, exclusive=exclusive)


def _rewrite_switch(sentence: str) -> list[str]:
    """Rewrite "switched from X to Y" and "stopped using X" as plain sentences with "uses" and "no longer uses"."""
    switch = next(filter(None, (each.fullmatch(sentence) for each in _SWITCHES)), None)
    if switch and not re.search(r"\d", switch["old"] + switch["new"]):
        both = r"no longer uses \g<old>", r"uses \g<new>"
        return [switch.expand(rf"\g<subject> {each}\g<purpose>\g<when>") for each in both]
    return [_STOPPED.sub(r" no longer uses \1\2", sentence)]


def _dated(sentence: str, setting: _Setting) -> Claim | None:
    when = _WHEN.search(sentence)
    began = when and moment(when[0], setting.said_at)
    if not when or not began:
        return _claim(sentence, setting)
    # A document is edited over years, so its "last week" cannot be placed.
    if setting.in_document and not re.search(r"\d{4}", when[0]):
        return None
    sentence = sentence.replace(when[0], "")
    if claim := _claim(sentence, setting):
        return replace(claim, since=began.at)
    if (did := _DID.fullmatch(sentence)) and _is_name(did["thing"]):
        return Claim(did["thing"], EVENT, f"{sentence} ({began.label})", "", since=began.at)
    return None


def _claim(sentence: str, setting: _Setting) -> Claim | None:
    affirmed = sentence.replace(" no longer ", " ")
    for pattern, shape in _COMPILED:
        found = pattern.fullmatch(affirmed)
        if not found or (setting.in_document and not (shape.in_documents and _is_explicit(found))):
            continue
        said = found.groupdict()
        attribute = shape.attribute.format(**said | {"verb": (said.get("verb") or "").lower()})
        subject, value = _bare(said["subject"] or "we") if "subject" in said else "we", _bare(said["value"])
        literal = attribute == "status" or value[0].isdigit() or found["value"].startswith("`")
        if subject.lower() == "we":
            if not setting.speaks_for_project:
                continue
            subject = project_name(setting.project)
        elif not _is_name(subject) or _NO_SUBJECTS.issuperset(subject.lower().split()):
            continue
        if _is_name(said.get("thing") or "") and (literal or _is_name(value)):
            adds = shape.values == "several" and not _REPLACING.search(sentence)
            return Claim(subject, attribute, value, "", shape.values != "list", affirmed != sentence, adds=adds)
    return None


def _is_explicit(found: re.Match[str]) -> bool:
    """Whether a sentence names both its subject and its value, so that it means the same without its context."""
    said = found.groupdict()
    subject, value = said.get("subject", "we"), said["value"]
    # A setting in a code span, such as `retries=3`, is one of something that only the page names.
    if not subject or re.search("=|: ", value):
        return False
    if "of" in said:
        # "The minimum version of Ruby" is the minimum for something else, which only the page tells.
        return subject.startswith("`")
    if bare := said.get("bare"):
        # A capital says nothing at the start of a sentence.
        return bool(_PROPER.search(bare, 1) or _PLACE.fullmatch(bare))
    named = _PROPER.search(_bare(value) if found.start("value") else value[1:]) or value[0] == "`"
    return bool(named) or (value == _bare(value) and (subject.lower() == "we" or not found.start("value")))


def _bare(name: str) -> str:
    return re.sub(r"^(?:the|our) ", "", name, flags=re.IGNORECASE).replace("`", "")


def _is_name(words: str) -> bool:
    return _NO_NAMES.isdisjoint(words.lower().split())
