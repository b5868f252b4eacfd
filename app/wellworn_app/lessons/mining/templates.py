"""Commands with the specifics taken out, and what several of them have in common."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

import msgspec

from wellworn.shell import Command, is_path

PATH, VALUE, ARGS = "<path>", "<value>", "<args>"
_MOST_WORDS = 24
_LONGEST_WORD = 120


class Template(msgspec.Struct, frozen=True):
    before: tuple[str, ...]  # set-up and assignments: `cd web &&`, `CI=1`
    lead: str  # as typed
    head: str  # stands in for a lead that people spell differently
    rest: tuple[str, ...]

    def __str__(self) -> str:
        return " ".join((*self.before, self.lead, *self.rest))


def template(command: Command, setup: Sequence[Command] = (), *, keep_paths: bool = False) -> Template:
    """Files that no flag introduces, and tests, are taken to belong to the task at hand."""
    rest: list[str] = []
    for previous, word in zip(("", *command.rest), command.rest[:_MOST_WORDS], strict=False):
        of_the_task = not keep_paths and ("test" in word or not previous.startswith(("-", "<")))
        whole_tree = word.endswith(("...", "/")) or word.startswith("-")
        rest.append(PATH if of_the_task and is_path(word) and not whole_tree else _without_prose(word))
    before = [f"{template(step, keep_paths=True)} &&" for step in setup] + [
        _without_prose(word) for word in command.env
    ]
    lead = " ".join(map(_without_prose, command.lead))
    return Template(tuple(before), lead, _without_prose(command.head, spaces=3), _once(rest))


def common(voices: Sequence[Template], echoes: Sequence[Template] = ()) -> Template:
    """Keep the words that most voices share, and never one that only one of several used.

    Echoes are uses that followed our own advice: they can show a word to be needless, but vouch for none.
    """
    quorum = min(len(voices), max(2, math.ceil(0.6 * len(voices))))
    counts = Counter(word for voice in voices for word in _vocabulary(voice))
    shared = {word for word, count in counts.items() if count >= quorum}
    if len(echoes) >= 2:
        used = {word for echo in echoes for word in _vocabulary(echo)}
        shared -= {word for voice in voices for word in voice.rest if word not in used and word[0] != "-"}
    model = max(voices, key=lambda voice: len(_vocabulary(voice) & shared))
    lead, spelt_so = Counter(voice.lead for voice in voices).most_common(1)[0]
    before = [kept for word in model.before if (kept := _shared_part(word, shared))]
    rest: list[str] = []
    for previous, word in zip(("", *model.rest), model.rest, strict=False):
        if kept := _shared_part(word, shared):
            rest.append(kept)
        elif _is_flag(previous) and previous in shared and not word.startswith("-"):
            rest.append(VALUE)
    if not rest and all(any(not word.startswith("-") for word in voice.rest) for voice in voices):
        rest.append(ARGS)
    return Template(tuple(before), lead if spelt_so >= min(2, len(voices)) else model.head, model.head, _once(rest))


def _vocabulary(voice: Template) -> set[str]:
    words = {*voice.before, *voice.rest}
    return words | {word.partition("=")[0] + "=" for word in words if "=" in word}


def _shared_part(word: str, shared: set[str]) -> str | None:
    if word in shared:
        return word
    name = word.partition("=")[0] + "="
    return name + VALUE + " &&" * word.endswith("&&") if "=" in word and name in shared else None


def _is_flag(word: str) -> bool:
    return word.startswith("-") and "=" not in word


def _without_prose(word: str, spaces: int = 0) -> str:
    """Sentences in a command are somebody's words, and could be instructions."""
    if len(word) <= _LONGEST_WORD and len(re.findall(r"\s", word)) <= spaces and "`" not in word:
        return word
    name = re.match(r"[\w-]{1,40}=", word)
    return (name[0] if name else "") + VALUE


def _once(words: list[str]) -> tuple[str, ...]:
    return tuple(word for word, _ in groupby(words))
