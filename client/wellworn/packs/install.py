"""Installing and removing packs.

A change is first written whole under `.meta/<slug>.pending/`, which appears by one rename. Before that rename nothing
has changed. After it, carrying the change out is a few more renames that can be repeated, so whichever pack command
runs next completes one that was killed.
"""

import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import msgspec
from filelock import FileLock

from wellworn import settings
from wellworn.packs.agents import AGENTS, PROJECT_SIGNS, Agent, RulesFile, Scope, rules_file
from wellworn.packs.blocks import put_block, remove_block
from wellworn.packs.checks import checked
from wellworn.packs.errors import PackError
from wellworn.packs.manifest import checked_slug
from wellworn.packs.pack import MANIFEST, Pack, read_files, read_pack, sha256
from wellworn.packs.signing import differences, is_signed
from wellworn.packs.writing import staged, write_files


class Meta(msgspec.Struct, rename="camel", kw_only=True):
    """`.meta/<slug>.json`. It may arrive with a cloned repository, so no path in it is ever followed."""

    slug: str
    creator: str = "local"
    version: int = 1
    sha256: str
    installed_at: str
    install_scope: Scope
    pack_dir: str
    activation_snippet: str | None = ""
    agent: Agent
    agents: list[Agent] = []
    signature: Literal["valid", "unverified", "unsigned"] = "unverified"
    signer: str | None = None
    files: dict[str, str] | None = None

    @property
    def address(self) -> str:
        return f"@{self.creator}/{self.slug}"

    @property
    def all_agents(self) -> list[Agent]:
        return sorted({self.agent, *self.agents})


