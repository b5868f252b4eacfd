"""The record of an install, `.meta/<slug>.json`."""

from pathlib import Path
from typing import Literal

import msgspec

from wellworn.packs.agents import Agent, Scope
from wellworn.packs.errors import PackError


class Meta(msgspec.Struct, rename="camel", kw_only=True):
    """An install's record. It may come with a clone, so no path in it is followed and its key makes no pack valid."""

    slug: str
    creator: str = "local"
    version: int = 1
    sha256: str
    installed_at: str
    install_scope: Scope
    pack_dir: str
    activation_snippet: str | None = ""
    agent: Agent
    agents: list[Agent] = []
    signature: Literal["valid", "unverified", "unsigned"] | None = None  # The reference tool records none.
    signer: str | None = None  # A fingerprint. Unless the signature is valid, it is only the pack's word.
    public_key: str | None = None  # What the next version must verify under.
    files: dict[str, str] | None = None

    @property
    def address(self) -> str:
        return f"@{self.creator}/{self.slug}"

    @property
    def all_agents(self) -> list[Agent]:
        return sorted({self.agent, *self.agents})

    def write(self, path: Path) -> None:
        path.write_bytes(msgspec.json.format(msgspec.json.encode(self)) + b"\n")


def read_meta(path: Path, slug: str) -> Meta:
    try:
        meta = msgspec.json.decode(path.read_bytes(), type=Meta)
    except msgspec.DecodeError as error:
        raise PackError(f"{path} is damaged ({error}). Delete it and the pack's folder, and install again.") from None
    if meta.slug != slug or not meta.creator.replace("-", "").replace("_", "").replace(".", "").isalnum():
        raise PackError(f"{path} describes another pack. Delete it and the pack's folder, and install again.")
    return meta
