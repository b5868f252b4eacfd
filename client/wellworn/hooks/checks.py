"""Runs the rules' checks on calls and turns. A breach is stopped once, and only if a person accepted the check."""

from __future__ import annotations

import os

from wellworn.advice.checks import breach, breach_by_command
from wellworn.advice.triggers import matches_glob
from wellworn.hooks.calls import project_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wellworn.advice.cards import Card
    from wellworn.advice.triggers import Situation
    from wellworn.hooks.calls import Call
    from wellworn.hooks.hook import Hook
    from wellworn.trace.results import Result
    from wellworn.trace.shell import Command

    Breach = tuple[Card, str]

_MOST_SHOWN = 5
_AFTERWARDS = {
    "before": "This call was not run. Keep the rule and try again; if the user wants otherwise, repeat the same call.",
    "done": "Do what is owed, or tell the user why not, and then finish. You are asked only once.",
}


class Checks:
    """Runs the checks in one hook. Its methods are called with the session's state locked."""

    def __init__(self, hook: Hook) -> None:
        self.hook, self.state = hook, hook.state
        self.cards = [card for card in hook.copy["lessons"] if "check" in card] if hook.copy else []

    def before(self, call: Call, situation: Situation) -> list[Breach]:
        found = []
        for card in self._in_force():
            if "command" in card["on"] and (running := situation.running(words := card["on"]["command"])):
                if _runs_here(running[0], situation.commands, call):
                    wrong = breach_by_command(card["check"], words, situation, self._has_run, self._changes)
                    found.append((card, wrong))
            elif call.action == "edit":
                added = (call.added(path) for path in call.paths if _is_on(card, path))
                found.append((card, next(filter(None, (breach(card["check"], text) for text in added)), None)))
        return [(card, wrong) for card, wrong in found if wrong]

    def after_edit(self, paths: list[str]) -> None:
        """Note the checks that an edit makes due. What must be run or changed with it is judged when the turn ends."""
        owed = [card["id"] for card in self.cards if any(_is_on(card, path) for path in paths)]
        self.state.update({"edited": True, "ran": [], "owed": sorted({*self.state.get("owed", ()), *owed})})

    def after_command(self, situation: Situation, result: Result) -> None:
        for wanted in {card["check"]["ran"] for card in self.cards if "ran" in card["check"]}:
            if situation.running(wanted):
                failed = result.state == "failed" and (not result.error or result.error.command.begins_with(wanted))
                others = [each for each in self.state.get("ran", ()) if each != wanted]
                self.state["ran"] = others if failed else [*others, wanted]

    def at_finish(self) -> list[Breach]:
        owed = self.state.pop("owed", [])
        if not self.state.pop("edited", False):
            return []
        due = [card for card in self._in_force() if card["on"].get("finish") or card["id"] in owed]
        found = [(card, breach(card["check"], None, has_run=self._has_run, changes=self._changes)) for card in due]
        return [(card, wrong) for card, wrong in found if wrong]

    def act_on(self, breaches: list[Breach], moment: str, can_stop: bool) -> tuple[str, str]:
        """Log breaches, and word the answer: the reason for stopping, and a reminder. At most one is not empty."""
        stopping = [each for each in breaches if can_stop and each[0].get("accepted")]
        status, done = "stopped" if stopping else "reminded", self.state.setdefault("breached", {})
        shown = [(card, wrong) for card, wrong in stopping or breaches if done.get(card["id"]) != status]
        if not shown:
            return "", ""
        from wellworn.hooks.notices import note_breach

        done |= {card["id"]: status for card, _ in shown}
        self.hook.log(
            [{"id": card["id"], "moment": moment, "status": status, "why": "it was not kept"} for card, _ in shown]
        )
        told = self.hook.context.setdefault("told", [])
        for card, wrong in shown:
            told += [] if card["id"] in told else [card["id"]]
            if not card.get("accepted"):
                note_breach(self.hook.spool, card, wrong)
        message = breach_message(shown, moment, stops=bool(stopping))
        return (message, "") if stopping else ("", message)

    def _in_force(self) -> list[Card]:
        settings, done = self.hook.settings, self.state.get("breached", {})
        return [card for card in self.cards if settings.checks_rule(card["id"]) and done.get(card["id"]) != "stopped"]

    def _has_run(self, wanted: str) -> bool:
        return wanted in self.state.get("ran", ())

    def _changes(self) -> list[str] | None:
        from wellworn.hooks.checkout import changes

        # With no change at all, the work was committed to the default branch, and what it held cannot be seen.
        return changes(self.hook.about["root"]) or None


def breach_message(breaches: list[Breach], moment: str, *, stops: bool) -> str:
    lines = [f"- {card['line'].removeprefix('- ')[:1200]} Not kept: {why}." for card, why in breaches[:_MOST_SHOWN]]
    if stops:
        return "\n".join(["Wellworn checks a rule here:", *lines, _AFTERWARDS[moment]])
    what = "This call" if moment == "before" else "Your last turn"
    return "\n".join([f"{what} breaks a rule. Put it right, unless the user wants otherwise:", *lines])


def _runs_here(command: Command, line: list[Command], call: Call) -> bool:
    """Whether a command runs inside this project, after any `cd` or `-C`.

    A project's rules are not checked in another.
    """
    moves = [each.rest[0] for each in line[: line.index(command)] if each.program in ("cd", "pushd") and each.rest]
    moves += [folder for flag, folder in zip(command.lead, command.lead[1:], strict=False) if flag == "-C"]
    folders = (os.path.expanduser(folder.strip("'\"")) for folder in moves)
    return not os.path.isabs(project_path(call.root, os.path.join(call.root, call.folder(), *folders, "")))


def _is_on(card: Card, path: str) -> bool:
    return "path" in card["on"] and not os.path.isabs(path) and matches_glob(path, card["on"]["path"])