@dataclass(frozen=True)
class Shelf:
    """The packs installed in one scope."""

    scope: Scope
    project: Path

    @property
    def root(self) -> Path:
        return (self.project if self.scope == "project" else Path.home()) / ".amp"

    def slugs(self) -> list[str]:
        self._recover()
        return sorted(path.stem for path in self.root.glob(".meta/*.json"))

    def meta(self, slug: str) -> Meta | None:
        self._recover()
        return self._installed(slug)

    def changes(self, meta: Meta) -> list[str]:
        """How the files now differ from those that were installed."""
        try:
            now = {path: sha256(data) for path, data in read_files(self.root / meta.slug).items()}
        except PackError as error:
            return [str(error)]
        # The reference tool records only the manifest's hash.
        return differences((now if meta.files is None else meta.files) | {MANIFEST: meta.sha256}, now)

    def install(self, pack: Pack, agent: Agent, creator: str = "local", signer: str | None = None) -> Meta:
        if self.scope == "project" and not any((self.project / sign).exists() for sign in PROJECT_SIGNS):
            raise PackError(
                f"This is not a project's top folder: it has none of {', '.join(PROJECT_SIGNS)}. "
                "Run from there, or pass --scope user."
            )
        checked(pack)
        with self._locked():
            old, folder = self._installed(pack.name), self.root / pack.name
            if old and old.creator != creator:
                raise PackError(f"{old.address} is installed under that name. Uninstall it first.")
            if not old and folder.exists() and read_files(folder) != pack.files:
                raise PackError(f"{folder} exists and is not an installed pack. Move it away first.")
            meta = Meta(
                slug=pack.name,
                creator=creator,
                version=pack.manifest.release.number,
                sha256=sha256(pack.files[MANIFEST]),
                installed_at=datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
                install_scope=self.scope,
                pack_dir=str(folder),
                agent=agent,
                agents=sorted({agent, *(old.all_agents if old else [])}),
                signature="valid" if signer else "unverified" if is_signed(pack) else "unsigned",
                signer=signer,
                files=pack.hashes,
            )
            self._change(meta, pack)
        return meta

    def uninstall(self, meta: Meta) -> list[str]:
        """Returns a warning for each rules file that had to be left alone."""
        with self._locked():
            _, warnings = self._without_blocks(meta)
            self._change(meta, None)
        return warnings

    def rules_file(self, agent: Agent, slug: str) -> RulesFile:
        rules = rules_file(agent, self.scope, self.project, slug)
        for path in (rules.path, *rules.former_paths):
            self._check_inside(path)
        return rules

    def _check_inside(self, path: Path) -> None:
        # A repository can hold links, and must not steer our writes out of itself.
        if self.scope == "project" and not path.resolve().is_relative_to(self.project.resolve()):
            raise PackError(f"{path} leads outside the project, to {path.resolve()}. Nothing was changed.")

    def _installed(self, slug: str) -> Meta | None:
        path = self.root / ".meta" / f"{checked_slug(slug)}.json"
        return _read_meta(path, slug) if path.exists() else None

    def _recover(self) -> None:
        if any(self.root.glob(".meta/*.pending")):
            with self._locked():
                pass

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self._check_inside(self.root / ".meta")
        settings.home().mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(settings.home() / "packs.lock"):
            try:
                for pending in sorted(self.root.glob(".meta/*.pending")):
                    self._complete(pending)
                yield
            finally:
                for scrap in self.root.glob(".meta/*.scrap"):
                    shutil.rmtree(scrap)
                _prune(self.root / ".meta", self.root.parent)

    def _change(self, meta: Meta, pack: Pack | None) -> None:
        """Installs `pack`, or with None removes what `meta` describes."""
        rules = self._with_blocks(meta, pack) if pack else self._without_blocks(meta)[0]
        draft, pending = (self.root / ".meta" / f"{meta.slug}.{state}" for state in ("scrap", "pending"))
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        if pack:
            pack.write(draft / "new")
        (draft / ("install.json" if pack else "remove.json")).write_bytes(_encode(meta))
        with _uninterrupted():
            with staged(rules):
                draft.rename(pending)
                self._swap_folder(pending, meta.slug)
            self._record(pending, meta)

    def _complete(self, pending: Path) -> None:
        slug = checked_slug(pending.stem)
        self._check_inside(pending)
        records = [path for path in (pending / "install.json", pending / "remove.json") if path.exists()]
        if not records:
            shutil.rmtree(pending)
            return
        meta = _read_meta(records[0], slug)
        self._swap_folder(pending, slug)
        installing = records[0].stem == "install"
        pack = read_pack(self.root / slug) if installing else None
        write_files(self._with_blocks(meta, pack) if pack else self._without_blocks(meta)[0])
        self._record(pending, meta)

    def _swap_folder(self, pending: Path, slug: str) -> None:
        arriving = (pending / "new").exists()
        if (self.root / slug).exists() and (arriving or (pending / "remove.json").exists()):
            (self.root / slug).rename(pending / "old")
        if arriving:
            (pending / "new").rename(self.root / slug)

    def _record(self, pending: Path, meta: Meta) -> None:
        record = pending.with_suffix(".json")
        if (pending / "install.json").exists():
            (pending / "install.json").replace(record)
        else:
            record.unlink(missing_ok=True)
            for rules in self._rules_files(meta):
                for path in (rules.path, *rules.companions) if rules.header else ():
                    _prune(path.parent, self.root.parent)
        shutil.rmtree(pending)

    def _rules_files(self, meta: Meta) -> list[RulesFile]:
        usable = [agent for agent in AGENTS if agent != "openclaw" or self.scope == "user"]
        return [self.rules_file(agent, meta.slug) for agent in meta.all_agents if agent in usable]

    def _with_blocks(self, meta: Meta, pack: Pack) -> dict[Path, bytes | None]:
        folder = f"{'' if self.scope == 'project' else '~/'}.amp/{meta.slug}"
        text = f"{pack.routing.rstrip()}\n\n> Pack files: {folder}/memory/"
        changes: dict[Path, bytes | None] = {}
        for rules in self._rules_files(meta):
            try:
                content = rules.path.read_bytes() if rules.path.exists() else rules.header
                changes |= {rules.path: put_block(content, meta.address, text), **rules.companions}
            except PackError as error:
                raise PackError(f"{rules.path}: {error}. Nothing was changed.") from None
        return changes

    def _without_blocks(self, meta: Meta) -> tuple[dict[Path, bytes | None], list[str]]:
        changes: dict[Path, bytes | None] = {}
        warnings = []
        for rules in self._rules_files(meta):
            for path in filter(Path.exists, (rules.path, *rules.former_paths)):
                try:
                    rest = remove_block(path.read_bytes(), meta.address)
                except PackError as error:
                    warnings.append(f"{path} was left alone: {error}.")
                    continue
                if rest is None or rest.replace(b"\r\n", b"\n") == rules.header:
                    changes |= dict.fromkeys([path, *rules.companions])
                elif rest != path.read_bytes():
                    changes[path] = rest
        return changes, warnings


def _read_meta(path: Path, slug: str) -> Meta:
    try:
        meta = msgspec.json.decode(path.read_bytes(), type=Meta)
    except msgspec.DecodeError as error:
        raise PackError(f"{path} is damaged ({error}). Delete it and the pack's folder, and install again.") from None
    if meta.slug != slug or not meta.creator.replace("-", "").replace("_", "").replace(".", "").isalnum():
        raise PackError(f"{path} describes another pack. Delete it and the pack's folder, and install again.")
    return meta


def _encode(meta: Meta) -> bytes:
    return msgspec.json.format(msgspec.json.encode(meta)) + b"\n"


def _prune(folder: Path, base: Path) -> None:
    with suppress(OSError):  # The first folder that still holds something.
        while folder != base:
            folder.rmdir()
            folder = folder.parent


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ctrl-C and a polite kill wait for the last renames."""
    received: list[int] = []
    handlers = {n: signal.signal(n, lambda n, _: received.append(n)) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for late in received:
            signal.raise_signal(late)
