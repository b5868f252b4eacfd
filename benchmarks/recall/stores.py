"""Large stores, made once and quickly: texts go in over HTTP, and their vectors straight into the database."""

import asyncio
import random
import shutil

import asyncpg

from benchmarks.recall.systems import Wellworn
from wellworn_app.llm.embed import DEFAULT_MODEL
from wellworn_cli.postgres import Postgres

# Each new space is a copy of the first, vectors too: the worst neighbours that it could have. The copies' rows are
# consistent by construction, so foreign keys and triggers are off.
COPIES = """
SET session_replication_role = replica;
CREATE TEMP TABLE copies AS SELECT gen_random_uuid() AS space, n FROM generate_series(1, {count}) n;
INSERT INTO spaces (id, org_id, scope) SELECT space, (SELECT id FROM orgs), 'mine' FROM copies;
INSERT INTO episodes (id, org_id, space_id, project, kind, text, occurred_at, utc_offset, version, tags, importance)
    SELECT md5(id::text || n)::uuid, org_id, space, project, kind, text, occurred_at, 0, 1, tags, importance
    FROM (SELECT * FROM episodes OFFSET 0) first, copies;
INSERT INTO passages (id, org_id, space_id, episode_id, thread, wording, occurred_at, used_at, importance, traits,
        embedded_by, heading, text, postings)
    SELECT -(id * {count} + n), org_id, space, md5(episode_id::text || n)::uuid, thread, wording, occurred_at, used_at,
        importance, traits, embedded_by, heading, text, postings
    FROM (SELECT * FROM passages OFFSET 0) first, copies;
INSERT INTO vectors SELECT -(passage_id * {count} + n), model, space, embedding
    FROM (SELECT * FROM vectors OFFSET 0) first, copies;
"""


def enlarged(history, count):
    """The real commit messages, and as many more as it takes, each the first lines of two real ones."""
    pick = random.Random(0)
    made = list(history[:count])
    while len(made) < count:
        pair = pick.sample(history, 2)
        text = "\n".join(memory["text"].partition("\n")[0] for memory in pair)
        made.append(pair[0] | {"id": f"made-{len(made)}", "text": text})
    return made


def as_owner(home, work):
    async def connected(url):
        connection = await asyncpg.connect(url)
        try:
            return await work(connection)
        finally:
            await connection.close()

    with Postgres(home / "wellworn" / "database").running(own=False) as url:
        return asyncio.run(connected(url))


def sweeping(home):
    """Whether the jobs that follow a start are still running."""
    return as_owner(home, lambda connection: connection.fetchval("SELECT count(*) FROM jobs WHERE run_at <= now()"))


def filled(home, memories, vectors, spaces=1):
    """A home for `Wellworn.started` whose one person has `memories`, fully indexed."""

    async def finish(connection):
        passages = await connection.fetch("SELECT id, space_id, heading || text FROM passages")
        await connection.executemany(
            "INSERT INTO vectors VALUES ($1, $2, $3, $4::real[]::halfvec)",
            ((passage, DEFAULT_MODEL, space, vectors[text].tolist()) for passage, space, text in passages),
        )
        await connection.execute("UPDATE passages SET embedded_by = $1", DEFAULT_MODEL)
        if spaces > 1:
            await connection.execute(COPIES.format(count=spaces - 1))
        await connection.execute("VACUUM ANALYZE")

    if not (home / "filled").exists():
        shutil.rmtree(home, ignore_errors=True)
        with Wellworn.started(home, WELLWORN_EMBEDDING_PROVIDER="none") as system:
            system.load("history", memories)
        as_owner(home, finish)
        vectors.save()
        (home / "filled").touch()
    return home
