"""`wellworn check`: which lessons bear on the change in a checkout, and whether it keeps their checks."""

import codecs
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, cast

from wellworn.advice.cards import Card, Check
from wellworn.advice.checks import breach
from wellworn.advice.triggers import Situation, matches_glob
from wellworn.errors import WellwornError
from wellworn.hooks import checkout
from wellworn.importers.git import output_of
from wellworn.repository.branch import Branch, Commit, default_branch
from wellworn.repository.conventions import SIGN_OFF, SIGNED_OFF, is_generated
from wellworn.trace.shell import parse

_TIMEOUT, _LARGEST_FILE = 120, 5_000_000
_HANDING_IN = Situation("before", command="git commit; git push; gh pr create")
_COMMITTING = Situation("before", command="git commit")


@dataclass(frozen=True)
class Verdict:
    card: Card
    status: Literal["failed", "skipped", "passed", "applies"]
    """A lesson that has no check only `applies`."""
    reasons: Sequence[str] = ()


class Change:
    """All that lies between the merge base and the working tree."""

    def __init__(self, root: str, base: str | None) -> None:
        self.root, self.base = root, base or default_branch(root)
        if not (
            tip := checkout.git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{self.base}^{{commit}}")
        ):
            raise WellwornError(f"{self.base} names no commit here. Fetch it, or name another with --base.")
        fork = checkout.git(root, "merge-base", "HEAD", tip, timeout=_TIMEOUT)
        paths = checkout.changes(root, fork, timeout=_TIMEOUT) if fork else None
        if fork is None or paths is None:
            raise WellwornError(
                f"git cannot compare HEAD with {self.base}. A shallow clone needs `git fetch --unshallow`."
            )
        self.fork, self.paths = fork, paths

    @cached_property
    def commits(self) -> list[Commit]:
        return [each for each in Branch(self.root, "HEAD").history(self.fork).commits if not is_generated(each)]

    def added(self, path: str) -> str | None:
        """The text that the change adds to a file, or None."""
        if path not in self._untracked:
            return "\n".join(self._added_lines.get(path, ())) or None
        file = os.path.join(self.root, path)
        if os.path.islink(file) or not os.path.isfile(file):
            return None
        with open(file, "rb") as opened:
            content = opened.read(_LARGEST_FILE)
        return None if b"\0" in content else content.decode("utf-8-sig", "replace").replace("\r\n", "\n") or None

    @cached_property
    def _untracked(self) -> set[str]:
        return set(os.fsdecode(output_of(self.root, "ls-files", "-z", "--others", "--exclude-standard")).split("\0"))

    @cached_property
    def _added_lines(self) -> dict[str, list[str]]:
        """The added lines of each tracked file. A file that only moved adds nothing."""
        plain = ("--no-color", "--no-ext-diff", "--no-textconv", "--no-prefix", "--submodule=short")
        patch = output_of(self.root, "diff", *plain, "-U0", "-M", self.fork, "--")
        added = {}
        for header, _, hunks in (part.partition(b"\n@@") for part in patch.split(b"\ndiff --git ")):
            name = header.rpartition(b"\n+++ ")[2].removesuffix(b"\t")
            name = codecs.escape_decode(name[1:-1])[0] if hunks and name.startswith(b'"') else name
            lines = hunks.decode(errors="replace").replace("\r\n", "\n").split("\n")
            added[name.decode(errors="replace")] = [line[1:] for line in lines if line.startswith("+")]
        return added


def verdicts(cards: Sequence[Card], change: Change, is_checked: Callable[[str], bool]) -> list[Verdict]:
    """Check the change against each lesson that bears on it, failures first."""
    found = []
    for card in cards if change.paths or change.commits else ():
        on = card["on"]
        paths = [path for path in change.paths if "path" in on and matches_glob(path, on["path"])]
        is_handed_in = on.get("finish") or ("command" in on and _HANDING_IN.running(on["command"]))
        if paths or is_handed_in or (card["kind"] == "rule" and not on):
            is_off = "check" in card and not is_checked(card["id"])
            found.append(
                Verdict(card, "skipped", ["you turned its check off"]) if is_off else _verdict(card, paths, change)
            )
    return sorted(found, key=lambda verdict: ("failed", "skipped", "passed", "applies").index(verdict.status))


def _verdict(card: Card, paths: list[str], change: Change) -> Verdict:
    if not (check := card.get("check")):
        return Verdict(card, "applies")
    failures = [breach(check, None, changes=lambda: change.paths)]
    unseen = [f"only a session shows whether `{check['ran']}` ran"] if "ran" in check else []
    if "has" in check or "lacks" in check:
        failures += [f"{path}: {wrong}" for path in paths if (wrong := breach(check, change.added(path)))]
        command = card["on"].get("command")
        if command and _COMMITTING.running(command) and (of_messages := _of_messages(check)):
            failures += _in_commits(of_messages, change.commits)
            unseen += [] if change.commits else ["nothing is committed yet"]
        elif command:
            unseen.append(f"only a session shows how `{command}` was run")
    if reasons := list(filter(None, failures)):
        return Verdict(card, "failed", reasons)
    return Verdict(card, "skipped" if unseen else "passed", unseen)


def _of_messages(check: Check) -> Check | None:
    """Translate a check on `git commit` into one on its message, or None.

    Of the flags, only signing off shows there.
    """
    texts = {name: str(text) for name, text in check.items() if name in ("has", "lacks")}
    signing_off = parse(f"git commit {SIGN_OFF}")[0]
    texts = {name: SIGNED_OFF if signing_off.has_flag(text) else text for name, text in texts.items()}
    return None if any(text.startswith("-") and len(text) > 1 for text in texts.values()) else cast(Check, texts)


def _in_commits(check: Check, commits: Sequence[Commit]) -> Iterator[str]:
    return (f"commit {each.id[:10]}: {wrong}" for each in commits if (wrong := breach(check, each.message)))
