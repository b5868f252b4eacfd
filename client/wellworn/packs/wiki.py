"""Merging a pack into a Markdown wiki. Its text sits in managed blocks, so an update replaces only its own."""

import re
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import yaml

from wellworn.packs.blocks import Block, find_blocks, forges_marker, newline_of, put_block, remove_block
from wellworn.packs.capabilities import Capability
from wellworn.packs.checks import credential_line
from wellworn.packs.errors import PackError
from wellworn.packs.frontmatter import mapping_at, split_lines, write_header
from wellworn.packs.pack import Pack, decode, sha256
from wellworn.packs.primitives import KINDS, Primitive

_HEADINGS = {"goal": "Goals", "claim": "Facts", "directive": "Directives", "demonstration": "Examples"}
_SEAL = re.compile(r"\n\n<!-- unpacked (\w+) -->\Z")
_SCHEMA = """# Knowledge base

- `wiki/pages/` holds one Markdown page a topic. Pages link to each other as `[[page]]`.
- `wiki/index.md` lists every page, and `wiki/log.md` records each change.
"""


@dataclass
class Plan:
    changes: dict[Path, bytes | None] = field(default_factory=dict)
    steps: list[tuple[str, str]] = field(default_factory=list)

    def count(self, *actions: str) -> int:
        return sum(action in actions and what.startswith("pages/") for action, what in self.steps)


