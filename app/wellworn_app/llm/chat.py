"""An OpenAI-compatible chat endpoint. Features call it through `accounts.model_use.ask`, which meters it."""

import asyncio
import importlib
import itertools
import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from wellworn_app.config import Config
from wellworn_app.jobs.job import JobFailure, Postpone
from wellworn_app.llm.endpoint import Fault, connect, fault_in
from wellworn_app.llm.prompts import Prompt, R

MOST_ROOM, LEAST_ROOM = 12_000, 1_500
_PROBE = [{"role": "user", "content": "Count from 1 to 300, with a space between the numbers."}]
_PROBE_TOKENS = 32
# Tokenizers hardly join these pieces, so a count well below theirs means that the prompt was cut. Ollama keeps half
# of its context when a prompt does not fit, and says nothing.
_PIECE = re.compile(r"[A-Za-z]+|\d{1,3}|[\u3040-\ud7af]{1,2}|[^\W\dA-Za-z]{1,5}|[^\w\s]+")
_LEAST_TOKENS_A_PIECE = 0.75
_LEAST_REAL_CONTEXT = 500
_NO_THINKING = {"reasoning_effort": "none"}


@dataclass
class Usage:
    """What one question cost, probes and failed calls included."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cut: bool = False
    """The endpoint read only part of the prompt."""


@dataclass(frozen=True)
class _Dialect:
    limit_field: str
    takes_temperature: bool

    def parameters(self, limit: int) -> dict[str, Any]:
        return {self.limit_field: limit} | ({"temperature": 0} if self.takes_temperature else {})


# Many servers accept `max_completion_tokens` and ignore it, while those that dislike `max_tokens` say so.
_DIALECTS = [_Dialect(*each) for each in itertools.product(["max_tokens", "max_completion_tokens"], [True, False])]


@dataclass(frozen=True)
class _Completion:
    text: str
    ran_out: bool
    thought: bool
    input_tokens: int
    output_tokens: int


class _Refused(JobFailure):
    """The same request would be refused again."""

    def __init__(self, too_long: bool) -> None:
        super().__init__("model_context_too_small" if too_long else "model_refused", final=True)
        self.too_long = too_long


def estimate_tokens(chars: int) -> int:
    return chars // 3 + 1


class Chat:
    def __init__(self, config: Config) -> None:
        self.room = MOST_ROOM
        """How many characters of material to put in one prompt. It shrinks when the endpoint reads less."""
        self._config = config
        self._dialect: _Dialect | None = None
        self._takes_schema = True
        # Whether to turn thinking off. None until a reply has run out while the model thought.
        self._stops_thinking: bool | None = None
        self._probing = asyncio.Lock()
        self._client: Any = None
        self._wait = Postpone(datetime.now(UTC))

    async def ask(self, prompt: Prompt[R], messages: list[dict[str, str]], limit: int, tally: Usage) -> R:
        """Return the model's parsed reply, or raise a `JobFailure`. An empty or cut-off reply is a failure."""
        async with self._probing:
            self._dialect = self._dialect or await self._probe(tally)
        parameters = (self._dialect or _DIALECTS[-1]).parameters(limit)
        try:
            completion = await self._within_limit(prompt, messages, parameters, tally)
        except _Refused as refusal:
            if refusal.too_long:
                self._make_do_with_less()
            self._dialect = None
            raise
        pieces = sum(len(_PIECE.findall(message["content"])) for message in messages)
        if 0 < completion.input_tokens < _LEAST_TOKENS_A_PIECE * pieces:
            tally.cut = True
            if completion.input_tokens >= _LEAST_REAL_CONTEXT:
                self._make_do_with_less()
        try:
            return prompt.read(completion.text)
        except JobFailure:
            if completion.ran_out:
                raise JobFailure("model_reply_cut_off") from None
            raise

    def _make_do_with_less(self) -> None:
        if self.room > LEAST_ROOM:
            self.room //= 2
            raise Postpone(datetime.now(UTC), "model_context_too_small")

    def _hold_off(self) -> None:
        """Postpone the job while the endpoint has asked us to wait. That is no failure, so it uses up no attempt."""
        if self._wait.until > datetime.now(UTC):
            raise Postpone(self._wait.until, self._wait.code)

    async def _probe(self, tally: Usage) -> _Dialect | None:
        """Find the endpoint's dialect: the first that it accepts and whose token limit works, or else the first
        accepted.
        """
        accepted = None
        for dialect in _DIALECTS:
            if accepted and accepted.limit_field == dialect.limit_field:
                continue
            try:
                completion = await self._call(_PROBE, dialect.parameters(_PROBE_TOKENS), tally)
            except _Refused:
                continue
            if completion.ran_out or completion.output_tokens <= 2 * _PROBE_TOKENS:
                return dialect
            accepted = accepted or dialect
        return accepted

    async def _within_limit(
        self, prompt: Prompt[R], messages: list[dict[str, str]], parameters: dict[str, Any], tally: Usage
    ) -> _Completion:
        """Call the model, and again with thinking turned off if it spent its whole limit on thinking."""
        completion = await self._structured(
            prompt, messages, parameters | (_NO_THINKING if self._stops_thinking else {}), tally
        )
        if completion.ran_out and completion.thought and self._stops_thinking is None:
            try:
                completion = await self._structured(prompt, messages, parameters | _NO_THINKING, tally)
                self._stops_thinking = True
            except _Refused:
                self._stops_thinking = False
        return completion

    async def _structured(
        self, prompt: Prompt[R], messages: list[dict[str, str]], parameters: dict[str, Any], tally: Usage
    ) -> _Completion:
        """Call the model with the JSON schema enforced, or unenforced if the endpoint refuses.

        The prompt has it too.
        """
        if self._takes_schema:
            schema = {"name": prompt.reply.__name__, "schema": prompt.schema, "strict": True}
            enforced = {"response_format": {"type": "json_schema", "json_schema": schema}}
            try:
                return await self._call(messages, parameters | enforced, tally)
            except _Refused as refusal:
                if refusal.too_long:
                    raise
        completion = await self._call(messages, parameters, tally)
        self._takes_schema = False
        return completion

    async def _call(self, messages: list[dict[str, str]], parameters: dict[str, Any], tally: Usage) -> _Completion:
        # The import takes a second or more, which requests must not wait for.
        openai = await asyncio.to_thread(importlib.import_module, "openai")
        config = self._config
        self._client = self._client or connect(config.llm_url, config.llm_key)
        self._hold_off()
        create = self._client.chat.completions.with_raw_response.create
        tally.calls += 1
        try:
            async with asyncio.timeout(config.llm_timeout_seconds):
                response = (await create(model=config.llm_model, messages=messages, **parameters)).http_response
        except openai.APIStatusError as error:
            response = error.response
        except openai.APIError:
            raise JobFailure("model_unreachable") from None
        except TimeoutError:
            tally.input_tokens += estimate_tokens(_chars(messages))  # It was probably read, and charged for.
            raise JobFailure("model_timeout") from None
        if fault := fault_in(response):
            raise self._failure(fault)
        completion = _completion(response.content)
        tally.input_tokens += completion.input_tokens or estimate_tokens(_chars(messages))
        tally.output_tokens += completion.output_tokens
        return completion

    def _failure(self, fault: Fault) -> JobFailure | Postpone:
        if fault.cause in ("refused", "too_long"):
            return _Refused(too_long=fault.cause == "too_long")
        code = f"model_{fault.cause}"
        if fault.wait:
            self._wait = Postpone(datetime.now(UTC) + timedelta(seconds=fault.wait), code)
            if fault.cause == "rate_limited":
                return Postpone(self._wait.until, code)
        return JobFailure(code)


def _completion(body: bytes) -> _Completion:
    try:
        answer = json.loads(body)
        choice, usage = answer["choices"][0], answer.get("usage") or {}
        message = choice["message"]
        ran_out = choice.get("finish_reason") == "length"
        # With a schema, some servers file the whole reply under reasoning. Unfinished reasoning is no reply.
        reasoning = message.get("reasoning_content") or message.get("reasoning") or ""
        text = (message.get("content") or "").strip() or ("" if ran_out else reasoning.strip())
        return _Completion(
            text,
            ran_out,
            bool(reasoning) or not text or text.startswith("<think"),
            int(usage.get("prompt_tokens") or 0),
            int(usage.get("completion_tokens") or estimate_tokens(len(text))),
        )
    except (ValueError, LookupError, TypeError, AttributeError):
        raise JobFailure("model_bad_reply") from None


def _chars(messages: list[dict[str, str]]) -> int:
    return sum(len(message["content"]) for message in messages)
