"""An ONNX model in this process, named by its Hugging Face repository or by a folder."""

import asyncio
import hashlib
import json
import os
import threading
import time
from collections import deque
from collections.abc import Awaitable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext, suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wellworn_app.llm.embed import DEFAULT_MODEL, Embedder, EmbedderUnavailable, Vectors, unit

# Both libraries read these when they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

WEIGHT_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
# Vectors are labelled by the model's name, so the files behind a name must not change.
DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
POOLING_FILE = "1_Pooling/config.json"
MAX_TOKENS = 256
MAX_QUERY_TOKENS = 128
LANES = min(os.cpu_count() or 1, 4)
# For this many seconds after a query, jobs leave one core alone.
COURTESY = 0.25
# A job keeps a core this long before others get theirs. Asking the event loop after each text would idle the core.
TURN = 0.1

Inputs = dict[str, NDArray[np.int64]]


class Model:
    def __init__(self, folder: Path) -> None:
        import onnxruntime
        import tokenizers

        self._tokenizer = tokenizers.Tokenizer.from_file(folder / "tokenizer.json").compile()
        self._cuts = {limit: tokenizers.Truncation(limit) for limit in (MAX_TOKENS, MAX_QUERY_TOKENS)}
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(weights_in(folder), options, ["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]
        pooling = folder / POOLING_FILE
        self._first_token = pooling.exists() and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token")

    def embed(self, text: str) -> Vectors:
        return self.run(self.inputs(text, MAX_TOKENS))

    def inputs(self, text: str, max_tokens: int) -> Inputs:
        # One text at a time: on a CPU a batch is no faster, and it makes a quantised model's vectors vary.
        ids = np.array([self._tokenizer.encode(text, padding=None, truncation=self._cuts[max_tokens]).ids], np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return {name: known[name] for name in self._inputs}

    def run(self, inputs: Inputs) -> Vectors:
        states = self._session.run(None, inputs)[0][0]
        if states.ndim == 2:
            states = states[0] if self._first_token else states.sum(axis=0)
        return unit(states)


def weights_in(folder: Path) -> Path | None:
    return next((folder / name for name in WEIGHT_FILES if (folder / name).exists()), None)


def _pinned(name: str) -> tuple[str, str | None]:
    """The repository and revision of `NAME` or `NAME@REVISION`."""
    repository, _, revision = name.partition("@")
    return repository, revision or (DEFAULT_REVISION if repository == DEFAULT_MODEL else None)


def cached(model: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    repository, revision = _pinned(model)
    tokenizer = try_to_load_from_cache(repository, "tokenizer.json", revision=revision)
    return Path(tokenizer).parent if isinstance(tokenizer, str) and weights_in(Path(tokenizer).parent) else None


def download(model: str) -> Path:
    """Fetch into the standard Hugging Face cache, which draws the progress bar."""
    from huggingface_hub import hf_hub_download, list_repo_files

    repository, revision = _pinned(model)
    offered = list_repo_files(repository, revision=revision)
    weights = next((name for name in WEIGHT_FILES if name in offered), None)
    if weights is None:
        raise FileNotFoundError(f"it has none of {', '.join(WEIGHT_FILES)}")
    # The tokenizer comes last, so finding it in the cache means that the rest is there.
    for name in (weights, POOLING_FILE):
        if name in offered:
            hf_hub_download(repository, name, revision=revision)
    return Path(hf_hub_download(repository, "tokenizer.json", revision=revision)).parent


class LocalEmbedder(Embedder):
    def __init__(self, name: str) -> None:
        self.model = name
        self._folder = None
        folder = Path(name).expanduser()
        if folder.is_dir() or folder.is_absolute() or name.startswith("."):
            weights = weights_in(folder)
            if weights is None or not (folder / "tokenizer.json").exists():
                raise ValueError(f"The embedding model's folder, {folder}, needs a tokenizer.json and a model.onnx.")
            # Labelled by content: the folder may move, and another model may take its place.
            with weights.open("rb") as file:
                self.model = f"onnx:{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}"
            self._folder = folder
        self._loading: Future[Model] | None = None
        # Done once the model is loaded, or is known to need a download. Queries wait only for this.
        self._settled: Future[None] = Future()
        self._settled.set_running_or_notify_cancel()
        self._model: Model | None = None
        self._queries = ThreadPoolExecutor(LANES, "embed-query")
        self._jobs = ThreadPoolExecutor(LANES, "embed-job")
        self._first_lanes = asyncio.Semaphore(max(LANES - 1, 1))
        self._last_query = -COURTESY

    def start(self) -> None:
        self._load()

    async def close(self) -> None:
        self._queries.shutdown(wait=False, cancel_futures=True)
        self._jobs.shutdown(wait=False, cancel_futures=True)

    async def embed(self, texts: Sequence[str]) -> Vectors:
        model = self._model or await asyncio.wrap_future(self._load())
        loop = asyncio.get_running_loop()
        waiting = deque(enumerate(texts))
        done: dict[int, Vectors] = {}

        def may_work(spare: bool) -> bool:
            return not spare or time.monotonic() - self._last_query >= COURTESY

        def take_turn(spare: bool) -> None:
            end = time.monotonic() + TURN
            with suppress(IndexError):
                while may_work(spare) and time.monotonic() < end:
                    number, text = waiting.popleft()
                    done[number] = model.embed(text)

        async def work(spare: bool) -> None:
            while waiting:
                if may_work(spare):
                    async with nullcontext() if spare else self._first_lanes:
                        await loop.run_in_executor(self._jobs, take_turn, spare)
                else:
                    await asyncio.sleep(0.02)

        await asyncio.gather(*(work(spare=lane == 1) for lane in range(LANES)))
        return np.array([done[number] for number in range(len(texts))], np.float32)

    def embed_query(self, text: str) -> Awaitable[Vectors | None]:
        if self._model is None:
            return self._once_settled(text)
        self._last_query = time.monotonic()
        # Tokenised here and started at once: the thread then needs the GIL only twice while the caller works on.
        inputs = self._model.inputs(text, MAX_QUERY_TOKENS)
        return asyncio.get_running_loop().run_in_executor(self._queries, self._model.run, inputs)

    async def _once_settled(self, text: str) -> Vectors | None:
        if not self._settled.done():
            self._load()
            await asyncio.wrap_future(self._settled)
        return await self.embed_query(text) if self._model else None

    def _load(self) -> Future[Model]:
        """Start loading the model, unless it is loaded or loading, and return the future.

        A failed load is tried again.
        """
        if self._loading is None or (self._loading.done() and self._model is None):
            self._loading = Future()
            self._loading.set_running_or_notify_cancel()
            # A daemon, so that a slow download never holds up the exit.
            threading.Thread(target=self._run_load, args=[self._loading], name="embed-load", daemon=True).start()
        return self._loading

    def _run_load(self, loading: Future[Model]) -> None:
        try:
            folder = self._folder or cached(self.model)
            if folder is None:
                self.problem = f"{self.model} is being downloaded; until then search goes by keyword."
                self._settle()
                folder = download(self.model)
            # On a thread that the exit waits for: the runtime aborts a process that ends while it loads.
            self._model = self._jobs.submit(Model, folder).result()
        except Exception as error:  # The hub, the tokenizer and the runtime share no base class.
            reason = str(error).partition("\n")[0] or type(error).__name__
            self.problem = f"{self.model} could not be loaded, so search goes by keyword: {reason}"
            loading.set_exception(EmbedderUnavailable(self.problem))
        else:
            self.problem = None
            loading.set_result(self._model)
        self._settle()

    def _settle(self) -> None:
        if not self._settled.done():
            self._settled.set_result(None)
