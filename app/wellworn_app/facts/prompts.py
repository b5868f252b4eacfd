"""What a model is asked about passages, and the checks that each of its proposals must pass."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Struct

from wellworn_app.episodes.models import said_at
from wellworn_app.facts import markdown, wording
from wellworn_app.facts.models import Episode, SourcedClaim, StoredFact
from wellworn_app.facts.schemas import Claim
from wellworn_app.facts.sentences import Sentence, sentences_of
from wellworn_app.llm.prompts import Prompt, at_most
from wellworn_app.search.dates import moment
from wellworn_app.search.terms import terms


class Proposal(Struct):
    # The quote comes first, so that the rest is written from it.
    passage: int
    quote: str
    kind: Literal["state", "ended", "event", "plan", "passing"]
    subject: str
    attribute: str
    value: str
    only_value: bool = False
    when: str = ""


class Extraction(Struct):
    facts: Annotated[list[Proposal], at_most(30)]


# It has no worked example: small models copy examples into their answers.
PROMPT = Prompt(
    """
You keep the long-term memory of a software team and its coding agents. From `passages`, pick out the facts that \
someone would be glad to be told weeks from now: how a system is built, configured or run; a decision, convention or \
lasting preference; who owns, leads or depends on what; where a ticket or customer stands; a dated event that matters \
afterwards. Most passages hold one such fact or none. An empty list is a good answer, and a doubtful fact is worse \
than a missed one. Take nothing from your own knowledge, and nothing from `known`.

For each fact give:
- passage: the `n` of the passage that states it.
- quote: the shortest sentence or clause that states it, copied character for character. It must contain the value.
- kind: "state" if it is so now. "ended" if the text says that this value no longer holds. "event" if it happened once \
and is over. "plan" if it is only asked for, intended, proposed, guessed or conditional: a request to do something is \
not the thing done. "passing" for greetings, thanks, progress reports and whatever will not matter tomorrow. Leave out \
plans and passing remarks; the two kinds are there in case you have begun to write one.
- subject: the one thing that it is about, named as the text names it, with every digit and suffix. Names that differ \
in one character are different things. Replace a pronoun with the name: "I" is the `speaker`, and "we" is `we`.
- attribute: one to four words for the property, without the value. Keep every qualifier that tells it from a similar \
property, such as the environment, platform or purpose.
- value: the value alone, in the quote's own words, with its unit. When it is another thing or person, just the name. \
When something changed, only the new value. For an event, a short clause saying what happened.
- only_value: true only if the subject cannot have two values of this attribute at once, so that this one makes an \
earlier one wrong. If two could both be true, false.
- when: the words of the passage that say when it began or happened, copied as they are, or "". Do not work out a date.

`known` lists facts that are stored already. When a passage repeats, changes or ends one of them, use its subject and \
attribute exactly, and for a repeat its value too. When it speaks of another property, use another attribute. Write in \
the language of the passage.
""",
    Extraction,
    max_tokens=2500,
)

_LONGEST_NAME, _LONGEST_VALUE, _LONGEST_QUOTE = 200, 500, 1200
_SETTINGS = re.compile(r"\b(?:staging|prod(?:uction)?|sandbox|locally|windows|linux|macos|android|ios)\b")
_NEGATION = re.compile(r"\b(?:not|never|no longer|dont|doesnt|isnt|arent|cannot|stopped)\b")


@dataclass(frozen=True)
class Shown:
    episode: Episode
    text: str


def material(shown: Sequence[Shown], known: Sequence[StoredFact]) -> object:
    return {
        "we": wording.project_name(shown[0].episode.project),
        "known": [{"subject": fact.subject, "attribute": fact.attribute, "value": fact.value} for fact in known],
        "passages": [
            {"n": n, "date": said_at(each.episode).date(), "speaker": _speaker(each.episode), "text": each.text}
            for n, each in enumerate(shown)
        ],
    }


def grounded(reply: Extraction, shown: Sequence[Shown]) -> list[SourcedClaim]:
    """Turn a model's proposals into claims, keeping only those that their own passage supports."""
    cited = [(shown[each.passage], each) for each in reply.facts if 0 <= each.passage < len(shown)]
    # A passage does not show the headings and the status that it stands under, so the whole text is read.
    sources = {passage.episode.id: passage.episode for passage, _ in cited}
    prose = {key: list(sentences_of(markdown.parse(each.text, each.document))) for key, each in sources.items()}
    found = [(passage.episode, _claim(each, passage, prose[passage.episode.id])) for passage, each in cited]
    return [SourcedClaim(episode, claim) for episode, claim in found if claim]


def _claim(proposal: Proposal, shown: Shown, prose: Sequence[Sentence]) -> Claim | None:
    episode = shown.episode
    subject, attribute, value = (
        " ".join(part.split()) for part in (proposal.subject, proposal.attribute, proposal.value)
    )
    quote = _as_written(proposal.quote, shown.text)
    if proposal.kind in ("plan", "passing") or not quote or not wording.attribute_key(attribute):
        return None
    if max(len(subject), len(attribute)) > _LONGEST_NAME or len(value) > _LONGEST_VALUE:
        return None
    folded = wording.fold(quote)
    around = [each for each in prose if (text := wording.fold(each.text)) and (folded in text or text in folded)]
    names = f"{shown.text} {_speaker(episode) or ''} {wording.project_name(episode.project)}"
    if (
        (around and all(each.intent or not each.in_force for each in around))
        or not _within(value, quote)
        or not _within(subject, names)
    ):
        return None
    said = wording.fold(f"{subject} {attribute} {value}")
    # "We do not use X" must not come out as "uses X".
    negated = re.search(rf"{_NEGATION.pattern}(?: \w+){{0,2}} {re.escape(wording.fold(value))}", folded)
    if negated and proposal.kind != "ended" and not _NEGATION.search(said):
        return None
    # What holds in staging must not supersede what holds in production, even if the model dropped the word.
    if dropped := [word for word in _SETTINGS.findall(folded) if word[:4] not in said]:
        attribute += f" ({', '.join(dict.fromkeys(dropped))})"
    began = moment(proposal.when, said_at(episode)) if _as_written(proposal.when, shown.text) else None
    since = began.at if began else None
    if proposal.kind == "event":
        return Claim(
            subject, wording.EVENT, f"{value} ({began.label if began else said_at(episode).date()})", quote, since=since
        )
    return Claim(subject, attribute, value, quote, proposal.only_value, proposal.kind == "ended", since)


def _as_written(quote: str, text: str) -> str | None:
    """Find a quote in `text`, ignoring case and spacing, and return it as it is written there."""
    words = quote.split()
    if not words or len(quote) > _LONGEST_QUOTE:
        return None
    found = re.search(r"\s+".join(map(re.escape, words)), text, re.IGNORECASE)
    return found[0] if found else None


def _within(phrase: str, text: str) -> bool:
    """Whether `text` has most of a phrase's words, and every one with a digit."""
    wanted, there = set(terms(phrase)), set(terms(text))
    if not wanted:
        return bool(phrase and _as_written(phrase, text))
    missing = wanted - there
    return 2 * len(missing) < len(wanted) and not any(re.search(r"\d", term) for term in missing)


def _speaker(episode: Episode) -> str | None:
    return episode.speaker or episode.end_user
