from datetime import datetime
from typing import Annotated
from uuid import UUID

from msgspec import Meta, Struct

from wellworn_app.access.audit import Event
from wellworn_app.access.caller import Scope
from wellworn_app.limits import Input, Label

Creator = Annotated[str, Meta(pattern=r"^[a-z0-9][a-z0-9._-]{0,62}$(?!\n)")]
Files = Annotated[dict[str, bytes], Meta(description="Each file's bytes in base64, by its path in the pack.")]


class RegistryEvent(Event):
    KEY_REGISTERED = "pack_key.registered"
    KEY_REVOKED = "pack_key.revoked"
    PUBLISHED = "pack.published"
    DOWNLOADED = "pack.downloaded"
    UNPUBLISHED = "pack.unpublished"
    IMPORTED = "pack.imported"
    IMPORT_REMOVED = "pack.import_removed"


class NewSigningKey(Input):
    public_key_pem: Annotated[str, Meta(max_length=2000)]
    creator: Creator | None = None
    """The name in `@creator/slug`, chosen with a member's first key. By default, from their address."""


class SigningKey(Struct):
    key_id: UUID
    creator: str
    fingerprint: str
    public_key_pem: str
    registered_at: datetime
    revoked_at: datetime | None


class NewPack(Input):
    files: Files


class PackRef(Struct):
    creator: str
    slug: str
    version: int


class PackVersion(PackRef):
    title: str
    changelog: str | None
    publisher: str
    counts: dict[str, int]
    """How many primitives of each kind it holds."""
    fingerprint: str
    revoked: bool
    """Its key was revoked, so it can no longer be installed."""
    published_at: datetime


class PackDownload(PackVersion):
    files: Files
    public_key_pem: str


class NewImport(Input):
    files: Files
    creator: Creator = "local"
    """Any other name is accepted only if that creator's registered key signed the pack."""
    scope: Scope | None = None
    project: Label | None = None


class Imported(Struct):
    origin: str
    scope: Scope
    project: str | None
    lessons: int
    memories: int
    added: int
    removed: int
    """Of an earlier import of this pack: what its new version no longer says."""
    waiting: int
    """Lessons that name a dangerous command, and are not served until a person approves them."""
    known: int
    """Directives that were left out, because a lesson in that scope says the same."""


class PackImport(Struct):
    origin: str
    scope: Scope
    team: str | None
    project: str | None
    lessons: int = 0
    memories: int = 0


class ImportRemoved(Struct):
    lessons: int
    memories: int
