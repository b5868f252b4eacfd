"""Sends episodes in batches that fit a request."""

from collections.abc import Iterator
from typing import cast

from tqdm import tqdm

from wellworn.importers.files import Draft
from wellworn.sdk.client import Client
from wellworn.sdk.types import NewEpisode

_BATCH_EPISODES, _BATCH_CHARS = 250, 1_500_000


def send(client: Client, drafts: list[Draft]) -> int:
    """Returns how many were left out because they had been forgotten."""
    forgotten = 0
    with tqdm(total=len(drafts), unit=" episodes", disable=None, leave=False) as progress:
        for batch in _batches(drafts):
            forgotten += client.remember_many(cast(list[NewEpisode], batch)).get("forgotten", 0)
            progress.update(len(batch))
    return forgotten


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
