"""From chosen units to a pack: screening, routing to capability files, and the routing table."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from wellworn.atomic_files import write_files
from wellworn.packs.capabilities import write_capability
from wellworn.packs.checks import credential_line
from wellworn.packs.errors import PackError
from wellworn.packs.manifest import LAYOUT, write_fields
from wellworn.packs.notes import Unit
from wellworn.packs.pack import MANIFEST, ROUTING, Pack, read_pack
from wellworn.packs.primitives import Kind, Primitive, count_kinds, facets_of

ALWAYS = "operating-principles.md"
CREDENTIAL, DUPLICATE = "holds a credential", "duplicate"
APPLIES_TO = {
    ALWAYS: "goals and rules for every task",
    "ops-tools.md": "deployment, credentials, outside services and operations",
    "build-and-test.md": "installing, building, testing, linting or a failing command",
    "copy-voice.md": "wording, tone, style or visual design",
    "content-strategy.md": "launches, posts and what to lead with",
    "product-context.md": "facts about the product, its parts and its people",
    "demonstrations.md": "writing something of which there is an example",
}
_KEYWORDS = {
    "ops-tools.md": r"credential|api key|token|\.env|email address|deploy(?:ment|ing)?|n8n|resend|posthog",
    "build-and-test.md": "test|testing|pytest|build|lint|linter|ci|compile|install|migration|dependency|dependencies",
    "copy-voice.md": "em dash|voice|tone|style|format|tagline|draft|slop|banned|pattern|vocabulary|phrasing|theme|"
    "colou?r|palette|visual|brand|design|font|background",
    "content-strategy.md": "angle|framing|story|launch|post|cta|channel|lead with|closed loop|content strategy|"
    "narrative",
}
_ROUTES = {name: re.compile(rf"(?<!\w)(?:{words})(?:e?s)?\b", re.I) for name, words in _KEYWORDS.items()}
_BY_KIND: dict[Kind, str] = {"claim": "product-context.md", "demonstration": "demonstrations.md"}
_NEGATION = re.compile(r"\b(?:never|not|no|avoid|don['’]t)\b", re.I)


def screen(units: Sequence[Unit]) -> None:
    """Mark credentials and duplicates as left out. A log's line gives way to a note that says the same."""
    seen: set[str] = set()
    noted = [_key_words(unit.text) for unit in units if unit.kind == "directive" and not unit.from_log]
    for unit in units:
        text = " ".join(unit.text.casefold().split())
        if credential_line(f"{unit.text}\n{unit.reason}\n{unit.trigger}"):
            unit.text, unit.reason, unit.left_out = "(not shown)", "", CREDENTIAL
        elif not unit.left_out:
            if text in seen or (unit.from_log and unit.kind == "directive" and _repeats(unit.text, noted)):
                unit.left_out = DUPLICATE
            seen.add(text)


def _key_words(text: str) -> tuple[bool, set[str]]:
    return bool(_NEGATION.search(text)), set(re.findall(r"\w{4,}|\d+", text.casefold()))


def _repeats(text: str, noted: list[tuple[bool, set[str]]]) -> bool:
    negated, words = _key_words(text)
    return any(negated == is_negated and len(words & other) > 0.8 * len(words) for is_negated, other in noted)


def route(unit: Unit) -> str:
    prose = unit.text.partition("```")[0]
    by_keyword = next((name for name, words in _ROUTES.items() if words.search(prose)), None)
    return by_keyword or _BY_KIND.get(unit.kind or "goal", ALWAYS)


def build(name: str, title: str, units: Sequence[Unit], version: dict[str, object], today: date) -> Pack:
    routed: dict[str, list[Primitive]] = defaultdict(list, {ALWAYS: []})
    sources = set()
    for unit in units:
        if unit.kind and not unit.left_out:
            facets = facets_of(unit.kind, {"valence": "positive"} | unit.facets)
            routed[route(unit)].append(Primitive(unit.kind, unit.text, facets, unit.reason, trigger=unit.trigger))
            sources.add(re.sub(r":\d+$", "", unit.source))
    if not sources:
        raise PackError("Nothing is left to put in the pack.")
    names = [file for file in APPLIES_TO if file in routed]
    fields = {
        "name": name,
        "title": title,
        "version": version,
        "layout": LAYOUT,
        "primitive_format": "inline-tag-v0.4",
        "created": today.isoformat(),
        "sources": sorted(sources),
        "agents_file": ROUTING,
        "agents": ["claude-code", "codex", "cursor", "windsurf", "openclaw"],
        "capability_files": names,
        "primitive_counts": count_kinds(primitive for file in names for primitive in routed[file])
        | {
            "dropped_action_log": sum((unit.left_out or "").startswith("narration") for unit in units),
            "dropped_duplicate": sum(unit.left_out == DUPLICATE for unit in units),
        },
        "signed": False,
        "signature": "",
    }
    files = {f"memory/{file}": write_capability(APPLIES_TO[file], routed[file]).encode() for file in names}
    return Pack({MANIFEST: write_fields(fields), ROUTING: _routing_table(name, names).encode(), **files})


def _routing_table(name: str, files: list[str]) -> str:
    rows = "".join(f"| {APPLIES_TO[file].capitalize()} | {file} |\n" for file in files if file != ALWAYS)
    return (
        f"# AMP Routing — {name}\n\n## Always load\n- {ALWAYS} — {APPLIES_TO[ALWAYS]}\n\n"
        f"## Route by task type\n\n| If the task involves... | Load |\n|---|---|\n{rows}"
    )


def earlier_capture(folder: Path, name: str, *, replace: bool) -> Pack | None:
    """The pack that a new capture into `folder` replaces. It may have been edited, so that takes asking."""
    if not folder.exists() or not any(folder.iterdir()):
        return None
    if not (folder / MANIFEST).exists() or (earlier := read_pack(folder)).name != name:
        raise PackError(f"{folder} holds something other than the pack {name}. Choose another --out.")
    if not replace:
        raise PackError(f"{folder} already holds this pack. Pass --force to replace it with its next version.")
    return earlier


def save(pack: Pack, folder: Path, earlier: Pack | None) -> None:
    gone = [f"memory/{file}" for file in earlier.manifest.capability_files] if earlier else []
    write_files({folder / path: pack.files.get(path) for path in [*gone, *pack.files]})
