"""What reviewers ask for. Twice makes a rule; once makes a finding on its file, if it is worded as a general one."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from wellworn.advice.cards import Trigger
from wellworn.advice.words import content_words
from wellworn.redaction import redact
from wellworn.repository.evidence import Lesson
from wellworn.repository.github import Comment
from wellworn.repository.path_roles import glob_of, places_of

_MOST_RULES, _MOST_FINDINGS, _LONGEST = 10, 20, 240
_NOT_THEIR_WORDS = re.compile(r"(?ms)^ *(?:```|~~~).*?(?:^ *(?:```|~~~)|\Z)|<!--.*?(?:-->|\Z)|^ *>[^\n]*")
_COURTESY = re.compile(
    r"(?i)^(?:[-*\s]|@[\w-]+[,:]?|(?:nit(?:pick)?|minor|suggestion|style)\b[:,]?"
    r"|(?:also|again|same here|please|just|maybe)\b[,:]?"
    r"|(?:can|could|would) (?:you|we)\b|let'?s\b|I think\b)+"
)
_ASKS = re.compile(
    r"(?i)^(?:use|add|prefer|avoid|keep|put|move|wrap|call|return|raise|log|pass|remove|drop|write|update|make|include"
    r"|document|import|name|mark|check|validate|handle|close|sort|run|don't|do not)\b"
    r"|\b(?:should|must|always|never|needs? to|we (?:use|prefer|avoid|don't|do not))\b"
)
_GENERAL = re.compile(
    r"(?i)\b(?:we (?:always|never|prefer|avoid|usually|generally|try to|use|don't use)|our (?:convention|style|policy)"
    r"|by convention|in this (?:repo|project|codebase)|(?:should|must) (?:always|never))\b|^(?:always|never)\b"
)
# It makes sense only beside its line, or is more than plain words.
_POINTS = re.compile(
    r"(?i)\b(?:th(?:is|ese|ose)\b(?! (?:repo|project|codebase))|above|below|ditto|line \d|I|me|my)\b"
    r"|^(?:\w+ ){0,2}(?:it|that|them)\b|\w://|www\.|</?\w+>|\]\("
)
_AGAINST = re.compile(r"(?i)(?:\b(?:no|not|never|avoid|remove|drop|instead of|rather than|over)\b|n't\b)([^,;]*)")
_FILLER = content_words("add prefer avoid remove drop keep put rather here well don")


@dataclass(frozen=True)
class Request:
    text: str
    comment: Comment
    wanted: frozenset[str]
    unwanted: frozenset[str]

    def repeats(self, other: "Request") -> bool:
        if self.wanted & other.unwanted or self.unwanted & other.wanted:
            return False
        mine, theirs = self.wanted | self.unwanted, other.wanted | other.unwanted
        names = [set(re.findall(r"`([^`]+)`", each.text)) for each in (self, other)]
        same_names = names[0] <= names[1] or names[1] <= names[0]
        return same_names and len(mine & theirs) >= max(2, 0.6 * len(mine | theirs))


def reviews(comments: Sequence[Comment], files: Collection[str]) -> list[Lesson]:
    """Make lessons of review comments, given newest first. Those on files that have gone are left out."""
    groups: list[list[Request]] = []
    by_word: dict[str, list[int]] = defaultdict(list)
    for request in (each for comment in comments if comment.path in files for each in _requests(comment)):
        words = request.wanted | request.unwanted
        near = sorted({at for word in words for at in by_word[word][-200:]})
        if group := next((groups[at] for at in near if request.repeats(groups[at][0])), None):
            group.append(request)
        else:
            for word in words:
                by_word[word].append(len(groups))
            groups.append([request])
    groups.sort(key=_pulls, reverse=True)
    rules = [_lesson("rule", group) for group in groups if _pulls(group) > 1]
    findings = [_lesson("finding", group) for group in groups if _pulls(group) == 1 and _GENERAL.search(group[0].text)]
    return rules[:_MOST_RULES] + [each for each in findings if "on" in each][:_MOST_FINDINGS]


def _requests(comment: Comment) -> Iterator[Request]:
    words = _NOT_THEIR_WORDS.sub("\n", redact(comment.body[:5000]).replace("\r\n", "\n").replace("\u2019", "'"))
    for sentence in re.split(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|\n+", words):
        is_question = sentence.rstrip().endswith("?") and not re.search(
            r"(?i)\b(?:can|could|would) (?:you|we)\b", sentence
        )
        text = re.sub(
            r"(?i),? (?:here|please|too|as well)(?=[,.]|$| instead| too| as well)",
            "",
            _COURTESY.sub("", sentence).strip(" .!?"),
        )
        if (
            is_question
            or len(text) > _LONGEST
            or not _ASKS.search(text)
            or _POINTS.search(re.sub("`[^`]*`", "x", text))
        ):
            continue
        unwanted = content_words(" ".join(_AGAINST.findall(text))) - _FILLER
        wanted = content_words(_AGAINST.sub(" ", text)) - _FILLER
        if len(wanted | unwanted) >= 2 and not text.endswith(":"):
            yield Request(f"{text[0].upper()}{text[1:]}.", comment, frozenset(wanted), frozenset(unwanted - wanted))


def _pulls(group: list[Request]) -> int:
    return len({request.comment.pull for request in group})


def _lesson(kind: str, group: list[Request]) -> Lesson:
    """Make a lesson of a group of like requests, in the words of the first, which later ones do not change."""
    links = [f"{each.comment.author}: “{each.text}” {each.comment.url}" for each in group[:4]]
    lesson = Lesson(kind=kind, text=group[-1].text, quote="\n".join(links)[:2000], at=group[0].comment.at)
    shared = set.intersection(*(set(places_of(each.comment.path)) for each in group))
    if kind == "rule":
        # What was asked twice in one file is not about that file alone.
        shared -= {each.comment.path for each in group if posixpath.dirname(each.comment.path)}
    place = max(shared, key=lambda place: ("*" not in place, len(place)), default=None)
    return lesson | {"on": Trigger(path=glob_of(place))} if place else lesson
