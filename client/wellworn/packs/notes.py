"""Cutting Markdown notes into units by their shape, and guessing what kind of primitive each is."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path

from wellworn.packs.blocks import find_blocks
from wellworn.packs.errors import PackError
from wellworn.packs.frontmatter import split_header, text_lines
from wellworn.packs.markdown import FENCE, HEADING, Piece, pieces
from wellworn.packs.pack import MAX_BYTES, decode
from wellworn.packs.primitives import Kind

SUFFIXES = (".md", ".markdown", ".mdc", ".txt")
LOG_DAYS = 90

_DATED = re.compile(r"[\[*(]*(\d{4}-\d\d-\d\d)[\]*)]*\s*[:—–-]?\s*")
_PRINCIPLE = re.compile(r"\A\*\*([^*\n]+[.!])\*\*\s+(.+)", re.S)
_WHY = re.compile(r"(?:\A|\s)(?:\*\*Why:?\*\*:?|Why:)\s*")
_ONLY_LINK = re.compile(r"(?:\[\[[^\]]*\]\]|\[[^\]]*\]\([^)]*\))(?:\s+[—–-].*)?", re.S)
_QUOTE = re.compile(r"[\"“]([^\"“”]{12,400})[\"”]")
_NARRATION = re.compile(
    r"(?:(?:I|we)\s+)?(?:ran|committed|published|sent|deployed|pushed|merged|fixed|added|updated|opened|wrote)\b"
    r"(?!\s+(?:\w+\s+){0,2}(?:is|are|must|should)\b)",
    re.I,
)
_VERBS = (
    "use|run|add|keep|write|put|check|make|call|ask|prefer|avoid|do|don['’]t|set|name|install|update|read|pin|wrap|"
    "include|start|stop|pass|open|treat|leave|remove|rebase|squash|ensure|remember|list|lead|send|store|restart"
)
_WORDING: tuple[tuple[Kind, re.Pattern[str]], ...] = (
    ("goal", re.compile(r"\b(?:the|our) (?:\w+ )?(?:goal|aim|priority) is\b|\A(?:optimi[sz]e|prioriti[sz]e)\b", re.I)),
    ("directive", re.compile(r"\b(?:always|never|must|should|prefer|avoid|do not|don['’]t)\b", re.I)),
    ("directive", re.compile(rf"\A(?:(?:when|if|before|after|in|for)\b[^,\n]{{1,200}}, )?(?:{_VERBS})\s", re.I)),
)
_STATEMENT = re.compile(r"\b(?:is|are|has|have|uses?|runs?|lives?|owns?|needs?|takes?|decided|chose|listens?)\b", re.I)
_GOAL_HEADING = re.compile(r"\b(?:goals?|priorit|objectives?)", re.I)
_EXAMPLE_HEADING = re.compile(r"\A\W*(?:[\w'’-]+ ){0,2}(?:examples?|samples|demonstrations?)\b", re.I)
_GENERAL_HEADING = re.compile(
    r"\b(?:notes?|rules?|principles|facts|general|conventions|guide(?:lines)?|overview|log|memory|index|philosophy)\b|"
    r"\d{4}-\d\d|:\**\Z|\Ados?\Z|\Aalways\Z",
    re.I,
)
_BAD_EXAMPLE = re.compile(r"\b(?:bad|wrong|avoid|rejected|don['’]t|anti)", re.I)
_NEGATIVE = re.compile(r"\W*(?:never|avoid|do not|don['’]t|no\b)", re.I)
_PROHIBITIONS = re.compile(
    r"\A\W*(?:(?:things|what) (?:to |we |you )?)?(?:(?:never|avoid|do not|don['’]?ts?|not to)(?: do)?(?: this)?|"
    r"banned|forbidden|anti-?patterns)\W*\Z",
    re.I,
)


@dataclass
class Unit:
    """A candidate for the pack. With no kind it is unclear, and waits for the person."""

    text: str
    source: str
    kind: Kind | None
    reason: str = ""
    facets: dict[str, str] = field(default_factory=dict)
    trigger: str = ""
    left_out: str | None = None
    from_log: bool = False


def read_notes(sources: Sequence[Path], today: date) -> list[Unit]:
    units: list[Unit] = []
    size = 0
    for path, name in _note_files(sources):
        if (size := size + path.stat().st_size) > MAX_BYTES:
            raise PackError(f"The notes are larger than the limit of {MAX_BYTES // 2**20} MB. Name fewer sources.")
        units += cut(name, path.read_bytes(), today)
    return units


def _note_files(sources: Sequence[Path]) -> Iterator[tuple[Path, str]]:
    for source in sources:
        if source.is_file():
            yield source, source.name
        elif not source.is_dir():
            raise PackError(f"No such file or folder: {source}")
        for path in sorted(source.rglob("*")):
            name = path.relative_to(source)
            hidden = any(part.startswith(".") or part == "node_modules" for part in name.parts)
            if path.suffix.lower() in SUFFIXES and path.is_file() and not path.is_symlink() and not hidden:
                yield path, name.as_posix()


def cut(name: str, data: bytes, today: date) -> list[Unit]:
    lines = text_lines(decode(name, _without_other_packs(name, data)).replace("\xa0", " "))
    header, start = split_header(lines)
    stem = Path(name).stem.lower()
    # An agent's memory file says one thing, however many paragraphs it takes.
    whole = str(header.get("type") if isinstance(header.get("type"), str) else stem.partition("_")[0])
    if whole in ("feedback", "project", "reference") and stem != whole:
        text, reason = _split_reason("\n".join(line for line in lines[start:] if not HEADING.match(line)).strip())
        return [Unit(text, name, "directive" if whole == "feedback" else "claim", reason)] if text else []
    is_log = bool(re.search(r"(?:\b|_)logs?\b", stem))
    units: list[Unit] = []
    headings: list[str] = []
    for piece in pieces(lines, start):
        at, heading, text, is_code = piece.line, "".join(piece.headings[-1:]), piece.text, piece.is_code
        introduced = is_code and headings[-1:] == [heading] and (lines[at - 1].strip() or units[-1].text.endswith(":"))
        if introduced and not FENCE.match(lines[at - 1].strip()) and not HEADING.match(lines[at - 1].strip()):
            units[-1].text += f"\n{text}"
        elif _WHY.match(text) and units:
            units[-1].reason = _split_reason(text)[1]
        elif not _ONLY_LINK.fullmatch(text):
            unit = _unit(f"{name}:{at + 1}", heading, stem, text, is_code)
            if text.startswith("~~") and text.rstrip(".").endswith("~~"):
                unit.left_out = "struck out"
            elif forbidding := _may_forbid(piece):
                unit.kind, unit.text = None, f"{text} (under “{forbidding}”)"
            dated = _DATED.match(text) or _DATED.match(heading)
            if is_log and dated and dated[1] < (today - timedelta(LOG_DAYS)).isoformat():
                unit.left_out = f"older than {LOG_DAYS} days"
            unit.from_log = is_log
            units.append(unit)
            headings.append(heading)
    for unit, heading in zip(units, headings, strict=True):
        _keep_topic(unit, heading)
    return units


def _may_forbid(piece: Piece) -> str | None:
    """The heading, such as "Never", that makes it unclear whether this piece is forbidden or is what to do instead.

    A list right under such a heading is of what is forbidden, and so is clear.
    """
    if (
        piece.is_code
        or _NEGATIVE.match(piece.text)
        or (piece.is_item and _PROHIBITIONS.match("".join(piece.headings[-1:])))
    ):
        return None
    return next(filter(_PROHIBITIONS.match, piece.headings), None)


def _keep_topic(unit: Unit, heading: str) -> None:
    """Add the heading to a unit's text, since a pack has none.

    Under "Staging" and under "Production", one sentence says two things.
    """
    general = any(kind.search(heading) for kind in (_GENERAL_HEADING, _GOAL_HEADING, _EXAMPLE_HEADING, _PROHIBITIONS))
    if not general and heading.casefold() not in unit.text.casefold() and not FENCE.match(unit.text):
        first, newline, rest = unit.text.partition("\n")
        unit.text = f"{first} ({heading}){newline}{rest}"


def _without_other_packs(name: str, data: bytes) -> bytes:
    """Blank out the blocks that other packs put into a file, which are their authors' work. Line numbers stay true."""
    try:
        blocks = find_blocks(data).values()
    except PackError as error:
        raise PackError(f"{name}: {error}.") from None
    kept, done = [], 0
    for block in blocks:
        kept += [data[done : block.start], b"\n" * data.count(b"\n", block.start, block.end)]
        done = block.end
    return b"".join([*kept, data[done:]])


