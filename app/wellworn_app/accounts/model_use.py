"""Calls the chat model for an org, meters the tokens by job, and pauses at the daily cap."""

from datetime import UTC, date, datetime, timedelta

from msgspec import Struct
from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert

from wellworn_app.accounts import settings
from wellworn_app.context import Context, Runtime, Tx
from wellworn_app.db.rows import to_struct
from wellworn_app.jobs.job import JobFailure, Postpone
from wellworn_app.jobs.tables import jobs
from wellworn_app.llm.chat import Chat, Usage, estimate_tokens
from wellworn_app.llm.prompts import Prompt, R
from wellworn_app.llm.tables import model_use

AT_CAP = "model_daily_cap"
# Looking again costs no model call, and picks up a raised cap.
_LOOK_AGAIN = timedelta(minutes=1)
PROBLEMS = {
    "model_unreachable": "The model endpoint does not answer. Check WELLWORN_LLM_URL.",
    "model_key_refused": "The model endpoint refuses the key. Check WELLWORN_LLM_KEY.",
    "model_not_found": "The endpoint answers 404. Check WELLWORN_LLM_MODEL, and that WELLWORN_LLM_URL ends in /v1.",
    "model_rate_limited": "The model endpoint answers 429. Check the account's limits.",
    "model_out_of_credit": "The model endpoint says that the account has no credit. Check its billing.",
    "model_unavailable": "The model endpoint answers with an error. Check its log or status page.",
    "model_timeout": "The model took too long. Raise WELLWORN_LLM_TIMEOUT_SECONDS, or use a faster model.",
    "model_refused": "The model endpoint refuses requests as invalid. Check WELLWORN_LLM_MODEL and its log.",
    "model_context_too_small": "The model's context is too small. Give it 8,192 tokens or more.",
    "model_reply_cut_off": "The model's replies were cut off. Use a model that reasons less, or a larger context.",
    "model_bad_reply": "The model's replies were not the JSON that was asked for. Use a stronger model.",
    AT_CAP: "Model work is paused at the org's daily token cap. It goes on at 00:00 UTC, or when the cap is raised.",
}
_CUT = "The endpoint seems to read only part of each prompt. Give the model a context of 8,192 tokens or more."


class Use(Struct):
    day: date
    job: str
    calls: int
    input_tokens: int
    output_tokens: int
    failures: int
    cut_prompts: int
    rejected: int
    """Proposals that code turned down, such as a fact whose quote is not in its source."""


class ModelStatus(Struct):
    model: str | None
    tokens_today: int
    daily_tokens: int
    paused: bool
    problem: str | None
    """Why model work waits or fails. Nothing is lost: `POST /v1/jobs/retry` replays it."""
    warning: str | None
    today: list[Use]


def has_model(runtime: Runtime) -> bool:
    return bool(runtime.config.llm_url)


def room(runtime: Runtime) -> int:
    """How many characters of material one prompt should hold."""
    return runtime.shared(_chat).room


async def ask(ctx: Context, prompt: Prompt[R], material: object) -> R:
    """Send a prompt to the chat model and meter it.

    Call it outside any transaction. A job lets its `JobFailure` and `Postpone` reach the runner.
    """
    messages, day, tally, failed = prompt.messages(material), _today(), Usage(), False
    # A reply that was cut off gets more room the next time: some models reason at length first.
    limit = prompt.max_tokens << min(ctx.claim.failures if ctx.claim else 0, 2)
    held = estimate_tokens(sum(len(message["content"].encode()) for message in messages)) + limit
    await _reserve(ctx, day, held)
    try:
        return await ctx.runtime.shared(_chat).ask(prompt, messages, limit, tally)
    except JobFailure:
        failed = True
        raise
    finally:
        async with ctx.transaction() as tx:
            tokens = {"input_tokens": tally.input_tokens - held, "output_tokens": tally.output_tokens}
            await _add(tx, day, calls=tally.calls, failures=int(failed), cut_prompts=int(tally.cut), **tokens)


async def count_rejected(tx: Tx, proposals: int) -> None:
    if proposals:
        await _add(tx, _today(), rejected=proposals)


async def history(tx: Tx, days: int = 30) -> list[Use]:
    """The org's model use, newest first."""
    recent = select(model_use).where(model_use.c.day > _today() - timedelta(days))
    return [to_struct(row, Use) for row in await tx.all(recent.order_by(model_use.c.day.desc(), model_use.c.job))]


async def status(tx: Tx) -> ModelStatus:
    today = await history(tx, 1)
    # The job table, because the calls may have been made by another process.
    stopped = select(jobs.c.error).distinct().where(jobs.c.org_id == tx.caller.org_id, jobs.c.error.in_(PROBLEMS))
    codes = await tx.scalars(stopped)
    return ModelStatus(
        model=tx.runtime.config.llm_model if has_model(tx.runtime) else None,
        tokens_today=sum(use.input_tokens + use.output_tokens for use in today),
        daily_tokens=(await settings.in_force(tx)).daily_tokens,
        paused=AT_CAP in codes,
        problem=" ".join(sentence for code, sentence in PROBLEMS.items() if code in codes) or None,
        warning=_CUT if any(use.cut_prompts for use in today) else None,
        today=today,
    )


async def _reserve(ctx: Context, day: date, tokens: int) -> None:
    """Reserve the most tokens that a call can cost, so that concurrent calls cannot pass the daily cap."""
    async with ctx.transaction() as tx:
        await tx.lock(f"tokens of {tx.caller.org_id}")
        total = func.coalesce(func.sum(model_use.c.input_tokens + model_use.c.output_tokens), 0)
        if (
            await tx.scalar(select(total).where(model_use.c.day == day)) + tokens
            > (await settings.in_force(tx)).daily_tokens
        ):
            raise Postpone(datetime.now(UTC) + _LOOK_AGAIN, AT_CAP)
        await _add(tx, day, input_tokens=tokens)


async def _add(tx: Tx, day: date, **counts: int) -> None:
    job = tx.ctx.claim.kind if tx.ctx.claim else "request"
    new = insert(model_use).values(org_id=tx.caller.org_id, day=day, job=job, **counts)
    added = {name: model_use.c[name] + new.excluded[name] for name in counts}
    await tx.execute(new.on_conflict_do_update(index_elements=model_use.primary_key.columns, set_=added))


def _chat(runtime: Runtime) -> Chat:
    return Chat(runtime.config)


def _today() -> date:
    return datetime.now(UTC).date()
