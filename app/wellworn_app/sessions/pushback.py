"""Whether a person's words object to what the agent has done, by the turns of phrase of English."""

import re

from wellworn.trace.own_words import own_words
from wellworn_app.sessions.schemas import Step

# An objection comes first. What follows in a long prompt is a specification, whose "wrong" is about the product.
_OPENING = 300
_NOT = r"(?:n'?t| not)"
_OBJECTIONS = (
    # It says no.
    r"^(?:no(?:pe|no)*[,.!]|no no\b|wait[,.!]|stop\b(?! the)|wrong\b|correction\b|(?:yes,? |ok(?:ay)?,? )?but\b)",
    rf"\b(?:that|this|it)(?:'s| is| was)(?: (?:wrong|incorrect)|{_NOT} (?:what|right|correct|good|how))",
    rf"\bi (?:meant|said|asked (?:you|for)|told you|was talking about|do{_NOT} (?:like|want)|did{_NOT} (?:ask|want))",
    r"\bare you sure\b|\bthe (?:inverse|opposite|other way)\b|\b(?:revert|undo|roll back) (?:it|that|this|your)",
    rf"^(?:i think )?(?:it|this|that|we|you) (?:should{_NOT}|do{_NOT} need)",
    # It says what the agent did or left out.
    rf"\byou (?:still )?(?:did{_NOT}|have{_NOT}|forgot|missed|broke|ignored|got stuck|should have|were supposed)",
    rf"\bwhy (?:did|are|have|do|would){_NOT}? you\b|\bdid{_NOT} (?:we|you|i)\b",
    # It says that the work does not work.
    r"\bstill (?:\w+ )?(?:not|no|see|get|fail|broken|wrong|show|the same|doing|happen|\w+n'?t)",
    rf"\b(?:does|did|do|is|are|was){_NOT} (?:\w+ly |seem to )?(?:work|show|render|display|load|open|appear|updat)",
    r"\b(?:not working|nothing happen|same (?:error|issue|problem|reason)|(?:it|this)(?:'s| is) (?:broken|stuck))",
    r"\b(?:it|this|that|now|tests?|build|ci) (?:just |now |is |are )?(?:fail|crash|break|broke)",
    r"\bafter (?:th\w+|your) (?:change|fix)|\b(?:now i|i now) (?:get|see|have)\b|\bworks?,? but\b",
)
_OBJECTS = re.compile("|".join(_OBJECTIONS))
_SUPPOSES = re.compile(r"\b(?:if|when|whenever|unless|until|in case|make sure|ensure)\b[^,.;!?]*")


def pushes_back(prompt: Step) -> bool:
    """Whether a prompt objects to the agent's work. Declining a call counts, unless it is only to ask something."""
    words = " ".join(own_words(prompt.text or "").lower().replace("\u2019", "'").split())[:_OPENING]
    if prompt.via == "program" or not words:
        return False
    return (prompt.via == "declined" and "?" not in words) or bool(_OBJECTS.search(_SUPPOSES.sub("", words)))
