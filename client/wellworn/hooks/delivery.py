"""What the model is told at each moment: lessons from the local copy, and what only the server can find."""

from __future__ import annotations

from zlib import crc32

from wellworn.advice.selection import WITHHELD, select
from wellworn.advice.triggers import Situation, output_ends
from wellworn.hooks.cache import UNSENT
from wellworn.hooks.context import BYTES, MOMENT_BYTES, WHEN_TO_RECORD, compose

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wellworn.advice.cards import Card
    from wellworn.hooks.hook import Hook
    from wellworn.hooks.records import Answer, Item, Step
    from wellworn.trace.errors import Error

_TASK_WORDS = 1000
# Older answers may hold what has since been forgotten or paused.
_ANSWERS_KEEP = 3600
_WITHDRAWN = "Wellworn has withdrawn an earlier rule ({}). Stop following it; a newer rule on its matter replaces it."


class Delivery:
    """Collects what one hook tells the model. Its methods are called with the session's state locked."""

    def __init__(self, hook: Hook) -> None:
        self.hook = hook
        self.remarks: list[str] = []
        self.offered: list[Answer] = []
        self.awaited: list[str] = []
        self._whys: dict[str, str] = {}

    def greet(self) -> None:
        """Ask for the session's id and the key facts, once in each context. The answers may come with a later hook."""
        hook = self.hook
        if not hook.context.get("greeted") or hook.event.source == "resume":
            hook.context["greeted"] = True
            greeting = [hook.ask("session"), hook.ask("key_facts")]
            self.awaited += greeting if hook.event.kind == "prompt" or not hook.copy else []

    def offer(self, situation: Situation) -> list[Item]:
        """Queue the lessons that are due and not in this context yet, and return them."""
        hook, copy, context = self.hook, self.hook.copy, self.hook.context
        if not copy:
            return []
        room, told = MOMENT_BYTES, self._told()
        if situation.moment == "start":
            # What it was told still counts against the budget, so a newer copy adds only what is new in it.
            known = {*copy["held"].get(hook.about["harness"], ()), *context.get("recorded", ()), *self._noted()}
            room, told = (
                BYTES,
                {card["id"] for card in copy["lessons"] if card["id"] in known and not card.get("pinned")},
            )
        due = select(copy, situation, room=room, told=told, session=hook.about["external_id"])
        withheld = [each.card["id"] for each in due if each.passed_over == WITHHELD]
        if withheld := [id for id in withheld if id not in context.get("withheld", ())]:
            context["withheld"] = context.get("withheld", []) + withheld
            hook.log([{"id": id, "moment": situation.moment, "status": "withheld", "why": WITHHELD} for id in withheld])
        told = self._told()
        items = self._judged([each.card for each in due if not each.passed_over and each.card["id"] not in told])
        self._whys |= {each.card["id"]: each.why for each in due}
        self.offered.append({"moment": situation.moment, "lessons": items})
        return items

    def at_prompt(self, text: str) -> None:
        from wellworn.advice.words import content_words
        from wellworn.trace.tasks import opens_task

        hook, task = self.hook, set(self.hook.state.get("task", ()))
        # Only checksums are kept. They stand in for the words that this prompt does not have.
        opens = opens_task(text, task | {word for word in content_words(text) if _checksum(word) in task})
        if opens:
            hook.state["task"] = []
            due = [card["id"] for card in hook.copy["lessons"] if card["id"] in self._told()] if hook.copy else []
            self.awaited.append(hook.ask("advice", text=text, exclude=due))
        if hook.settings.recall == "every" or (opens and hook.settings.recall == "first"):
            self.awaited.append(hook.ask("memories", text=text, told=hook.context.get("told", [])))
        self.note_words(text)

    def note_words(self, text: str) -> None:
        from wellworn.advice.words import content_words

        words = [*self.hook.state.get("task", ()), *map(_checksum, content_words(text))]
        self.hook.state["task"] = list(dict.fromkeys(words))[:_TASK_WORDS]

    def at_failure(self, step: Step, error: Error | None) -> None:
        hook, searched = self.hook, self.hook.state.setdefault("searched", [])
        # A trigger may name any line of the output, and the step keeps only a few.
        whole = hook.event.entry.get("output", "") if hook.event.entry else ""
        output = f"{step['result']}\n{output_ends(whole)}"
        situation = Situation("stuck", output=output, signature=error.signature if error else None)
        if self.offer(situation) or not error:
            return
        from wellworn.advice.recall import ERROR_SHARE, error_to_search

        line = error_to_search(step["result"])
        if line and _checksum(line) not in searched and hook.settings.recall != "off":
            hook.state["searched"] = [*searched[-99:], _checksum(line)]
            told = hook.context.get("told", [])
            self.awaited.append(hook.ask("memories", text=line, told=told, share=ERROR_SHARE))

    def text(self) -> str:
        """Render all that is to be printed now, and log it. Only that counts as served."""
        hook, context = self.hook, self.hook.context
        # Before a call only part of the copy is read, and the hook after it is as timely.
        is_whole = hook.event.kind != "before"
        arrived = self._arrived() if is_whole else []
        if is_whole and hook.copy and context.get("copy") != hook.copy["fetched"]:
            context["copy"] = hook.copy["fetched"]
            self._withdraw(hook.copy["lessons"])
            self.offer(Situation("start"))
        if is_whole and hook.captures and not hook.event.agent and not context.get("instructed"):
            context["instructed"] = True
            self.remarks.insert(0, WHEN_TO_RECORD)
        text, delivered = compose([{"remarks": self.remarks}, *self.offered, *arrived], context)
        self._note_rules([each["id"] for each in delivered["lessons"]])
        hook.log([each | {"why": self._whys.get(each["id"], "its meaning matches")} for each in delivered["lessons"]])
        return text

    def defer(self) -> None:
        """Save what was queued for a later hook, since the model does not hear this one."""
        remarks: Answer = {"remarks": self.remarks}
        for answer in (remarks, *self.offered):
            if answer.get("remarks") or answer.get("lessons"):
                self.hook.answers.add(answer)

    def _note_rules(self, listed: list[str]) -> None:
        hook, context = self.hook, self.hook.context
        places = {id: place for place, id in enumerate(listed, context.get("lessons_listed", 0) + 1)}
        context["lessons_listed"] = context.get("lessons_listed", 0) + len(listed)
        rules = context.setdefault("rules", {})
        new = set(context["told"]).difference(rules)
        for card in hook.copy["lessons"] if hook.copy else ():
            if card["id"] in new and card["kind"] == "rule" and not card["id"].startswith(UNSENT):
                checksum, place = _checksum(card["text"]), places.get(card["id"])
                rules[card["id"]] = {"project": hook.about["project"], "checksum": checksum, "place": place}

    def _withdraw(self, cards: list[Card]) -> None:
        """Take back the rules that this context was told, and that the copy no longer holds under any id."""
        context, ids = self.hook.context, {card["id"] for card in cards}
        for id, rule in list(context.get("rules", {}).items()):
            is_missing = rule["project"] == self.hook.about["project"] and id not in ids
            if is_missing and all(_checksum(card["text"]) != rule["checksum"] for card in cards):
                del context["rules"][id]
                context["told"].remove(id)
                which = f"item {rule['place']} of all its Advice so far" if rule["place"] else "shown with a breach"
                self.remarks.append(_WITHDRAWN.format(which))

    def _arrived(self) -> list[Answer]:
        """Take the worker's answers. A subagent's context ends with it, so it takes only what it asked for."""
        hook, answers = self.hook, []
        for name in hook.answers.names():
            if hook.event.agent and name not in self.awaited:
                continue
            answer: Answer = hook.answers.read(name) if hook.answers.age(name) < _ANSWERS_KEEP else {}
            hook.answers.remove(name)
            if answer.get("unanswered") == "session":
                hook.context["greeted"] = False
            elif answer.get("unanswered") == "advice":
                hook.state["task"] = []
            elif "recorded" in answer:
                hook.context.setdefault("recorded", []).append(answer["recorded"])
            elif answer.get("lessons") and hook.copy:
                # The copy says which still hold, and on which files they rest.
                found = {item["id"] for item in answer["lessons"]}.difference(self._noted())
                answer["lessons"] = self._judged([card for card in hook.copy["lessons"] if card["id"] in found])
            answers.append(answer)
        return answers

    def _told(self) -> set[str]:
        offered = (item["id"] for answer in self.offered for item in answer["lessons"])
        return {*self.hook.context.get("told", ()), *offered, *self._noted()}

    def _noted(self) -> list[str]:
        """The lessons that came from this agent's own memory files."""
        cards = self.hook.copy["lessons"] if self.hook.copy else []
        return [card["id"] for card in cards if card.get("noted_by") == self.hook.about["harness"]]

    def _judged(self, cards: list[Card]) -> list[Item]:
        lines = ((card["id"], self._line(card)) for card in cards)
        return [{"id": id, "line": line} for id, line in lines if line]

    def _line(self, card: Card) -> str | None:
        if not card.get("paths"):
            return card["line"]
        from wellworn.hooks.staleness import line_with_warnings

        return line_with_warnings(card, self.hook.about["root"])


def _checksum(text: str) -> str:
    return f"{crc32(text.encode(errors='replace')):x}"
