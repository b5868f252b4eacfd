"""What a file, a folder (`src/`) or an ending (`*.proto`) of a repository is for."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from wellworn.advice.triggers import matches_glob
from wellworn.repository.branch import Branch

# Any other character could be read as a glob, or break out of the backticks that the name is served in.
_PLAIN = re.compile(r"[\w.@+/-]{1,150}")
_ROLES = {
    "note": r"(?:^|/)\.?(?:change(?:s|logs?|sets?)|news|history|release[-_]?notes|unreleased|whatsnew)"
    r"(?:[-_.]?(?:fragments|next|unreleased|d))?(?:/$|\.(?:md|rst|txt|adoc)$|$)",
    "lock": r"(?:\.lock[b]?|[-.]lock\.\w+|\.lockfile|shrinkwrap\.json|go(?:\.work)?\.sum|Package\.resolved)$",
    "test": r"(?:^|[/_.-])(?:tests?|testing|testdata|specs?|e2e|fixtures|snap(?:shots)?)(?:$|[/_.-])|(?-i:Tests?\.)",
    "migration": r"(?:^|/)(?:migrations?|migrate|alembic)/(?:versions/)?$",
    "translation": r"(?:^|/)(?:locales?|i18n|l10n|lang|translations)/.+(?<!\.pot)$",
    "manifest": r"(?:^|/)(?:package\.json|Cargo\.toml|pyproject\.toml|go\.mod|Gemfile|composer\.json|Pipfile|pom\.xml"
    r"|pubspec\.yaml|mix\.exs|Podfile|Package\.swift|Chart\.yaml|flake\.nix|build\.gradle(?:\.kts)?|[^/]+\.csproj)$",
    "prose": r"\.(?:md|mdx|rst|adoc)$|(?:^|/)docs?/",
}
_GENERATED_NAME = re.compile(
    r"(?:^|[/_.-])(?:generated|gen|dist)[/_.-]|\.pb\.|_pb2|\.(?:pot|g\.dart|min\.js)$|db/(?:schema\.rb|structure\.sql)$"
    r"|(?:openapi|swagger|[-.]schema)\.json$"
)
_GENERATED_HEADER = re.compile(
    r"@generated|do not (?:edit|modify)|auto-?generated|(?:automatically|code|(?:is|was)) generated", re.IGNORECASE
)


def places_of(path: str) -> Iterator[str]:
    if _PLAIN.fullmatch(path):
        yield path
        endings = posixpath.basename(path).split(".")[1:]
        yield from {"*." + ".".join(endings[-count:]) for count in (1, 2) if endings}
    while path := posixpath.dirname(path):
        if _PLAIN.fullmatch(path):
            yield f"{path}/"


def glob_of(place: str) -> str:
    """The glob for a place, anchored, since a bare name would match at any depth."""
    return f"{place}**" if place.endswith("/") else place if "/" in place or "*" in place else f"/{place}"


class Places:
    def __init__(self, branch: Branch) -> None:
        self.branch = branch
        self.files: dict[str, set[str]] = defaultdict(set)
        for path in branch.files:
            for place in places_of(path):
                self.files[place].add(path)
        rows = (row.split() for row in branch.read(".gitattributes").splitlines())
        self._marked = [row[0] for row in rows if {"linguist-generated", "linguist-generated=true"} & {*row[1:]}]
        self.role = cache(self._role)

    def overlap(self, one: str, other: str) -> bool:
        return not self.files[one].isdisjoint(self.files[other])

    def _role(self, place: str) -> str | None:
        """Classify a place: note, lock, test, migration, translation, manifest, generated or prose."""
        files = sorted(self.files[place])
        name = files[0] if len(files) == 1 and not place.endswith("/") else place
        named = next((role for role, pattern in _ROLES.items() if re.search(pattern, name, re.IGNORECASE)), None)
        # A folder such as `changes/` or `history/` may just as well hold code.
        if named == "note" and any(re.search(r"\.(?:py|[jt]sx?|go|rs|rb|java|kt|cs|php)$", path) for path in files):
            named = None
        samples = {files[0], files[len(files) // 2], files[-1]} if files else set()
        return "generated" if named in (None, "prose") and samples and all(map(self._is_generated, samples)) else named

    def _is_generated(self, path: str) -> bool:
        if _GENERATED_NAME.search(path) or any(matches_glob(path, glob) for glob in self._marked):
            return True
        return bool(_GENERATED_HEADER.search("\n".join(self.branch.read(path)[:2000].splitlines()[:20])))
