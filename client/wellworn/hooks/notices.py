"""What the person is told. Each thing is told once, whichever agent and session meets it first."""

from __future__ import annotations

import os

from wellworn.hooks.cache import UNSENT
from wellworn.project_history import notice_of_change
from wellworn.settings import settings_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wellworn.advice.cards import Card
    from wellworn.hooks.hook import Hook
    from wellworn.hooks.spool import Spool

_NEW_SHOWN, _TEXT_CHARS, _IDS_KEPT = 2, 140, 5000
_FINDINGS = (
    "What your agent finds out about this repository's files, such as a root cause or a trap, reaches your team under "
    "your name. Your prompts, rules and traces do not. `{} forget ID` withdraws a finding."
)


def notice(hook: Hook) -> str:
    spool, project = hook.spool, hook.about["project"]
    if hook.event.kind == "start" and project and (moved := notice_of_change(hook.event.cwd, project)):
        return moved
    problem = spool.read("problem.json")
    if problem and spool.read("told.json").get("kind") != problem["kind"]:
        spool.write("told.json", problem)
        return f"Wellworn's memory is down. {problem['message']} Sessions are sent later; see `wellworn doctor`."
    if spool.remove("untold-rejection.json"):
        return "Wellworn set aside something that it could not store. `wellworn doctor` shows why."
    if spool.remove("untold-review.json"):
        return "Wellworn held back a lesson that was recorded offline. It waits for you in `wellworn lesson review`."
    command = "/wellworn:lesson" if "CLAUDE_PLUGIN_ROOT" in os.environ else "wellworn lesson"
    cards = hook.copy["lessons"] if hook.copy else []
    return _sharing(spool, command) or _new_lessons(spool, cards, command) or _check_to_accept(hook, cards, command)


def note_breach(spool: Spool, card: Card, wrong: str) -> None:
    """Count what a check would have stopped, had it been accepted."""
    breaches = spool.read("breaches.json")
    count = breaches.pop(card["id"], {}).get("count", 0) + 1
    spool.write("breaches.json", dict([*breaches.items(), (card["id"], {"count": count, "last": wrong})][-_IDS_KEPT:]))


def _sharing(spool: Spool, command: str) -> str:
    parts = []
    if (projects := spool.read("untold-sharing.json")) and spool.remove("untold-sharing.json"):
        parts.append(
            f"Your team shares {', '.join(projects)} in Wellworn. Teammates see what you remember there and each "
            "session's team note, never its trace."
        )
    if spool.remove("untold-findings.json"):
        parts.append(_FINDINGS.format(command))
    return " ".join([*parts, f'To keep your work private, put "scope": "mine" in {settings_file()}.']) if parts else ""


def _new_lessons(spool: Spool, cards: list[Card], command: str) -> str:
    unseen = [card for card in cards if card.get("unseen") and not card["id"].startswith(UNSENT)]
    shown = spool.read("shown.json") if unseen else {}
    new = [card for card in unseen if card["id"] not in shown]
    if not new:
        return ""
    spool.write("shown.json", dict([*shown.items(), *((card["id"], card.get("said", 1)) for card in new)][-_IDS_KEPT:]))
    if len(new) > _NEW_SHOWN:
        return (
            f"Wellworn has {len(new)} new lessons for you. Keep, share or discard them with `wellworn lesson review`."
        )
    return "\n".join(
        f"Wellworn learned{' for your team' * (card['scope'] != 'mine')}: {_quoted(card)}{_what_is_checked(card)} "
        f"`{command} forget|confirm{'|share' * (card['scope'] == 'mine')} {card['id'][-8:]}`"
        for card in new
    )


def _check_to_accept(hook: Hook, cards: list[Card], command: str) -> str:
    """The notice that asks the person to accept a check, if one is due.

    It is due when the rule is said again, at its first breach and each time that the breaches double, but at most once
    a session.
    """
    waiting = [card for card in cards if "check" in card and not card.get("accepted")]
    files = ("asked.json", "breaches.json", "shown.json")
    asked, breaches, shown = map(hook.spool.read, files) if waiting else ({}, {}, {})
    for card in waiting:
        said, count, *asked_in = asked.get(card["id"]) or (shown.get(card["id"], 1), 0)
        if hook.key in asked_in:
            continue
        breached = breaches.get(card["id"], {"count": 0})
        is_said_again = card["scope"] == "mine" and card.get("said", 1) > said
        if (is_said_again or breached["count"] >= max(1, 2 * count)) and hook.settings.checks_rule(card["id"]):
            hook.spool.write("asked.json", asked | {card["id"]: [card.get("said", 1), breached["count"], hook.key]})
            calls = f"{breached['count']} call{'s' * (breached['count'] != 1)}"
            stops = (
                f" Here that would have stopped {calls}, the last because {breached['last']}."
                if "last" in breached
                else ""
            )
            return (
                f"Wellworn only reminds your agent of {_quoted(card)}{_what_is_checked(card)}{stops} "
                f"To accept the check: `{command} confirm {card['id'][-8:]}`"
            )
    return ""


def _quoted(card: Card) -> str:
    text = " ".join(_printable(card["text"]).split())
    return f"“{text if len(text) <= _TEXT_CHARS else text[:_TEXT_CHARS] + '…'}”"


def _what_is_checked(card: Card) -> str:
    from wellworn.advice.wording import check_in_words

    check = {name: _printable(str(value)[:60]) for name, value in card.get("check", {}).items()}
    return f" (check: {check_in_words(check)})." if check else ""


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)
