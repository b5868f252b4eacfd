"""A document's facts hold for as long as its versions go on stating them."""

from collections.abc import Sequence

from sqlalchemy import delete, exists, select, update

from wellworn_app.access.caller import Space
from wellworn_app.context import Tx
from wellworn_app.episodes.tables import episodes
from wellworn_app.facts import store
from wellworn_app.facts.models import Episode, SourcedClaim
from wellworn_app.facts.schemas import Claim
from wellworn_app.facts.tables import claims, mentions


async def follow(tx: Tx, space: Space, changed: Sequence[Episode]) -> None:
    """End the claims of documents' replaced versions, and carry over those that a model need not find again."""
    keys = {episode.document for episode in changed if episode.document}
    if not keys:
        return
    of_these = (episodes.c.space_id == space.id) & episodes.c.document.in_(keys)
    stated_in = of_these & (claims.c.episode_id == episodes.c.id) & (episodes.c.kind != "note")
    replaced = of_these & (mentions.c.episode_id == episodes.c.id) & episodes.c.replaced_at.is_not(None)
    await tx.execute(delete(mentions).where(replaced, ~exists().where(claims.c.episode_id == mentions.c.episode_id)))
    moved = claims.c.stated_until.is_distinct_from(episodes.c.replaced_at)
    await tx.execute(update(claims).where(stated_in, moved).values(stated_until=episodes.c.replaced_at, settled=False))
    by_model = select(claims, episodes.c.document).where(stated_in, claims.c.found_by == "model")
    newest = {
        (row.project, row.document, row.slot, row.value_key): row
        for row in await tx.all(by_model.order_by(episodes.c.occurred_at, episodes.c.seq))
    }
    if not (left_behind := [row for row in newest.values() if row.stated_until]):
        return
    current = select(episodes).where(of_these, episodes.c.replaced_at.is_(None))
    versions = {(row.project, row.document): row for row in await tx.all(current)}
    carried = [
        SourcedClaim(version, Claim(row.subject, row.attribute, row.value, row.quote, denies=row.denies))
        for row in left_behind
        if (version := versions.get((row.project, row.document))) and row.quote in version.text
    ]
    await store.record(tx, space, carried, "model")


async def previous_text(tx: Tx, episode: Episode) -> str:
    """The text of the document's version that was written, and so read, before this one."""
    if episode.version == 1:
        return ""
    same = (episodes.c.project == episode.project) & (episodes.c.document == episode.document)
    earlier = select(episodes.c.text).where(episodes.c.space_id == episode.space_id, same, episodes.c.seq < episode.seq)
    return await tx.scalar(earlier.order_by(episodes.c.seq.desc()).limit(1)) or ""
