"""From the lessons that are due to those that are served: whole, best first, and within each kind's budget."""

from __future__ import annotations

import re

from wellworn.advice.triggers import AT_HAND, why_due

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Mapping, Sequence
    from random import Random

    from wellworn.advice.cards import Card, Cards
    from wellworn.advice.triggers import Situation

WITHHELD = "it is withheld to measure it"
_MOST_RUNNERS_UP = 10


class Due:
    def __init__(self, card: Card, relevance: float, why: str) -> None:
        self.card, self.why = card, why
        self.score = min(1.0, relevance + 0.1 * (card["strength"] - 0.5))
        self.passed_over: str | None = None  # why it is not served
        self.trial = card.get("trial") if why != AT_HAND else None
        # The effect that this session expects of it. One that applies well is expected to do a little more.
        self.worth = 0.1 * (self.score - 0.4) + (self.trial["effect"] if self.trial else 0)


def select(
    cards: Cards,
    situation: Situation,
    *,
    room: int,
    told: Collection[str] = (),
    session: str | None = None,
    related: Mapping[str, tuple[float, str]] | None = None,
) -> list[Due]:
    """List the lessons that are due, best first.

    Serve those that are not `passed_over`: their lines take at most `room` bytes. `told` are the ids in the agent's
    context already, and `session` is the agent's own id for it, which decides what is withheld. `related` adds what
    only the server can find: lessons that match by meaning.
    """
    due, groups = [], set()
    known = [card["text"] for card in cards["lessons"] if card["id"] in told]
    for card in cards["lessons"]:
        if found := why_due(card, situation) or (related or {}).get(card["id"]):
            each = Due(card, *found)
            if (group := card.get("group", card["id"])) in groups and not card.get("pinned"):
                each.passed_over = "a rival lesson ranks higher"
            groups.add(group)
            if card["id"] not in told:
                due.append(each)
    due.sort(key=lambda each: (not each.card.get("pinned"), -each.score))
    rated = [each for each in due if each.trial and each.trial["doubt"]] if session else []
    due, runners_up = _by_drawn_effect(due, rated, session), _MOST_RUNNERS_UP if rated else 0
    spent: dict[str, int] = {}
    served: list[str] = []
    # A bare command is weighed last, since a fuller lesson may name it too.
    for each in sorted((each for each in due if not each.passed_over), key=lambda each: bool(_only_command(each.card))):
        card, size = each.card, len(each.card["line"].encode()) + 1
        before = spent.get(card["kind"], 0)
        if each.score < cards.get("threshold", 0) and not card.get("pinned"):
            each.passed_over = "its score is below the threshold"
        elif _repeats(card, served if each.why == AT_HAND else served + known):
            each.passed_over = "another lesson says the same"
        elif size > room or (before and not card.get("pinned") and before + size > cards["budgets"][card["kind"]]):
            # Where a draw had a part in its place, this session is one to compare with those that got it.
            each.passed_over = WITHHELD if each.trial and runners_up > 0 else "it does not fit"
            runners_up -= bool(each.trial)
        elif session and each.trial and ((each.worth < 0 and each in rated) or is_held_out(session, cards["holdout"])):
            each.passed_over = WITHHELD
            spent[card["kind"]] = before + size
        else:
            room -= size
            served.append(card["text"])
            spent[card["kind"]] = before + (0 if card.get("pinned") else size)
    return due


def _repeats(card: Card, texts: Sequence[str]) -> bool:
    command = _only_command(card)
    holding = [text for text in texts if command and command in text]
    # A lone word may be prose, and `make test` is not `make test-all`.
    named = f"`{command}`" if command.isalpha() else rf"(?<![\w./-]){re.escape(command)}(?![\w:/-])"
    # A command that also works from the root was only run where the shell happened to be.
    from_root = re.sub(r"`cd \S+ && ", "`", card["text"]) if command.startswith("cd ") else card["text"]
    return card["text"] in texts or from_root in texts or any(re.search(named, text) for text in holding)


def _only_command(card: Card) -> str:
    """The command, without its placeholders, of a lesson that says nothing else."""
    text = card["text"]
    is_bare = text.startswith("Use `") and text.endswith("`.") and text.count("`") == 2 and not card.get("pinned")
    return text[5:-2].partition(" <")[0] if is_bare else ""


def is_held_out(session: str, share: float) -> bool:
    return bool(share) and _seeded(f"holdout {session}").random() < share


def _by_drawn_effect(due: list[Due], rated: Sequence[Due], session: str | None) -> list[Due]:
    """Reorder the lessons on trial among themselves, by a draw from what is known of each one's effect.

    The others, rules among them, keep their places. Asking again in a session draws the same.
    """
    for each in rated:
        each.worth += _seeded(f"{session} {each.card['id']}").gauss(0, each.card["trial"]["doubt"])
    best = iter(sorted((each for each in due if each.trial), key=lambda each: -each.worth))
    return [next(best) if each.trial else each for each in due]


def _seeded(seed: str) -> Random:
    from random import Random

    return Random(seed)
