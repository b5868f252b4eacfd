"""Capability files: read in formats v0.4 (inline tags) and v0.3 (front matter), written in v0.4."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from msgspec.structs import replace

from wellworn.packs.errors import PackError
from wellworn.packs.frontmatter import is_rule, mapping_at, split_header, split_lines, text_lines, write_header
from wellworn.packs.manifest import Manifest
from wellworn.packs.primitives import FACETS, KIND_NAMES, KINDS, Kind, Primitive, count_kinds, facets_of

_TAG = re.compile(r"\[(\w++)([^\]]*+)\]\s*+(.*)")
_REASON = re.compile(r"\s*>\s?(.*)")
# Ours. A tag takes no further facets, so these go on the lines above it, where other readers see a comment.
_LABEL = re.compile(r"<!-- (id|trigger): (.+) -->\s*")
_ILLUSTRATES = re.compile(r"(?:^|,)\s*illustrates\s*:", re.I)
_BRACE = re.compile(r"\\*\}\s*")
_WHY = re.compile(r"^\*\*Why:\*\*", re.M)
_TYPE = re.compile(r"type\s*:", re.I)
_INDENT = "    "


@dataclass
class Capability:
    name: str
    applies_to: str = ""
    primitives: list[Primitive] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, at: int, primitive: Primitive) -> None:
        if not primitive.text.strip():
            raise ValueError(f"this {primitive.kind} is empty")
        if primitive.kind != "demonstration":  # Text pasted from a web page has no-break spaces, which break commands.
            primitive = replace(primitive, text=primitive.text.replace("\xa0", " "))
        self.primitives.append(primitive)
        self.lines.append(at + 1)

    def skip(self, at: int, line: str) -> None:
        if line.strip() and not is_rule(line) and not line.startswith("#"):
            self.warnings.append(f"memory/{self.name}:{at + 1}: skipped text outside any primitive")


def parse_capability(name: str, text: str, manifest: Manifest) -> Capability:
    lines = text_lines(text)
    header, at = split_header(lines)
    if _is_primitive(header):  # A v0.3 file with no header of its own.
        header, at = {}, 0
    applies_to = header.get("applies_to")
    capability = Capability(name, " ".join(applies_to.split()) if isinstance(applies_to, str) else "")
    if not text.strip():
        capability.warnings.append(f"memory/{name}:1: the file is empty")
    read = _read_tagged if manifest.primitive_format == "inline-tag-v0.4" else _read_front_matter
    try:
        while at < len(lines):
            at = read(capability, lines, at)
    except ValueError as error:
        raise PackError(f"memory/{name}:{at + 1}: {error}") from None
    return capability


def write_capability(applies_to: str, primitives: Sequence[Primitive]) -> str:
    header = {
        "type": "cluster",
        "applies_to": applies_to,
        "source": "self",
        "primitive_counts": count_kinds(primitives),
    }
    return write_header(header) + "".join(f"\n{_write_tagged(primitive)}\n" for primitive in primitives)


def _write_tagged(primitive: Primitive) -> str:
    facets = ", ".join(primitive.facets.values())
    labels = {"id": primitive.id, "trigger": primitive.trigger}
    lines = [f"<!-- {name}: {value} -->" for name, value in labels.items() if value]
    if primitive.kind == "demonstration":
        if primitive.illustrates:
            facets += f", illustrates: {' '.join(primitive.illustrates)}"
        body = (f"\\{line}" if _BRACE.fullmatch(line) else line for line in split_lines(primitive.text))
        lines += [f"[demo {facets}] {{", *body, "}"]
    else:
        first, *rest = (line.rstrip() for line in split_lines(primitive.text.strip()) if line.strip())
        lines += [f"[{primitive.kind} {facets}] {first}", *(_INDENT + line for line in rest)]
    if primitive.reason:
        lines += [f"  > {line}".rstrip() for line in split_lines(primitive.reason)]
    return "\n".join(lines)


def _kind(name: str) -> Kind:
    if name.lower() not in KIND_NAMES:
        raise ValueError(f"unknown type {name!r} (use {', '.join(KINDS)})")
    return KIND_NAMES[name.lower()]


def _tag(line: str) -> re.Match[str] | None:
    tag = _TAG.fullmatch(line.rstrip())
    # A Markdown link has the same shape, and is prose.
    return None if tag and tag[1].lower() not in KIND_NAMES and line[tag.end(2) :].startswith("](") else tag


def _read_tagged(capability: Capability, lines: list[str], start: int) -> int:
    """Parse the tagged primitive at line `start`, and return the next line to read."""
    tag = _tag(lines[start].lstrip())
    if not tag or (lines[start][0].isspace() and tag[1].lower() not in KIND_NAMES):
        if not _LABEL.fullmatch(lines[start]):
            capability.skip(start, lines[start])
        return start + 1
    kind, at = _kind(tag[1]), start + 1
    facets, illustrates = _tagged_facets(kind, tag[2])
    text = [tag[3]] if tag[3] else []
    if kind == "demonstration" and tag[3].endswith("{"):
        end = next((end for end in range(at, len(lines)) if lines[end].rstrip() == "}"), None)
        if end is None:
            raise ValueError("this body is never closed; end it with a line that holds only }")
        text = [tag[3][:-1].rstrip()] if tag[3] != "{" else []
        text += [line[1:] if _BRACE.fullmatch(line) else line for line in lines[at:end]]
        at = end + 1
    else:
        while at < len(lines) and _continues(lines[at]):
            text.append(lines[at].removeprefix(_INDENT).rstrip())
            at += 1
    reason = []
    while at < len(lines) and (quoted := _REASON.fullmatch(lines[at].rstrip())):
        reason.append(quoted[1])
        at += 1
    above = takewhile(bool, map(_LABEL.fullmatch, reversed(lines[max(0, start - 2) : start])))
    labels = {label[1]: label[2] for label in above if label}
    name, trigger = labels.get("id", ""), labels.get("trigger", "")
    capability.add(start, Primitive(kind, "\n".join(text), facets, "\n".join(reason), name, illustrates, trigger))
    return at


def _continues(line: str) -> bool:
    """Whether a line continues the primitive above. Wrapped text is kept: half of a rule can mean its opposite."""
    if not line.strip():
        return False
    return line.startswith(_INDENT) or not (
        _REASON.match(line) or _tag(line.lstrip()) or _LABEL.fullmatch(line) or is_rule(line) or line.startswith("#")
    )


def _tagged_facets(kind: Kind, written: str) -> tuple[dict[str, str], tuple[str, ...]]:
    written, *illustrates = _ILLUSTRATES.split(written.strip(), maxsplit=1) if kind == "demonstration" else [written]
    values = [value.strip() for value in written.split(",")] if written.strip() else []
    facets = facets_of(kind, {facet.name: value for facet, value in zip(FACETS[kind], values, strict=False)})
    if len(values) > len(facets):
        raise ValueError(f"surplus facet {values[len(facets)]!r}: a {kind} takes {', '.join(facets)}")
    return facets, tuple("".join(illustrates).replace(",", " ").split())


def _is_primitive(fields: dict[str, Any]) -> bool:
    return isinstance(fields.get("type"), str) and fields["type"].lower() in KIND_NAMES


def _opening(lines: list[str], at: int) -> tuple[dict[str, Any], int] | None:
    found = mapping_at(lines, at)
    return found if found and _is_primitive(found[0]) else None


def _meant_to_open(lines: list[str], at: int) -> bool:
    return is_rule(lines[at]) and at + 1 < len(lines) and bool(_TYPE.match(lines[at + 1]))


def _read_front_matter(capability: Capability, lines: list[str], start: int) -> int:
    opening = _opening(lines, start)
    if not opening:
        if _meant_to_open(lines, start):
            raise ValueError(f"expected YAML between --- lines, with a type of {', '.join(KINDS)}")
        if (tag := _tag(lines[start])) and tag[1].lower() in KIND_NAMES:
            raise ValueError('an inline tag in a v0.3 pack; set "primitive_format": "inline-tag-v0.4" in manifest.json')
        capability.skip(start, lines[start])
        return start + 1
    fields, first = opening
    kind = _kind(fields["type"])
    end = first
    while end < len(lines) and not _ends_body(kind, lines, end):
        end += 1
    body = lines[first:end]
    while body and (not body[-1].strip() or is_rule(body[-1])):
        body.pop()
    text, *reason = _WHY.split("\n".join(line.rstrip() for line in body), maxsplit=1)
    facets = facets_of(kind, {facet.name: _word(fields[facet.name]) for facet in FACETS[kind] if facet.name in fields})
    illustrates = fields.get("illustrates") or []
    ids = tuple(map(_word, illustrates if isinstance(illustrates, list) else [illustrates]))
    name = _word(fields.get("id", ""))
    capability.add(start, Primitive(kind, text.strip("\n"), facets, "".join(reason).strip(), name, ids))
    return end


def _ends_body(kind: Kind, lines: list[str], at: int) -> bool:
    # An example may quote front matter of any type. Elsewhere an unknown type is a typing mistake, and is reported.
    return is_rule(lines[at]) and bool((kind != "demonstration" and _meant_to_open(lines, at)) or _opening(lines, at))


def _word(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("a facet or id must be one word, not a list or mapping")
    return value