@dataclass(frozen=True)
class WikiMerge:
    pack: Pack
    creator: str
    installed: str
    wiki: Path
    today: date

    @property
    def address(self) -> str:
        return f"@{self.creator}/{self.pack.name}"

    @property
    def credit(self) -> str:
        return f"(creator: {self.creator}, installed: {self.installed})"

    def plan(self, *, scaffold: bool) -> Plan:
        plan = Plan()
        if not ((self.wiki / "index.md").is_file() and (self.wiki / "pages").is_dir()):
            if not scaffold:
                raise PackError(f"No wiki at {self.wiki}: it needs index.md and pages/. Leave out --no-scaffold.")
            plan.steps.append(("scaffold", str(self.wiki)))
            if self.wiki.parent.name == "knowledge-base" and not self.wiki.parent.exists():
                plan.changes[self.wiki.parent / "SCHEMA.md"] = _SCHEMA.encode()
        capabilities = {f"{c.name.removesuffix('.md')}.md": c for c in self.pack.capabilities() if c.primitives}
        existing = {path.name for path in self.wiki.glob("pages/*.md")}
        for name in sorted(capabilities.keys() | existing):
            try:
                self._plan_page(plan, name, capabilities.get(name))
            except PackError as error:
                plan.steps.append(("skip", f"pages/{name}: {error}"))
        written = {n: c for n, c in capabilities.items() if self.wiki / "pages" / n in plan.changes}
        if plan.count("create", "merge", "update", "withdraw"):
            self._plan_index(plan, written)
            counts = f"{plan.count('create')} created, {plan.count('merge', 'update', 'withdraw')} merged"
            self._append(plan, "log.md", "Log", [f"- {self.today} unpacked `{self.address}`: {counts}"])
        return plan

    def _plan_page(self, plan: Plan, name: str, capability: Capability | None) -> None:
        path = self.wiki / "pages" / name
        content = path.read_bytes() if path.is_file() else None
        if not capability and self.address.encode() not in (content or b""):
            return
        block = find_blocks(content or b"").get(self.address)
        body = _render(capability) if capability else None
        if not block and body is None:
            return
        if block and body and (seal := _SEAL.search(block.text)) and seal[1] == _digest(body):
            plan.steps.append(("keep", f"pages/{name}"))
            return
        if block and _was_edited(block):
            raise PackError("the pack's section was edited in the wiki; delete its two amp markers to keep that text")
        if path.is_symlink():
            raise PackError("it is a symbolic link")
        if credential_line(f"{(content or b'').decode(errors='replace')}\n{body}"):
            raise PackError("it would hold a credential")
        if body is None:
            action, plan.changes[path] = "withdraw", remove_block(content or b"", self.address)
        else:
            if forges_marker(body):
                raise PackError("the pack's text holds an amp marker")
            action = "update" if block else "create" if content is None else "merge"
            section = f"## From `{self.pack.name}` {self.credit}\n\n{body}\n\n<!-- unpacked {_digest(body)} -->"
            page = self._new_page(path.stem) if content is None else self._with_source(name, content)
            plan.changes[path] = put_block(page, self.address, section)
        plan.steps.append((action, f"pages/{name}"))

    def _new_page(self, stem: str) -> bytes:
        title = stem.replace("-", " ").capitalize()
        sources = [f"amp-pack: {self.pack.name} {self.credit}"]
        header = {"title": title, "tags": ["amp-pack", stem], "updated": self.today, "sources": sources}
        return f"{write_header(header)}\n# {title}\n".encode()

    def _with_source(self, name: str, content: bytes) -> bytes:
        """Add the pack to a page's `sources`, by inserting lines: rewriting the front matter would change its style."""
        text, newline = decode(name, content), newline_of(content).decode()
        bom = content[: len(content) - len(text.encode())]
        source = f'"amp-pack: {self.pack.name} {self.credit}"'
        if not mapping_at(split_lines(text), 0):
            return bom + f"---\nsources:\n- {source}\n---\n".replace("\n", newline).encode() + text.encode()
        end = next(re.finditer(r"(?<=[\r\n])---[ \t]*(?:[\r\n]|\Z)", text)).start()
        if f"amp-pack: {self.pack.name} (" in text[:end]:
            return content
        header = yaml.compose(text[:end])
        sources = header and next((value for key, value in header.value if key.value == "sources"), None)
        if sources is None:
            return bom + f"{text[:end]}sources:{newline}- {source}{newline}{text[end:]}".encode()
        at = stop = sources.start_mark.index
        if isinstance(sources, yaml.SequenceNode) and sources.flow_style:
            added = f"[{source}, " if sources.value else f"[{source}"
            stop += 1
        elif isinstance(sources, yaml.SequenceNode):
            added = f"- {source}{newline}{' ' * sources.start_mark.column}"
        elif isinstance(sources, yaml.ScalarNode) and sources.style not in ("|", ">"):
            stop = sources.end_mark.index
            added = f"[{source}, {yaml.safe_dump([sources.value], default_flow_style=True)[1:-1]}"
            added = added if sources.value else f" [{source}]"
        else:
            return content  # Some other shape of their own; the section's heading still credits the pack.
        return bom + (text[:at] + added + text[stop:]).encode()

    def _plan_index(self, plan: Plan, written: dict[str, Capability]) -> None:
        index = self.wiki / "index.md"
        listed = index.read_bytes() if index.is_file() else b""
        entries = [
            f"- [[{stem}]] — {capability.applies_to or f'from {self.pack.name}'}"
            for name, capability in written.items()
            if not re.search(rb"\[\[" + re.escape((stem := Path(name).stem).encode()) + rb"[\]|#]", listed)
        ]
        if entries:
            self._append(plan, "index.md", "Index", entries)

    def _append(self, plan: Plan, name: str, title: str, lines: list[str]) -> None:
        if (path := self.wiki / name).is_symlink():
            raise PackError(f"{path} is a symbolic link. Nothing was changed.")
        content = path.read_bytes() if path.is_file() else f"# {title}\n\n".encode()
        decode(name, content)
        newline = newline_of(content)
        gap = newline if content and not content.endswith(b"\n") else b""
        plan.changes[path] = content + gap + b"".join(line.encode() + newline for line in lines)


def _digest(body: str) -> str:
    # Formatters move white space about, which is not an edit worth keeping.
    return sha256("".join(body.split()).encode())[:16]


def _was_edited(block: Block) -> bool:
    seal = _SEAL.search(block.text)
    return not seal or seal[1] != _digest(block.text[: seal.start()].partition("\n")[2])


def _render(capability: Capability) -> str:
    sections = []
    for kind in KINDS:
        if items := [_item(primitive) for primitive in capability.primitives if primitive.kind == kind]:
            sections += [f"### {_HEADINGS[kind]}", ("\n\n" if kind == "demonstration" else "\n").join(items)]
    return "\n\n".join(sections)


def _item(primitive: Primitive) -> str:
    facets = ", ".join(primitive.facets.values())
    why = f"\nWhy: {primitive.reason}" if primitive.reason else ""
    if primitive.kind != "demonstration":
        return f"- *({facets})* {primitive.text}{why}".replace("\n", "\n  ")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", primitive.text))])
    return f"A {facets} example:\n\n{fence}\n{primitive.text}\n{fence}{why}"
