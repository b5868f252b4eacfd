"""Publishing packs to the org, and finding them. A published version never changes."""

import zlib
from uuid import UUID

import msgspec
from sqlalchemy import ColumnElement, delete, exists, insert, select

from wellworn.packs import signatures
from wellworn.packs.pack import sha256
from wellworn.packs.primitives import count_kinds
from wellworn.redaction import clean
from wellworn_app.access.tables import audit_log
from wellworn_app.accounts.tables import members
from wellworn_app.compute import compute
from wellworn_app.context import Context, Tx, idempotent
from wellworn_app.db.pagination import Page, page
from wellworn_app.db.rows import to_struct
from wellworn_app.errors import Conflict, Gone, Invalid, NotFound
from wellworn_app.registry.schemas import NewPack, PackDownload, PackRef, PackVersion, RegistryEvent
from wellworn_app.registry.signing_keys import check_governs, signer_of
from wellworn_app.registry.tables import pack_creators, pack_keys, packs
from wellworn_app.registry.uploads import Upload, read_upload
from wellworn_app.search.terms import terms

MAX_VERSION = 1_000_000
_VERSIONS = (
    select(
        *packs.c["id", "member_id", "slug", "version", "title", "changelog", "counts", "published_at"],
        pack_creators.c.creator,
        members.c.name.label("publisher"),
        pack_keys.c.fingerprint,
        pack_keys.c.revoked_at.is_not(None).label("revoked"),
    )
    .join(pack_creators, pack_creators.c.member_id == packs.c.member_id)
    .join(members, members.c.id == packs.c.member_id)
    .join(pack_keys, pack_keys.c.id == packs.c.key_id)
)


async def publish(ctx: Context, draft: NewPack) -> PackRef:
    """Publish a version of a pack. Sending the same version again changes nothing, so a retry needs no receipt."""
    upload = await read_upload(draft.files)
    pack, version = upload.pack, upload.pack.manifest.release.number
    if not 1 <= version <= MAX_VERSION:
        raise Invalid(f"`version.number` in manifest.json must be from 1 to {MAX_VERSION:,}.")
    row = await compute(row_of, upload, chars=upload.size)
    async with ctx.transaction() as tx:
        own = pack_creators.c.member_id == ctx.caller.member_id
        await tx.execute(select(pack_creators).where(own).with_for_update())
        key = await signer_of(tx, pack, own)
        earlier = select(packs.c.version, packs.c.digest).where(
            packs.c.member_id == ctx.caller.member_id, packs.c.slug == pack.name
        )
        digests = {each.version: each.digest for each in await tx.all(earlier)}
        if digests.get(version) != row["digest"]:
            used = await ever_published(tx, key.creator, pack.name) | digests
            if used.get(version) != row["digest"] and version <= (latest := max(used, default=0)):
                state = "is published" if latest in digests else "was published once"
                raise Conflict(
                    f'Version {latest} of {pack.name} {state}. Set "version": {{"number": {latest + 1}}} in '
                    "manifest.json, and sign it again."
                )
            owner = {"org_id": ctx.caller.org_id, "member_id": ctx.caller.member_id, "key_id": key.key_id}
            await tx.execute(insert(packs).values(**row, **owner))
            record_published(tx, key.creator, row)
    return PackRef(key.creator, pack.name, version)


def record_published(tx: Tx, creator: str, row: dict[str, object]) -> None:
    tx.audit(RegistryEvent.PUBLISHED, f"@{creator}/{row['slug']}", version=row["version"], digest=row["digest"])


async def ever_published(tx: Tx, creator: str, slug: str) -> dict[int, object]:
    """The digest of each version ever published, from the audit log, so that a number never comes to name other
    content.
    """
    logged = select(audit_log.c.details).filter_by(
        org_id=tx.caller.org_id, event=RegistryEvent.PUBLISHED, target=f"@{creator}/{slug}"
    )
    return {details["version"]: details.get("digest") for details in await tx.scalars(logged)}