def _split_reason(text: str) -> tuple[str, str]:
    text, *reason = _WHY.split(text, maxsplit=1)
    return text.strip(), "".join(reason).strip()


def _unit(source: str, heading: str, stem: str, text: str, is_code: bool) -> Unit:
    if _EXAMPLE_HEADING.search(heading) and not text.endswith(":"):
        valence = "negative" if _BAD_EXAMPLE.search(heading) else "positive"
        return Unit(text, source, "demonstration", facets={"valence": valence})
    if is_code:
        return Unit(text, source, None)
    text, reason = _split_reason(text[dated.end() :] if (dated := _DATED.match(text)) else text)
    if not reason and (principle := _PRINCIPLE.match(text)):
        text, reason = principle[1], principle[2]
    if _PROHIBITIONS.match(heading) and not _NEGATIVE.match(text):
        # Without its heading, the item would say the opposite of what was meant.
        return Unit(f"Avoid: {text}", source, "directive", reason)
    if heading.rstrip("*").endswith(":"):
        text = f"{heading.replace('**', '')} {text}"
    if _NARRATION.match(text):
        if not (quote := _QUOTE.search(text)):
            return Unit(text, source, None, left_out="narration of past work")
        text = quote[1]
    kind = next((kind for kind, wording in _WORDING if wording.search(text)), None)
    if _GOAL_HEADING.search(f"{heading} {stem}"):
        kind = "goal"
    return Unit(text, source, kind or ("claim" if _STATEMENT.search(text) and not text.endswith("?") else None), reason)
