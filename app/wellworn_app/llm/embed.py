"""The `Embedder` interface, and the embedder that stands for none."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Sequence

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


class EmbedderUnavailable(Exception):
    """No vectors for now. Readers go on by keyword, and jobs try again later."""

    def __init__(self, problem: str | None, *, may_be_the_text: bool = False, wait: float = 0) -> None:
        super().__init__(problem)
        self.may_be_the_text = may_be_the_text
        self.wait = wait
        """The seconds for which the endpoint asked to be left alone."""


class Embedder(ABC):
    """Turns text into unit vectors. Vectors of different `model` labels must never be compared."""

    model: str
    remote = False
    # Why there are no vectors at the moment, or None when all is well.
    problem: str | None = None

    def start(self) -> None:  # noqa: B027
        """Begin any slow preparation, without waiting for it."""

    async def close(self) -> None:  # noqa: B027
        """Give back threads and connections."""

    @abstractmethod
    async def embed(self, texts: Sequence[str]) -> Vectors:
        """Embed texts for a job, one row each. It waits as long as it takes, or raises `EmbedderUnavailable`."""

    @abstractmethod
    def embed_query(self, text: str) -> Awaitable[Vectors | None]:
        """Embed a query for someone who is waiting. None when that cannot be done promptly."""


class NoEmbedder(Embedder):
    model = "none"
    problem = "Embeddings are turned off, so search goes by keyword."

    async def embed(self, texts: Sequence[str]) -> Vectors:
        raise EmbedderUnavailable(self.problem)

    async def embed_query(self, text: str) -> None:
        return None


def unit(vectors: Vectors) -> Vectors:
    scaled: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled
