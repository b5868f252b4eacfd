"""What every embedder offers, and the choice among them."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Sequence

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


class EmbedderUnavailable(Exception):
    """No vectors for now. Readers go on by keyword, and jobs try again later."""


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
        """One row a text, for jobs: waits as long as it takes, or raises `EmbedderUnavailable`."""

    @abstractmethod
    def embed_query(self, text: str) -> Awaitable[Vectors | None]:
        """One vector, for someone who is waiting: None when it cannot be had promptly."""


class NoEmbedder(Embedder):
    model = "none"
    problem = "Embeddings are turned off, so search goes by keyword."

    async def embed(self, texts: Sequence[str]) -> Vectors:
        raise EmbedderUnavailable(self.problem)

    async def embed_query(self, text: str) -> None:
        return None


def open_embedder(provider: str | None, model: str | None, url: str | None, key: str | None) -> Embedder:
    """The embedder that the settings name. A ValueError says what is wrong with them."""
    provider = provider or ("openai" if url else "local")
    if provider == "none":
        return NoEmbedder()
    if provider == "local":
        if url:
            raise ValueError("WELLWORN_EMBEDDING_URL is set, but the provider is local. Unset one of the two.")
        from wellworn_app.llm.embed_local import LocalEmbedder

        return LocalEmbedder(model or DEFAULT_MODEL)
    if provider == "openai":
        if not url or not model:
            raise ValueError("An embedding endpoint needs both WELLWORN_EMBEDDING_URL and WELLWORN_EMBEDDING_MODEL.")
        from wellworn_app.llm.embed_remote import RemoteEmbedder

        return RemoteEmbedder(url, model, key)
    raise ValueError(f"WELLWORN_EMBEDDING_PROVIDER is {provider!r}. Use local, openai or none.")


def unit(vectors: Vectors) -> Vectors:
    scaled: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled
