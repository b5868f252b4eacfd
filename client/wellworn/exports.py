"""Export files: JSON Lines with a header, the records and a count, in clear or under a passphrase."""

import base64
import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import msgspec
from cryptography.fernet import Fernet, InvalidToken

from wellworn.errors import Refused, WellwornError
from wellworn.sdk.client import Client

MARK = "wellworn_export"
_BATCH_RECORDS, _BATCH_BYTES = 500, 2_000_000


def write(
    client: Client, of: str, file: IO[bytes], passphrase: str | None, progress: Callable[[int], Any]
) -> Counter[str]:
    page = client.request("GET", "/v1/export", params={"of": of})
    cipher = None
    if passphrase:
        salt = os.urandom(16)
        cipher = _cipher(passphrase, salt)
        file.write(_lines([{MARK: page["header"][MARK], "salt": salt.hex()}]))

    def put(values: list[Any]) -> None:
        if values:
            file.write(cipher.encrypt(_lines(values)) + b"\n" if cipher else _lines(values))

    put([page["header"]])
    counts = Counter[str]()
    while True:
        put(page["items"])
        counts.update(record["type"] for record in page["items"])
        progress(len(page["items"]))
        if page["next"] is None:
            put([{"type": "end", "records": counts.total()}])
            return counts
        page = client.request("GET", "/v1/export", params={"of": of, "cursor": page["next"]})


def is_export(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        # Also one that was damaged, or its traces would be imported as a document, perhaps a team's.
        return bool(re.search(rf'"{MARK}"\s*:'.encode(), file.read(400)))


def format_counts(counts: Counter[str]) -> str:
    """Format the counts of records by kind. Episodes, lessons and sessions are named even when there are none."""
    kinds = dict.fromkeys(["episodes", "lessons", "sessions", *sorted(counts)])
    return ", ".join(f"{kind.replace('_', ' ')}: {counts[kind]:,}" for kind in kinds)


class Export:
    """An export file to import. It is read through when opened, so that a damaged one is refused before any is sent."""

    def __init__(self, path: Path, ask_passphrase: Callable[[], str]) -> None:
        self._path, self._cipher = path, None
        if salt := next(self._values()).get("salt"):
            if not re.fullmatch("[0-9a-f]{32}", str(salt)) or not isinstance(salt, str):
                raise WellwornError(f"The first line of {path} is damaged: its salt must be 32 hex digits.")
            self._cipher = _cipher(ask_passphrase(), bytes.fromhex(salt))
        values = self._values()
        self.header, self.records, last = next(values, {}), 0, {}
        for last in values:
            self.records += last.get("type") != "end"
        if last != {"type": "end", "records": self.records}:
            raise WellwornError(f"{path} is cut short or was changed: its last line must count its records.")

    def send(self, client: Client, progress: Callable[[int], Any], **options: object) -> dict[str, Counter[str]]:
        counts = {"added": Counter[str](), "left_out": Counter[str]()}
        sent = 0
        for batch in self._batches():
            try:
                answer = client.request("POST", "/v1/import", json={"header": self.header, "records": batch, **options})
            except Refused as error:
                if not (found := re.match(r"Record (\d+) of the batch", str(error))):
                    raise
                raise WellwornError(
                    f"Record {sent + int(found[1]):,} of {self._path}{found.string[found.end() :]}"
                ) from None
            sent += len(batch)
            for name, counted in counts.items():
                counted.update(answer[name])
            progress(len(batch))
        return counts

    def _batches(self) -> Iterator[list[Any]]:
        batch: list[Any] = []
        size = 0
        for record in (value for value in self._values() if value.get("type") != "end" and MARK not in value):
            length = len(json.dumps(record))
            if batch and (len(batch) == _BATCH_RECORDS or size + length > _BATCH_BYTES):
                yield batch
                batch, size = [], 0
            batch.append(record)
            size += length
        yield batch

    def _values(self) -> Iterator[dict[str, Any]]:
        with self._path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            filled = ((number, line) for number, line in enumerate(file, 1) if line.strip())
            if self._cipher:
                next(filled)
            for number, line in filled:
                try:
                    data = line.strip().encode()
                    lines = self._cipher.decrypt(data).splitlines() if self._cipher else [data]
                    yield from (msgspec.json.decode(each, type=dict[str, Any]) for each in lines)
                except InvalidToken:
                    raise WellwornError(
                        f"The passphrase is wrong, or line {number} of {self._path} is damaged."
                    ) from None
                except (msgspec.DecodeError, UnicodeError, RecursionError):
                    raise WellwornError(f"Line {number} of {self._path} is not a JSON object in UTF-8.") from None


def _lines(values: Iterable[Any]) -> bytes:
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values).encode()


def _cipher(passphrase: str, salt: bytes) -> Fernet:
    key = hashlib.scrypt(passphrase.encode(), salt=salt, n=2**17, r=8, p=1, maxmem=2**28, dklen=32)
    return Fernet(base64.urlsafe_b64encode(key))
