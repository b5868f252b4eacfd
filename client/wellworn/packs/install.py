"""Installing and removing packs.

An agent reads its rules file and then the folder named there, so a change takes effect when a rules file is renamed:

1. The new version is written to `.meta/<slug>.pending/`, which nothing names.
2. The rules files are switched to the copy there. The first of them commits the change.
3. Nothing names `<slug>/` now, so it and the record are replaced.
4. The rules files are switched back to `<slug>/`, and the pending folder goes.

A removal likewise takes the blocks out first. Wherever a process dies, each agent has one whole version, and the next
pack command tidies up: it finishes a change that was committed, and discards one that was not.
"""

import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from wellworn import settings
from wellworn.atomic_files import discard_drafts, write_files
from wellworn.packs import keys
from wellworn.packs.agents import AGENTS, PROJECT_SIGNS, Agent, RulesFile, Scope, rules_file
from wellworn.packs.blocks import find_blocks, put_block, remove_block
from wellworn.packs.checks import validate
from wellworn.packs.errors import PackError
from wellworn.packs.manifest import checked_slug
from wellworn.packs.meta import Meta, read_meta
from wellworn.packs.pack import MANIFEST, Pack, read_files, sha256
from wellworn.packs.signatures import differences
from wellworn.packs.trust import Trust


@dataclass(frozen=True)
class InstalledPacks:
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

    def install(self, pack: Pack, trust: Trust, agent: Agent, creator: str) -> Meta:
        if self.scope == "project" and not any((self.project / sign).exists() for sign in PROJECT_SIGNS):
            raise PackError(
                f"This is not a project's top folder: it has none of {', '.join(PROJECT_SIGNS)}. "
                "Run from there, or pass --scope user."
            )
        validate(pack)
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
                signature=trust.signature,
                signer=keys.fingerprint(trust.key) if trust.key else pack.manifest.signer,
                public_key=keys.public_pem(trust.key) if trust.key else None,
                files=pack.hashes,
            )
            self._change(meta, pack)
        return meta

    def uninstall(self, meta: Meta) -> list[str]:
        """Uninstall a pack. Returns a warning for each rules file that had to be left alone."""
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
        return read_meta(path, slug) if path.exists() else None

    def _recover(self) -> None:
        if any(path.suffix in (".pending", ".scrap") for path in self.root.glob(".meta/*")):
            with self._locked():
                pass

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self._check_inside(self.root / ".meta")
        settings.home().mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(settings.home() / "packs.lock"):
            try:
                self._sweep()
                for pending in sorted(self.root.glob(".meta/*.pending")):
                    self._settle(pending)
                yield
            finally:
                self._sweep()
                _prune(self.root / ".meta", self.root.parent)

    def _sweep(self) -> None:
        for scrap in self.root.glob(".meta/*.scrap"):
            shutil.rmtree(scrap)

    def _change(self, meta: Meta, pack: Pack | None) -> None:
        """Install `pack` or, with None, remove what `meta` describes."""
        draft, pending = (self.root / ".meta" / f"{meta.slug}.{state}" for state in ("scrap", "pending"))
        if pack:
            rules = self._with_blocks(meta, pack.routing.rstrip() + self._pointer(pending / "interim"))
            pack.write(draft / "interim")
            pack.write(draft / "new")
            meta.write(draft / "new.json")
        else:
            rules = self._without_blocks(meta)[0]
            draft.mkdir()
        meta.write(draft / "change.json")
        with _signals_deferred():
            draft.rename(pending)
            try:
                write_files(rules)
            finally:
                self._settle(pending)

    def _settle(self, pending: Path) -> None:
        """Complete a pending change or roll it back, as the rules files say. Every step can be repeated."""
        self._check_inside(pending)
        meta = read_meta(pending / "change.json", checked_slug(pending.stem))
        files = self._rules_files(meta)
        blocks = [_block(rules.path, meta.address) for rules in files]
        interim = self._pointer(pending / "interim").strip()
        if not (pending / "interim").exists():
            if not blocks or not all(blocks):
                self._finish_removal(pending, meta)
        elif switched := [text for text in blocks if text.endswith(interim)]:
            self._finish_install(pending, meta, switched[0].removesuffix(interim).rstrip())
        for rules in files:
            discard_drafts([rules.path, *rules.former_paths, *rules.companions])
            for path in (rules.path, *rules.companions) if rules.header else ():
                _prune(path.parent, self.root.parent)
        pending.rename(pending.with_suffix(".scrap"))
        self._sweep()

    def _finish_install(self, pending: Path, meta: Meta, routing: str) -> None:
        folder = self.root / meta.slug
        if (pending / "new").exists():
            write_files(self._with_blocks(meta, routing + self._pointer(pending / "interim")))
            if folder.exists():
                folder.rename(pending / "old")
            (pending / "new").rename(folder)
        if (pending / "new.json").exists():
            (pending / "new.json").replace(pending.with_suffix(".json"))
        write_files(self._with_blocks(meta, routing + self._pointer(folder)))

    def _finish_removal(self, pending: Path, meta: Meta) -> None:
        write_files(self._without_blocks(meta)[0])
        pending.with_suffix(".json").unlink(missing_ok=True)
        if (self.root / meta.slug).exists():
            (self.root / meta.slug).rename(pending / "old")

    def _pointer(self, folder: Path) -> str:
        """The last line of a rules block, which says where the pack's files are."""
        path = folder.relative_to(self.root.parent).as_posix()
        return f"\n\n> Pack files: {'' if self.scope == 'project' else '~/'}{path}/memory/"

    def _rules_files(self, meta: Meta) -> list[RulesFile]:
        usable = [agent for agent in AGENTS if agent != "openclaw" or self.scope == "user"]
        return [self.rules_file(agent, meta.slug) for agent in meta.all_agents if agent in usable]

    def _with_blocks(self, meta: Meta, text: str) -> dict[Path, bytes | None]:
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
            if not rules.path.exists():
                changes |= dict.fromkeys(rules.companions)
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


def _block(path: Path, address: str) -> str:
    with suppress(FileNotFoundError, NotADirectoryError, PackError, KeyError):
        return find_blocks(path.read_bytes())[address].text
    return ""


def _prune(folder: Path, base: Path) -> None:
    with suppress(OSError):  # The first folder that still holds something.
        while folder != base:
            with suppress(FileNotFoundError):
                folder.rmdir()
            folder = folder.parent


@contextmanager
def _signals_deferred() -> Iterator[None]:
    """Defer SIGINT and SIGTERM until the block ends, so that the last renames leave nothing to tidy."""
    received: list[int] = []
    handlers = {n: signal.signal(n, lambda n, _: received.append(n)) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for late in received:
            signal.raise_signal(late)
