"""The form for tuning: the real analysis, kinds and selection, with a list of votes in place of the server.

It leaves out redaction, matching by meaning, recall, and the pausing of lessons that fail.
"""

import json
from collections import defaultdict

import msgspec

from benchmarks.replay.scores import Delivery, Replayed
from wellworn.advice.selection import select
from wellworn.advice.triggers import Situation
from wellworn.trace.results import excerpt, result_of
from wellworn.trace.tools import action_of
from wellworn_app.lessons.advice.cards import heading
from wellworn_app.lessons.commands import danger
from wellworn_app.lessons.kinds.base import Statement, Vote
from wellworn_app.lessons.kinds.registry import all_kinds
from wellworn_app.sessions.analysis import analyse
from wellworn_app.sessions.schemas import Step

KINDS = all_kinds()
_ROOM, _CONTEXT_STEPS = 8000, 40


class Memory:
    """One project's evidence."""

    def __init__(self):
        self.votes = defaultdict(dict)  # by kind and key, then by session, oldest first
        self.replaced = set()  # (person, kind and key)

    def add(self, kind, payload, session, told, source="mined"):
        cues, name = kind.cues(payload), (kind.name, kind.key(payload))
        earlier = [
            (other, vote)
            for other, votes in self.votes.items()
            if cues and other[0] == kind.name
            for vote in votes.values()
            if cues & kind.cues(vote.payload)
        ]
        if name not in self.votes:
            name = next((other for other, vote in earlier if kind.same(payload, vote.payload)), name)
        self.replaced |= {(session.person, other) for other, vote in earlier if kind.contradicts(payload, vote.payload)}
        self.replaced.discard((session.person, name))
        is_echo = ":".join(name) in told or any(kind.follows(payload, text) for text in told.values())
        if not (session.id in self.votes[name] and kind.is_tentative(payload)):
            self.votes[name][session.id] = Vote(payload, session.person, source, is_echo and not kind.from_people)

    def lesson(self, name, person):
        """The person's own, else the team's."""
        votes = list(reversed(self.votes[name].values()))
        own = [vote for vote in votes if vote.person == person]
        if any(not vote.echo for vote in own) and (lesson := KINDS[name[0]].agree(own, False)):
            return lesson, "mine", len(own)
        is_agreed = len({vote.person for vote in votes if not vote.echo}) >= KINDS[name[0]].witnesses
        return KINDS[name[0]].agree(votes, True) if is_agreed else None, "team", len(votes)

    def cards(self, person):
        lessons = []
        for name in self.votes:
            lesson, scope, said = self.lesson(name, person)
            if lesson and (person, name) not in self.replaced and not danger(lesson.text):
                lessons.append(_card(name, lesson, scope, said))
        lessons.sort(key=lambda card: (card["scope"] != "mine", -card["strength"]))
        return {"lessons": lessons, "budgets": {name: kind.budget for name, kind in KINDS.items()}, "holdout": 0}


def replay(sessions, recorded):
    memories = defaultdict(Memory)
    return [_replay(session, memories[session.remote], recorded) for session in sessions]


def _replay(session, memory, recorded):
    result, told, given, steps, learned = Replayed(session), set(), {}, [], 0
    cards = memory.cards(session.person)

    def serve(step, moment, **facts):
        for due in select(cards, Situation(moment, **facts), room=_ROOM, told=told):
            if not due.passed_over:
                told.add(due.card["id"])
                given[due.card["id"]] = due.card["text"]
                result.lessons.append(Delivery(step, moment, due.card["line"]))
                result.bytes += len(due.card["line"].encode()) + 1

    def learn():
        nonlocal learned
        written = {path for step in steps[:learned] if step.action == "edit" for path in step.paths}
        analysis = analyse(steps[max(0, learned - _CONTEXT_STEPS) :], learned, written)
        for kind in KINDS.values():
            for found in kind.mine(analysis):
                if found.step.seq >= learned:
                    memory.add(kind, found.payload, session, given)
        learned = len(steps)

    root, events = session.events()
    serve(-1, "start")
    for event in events:
        if event.kind == "prompt":
            steps.append(Step(seq=len(steps), kind="prompt", text=event.text, via=event.via))
            serve(event.step, "prompt", prompt=event.text)
        elif event.kind == "tool":
            steps.append(step := _step(event, root, len(steps)))
            command = step.args if step.action == "shell" else ""
            serve(event.step, "before", command=command, paths=step.paths)
            if command and (outcome := result_of(command, step.result, step.ok)).state == "failed":
                serve(event.step, "stuck", output=step.result, signature=outcome.error and outcome.error.signature)
        elif event.kind == "compact":
            result.compactions.append(event.step)
            told.clear()
            serve(event.step, "start")
        elif event.kind == "stop":
            if any(step.action == "edit" for step in steps[learned:]):
                serve(event.step, "done")
            steps.append(Step(seq=len(steps), kind="answer", text=event.text[-2000:]))
            learn()
    learn()
    for call in recorded.get((session.project, session.number), ()):
        kind = KINDS[call["lesson"]["kind"]]
        memory.add(kind, kind.stated(msgspec.convert(call["lesson"], Statement)), session, given, "agent")
    return result


def _step(event, root, seq):
    def relative(path):
        return "" if path == root else path.removeprefix(f"{root}/")

    tool, given = event.call["name"], event.call.get("input") or {}
    action, path = action_of(tool), given.get("file_path")
    paths = (relative(path),) if path and action in ("edit", "read") else ()
    output = event.text.partition("\n")[2] if event.text.startswith("Exit code ") else event.text
    if action == "shell":
        args, output = given.get("command", "")[:2000], excerpt(output, event.ok)
    else:
        args, output = paths[0] if paths else json.dumps(given)[:2000], output[:200]
    folder = relative(event.cwd) or None
    return Step(
        seq=seq,
        kind="tool",
        tool=tool,
        args=args,
        result=output,
        ok=event.ok,
        action=action,
        paths=paths,
        folder=folder,
    )


def _card(name, lesson, scope, said):
    line = f"- {heading(name[0], lesson, False)}: {lesson.text}"
    lesson = KINDS[name[0]].served(lesson)
    card = {"id": ":".join(name), "kind": name[0], "scope": scope, "text": lesson.text, "line": line}
    card |= {"on": msgspec.to_builtins(lesson.on) or {}, "strength": said / (said + 1), "start": lesson.start}
    return card | ({"group": lesson.group} if lesson.group else {})