def row_of(upload: Upload) -> dict[str, object]:
    pack, manifest = upload.pack, upload.pack.manifest
    title = clean(manifest.title or pack.name)[:200]
    said = [pack.name.replace("-", " "), pack.name, title, *(primitive.text for primitive in upload.primitives)]
    return {
        "slug": pack.name,
        "version": manifest.release.number,
        "title": title,
        "changelog": clean(manifest.release.changelog or "")[:2000] or None,
        "counts": count_kinds(upload.primitives),
        "terms": sorted(set(terms(clean("\n".join(said))))),
        "digest": sha256(signatures.payload(pack)),
        "archive": zlib.compress(msgspec.msgpack.encode(pack.files)),
    }


def files_of(archive: bytes) -> dict[str, bytes]:
    return msgspec.msgpack.decode(zlib.decompress(archive), type=dict[str, bytes])


async def list_packs(
    ctx: Context, query: str | None = None, cursor: UUID | None = None, limit: int = 50
) -> Page[PackVersion]:
    """List the newest version of each pack, latest first.

    A query is a creator, or words that the pack must all hold.
    """
    newer = packs.alias("newer")
    same_pack = (newer.c.member_id == packs.c.member_id) & (newer.c.slug == packs.c.slug)
    found = _VERSIONS.where(~exists().where(same_pack, newer.c.version > packs.c.version))
    if query := (query or "").strip().lower():
        named = (pack_creators.c.creator + "/" + packs.c.slug).contains(query.removeprefix("@"), autoescape=True)
        found = found.where(named | packs.c.terms.contains(words) if (words := terms(query)) else named)
    if cursor:
        found = found.where(packs.c.id < cursor)
    async with ctx.transaction() as tx:
        rows = await tx.all(found.order_by(packs.c.id.desc()).limit(limit + 1))
    return page(rows, limit, lambda row: to_struct(row, PackVersion), lambda row: row.id)


async def versions(ctx: Context, creator: str, slug: str) -> list[PackVersion]:
    async with ctx.transaction() as tx:
        rows = await tx.all(_VERSIONS.where(_named(creator, slug)).order_by(packs.c.version.desc()))
    if not rows:
        raise _missing(creator, slug)
    return [to_struct(row, PackVersion) for row in rows]


async def download(ctx: Context, creator: str, slug: str, version: int | None = None) -> PackDownload:
    wanted = _VERSIONS.add_columns(packs.c.archive, pack_keys.c.public_key_pem).where(_named(creator, slug, version))
    async with ctx.transaction() as tx:
        row = await tx.first(wanted.order_by(packs.c.version.desc()).limit(1))
    if not row:
        raise _missing(creator, slug, version)
    if row.revoked:
        raise Gone(f"The key that signed version {row.version} was revoked. Ask @{creator} to publish a new version.")
    ctx.audit_later(RegistryEvent.DOWNLOADED, f"@{creator}/{slug}", version=row.version)
    return to_struct(row, PackDownload, files=files_of(row.archive))


@idempotent
async def unpublish(tx: Tx, creator: str, slug: str, version: int | None = None) -> None:
    """Remove one version, or all. Copies that were installed or imported stay where they are."""
    rows = await tx.all(_VERSIONS.where(_named(creator, slug, version)))
    if not rows:
        raise _missing(creator, slug, version)
    check_governs(tx, rows[0].member_id)
    await tx.execute(delete(packs).where(packs.c.id.in_([row.id for row in rows])))
    tx.audit(RegistryEvent.UNPUBLISHED, f"@{creator}/{slug}", versions=[row.version for row in rows])


def _named(creator: str, slug: str, version: int | None = None) -> ColumnElement[bool]:
    named = (pack_creators.c.creator == creator) & (packs.c.slug == slug)
    return named if version is None else named & (packs.c.version == version)


def _missing(creator: str, slug: str, version: int | None = None) -> NotFound:
    name = f"@{creator}/{slug}"[:200]
    which, command = (name, "list") if version is None else (f"{name} at version {version}", f"versions {name}")
    return NotFound(f"The registry has no {which}. `wellworn pack {command}` shows what it has.")
