"""Telling English from other languages, and comparing texts in those by their words."""

import re
import unicodedata
from collections import Counter, defaultdict
from functools import cache

from wellworn_app.search.terms import STOP_WORDS

# Enough of a text to tell its language by.
_SAMPLE = 600
# Most languages inflect at a word's end, so its start stands for it.
_STEM = 5
_FEWEST_SHARED, _LEAST_SHARE = 2, 1 / 3
# Han; katakana; Hangul; Thai, Lao, Myanmar and Khmer; hiragana, which only joins words; any other word.
_WORD = re.compile(
    "([\u3400-\u9fff]+)|([\u30a1-\u30ff]+)|([\uac00-\ud7af]+)|([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]+)"
    "|[\u3041-\u309f]+|((?:(?![\u3041-\ud7af])[\\w\u0900-\u0963\u0966-\u0dff])+)"
)


def language(text: str) -> str | None:
    """Guess a text's language: `en`, the code of one whose stop words fit better, or `other`.

    None if it does not tell.
    """
    found = list(_WORD.finditer(text[:_SAMPLE]))
    words = [each[0].casefold() for each in found if each[5] and not each[0].isupper()]
    unspaced = sum(len(each[0]) for each in found if not each[5]) // 2
    unusual = unspaced + sum(not word.isascii() for word in words)
    languages = _stop_word_languages()
    own = [word for word in words if len(word) > 1 and word not in STOP_WORDS]
    votes = Counter(code for word in own for code in languages.get(word, ()))
    [(best, count)] = votes.most_common(1) or [("other", 0)]
    english = sum(word in STOP_WORDS and best not in languages.get(word, ()) for word in words)
    if count + unusual > max(english, 1):
        return best
    return "en" if english else None


def share_words(prompt: str, passage: str) -> bool:
    """Whether the two have enough words in common, stop words aside, to be about one thing."""
    codes = {language(prompt), language(passage)}
    asked, said = _content_words(prompt, codes), _content_words(passage, codes)
    return len(asked & said) >= max(_FEWEST_SHARED, _LEAST_SHARE * min(len(asked), len(said)))


def _content_words(text: str, codes: set[str | None]) -> set[str]:
    languages, words = _stop_word_languages(), set[str]()
    for han, katakana, hangul, thai, word in _WORD.findall(unicodedata.normalize("NFKC", text).casefold()):
        if han:
            pairs = map(str.__add__, han, han[1:])
            words.update(pair for pair in pairs if pair not in languages and not all(map(languages.get, pair)))
        elif thai:
            words.update(thai[at : at + _STEM] for at in range(len(thai) - _STEM + 1))
        elif katakana or (len(hangul) > 1 and hangul not in languages):
            words.add(katakana or hangul[:2])
        elif len(word) > 1 and word not in STOP_WORDS:
            # Short texts are easily taken for a neighbouring language, so outside ASCII every list counts.
            is_stop_word = codes.intersection(languages.get(word, ())) if word.isascii() else word in languages
            if not is_stop_word:
                words.add(word[: max(min(len(word) - 1, _STEM), 3)] if word.isalpha() else word)
    return words


@cache
def _stop_word_languages() -> dict[str, list[str]]:
    """The languages in which a word is a stop word, English aside."""
    import stopwordsiso

    languages = defaultdict(list)
    for code in sorted(stopwordsiso.langs() - {"en"}):
        for word in stopwordsiso.stopwords(code):
            languages[word].append(code)
    return dict(languages)
