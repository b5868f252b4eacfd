"""Notices a prompt that resembles an earlier instruction, which is the time to record it."""

from __future__ import annotations

import re
from zlib import crc32

from wellworn.advice.words import content_words
from wellworn.hooks.cache import file_name
from wellworn.trace.own_words import own_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wellworn.hooks.hook import Hook

REMINDER = "The user said something like this in an earlier session. If it is a lasting rule, call record_lesson."
_A_SESSION = 2
_FEWEST_WORDS, _MOST_WORDS, _ALIKE = 3, 20, 0.6
_A_PROMPT, _KEPT = 8, 600


def is_repeated(hook: Hook, prompt: str) -> bool:
    """Whether a prompt resembles a rule, or a sentence of this project's other sessions, kept as checksums of words."""
    sentences = [content_words(each) for each in re.split(r"[.!?;]\s|\n", own_words(prompt))]
    sentences = [words for words in sentences if _FEWEST_WORDS <= len(words) <= _MOST_WORDS][-_A_PROMPT:]
    if not sentences:
        return False
    folder, name, session = hook.spool / "sentences", file_name(hook.about["project"]), crc32(hook.key.encode())
    kept, new = folder.read(name).get("sentences", []), [_checksums(words) for words in sentences]
    folder.write(name, {"sentences": [*kept, *([session, *words] for words in new)][-_KEPT:]})
    earlier = [set(words) for other, *words in kept if other != session]
    cards = hook.copy["lessons"] if hook.copy else []
    earlier += [_checksums(content_words(card["text"])) for card in cards if card.get("start")]
    is_alike = any(len(one & other) >= _ALIKE * len(one | other) for one in new for other in earlier)
    hook.state["reminders"] = hook.state.get("reminders", 0) + is_alike
    return is_alike and hook.state["reminders"] <= _A_SESSION


def _checksums(words: set[str]) -> set[int]:
    return {crc32(word.encode(errors="replace")) & 0xFFFFFF for word in words}
