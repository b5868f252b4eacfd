"""Importing the pack registry."""

from typing import Any, NamedTuple

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from wellworn.packs import keys, signatures
from wellworn.packs.errors import PackError
from wellworn.packs.pack import Pack
from wellworn_app.compute import compute
from wellworn_app.context import Tx
from wellworn_app.errors import Invalid
from wellworn_app.flows.export_import import records
from wellworn_app.flows.export_import.placement import Placement, columns
from wellworn_app.registry import service as registry_service
from wellworn_app.registry import uploads
from wellworn_app.registry.schemas import RegistryEvent
from wellworn_app.registry.tables import pack_creators, pack_keys, packs


class ReadPack(NamedTuple):
    pack: Pack
    row: dict[str, Any]


async def add_creator(tx: Tx, placement: Placement, record: records.Creator) -> int:
    """Import a creator's keys, unless someone else publishes here under the name: the file could sign as them."""
    member_id = placement.author(record.author)
    if not (member_id and placement.shares) or record.creator == "local":
        return 0
    theirs = {"org_id": tx.caller.org_id, "member_id": member_id}
    claimed = insert(pack_creators).values(**theirs, creator=record.creator).on_conflict_do_nothing()
    is_new = await tx.first(claimed.returning(pack_creators))
    if not (is_new or (member_id == tx.caller.member_id and await tx.first(select(pack_creators).filter_by(**theirs)))):
        return 0
    added = 0
    for each in record.keys:
        try:
            key = keys.load_public(each.public_key_pem)
        except PackError as error:
            raise Invalid(f"A signing key of @{record.creator} is damaged. {error}") from None
        row = columns(each, pack_keys, **theirs, id=placement.id(each.id), public_key_pem=keys.public_pem(key))
        new = insert(pack_keys).values(**row, fingerprint=keys.fingerprint(key)).on_conflict_do_nothing()
        if stored := await tx.first(new.returning(pack_keys)):
            tx.audit(RegistryEvent.KEY_REGISTERED, stored.id, fingerprint=stored.fingerprint)
            added += 1
    return added


async def read_pack(record: records.Pack) -> ReadPack | None:
    """Check a pack's files, which needs no connection. None if they are not a pack that could be published."""
    try:
        upload = await uploads.read_upload(record.files)
    except (Invalid, PackError):
        return None
    if not 1 <= upload.pack.manifest.release.number <= registry_service.MAX_VERSION:
        return None
    return ReadPack(upload.pack, await compute(registry_service.row_of, upload, chars=upload.size))


async def add_pack(tx: Tx, placement: Placement, record: records.Pack, read: ReadPack | None) -> int:
    """Import a pack. It passes the checks of publishing again, though its key may have been revoked since."""
    member_id = placement.author(record.author) if placement.shares else None
    theirs = {row.fingerprint: row for row in await tx.all(select(pack_keys).filter_by(member_id=member_id))}
    try:
        signer = read and signatures.verify(
            read.pack, [keys.load_public(key.public_key_pem) for key in theirs.values()]
        )
    except PackError:
        signer = None
    if not (read and signer):
        placement.left_out["packs"] += 1
        return 0
    pack, row = read
    creator = await tx.scalar(select(pack_creators.c.creator).filter_by(member_id=member_id))
    used = await registry_service.ever_published(tx, creator, pack.name)
    if used.get(pack.manifest.release.number) not in (None, row["digest"]):
        placement.left_out["packs"] += 1
        return 0
    row = row | {
        "id": placement.id(record.id),
        "org_id": tx.caller.org_id,
        "member_id": member_id,
        "key_id": theirs[signer].id,
    }
    new = insert(packs).values(**row, published_at=record.published_at).on_conflict_do_nothing()
    if added := (await tx.execute(new)).rowcount:
        registry_service.record_published(tx, creator, row)
    return added
