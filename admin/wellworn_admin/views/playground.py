"""What an agent would be told at each moment, and why. The hooks' own code matches, checks and words it."""

from typing import Literal, cast

from litestar import get, post
from msgspec import Struct, to_builtins
from msgspec.structs import replace

from wellworn.advice import checks
from wellworn.advice.cards import Card
from wellworn.advice.recall import ERROR_SHARE, error_to_search, recalled
from wellworn.advice.triggers import Situation, matches_glob
from wellworn.fence import fence
from wellworn.hooks.checks import breach_message
from wellworn.hooks.context import BYTES, MOMENT_BYTES, compose
from wellworn.hooks.records import Answer
from wellworn.redaction import redact
from wellworn.trace.results import excerpt
from wellworn_admin.page import Html, PageRequest
from wellworn_app import limits
from wellworn_app.access.policy import Policy
from wellworn_app.compute import compute
from wellworn_app.context import Context
from wellworn_app.episodes.schemas import SearchQuery
from wellworn_app.errors import Invalid
from wellworn_app.facts.queries import key_facts
from wellworn_app.facts.schemas import KeyFactsQuery
from wellworn_app.flows import recall
from wellworn_app.lessons.advice import service as advice
from wellworn_app.lessons.schemas import AdviceQuery, AskedStep, Preview


class Question(Struct):
    moment: Literal["start", "prompt", "before", "edit", "next", "stuck", "done"] = "start"
    text: str = ""
    """The prompt, what the command printed, or what the edit adds."""
    command: str = ""
    path: str = ""
    project: str | None = None


@get("/playground", policy=Policy.READ)
async def show(request: PageRequest) -> Html:
    known = await request.projects()
    question = Question(project=min(known, default=None))
    return await request.page("playground", question=question, advice=None, projects=known)


# A pasted error can hold a secret, so it stays out of the address, and the page gives it back redacted.
@post("/playground", policy=Policy.READ)
async def run(request: PageRequest) -> Html:
    ctx, question = request.ctx, await request.posted(Question)
    question.text = await compute(redact, question.text, chars=len(question.text))
    question.command = redact(question.command[: limits.QUERY_CHARS])

    advised = await advice.preview(ctx, _query(question), by_topic=question.moment in ("start", "prompt"))
    breaches = await _breaches(ctx, question)
    refusal, reminder = _hook_answer(breaches, "done" if question.moment == "done" else "before")
    query, share = await _memory_query(question, advised)
    search = SearchQuery(query, k=8, project=question.project, relevant_only=True, explain=True)
    results = (await recall.search(ctx, search)).results if query else []
    offered: Answer = {
        "remarks": [reminder] if reminder else [],
        "lessons": [{"id": str(lesson.id), "line": lesson.line} for lesson in advised.lessons],
        "episodes": [{"id": id, "line": line} for id, line in recalled(to_builtins(results), query, share=share)],
    }
    context, delivered = compose([offered], {"told": [card["id"] for card, _ in breaches]})
    facts = [to_builtins(await key_facts(ctx, KeyFactsQuery(question.project)))] if question.moment == "start" else []
    return await request.page(
        "playground",
        question=question,
        greeting=compose(facts, {})[0],
        context=fence(refusal) or context,
        is_stopped=bool(refusal),
        breaches={card["id"]: wrong for card, wrong in breaches},
        advice=advised,
        searched=bool(query),
        recalled=[result for result in results if str(result.episode_id) in delivered["episodes"]],
        projects=await request.projects(),
    )


def _query(question: Question) -> AdviceQuery:
    moment, text = question.moment, question.text
    needed = {"prompt": "text", "before": "command", "edit": "path", "next": "command", "stuck": "text"}.get(moment)
    if needed and not getattr(question, needed):
        raise Invalid(f"Type the {needed} that you want to try.")
    query = AdviceQuery(project=question.project, max_chars=BYTES if moment == "start" else MOMENT_BYTES)
    match moment:
        case "start" | "prompt" | "done":
            return replace(query, moment=moment, question=None if moment == "done" else text[: limits.QUERY_CHARS])
        case "before":
            return replace(query, moment="before", step=AskedStep("Bash", question.command))
        case "edit":
            return replace(query, moment="before", step=AskedStep("Edit", paths=[_path(question)]))
    # The server reads from the output whether a command that exited with 0 failed all the same.
    return replace(query, step=AskedStep("Bash", question.command, text, ok=moment == "next"))


async def _breaches(ctx: Context, question: Question) -> list[tuple[Card, str]]:
    """Find the checks that this call would break, assuming that nothing has run since the last edit.

    Checks on the checkout pass, since it cannot be seen from here.
    """
    if question.moment not in ("before", "edit", "done"):
        return []
    situation, found = Situation("before", command=question.command), []
    for card in cast(list[Card], (await advice.local_copy(ctx, question.project)).lessons):
        on, check, wrong = card["on"], card.get("check", {}), None
        if question.moment == "before" and "command" in on:
            wrong = checks.breach_by_command(check, on["command"], situation, has_run=lambda _: False)
        elif question.moment == "edit" and "path" in on and matches_glob(_path(question), on["path"]):
            wrong = checks.breach(check, question.text or None)
        elif question.moment == "done" and on.get("finish"):
            wrong = checks.breach(check, None, has_run=lambda _: False)
        found += [(card, wrong)] if wrong else []
    return found


def _hook_answer(breaches: list[tuple[Card, str]], moment: str) -> tuple[str, str]:
    """Word the hook's answer to these breaches: the reason for stopping, and a reminder. At most one is not empty."""
    if stopping := [each for each in breaches if each[0].get("accepted")]:
        return breach_message(stopping, moment, stops=True), ""
    return "", breach_message(breaches, moment, stops=False) if breaches else ""


async def _memory_query(question: Question, advised: Preview) -> tuple[str, float]:
    """The query that the hooks would search the memories with, and the share of it that a line must match."""
    if advised.moment == "stuck" and not advised.lessons:
        output = await compute(excerpt, question.text, question.moment == "next", chars=len(question.text))
        return error_to_search(output), ERROR_SHARE
    return question.text[: limits.QUERY_CHARS] if advised.moment in ("start", "prompt") else "", 0


def _path(question: Question) -> str:
    return question.path.strip().removeprefix("./")[:500]
