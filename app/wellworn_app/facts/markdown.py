"""A text's structure: its paragraphs, what each stands under, and the status that a document gives itself."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from markdown_it import MarkdownIt

from wellworn.fence import strip_served

_BLOCKS = MarkdownIt("commonmark").enable("table").disable("inline")
_INLINE = MarkdownIt("commonmark").enable("strikethrough")
_MARKUP = re.compile(r"[*_\[<&~\\]")
_FRONT_MATTER = re.compile(r"(---|\+\+\+)\n(.{0,4000}?)\n\1[ \t]*(?:\n|\Z)", re.DOTALL)
_COMMENT = re.compile(r"<!--[^>]{0,500}>")
_STRUCK = re.compile(r"~~[^~\n]{1,300}~~")
_SUMMARY = re.compile(r"<summary[^>]{0,99}>(.{1,200}?)</summary>", re.DOTALL)
_TITLE = re.compile(r"^title ?[:=] *(.*)", re.MULTILINE)
# A line that serves as a heading without being one.
_LABEL = re.compile(r"[^.!?\n]{1,60}:|(\*\*|__)[^\n*]{1,60}\1:?")
_LABEL_LEVEL = 7
_MOST_STATUSES = 5

_NOT_IN_FORCE = "super[sc]eded|replaced|deprecated|obsoleted?|rejected|declined|withdrawn|abandoned|retired|archived"
_STATUS_LINE = re.compile(
    r"^[\W_]{0,8}(?:\w+ )?(?:status|state)[*_ ]{0,4}[:=|][*_ \"']*(.+)", re.IGNORECASE | re.MULTILINE
)
_STATUS_HEADING = re.compile(r"[\W\d_]*(?:\w+ )?status\W*", re.IGNORECASE)
_BANNER = re.compile(
    r"[\W_]{0,9}(?:(?:note|warning|update|important)[\W_]{1,9})?"
    r"(?:this (?:adr|rfc|decision|document|doc|page|proposal|record|guide)(?: record)? (?:is|was|has been) (?:now )?)?"
    rf"[*_]{{0,4}}((?:{_NOT_IN_FORCE})(?:[*_]* (?:by|in favou?r of) .*|[\W_]*$|[*_]*[.:].*))",
    re.IGNORECASE | re.DOTALL,
)
_SUPERSEDED_BY = re.compile(r"^[\W_]{0,8}(super[sc]eded[ _-]by[*_]{0,2}:? .*\d.*)", re.IGNORECASE | re.MULTILINE)
_RETIRED = re.compile(
    rf"^[\W_]{{0,9}}(?:\d[\d-]{{0,9}}\W{{1,4}})?(?:{_NOT_IN_FORCE})(?![a-z]|\W+(?:{_NOT_IN_FORCE}|accepted))"
    rf"|^accepted.{{0,30}}\bsuper[sc]eded by",
    re.IGNORECASE | re.MULTILINE,
)
_ACCEPTED = re.compile(
    r"[\W_]*(?:accepted|approved|adopted|active|agreed|decided|implemented|final|current|stable|published|done)"
    # A template lists every status.
    r"(?! ?[|/] ?(?:rejected|proposed|deprecated|super[sc]eded))",
    re.IGNORECASE,
)
_UNDECIDED = re.compile(
    r"[\W_]*(?:propos|draft|wip|pending|open|deferred|postponed|(?:in|under) \w|on hold)", re.IGNORECASE
)
_DECISION = re.compile(r"[\W\d_]*(?:the )?decision(?: outcome)?\W*", re.IGNORECASE)
_NO_TITLE = re.compile(r"^[\W\d_]*(?:date|status|title|context|summary|decision(?: outcome)?)\W*$|<%|{{", re.IGNORECASE)
_AMENDED = re.compile(
    r"\b(?:super[sc]eded|amended|revised|revisited|reversed|reverted|deprecated|obsolete|outdated|no longer)\b"
    r"(?![\W_]{0,9}(?:by[\W_]{0,9})?(?:n/?a|none)\b|(?:[ _-]by|[*_]{0,2}:)[\W_]{0,9}$)"
    r"|^[\W_]{0,9}(?:update|amendment|correction)\b",
    re.IGNORECASE | re.MULTILINE,
)
_AMENDMENT = re.compile(r"[\W\d_]*(?:updates?|amendments?|addend(?:um|a)|revisions?|corrections?)\b", re.IGNORECASE)
# Words in a heading or a file's path for what is not so yet, not so any more, or only made up.
_PLANNED = re.compile(
    r"\b(?:to-?dos?|plan(?:s|ned|ning)?|propos\w+|ideas?|goals?|roadmap|next steps?|open|asked|wish\w*|options?"
    r"|examples?|acceptance|expected|alternatives?|future|drafts?|rfcs?|considered|suggest\w+|desired|to-be|target"
    r"|out of scope|won['’]t|approach \w)\b",
    re.IGNORECASE,
)
_NOT_NOW = re.compile(
    rf"\b(?:{_NOT_IN_FORCE}|history|historical|legacy|old|previous(?:ly)?|before|change ?log|release notes"
    r"|post-?mortems?|incidents?|timeline|scenarios?|tutorials?|templates?|samples?|assumptions?|prerequisites?"
    r"|pros|cons|if)\b|(?:^|[:/ ])(?:archives?|blogs?|news|posts)/",
    re.IGNORECASE,
)


@dataclass
class _Section:
    title: str
    level: int
    parent: "_Section | None"
    status: list[str] = field(default_factory=list)

    def lineage(self) -> Iterator["_Section"]:
        yield self
        if self.parent:
            yield from self.parent.lineage()


class Paragraph(NamedTuple):
    text: str
    planned: bool
    """A heading over it speaks of what is not so yet."""
    in_force: bool
    """The document gives it as how things are: it is no plan, history, quotation or part of a rejected record."""
    dependent: bool
    """It is a step, or a list item that continues another line, so it may not be true by itself."""


class Record(NamedTuple):
    """A document that records one decision, which was accepted."""

    title: str
    preamble: str
    """Its status, and whatever stands before its first section."""
    decision: list[Paragraph]
    holds: bool
    """It has not been superseded or amended since."""


class Document(NamedTuple):
    paragraphs: list[Paragraph]
    has_headings: bool = False
    retired: str | None = None
    """Its status as written, if that says it is superseded, rejected or deprecated."""
    record: Record | None = None


def parse(text: str, path: str | None = None) -> Document:
    text = strip_served(text).replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff")
    root = _Section(re.sub(r"[_-]", " ", path or ""), 0, None)
    if front := _FRONT_MATTER.match(text):
        text = text[front.end() :]
        root.title += " ".join(["", *_TITLE.findall(front[2])])
        root.status += _STATUS_LINE.findall(_STRUCK.sub("", front[2])) + _SUPERSEDED_BY.findall(front[2])
    blocks = list(_blocks(text, root))
    sections = list({id(each): each for block in blocks for each in reversed([*block.section.lineage()])}.values())
    # The status of a single record is the whole document's, under whichever of its first headings it stands.
    with_status = [each for each in sections[1:] if each.status]
    if len(with_status) == 1 and any(with_status[0] is each for each in sections[1:3]):
        root.status += with_status[0].status
    is_record = any(_DECISION.fullmatch(each.title) and each.level < _LABEL_LEVEL for each in sections)
    standing = {id(each): _standing(each, is_record) for each in sections}
    paragraphs = []
    for block in blocks:
        planned, in_force = standing[id(block.section)]
        paragraphs.append(Paragraph(block.text, planned, in_force and not block.quoted, block.dependent))
    retired = next((" ".join(each.split()) for each in root.status if _RETIRED.search(each)), None)
    headings = [each for each in sections if 0 < each.level < _LABEL_LEVEL]
    record = _record(front[2] if front else "", headings, root, list(zip(blocks, paragraphs, strict=True)))
    return Document(paragraphs, bool(headings), retired, record)


def plain(text: str) -> str:
    """A line without emphasis, tags and the addresses of links. Code spans and struck-out words keep their marks."""
    if not _MARKUP.search(text):
        return text
    kept = {"text": "{}", "code_inline": "`{}`", "s_open": "~~", "s_close": "~~", "image": "![]"}
    tokens = _INLINE.parseInline(text)[0].children or []
    return "".join(kept.get(token.type, "").format(token.content) for token in tokens)


class _Block(NamedTuple):
    text: str
    section: _Section
    quoted: bool
    dependent: bool


def _record(
    front: str, headings: list[_Section], root: _Section, blocks: list[tuple[_Block, Paragraph]]
) -> Record | None:
    decisions = [each for each in headings if _DECISION.fullmatch(each.title)]
    if len(decisions) != 1:
        return None
    first = headings[0]
    is_titled = first.level == 1 or bool(re.search(r"\d", first.title))
    titles = [*([first.title] if is_titled else []), *_TITLE.findall(front)]
    title = next((each[:200] for each in titles if not _NO_TITLE.search(each)), "")
    status = root.status + (first.status if is_titled else [])
    was_accepted = any(_ACCEPTED.match(line) or _SUPERSEDED_BY.match(line) for line in status[:_MOST_STATUSES])
    if not title or not was_accepted:
        return None
    opening = [block.text for block, _ in blocks if block.section is root or (is_titled and block.section is first)]
    preamble = _COMMENT.sub("", "\n".join(dict.fromkeys([front, *status, *opening])))
    decision = [each for block, each in blocks if block.section is decisions[0] and each.in_force]
    amended = _AMENDED.search(preamble) or any(_AMENDMENT.match(each.title) for each in headings[1:])
    return Record(title, preamble, decision, bool(decision) and not amended)


def _blocks(text: str, root: _Section) -> Iterator[_Block]:
    """Yield a text's paragraphs and table rows, and note each status line in the section that it speaks of."""
    section, last, cells = root, "", list[str]()
    # For each open list, whether its items depend on what leads into it.
    lists: list[bool] = []
    quotes = 0
    tokens = _BLOCKS.parse(text)
    for at, token in enumerate(tokens):
        opener = tokens[at - 1]
        if token.type.endswith("list_open"):
            are_steps = token.tag == "ol" and any(0 < each.level < _LABEL_LEVEL for each in section.lineage())
            lists.append(bool(lists) or are_steps or last.rstrip("*_").endswith((":", ",")))
        elif token.type.endswith("list_close"):
            lists.pop()
        elif token.tag == "blockquote":
            quotes += token.nesting
        elif token.type == "tr_close":
            row, cells = " | ".join(cells), []
            _note_status(row, section, is_row=True)
            yield _Block(row, section, True, True)
        elif token.type == "html_block" and (summary := _SUMMARY.search(token.content)):
            section = _opened(summary[1], _LABEL_LEVEL, section)
        elif token.type != "inline":
            continue
        elif opener.tag in ("th", "td"):
            cells.append(token.content)
        elif opener.type == "heading_open":
            _note_status(token.content, section)
            section, last = _opened(token.content[:200], int(opener.tag[1]), section), ""
        else:
            _note_status(token.content, section)
            for part in _labelled(token.content):
                if _LABEL.fullmatch(part) and not lists:
                    section = _opened(part, _LABEL_LEVEL, section)
                    last = part if len(part.split()) > 3 else ""
                else:
                    last = part
                    yield _Block(part, section, quotes > 0, any(lists))


