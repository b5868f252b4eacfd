"""Choosing the embedder from the settings."""

from wellworn_app.llm.embed import DEFAULT_MODEL, Embedder, NoEmbedder
from wellworn_app.llm.embed_local import LocalEmbedder
from wellworn_app.llm.embed_remote import RemoteEmbedder


def open_embedder(provider: str | None, model: str | None, url: str | None, key: str | None) -> Embedder:
    """Create the embedder that the settings name. A ValueError says what is wrong with them."""
    provider = provider or ("openai" if url else "local")
    if provider == "none":
        return NoEmbedder()
    if provider == "local":
        if url:
            raise ValueError("WELLWORN_EMBEDDING_URL is set, but the provider is local. Unset one of the two.")
        return LocalEmbedder(model or DEFAULT_MODEL)
    if provider == "openai":
        if not url or not model:
            raise ValueError("An embedding endpoint needs both WELLWORN_EMBEDDING_URL and WELLWORN_EMBEDDING_MODEL.")
        return RemoteEmbedder(url, model, key)
    raise ValueError(f"WELLWORN_EMBEDDING_PROVIDER is {provider!r}. Use local, openai or none.")
