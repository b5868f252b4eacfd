"""Text into search terms. Identifiers are kept whole and in parts; scripts without spaces are cut into pairs."""

import re
import threading
import unicodedata
from functools import lru_cache

import Stemmer

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by can could d did
    didn do does doesn doing don during each for from had has have having he her here hers herself him himself his
    how i if in into is isn it its itself just ll m me more most my myself of on or other our ours re s she should
    so some such t than that the their theirs them themselves then there these they this those through to too until
    us ve very was wasn we were what when where which while who whom whose why will with would you your yours
    yourself""".split()  # noqa: SIM905
)
MAX_TERM_CHARS = 200

# Thai and Lao, Myanmar, Khmer, kana, Han and Hangul.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U000323af"
)
# Indic vowel signs are not \w, yet they are inside words.
_LETTER = rf"(?:[^\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"
_TOKEN = re.compile(
    rf"([{_UNSPACED}]+)|((?:(?<![\w-])--?)?{_LETTER}+(?:(?:[-./\\@]|::){_LETTER}+)*(?:(?:\+\+|#)(?!\w))?)"
)
# Accents of Latin, Greek and Cyrillic, and the optional vowels of Hebrew and Arabic.
_MARKS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u064b-\u065f]")
_STROKED = str.maketrans("øØłŁđĐı", "oOlLdDi")
_JOINTS = (re.compile(r"[/@]|::"), re.compile(r"\."), re.compile(r"[-_+#]"))
_HUMP = re.compile(
    r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[A-Za-z]{2})(?=\d)|(?<=\d)(?=[a-z]{2,}$)",
)
_HASH = re.compile(r"(?=.*\d)[0-9a-f]{7,}")

_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()


def terms(text: str) -> list[str]:
    """The terms of a text or a query, in order and with repeats."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _MARKS.sub("", unicodedata.normalize("NFKD", text))).translate(_STROKED)
    found: list[str] = []
    for run, token in _TOKEN.findall(text):
        if run:
            found += run
            found += map(str.__add__, run, run[1:])
        else:
            for start in range(0, len(token), MAX_TERM_CHARS):
                found += _token_terms(token[start : start + MAX_TERM_CHARS])
    return found


@lru_cache(maxsize=20_000)
def _token_terms(token: str) -> tuple[str, ...]:
    """Split a token into terms.

    `src/retry_policy.py` gives itself, `src`, `retry_policy.py`, `retry_policy`, `py`, `retry` and `policy`.
    """
    pieces = [token.replace("\\", "/")]
    wholes = []
    for joint in _JOINTS:
        wholes += [piece.casefold() for piece in pieces if joint.search(piece)]
        pieces = [part for piece in pieces for part in joint.split(piece) if part]
    words = [piece.casefold() for piece in pieces]
    for piece in pieces:
        if _HASH.fullmatch(piece):
            # People quote a commit by its first seven characters.
            wholes.append(piece[:7])
        else:
            words += _HUMP.sub(" ", piece).casefold().split()
    with _stemmer_lock:
        stems = _stemmer.stemWords([word for word in words if word not in STOP_WORDS])
    return tuple(dict.fromkeys(wholes + stems))