def _labelled(paragraph: str) -> Iterator[str]:
    """Split a paragraph around each line that is a label and not the end of a wrapped sentence."""
    lines: list[str] = []
    for line in map(str.strip, paragraph.split("\n")):
        if _LABEL.fullmatch(line) and not (lines and line[0].islower()):
            yield from filter(None, ("\n".join(lines), line))
            lines = []
        else:
            lines.append(line)
    if lines:
        yield "\n".join(lines)


def _opened(title: str, level: int, under: _Section) -> _Section:
    return _Section(title, level, next(each for each in under.lineage() if each.level < level))


def _note_status(text: str, section: _Section, *, is_row: bool = False) -> None:
    text = _STRUCK.sub("", _COMMENT.sub("", text))
    if section.parent and _STATUS_HEADING.fullmatch(section.title):
        section.parent.status.append(text[:300])
    elif found := _STATUS_LINE.findall(text) + _SUPERSEDED_BY.findall(text):
        section.status += [each[:300] for each in found]
    elif section.level <= 1 and not is_row and (banner := _BANNER.match(text)):
        section.status.append(banner[1][:300])


def _standing(section: _Section, is_record: bool) -> tuple[bool, bool]:
    """Whether the section is planned, and whether it is in force."""
    lineage = list(section.lineage())
    planned = any(_PLANNED.search(each.title) for each in lineage if each.parent)
    statuses = [each.status[:_MOST_STATUSES] for each in lineage if each.status]
    if any(_RETIRED.search(line) or _UNDECIDED.match(line) for status in statuses for line in status):
        return planned, False
    if is_record:
        # The rest of a decision record tells how things were before it, and what else was weighed.
        below = next((lineage[:at] for at, each in enumerate(lineage) if _DECISION.fullmatch(each.title)), None)
        if below is None or not all(any(map(_ACCEPTED.match, status)) for status in statuses):
            return planned, False
        lineage = below if statuses else lineage
    return planned, not any(_PLANNED.search(each.title) or _NOT_NOW.search(each.title) for each in lineage)
