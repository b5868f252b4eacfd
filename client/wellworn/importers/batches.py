"""Sends episodes in batches that fit a request, and tells the server which documents are gone."""

from collections.abc import Iterator
from typing import Any, cast

from tqdm import tqdm

from wellworn.importers.files import Draft
from wellworn.sdk.client import Client
from wellworn.sdk.types import NewEpisode

_BATCH_EPISODES, _BATCH_CHARS = 250, 1_500_000
_BATCH_DOCUMENTS = 1000


def send(client: Client, drafts: list[Draft]) -> tuple[list[str], int]:
    """Store episodes in batches. Returns their ids, and how many were left out because they had been forgotten."""
    ids, forgotten = [], 0
    with tqdm(total=len(drafts), unit=" episodes", disable=None, leave=False) as progress:
        for batch in _batches(drafts):
            stored = client.remember_many(cast(list[NewEpisode], batch))
            ids += stored["ids"]
            forgotten += stored.get("forgotten", 0)
            progress.update(len(batch))
    return ids, forgotten


def documents_in(client: Client, place: dict[str, Any], prefix: str) -> Iterator[str]:
    """The keys of the current documents that begin with `prefix`, where a write to `place` would go."""
    asked = {name: value for name, value in place.items() if value} | {"prefix": prefix}
    while keys := client.request("GET", "/v1/documents", params=asked)["documents"]:
        yield from keys
        asked["after"] = keys[-1]


def sync(client: Client, place: dict[str, Any], current: list[str], removed: list[str], as_of: str | None) -> int:
    """Tell the server which documents are current and which removed. Returns how many were retired."""
    retired = 0
    for start in range(0, max(len(current), len(removed)), _BATCH_DOCUMENTS):
        batch = slice(start, start + _BATCH_DOCUMENTS)
        body = place | {"current": current[batch], "removed": removed[batch], "as_of": as_of}
        retired += client.request("POST", "/v1/documents/sync", json=body)["retired"]
    return retired


def _batches(drafts: list[Draft]) -> Iterator[list[Draft]]:
    batch: list[Draft] = []
    chars = 0
    for draft in drafts:
        if batch and (len(batch) == _BATCH_EPISODES or chars + len(draft["text"]) > _BATCH_CHARS):
            yield batch
            batch, chars = [], 0
        batch.append(draft)
        chars += len(draft["text"])
    if batch:
        yield batch
