"""A request for advice as the `Situation` that a hook would have made of it."""

from collections.abc import Sequence

from msgspec.structs import replace

from wellworn.advice.cards import Card
from wellworn.advice.checks import breach, breach_by_command
from wellworn.advice.triggers import Situation, output_ends
from wellworn.trace.results import excerpt, result_of
from wellworn_app import limits
from wellworn_app.compute import compute
from wellworn_app.lessons.schemas import AdviceQuery, AskedStep, Moment
from wellworn_app.sessions import traces
from wellworn_app.sessions.analysis import analyse, with_action_and_paths
from wellworn_app.sessions.schemas import Step


class Asked:
    def __init__(self, query: AdviceQuery, step: Step) -> None:
        whole = step.result or ""
        # Shortened and redacted as a trace would hold it, so that signatures agree.
        [step] = traces.all_captured([with_action_and_paths(step)])
        step = replace(step, result=excerpt(step.result or "", step.ok))
        self.command = (step.args or "") if step.action == "shell" else ""
        result = result_of(self.command, step.result or "", step.ok)
        failed = step.ok is False or result.state == "failed"
        self.moment: Moment = query.moment or ("stuck" if failed else "next" if query.step else "start")
        self.error = (step.result or "") if failed else ""
        # A trigger may name any line of the output, and the excerpt keeps only a few.
        self.output = f"{self.error}\n{whole}" if self.error else ""
        self.signature = result.error.signature if result.error else None
        self.paths = step.paths

    def situation(self, question: str) -> Situation:
        """Build the `Situation`.

        When someone is stuck and gives no step, the question stands for the command and the error.
        """
        told = question if self.moment == "stuck" and not (self.command or self.error) else ""
        command, error = self.command or told, self.output or told
        return Situation(
            self.moment, prompt=question, command=command, paths=self.paths, output=error, signature=self.signature
        )

    def text(self, question: str) -> str:
        """The text to match topics against: the question, the command and the end of the error."""
        return "\n".join(filter(None, [question, self.command[:300], self.error[-500:]]))


async def read(query: AdviceQuery) -> Asked:
    sent = query.step or AskedStep()
    output = output_ends(sent.result or "")
    ok = False if sent.ok is None and query.moment == "stuck" else sent.ok
    step = Step(
        0, "tool", None, sent.tool, (sent.args or "")[: limits.QUERY_CHARS], output, ok, paths=tuple(sent.paths)
    )
    return await compute(Asked, query, step, chars=len(output))


def breaches(cards: Sequence[Card], situation: Situation, recent: Sequence[Step]) -> dict[str, str | None]:
    """For each check that this moment triggers, what is wrong. The server sees commands, and no edit's text."""
    analysis = analyse(recent, 0)
    edited = max((step.seq for step in analysis.steps if step.action == "edit"), default=None)

    def has_run(words: str) -> bool | None:
        if edited is None:
            return None
        since = (run.command for run in analysis.runs if run.step.seq > edited and run.state != "failed")
        return any(command.begins_with(words) for command in since)

    found = {}
    for card in cards:
        if "command" in card["on"] and situation.running(words := card["on"]["command"]):
            found[card["id"]] = breach_by_command(card["check"], words, situation, has_run)
        elif situation.moment == "done" and card["on"].get("finish"):
            found[card["id"]] = breach(card["check"], None, has_run=has_run)
    return found
