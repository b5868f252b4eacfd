"""What a rule's wording asks for, so that two wordings can be compared.

Wordings match only when one leaves words out. A word put in another's place always makes a different rule.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from wellworn.advice.words import content_words

_REASON = re.compile(
    r"\s(?:because|since|so that|so (?:they|it|we)|otherwise|as (?:it|they)\b|[-\u2013\u2014]\s)"
    r"|\s\((?!in |for |only |except )"
    r"|[,;:] (?:it|it's|they|that|this|which|our|we|so)\b|, \S+ (?:forbids|bans|requires|says|needs)\b|[.!] (?=[A-Z])"
    r"|, the (?!.*(?:,| and | or ))\w+ \w"
)
_OPENING = re.compile(r"\b(?:don'?t|do not|never) (?:forget|fail|neglect)\b|^(?:no|again)[,:] ", re.IGNORECASE)
_AGAINST = r"don'?t|never|no|not|cannot|(?:should|must|can|won)n?'t|avoid|stop|skip|without|instead of|rather than"
_SITUATION = r"before|after|when|whenever|while|if|unless|except|in|for|on|under"
_LANGUAGES = "english german french spanish italian dutch portuguese polish russian turkish chinese japanese korean"
# Of each set, a project or a person uses one for any one purpose.
_ALTERNATIVES = [
    content_words(each) for each in ("tabs spaces", "npm pnpm yarn bun", "pip uv poetry pipenv", _LANGUAGES)
]
_IN_A_LANGUAGE = re.compile(rf"\b(?:answer|reply|respond|speak|talk)(?: to me)? in (?={_LANGUAGES.replace(' ', '|')})")
_TURN = re.compile(rf"(?<![\w-])({_AGAINST}|{_SITUATION}|but)(?![\w-])|([,;:])\s")
# Words that any wording of a rule may add or leave out.
_LIGHT = content_words(
    "add put run write include keep ensure remember mind told said forgot prefer pls plz repo repository project "
    "codebase future forward time anymore ever longer first git gh cargo npx md create open dont"
)


@dataclass(frozen=True)
class Gist:
    wanted: frozenset[str]
    unwanted: frozenset[str]
    situation: frozenset[str]
    directions: frozenset[tuple[str, ...]]
    """The words on both sides of a `to` or `from`: tabs to spaces is not spaces to tabs."""

    @property
    def terms(self) -> frozenset[str]:
        return self.wanted | self.unwanted

    @property
    def ruled_out(self) -> list[frozenset[str]]:
        """The same wish with each alternative to what it chooses: to want tabs is not to want spaces."""
        choices = [(each, self.wanted & each) for each in _ALTERNATIVES if len(self.wanted & each) == 1]
        return [self.wanted - chosen | {other} for each, chosen in choices for other in each - chosen]

    def opposes(self, other: "Gist") -> bool:
        is_reversed = any(pair[::-1] in other.directions for pair in self.directions)
        return is_reversed or bool((self.wanted - self.unwanted) & other.unwanted - other.wanted)


def without_reason(text: str) -> str:
    return _REASON.split(text, maxsplit=1)[0].rstrip(" .!")


def terms_of(text: str) -> set[str]:
    """A text's content words, and the short tokens that tell rules apart: `2`, `-f`, `C`."""
    return (content_words(text) | set(re.findall(r"(?<![\w'])(?:\d|-[a-z]|[b-hj-z])(?![\w'])", text.lower()))) - _LIGHT


@lru_cache(maxsize=4096)
def gist(text: str) -> Gist:
    """Parse a rule's meaning: `In Go, use tabs, not spaces` wants tabs, does not want spaces, and holds in Go."""
    plain = _OPENING.sub(" ", without_reason(text.replace("\u2019", "'"))).lower()
    plain = re.sub(r"\bpull requests?\b", "pr", _IN_A_LANGUAGE.sub("answer ", plain))
    plain = re.sub(r"\b(prefer\b.{1,80}?) (?:over|to) ", r"\1 not ", plain)
    wanted: set[str] = set()
    unwanted: set[str] = set()
    situation: set[str] = set()
    part, at = wanted, 0
    for turn in (*_TURN.finditer(plain), None):
        piece = plain[at : turn.start() if turn else None]
        # Code that is made of common words, such as `git add .`, stands for itself.
        part |= terms_of(piece) or set(re.findall(r"`(.+?)`", piece))
        part |= set(re.findall(r"\bgo\b", piece) if part is situation else ())
        if turn is None:
            break
        word, at = turn[1] or "", turn.end()
        if re.fullmatch(_SITUATION, word):
            part = situation
            situation |= {word} & {"after", "unless", "except"}
        else:
            part = unwanted if re.fullmatch(_AGAINST, word) else wanted
    if not wanted and not unwanted:
        wanted, situation = situation, wanted
    directions = re.findall(r"\b(\w+)(?= (?:to|into|from|with|then|over|above|as) (?:an? |the )?(\w+))", plain)
    return Gist(frozenset(wanted), frozenset(unwanted), frozenset(situation), frozenset(directions))


def abridges(one: frozenset[str], other: frozenset[str]) -> bool:
    """Whether the shorter is the longer with some words left out, and enough of them kept."""
    shorter, longer = sorted((one, other), key=len)
    return shorter == longer or (shorter < longer and len(shorter) >= max(2, len(longer) / 2))
