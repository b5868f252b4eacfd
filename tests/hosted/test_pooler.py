"""Through PgBouncer in transaction mode, in a database laid out and granted as Supabase's are."""

import asyncio

import asyncpg
import pytest

from tests.faults.traffic import Traffic
from tests.support.server import SECRET, Server

pytestmark = pytest.mark.thorough

SHARED = """
CREATE SCHEMA extensions; CREATE EXTENSION vector SCHEMA extensions;
GRANT USAGE ON SCHEMA extensions TO keeper WITH GRANT OPTION;
CREATE SCHEMA auth; CREATE TABLE auth.users (id int);
CREATE SCHEMA keeper AUTHORIZATION keeper;
SET ROLE keeper;
ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO anon;
ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON SEQUENCES TO anon;
ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON FUNCTIONS TO anon;
CREATE TABLE public.invoices (id serial);
CREATE FUNCTION public.total(public.invoices) RETURNS int LANGUAGE sql AS 'SELECT 1';
"""
OPEN_TO = """
SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND CASE relkind
    WHEN 'r' THEN has_table_privilege($1, oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES, TRIGGER')
        OR has_any_column_privilege($1, oid, 'SELECT')
    WHEN 'S' THEN has_sequence_privilege($1, oid, 'USAGE, SELECT, UPDATE') END
UNION SELECT proname FROM pg_proc
WHERE pronamespace = 'public'::regnamespace AND has_function_privilege($1, oid, 'EXECUTE')"""
FOREIGN = {"invoices", "invoices_id_seq", "total"}


@pytest.fixture(scope="module")
async def site(hosted, pooler, tmp_path_factory):
    await hosted.as_superuser("postgres", "CREATE ROLE anon")
    direct = await hosted.new_database("shared", SHARED)
    settings = {"database_url": pooler.url("shared"), "secret_key": SECRET}
    replicas = [Server(tmp_path_factory.mktemp("replica"), "serve", **settings) for _ in range(2)]
    try:
        await asyncio.gather(*(replica.start() for replica in replicas))
        yield replicas, direct
    finally:
        await asyncio.gather(*(replica.stop() for replica in replicas))


async def open_to(role, url):
    owner = await asyncpg.connect(url)
    try:
        return {name for (name,) in await owner.fetch(OPEN_TO, role)}
    finally:
        await owner.close()


async def test_two_replicas_serve_three_orgs_and_start_again(site):
    replicas, _ = site
    orgs = [await replicas[0].org() for _ in range(3)]
    traffic = [Traffic(org, [replica.url for replica in replicas]) for org in orgs]
    try:
        await asyncio.gather(*(each.goes_on(3) for each in traffic))
        assert not any(each.refusals for each in traffic)
        replicas[1].kill()
        await replicas[1].start()
        await asyncio.gather(*(each.goes_on(3) for each in traffic))
    finally:
        await asyncio.gather(*(each.stop() for each in traffic))

    for org in orgs:
        await org.owner.settled()
    assert "failed" not in replicas[0].log.read_text()


async def test_our_tables_are_granted_to_our_role_alone_and_it_has_nobody_elses(site, hosted):
    replicas, direct = site
    assert await open_to("anon", direct) == FOREIGN

    await hosted.as_superuser("shared", "SET ROLE keeper; GRANT ALL ON invoices TO shared_app")
    await hosted.as_superuser("shared", "SET ROLE keeper; GRANT SELECT ON passwords TO anon, PUBLIC")
    await hosted.as_superuser("shared", "SET ROLE keeper; GRANT SELECT (id) ON members TO anon")
    assert (await replicas[0].run("operator", "create-org", "again", "--owner", "kim@again.test")).returncode == 0

    assert await open_to("anon", direct) == FOREIGN
    assert await open_to("shared_app", direct) & FOREIGN == {"total"}


async def test_a_backup_moves_the_store_alone_and_leaves_the_pooler_clean(site, hosted, pooler, start_server, tmp_path):
    server = site[0][0]
    owner = (await server.org()).owner
    episode = await owner.remember("Invoices round half to even.")
    await owner.settled()
    assert (await server.run("operator", "backup", tmp_path / "dump")).stderr == ""

    like_it, plain = await hosted.new_database("like_it", SHARED), await hosted.new_database("plain")
    for target in (pooler.url("like_it"), plain):
        assert (await server.run("operator", "restore", tmp_path / "dump", database_url=target)).stderr == ""

    assert await open_to("anon", like_it) == FOREIGN
    assert not await open_to("keeper", plain) & FOREIGN
    for database in ("shared", "like_it") * 3:
        pooled = await asyncpg.connect(pooler.url(database), statement_cache_size=0)
        assert await pooled.fetchval("SELECT count(*) FROM invoices") == 0
        await pooled.close()
    owner.http.base_url = (await start_server(database_url=plain)).url
    assert await owner.search("how are bills rounded?") == [episode]


@pytest.mark.parametrize("table", ["sessions", "alembic_version"])
async def test_another_programs_table_of_the_same_name_is_named_and_left_alone(hosted, tmp_path, table):
    url = await hosted.new_database(
        f"has_{table}", "CREATE EXTENSION vector", f"SET ROLE keeper; CREATE TABLE {table} ()"
    )
    operator = Server(tmp_path, "operator", database_url=url, secret_key=SECRET)

    refused = await operator.run("operator", "create-org", "acme", "--owner", "kim@acme.test")

    assert "Give Wellworn one of its own" in refused.stderr
    assert len(await operator.sql("SELECT FROM pg_tables WHERE schemaname = 'public'")) == 1
