"""The words that say what a text is about."""

import re

_COMMON = frozenset(
    """a about after again all also always am an and any are as at be because been before being both but by can could
    did do does doing done don each either else every for from get go going got had has have he her here him his how i
    if in instead into is it its just let lets like ll make may me might more most must my need never new no not now of
    off ok okay on once one only onto or other our out over please re really same shall she should so some still such
    sure than thank thanks that the their them then there these they this those through to too up us use used using ve
    very want was we were what when whenever where whether which while who why will with without would yes yet you
    your""".split()  # noqa: SIM905
)
_ENDINGS = ("ations", "ation", "ings", "ing", "ies", "ed", "es", "s", "e", "y")


def content_words(text: str) -> set[str]:
    """A text's stemmed words, without common ones, so that `Migrations` and `migrating` are one word."""
    return {_stem(word) for word in re.findall(r"[^\W_]{2,40}", text.lower()) if word not in _COMMON}


def _stem(word: str) -> str:
    if word.endswith("ss"):
        return word
    ending = next((each for each in _ENDINGS if word.endswith(each) and len(word) - len(each) >= 3), "")
    if not ending:
        return word[:-1] if len(word) == 3 and word[-1] == "s" else word
    stem = word.removesuffix(ending) + "at" * ending.startswith("ation")
    is_doubled = ending in ("ing", "ings", "ed") and stem[-1] == stem[-2] and stem[-1] not in "dlsz"
    return stem[:-1] if is_doubled else stem
